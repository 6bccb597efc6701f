"""Runs simulated studies with known truth, and prints how often their claims hold.

Each study adds a line to the file of outcomes, so a run resumes. A miss of any target exits with 1.
"""

import argparse
import gc
import json
import sys
import time
from collections import defaultdict
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.calibration.checks import COVERS
from benchmarks.calibration.scenarios import SCENARIOS, Scenario
from benchmarks.calibration.tally import Rate, Studies, rates


def read(path: Path, seeds: range) -> dict[str, Studies]:
    done: dict[str, Studies] = defaultdict(dict)
    for line in map(json.loads, path.read_text().splitlines() if path.exists() else ()):
        if line["seed"] in seeds:
            done[line["scenario"]][line["seed"]] = line["outcomes"]
    return done


def simulate(scenarios: list[Scenario], seeds: range, path: Path, minutes: float) -> None:
    """In rounds, so that every scenario is equally far whenever it stops."""
    done, end = read(path, seeds), time.monotonic() + 60 * minutes
    turns = [
        (at / scenario.share, scenario, seed)
        for scenario in scenarios
        for at, seed in enumerate(seeds[: round(scenario.share * len(seeds))])
        if seed not in done[scenario.name]
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file, threadpool_limits(1):
        for _, scenario, seed in sorted(turns, key=lambda turn: turn[0]):
            if time.monotonic() >= end:
                return
            start = time.process_time()
            line = {"scenario": scenario.name, "seed": seed, "outcomes": scenario.run(seed)}
            print(
                json.dumps(line | {"seconds": round(time.process_time() - start, 3)}), file=file, flush=True
            )


def row(name: str, studies: int, found: list[Rate]) -> str:
    def show(rate: Rate) -> str:
        label = rate.check if rate.kind == COVERS else f"{rate.check} ({rate.kind})"
        text = f"{label} {100 * rate.share:.1f}" + f" of {rate.count}" * (rate.count < studies)
        return f"**{text}: miss**" if rate.missed else text

    cells = (
        "; ".join(show(rate) for rate in found if (rate.kind == COVERS) == is_it) for is_it in (True, False)
    )
    return f"| `{name}` | {studies} | {' | '.join(cells)} |"


def main() -> int:
    by_name = {scenario.name: scenario for scenario in SCENARIOS}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.calibration", description=__doc__)
    parser.add_argument("scenarios", nargs="*", help=f"by default all: {', '.join(by_name)}")
    parser.add_argument("--studies", type=int, default=400, help="for each scenario")
    parser.add_argument(
        "--first-seed", type=int, default=0, help="try changes on seeds that you do not report"
    )
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop then; 0 only prints")
    parser.add_argument("--outcomes", type=Path, default=Path("results/runs/calibration.jsonl"))
    args = parser.parse_args()
    if unknown := set(args.scenarios) - by_name.keys():
        parser.error(f"there is no scenario {min(unknown)}")
    names, seeds = args.scenarios or [*by_name], range(args.first_seed, args.first_seed + args.studies)
    gc.set_threshold(100_000)  # by default, much time goes on scanning the libraries' own objects
    simulate([by_name[name] for name in names], seeds, args.outcomes, args.minutes)
    done = read(args.outcomes, seeds)
    found = {name: rates(done[name]) for name in names}
    print("| Scenario | Studies | Coverage, % | Alarms, % |\n| --- | ---: | --- | --- |")
    print(*(row(name, len(done[name]), found[name]) for name in names), sep="\n")
    return int(any(not each or any(rate.missed for rate in each) for each in found.values()))


if __name__ == "__main__":
    sys.exit(main())
