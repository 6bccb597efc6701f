"""The time and peak memory of `lab report` on large stores of flights, built with a cheap learner.

Each store takes up to about 2.3 GB in the temporary folder, and is removed before the next is built.
"""

import argparse
import tempfile
from pathlib import Path

import lab
from benchmarks.commands import time_process
from lab.core.registry import LEARNERS

CHEAP = {
    "learner.name": "cheap",
    "space": {"shrink": {"low": 0.01, "high": 1e5, "log": True}, "noise": {"low": 0.01, "high": 0.3}},
    "report": {"simplest": ["noise"], "restricted": {"noise": {"low": 0.0, "high": 0.1}}},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="100K")
    parser.add_argument(
        "--budgets", nargs="+", default=["100x5", "100x20", "1000x2"], metavar="TRIALSxREPEATS"
    )
    arguments = parser.parse_args()
    LEARNERS.paths["cheap"] = "tests.support:CheapLearner"
    print("| size | trials x repeats | store GB | seconds | ms a cell | peak GB |")
    print("| --- | --- | --- | --- | --- | --- |")
    for budget in arguments.budgets:
        trials, repeats = map(int, budget.split("x"))
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            quietly = {"set": CHEAP, "jobs": 1, "report": False, "quiet": True}
            lab.run("flights", size=arguments.size, trials=trials, repeats=repeats, out=folder, **quietly)
            stored = sum(path.stat().st_size for path in folder.glob("store.*")) / 1e9
            wall, peak = time_process("-m", "lab", "report", folder)
        print(
            f"| {arguments.size} | {trials} x {repeats} | {stored:.2f} | {wall:.1f} "
            f"| {1000 * wall / (trials * repeats):.0f} | {peak:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
