"""The flights study beside a plain LightGBM script, on the same cells, rows and cores.

    python -m benchmarks.gbm [--jobs N] [--only 10K|100K] [--smoke]

Each study runs in a fresh process, so imports and worker start-up count. Numba's cache is warm.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from lab.api.request import Request
from lab.api.run import prepare
from lab.core.task import EVAL
from lab.engine.plan import Plan
from lab.learners.gbm.learner import GbmLearner
from lab.search.rounds import Ask

LAB = """
import json, sys, lab
results = lab.run("flights", quiet=True, **json.loads(sys.argv[1]))
frames = {"cells": results.cells, "trials": results.trials}
with open(sys.argv[2], "w", encoding="utf-8") as file:
    json.dump({name: frame.to_dict("list") for name, frame in frames.items()}, file)
"""


def cells_of(plan):
    return [plan.cell(0, Ask(trial, repeat)) for repeat in range(plan.repeats) for trial in plan.trials]


def plan_of(options: dict[str, Any]) -> Plan:
    return prepare(Request("flights", **options))


def two_for_each_num_leaves() -> dict[str, Any]:
    """Options for the first two random trials with each `num_leaves`."""
    trials = plan_of({"size": "10K", "trials": 100, "repeats": 1}).trials
    leaves = pd.Series([trial.params["num_leaves"] for trial in trials])
    named = {f"trial-{number}": trials[number].params for number in leaves.groupby(leaves).head(2).index}
    return {"trials": len(named), "repeats": 1, "space": {}, "set": {"search": "list", "named": named}}


def hand_over(plan: Plan, file: Path) -> None:
    """Write the plan's rows, parameters and seeds for the peer."""
    (sample,) = plan.samples
    splits = {}
    for split in {cell.split for cell in cells_of(plan)}:
        inputs, features, pools = sample.inputs(split), sample.features(split), sample.pools(split)
        splits[split.repeat] = {
            "fit": (inputs.x_fit, inputs.y_fit),
            "stop": (inputs.x_stop, inputs.y_stop),
            EVAL: (features.pop(EVAL), pools[EVAL].labels),
        }
    data = {
        "splits": splits,
        "pools": {part: (x, pools[part].labels) for part, x in features.items()},
        "categorical": [index for index, column in enumerate(inputs.columns) if column.categories],
        "cells": [
            {"trial": cell.trial, "repeat": cell.split.repeat, "params": cell.params, "seed": cell.seed}
            for cell in cells_of(plan)
        ],
    }
    joblib.dump(data, file)


def timed(arguments: list[str], out: Path) -> tuple[float, pd.DataFrame, pd.DataFrame]:
    """Wall seconds, cells and trials of one Python process."""
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments, str(out)], check=True)
    seconds = time.perf_counter() - start
    results = json.loads(out.read_text(encoding="utf-8"))
    return (
        seconds,
        pd.DataFrame(results["cells"]).set_index(["trial", "repeat"]),
        pd.DataFrame(results["trials"]),
    )


def compare_studies(options: dict[str, Any], jobs: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        hand_over(plan_of(options), folder / "rows")
        arguments = ["-m", "benchmarks.gbm_peer", str(folder / "rows"), str(jobs)]
        runs = {"plain script": timed(arguments, folder / "scores.json")}
        for label, report in (("lab, no report", False), ("lab, with report", True)):
            asked = options | {"jobs": jobs, "report": report, "out": str(folder / str(report))}
            runs[label] = timed(["-c", LAB, json.dumps(asked)], folder / "scores.json")
    peer_seconds, peer_cells, peer_trials = runs["plain script"]
    parts = peer_cells.columns.drop("train_seconds")
    for label, (seconds, cells, trials) in runs.items():
        differences = [cells[parts] - peer_cells[parts], trials["test_mean"] - peer_trials["test_mean"]]
        difference = np.max([np.abs(each.to_numpy()).max() for each in differences])
        outside = 1 - cells["train_seconds"].sum() / (seconds * jobs)
        print(
            f"| {options['size']} | {len(cells)} | {label} | {seconds:.1f} | {peer_seconds / seconds:.1f}x "
            f"| {outside:.0%} | {difference:.0e} |",
            flush=True,
        )


def warm_up() -> None:
    plan = plan_of({"size": "1K", "trials": 1, "repeats": 1})
    inputs = plan.samples[0].inputs(cells_of(plan)[0].split)
    GbmLearner({"max_rounds": 2}).fit(inputs, {}, 0, 1).predict(inputs.x_stop)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=joblib.cpu_count())
    parser.add_argument("--only", choices=["10K", "100K"])
    parser.add_argument("--smoke", action="store_true", help="a few small cells, to see that it runs")
    arguments = parser.parse_args()
    warm_up()
    studies = [{"size": "10K", "trials": 20, "repeats": 3}, {"size": "100K", **two_for_each_num_leaves()}]
    if arguments.smoke:
        studies = [studies[1] | {"size": "2K", "trials": 3}]
    print(f"| size | cells | {arguments.jobs} cores | wall s | speed | outside training | AUC difference |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for options in studies:
        if arguments.smoke or arguments.only in (None, options["size"]):
            compare_studies(options, arguments.jobs)


if __name__ == "__main__":
    main()
