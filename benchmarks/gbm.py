"""The whole `lab run` command, report included, beside a plain LightGBM script on the same cells and cores.

    python -m benchmarks.gbm [--only table|deep|10K|100K|tiny ...] [--against CHECKOUT] [--smoke]

`deep` is the flights study. `table` has smaller trees, on US flights from $LAB_REFERENCE_DATA/airline if
that is set. `tiny` times four small cells, and with --against also in another checkout of the project.
Each is a fresh process, so imports and worker start-up count. Python's and numba's caches are warm.
"""

import argparse
import compileall
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

import lab
from benchmarks.inputs import table
from lab.api.request import Request
from lab.api.run import prepare
from lab.core.task import EVAL
from lab.engine.plan import Plan
from lab.learners.gbm.bins import in_training_order
from lab.search.rounds import Ask

# The `table` study of release 0.1. It has one fold, no race and no model, as the plain script has.
TABLE = """
[task]
name = "table"
[learner]
name = "lightgbm"
[space]
num_leaves = { low = 4, high = 256, log = true }
learning_rate = { low = 0.03, high = 0.3, log = true }
min_data_in_leaf = { low = 3, high = 100, log = true }
feature_fraction = { low = 0.5, high = 1.0 }
bagging_fraction = { low = 0.5, high = 1.0 }
lambda_l2 = { low = 0.001, high = 30.0, log = true }
[budget]
quick = { trials = 20, repeats = 3 }
full = { trials = 100, repeats = 20 }
[report]
simplest = ["num_leaves"]
restricted = { num_leaves = { low = 2, high = 31 } }
"""
NO_REFERENCES: dict[str, Any] = {"references": []}
TINY_ROUNDS = 5
HERE = Path(__file__).parents[1]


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
        ordered = in_training_order(inputs)  # so that a seed draws the same bags
        splits[split.repeat] = {
            "fit": (ordered.x_fit, ordered.y_fit),
            "stop": (inputs.x_stop, inputs.y_stop),
            EVAL: (features.pop(EVAL), pools[EVAL].labels),
        }
    data = {
        "splits": splits,
        "pools": {part: (x, pools[part].labels) for part, x in features.items()},
        "categorical": [index for index, column in enumerate(inputs.columns) if column.categories],
        "cells": [
            {"trial": trial.number, "repeat": cell.split.repeat, "params": cell.params, "seed": cell.seed}
            for trial, cell in zip(plan.trials * plan.repeats, cells_of(plan), strict=True)
        ],
    }
    joblib.dump(data, file)


def timed(*arguments: Any, checkout: Path = HERE) -> tuple[float, float]:
    """Wall and CPU seconds of one Python process."""
    start, before = time.perf_counter(), os.times()
    subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, cwd=checkout, stdout=subprocess.DEVNULL
    )
    return time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])


def request_of(space: str, size: str, folder: Path, smoke: bool) -> Request:
    study: str | Path = "flights"
    options: dict[str, Any] = {"trials": 20, "repeats": 3 if size == "10K" else 2}
    if space == "deep" and size == "100K":
        options = two_for_each_num_leaves()
    elif space == "table":
        study = folder / "table.toml"
        if reference := os.environ.get("LAB_REFERENCE_DATA"):
            files = Path(reference).resolve() / "airline"
            options |= {"data": [files / "national-2005-2006.csv.gz"], "target": "dep_delayed_15min"}
            options |= {"test_data": files / "national-2007.csv.gz"}
        study.write_text(TABLE + '[data]\nsource = "flights"\n' * (not reference), encoding="utf-8")
    options |= {"size": size, "out": folder / "out", "set": options.get("set", {}) | NO_REFERENCES}
    return Request(study, **options | ({"size": "2K", "trials": 2, "repeats": 1} if smoke else {}))


def compare(space: str, size: str, folder: Path, smoke: bool) -> None:
    request, cores = request_of(space, size, folder, smoke), joblib.cpu_count()
    hand_over(prepare(request), folder / "rows")
    peer, _ = timed("-m", "benchmarks.gbm_peer", folder / "rows", cores, folder / "scores.json")
    ours, _ = timed("-m", *shlex.split(request.command()))
    scores, results = json.loads((folder / "scores.json").read_text("utf-8")), lab.load(folder / "out")
    theirs, cells = (
        pd.DataFrame(each).set_index(["trial", "repeat"]) for each in (scores["cells"], results.cells)
    )
    parts = theirs.columns.drop("train_seconds")
    bagged = results.trials["test_mean"] - pd.DataFrame(scores["trials"])["test_mean"]
    difference = np.max([np.abs(each.to_numpy()).max() for each in (cells[parts] - theirs[parts], bagged)])
    limit = peer / (cells["train_seconds"].sum() / cores)
    print(
        f"| {space} | {request.size} | {len(cells)} | {peer:.1f} | {ours:.1f} | {peer / ours:.1f}x "
        f"| {limit:.1f}x | {difference:.0e} |",
        flush=True,
    )


def tiny(folder: Path, against: Path | None, rounds: int) -> None:
    """The commands take turns. The first round fills the caches, and the median of the others counts."""
    table(2_000, 8, [6]).drop(columns="date").to_csv(folder / "rows.csv", index=False)
    (folder / "table.toml").write_text(TABLE, encoding="utf-8")
    commands: dict[str, tuple[Path, list[Any]]] = {
        "four cells": (HERE, [folder / "table.toml", "--set", "references=[]"]),
        "shipped defaults": (HERE, ["table"]),
    }
    if against:
        commands = {f"four cells in {against}": (against, [folder / "table.toml"])} | commands
    flags = ["--data", folder / "rows.csv", "--target", "label", "--trials", 2, "--repeats", 2]
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, (checkout, study) in commands.items():
            out = tempfile.mkdtemp(dir=folder)
            times[name].append(timed("-m", "lab", "run", *study, *flags, "--out", out, checkout=checkout))
    print("\n| 2 trials x 2 repeats on 2,000 rows | wall s | CPU s |\n| --- | --- | --- |")
    for name, pairs in times.items():
        wall, cpu = map(statistics.median, zip(*pairs[1:], strict=True))
        print(f"| {name} | {wall:.2f} | {cpu:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[], choices=["table", "deep", "10K", "100K", "tiny"])
    parser.add_argument("--against", type=Path, help="another checkout, in which to time the tiny run too")
    parser.add_argument("--smoke", action="store_true", help="a few small cells, to see that it runs")
    arguments = parser.parse_args()
    only = set(arguments.only)
    studies = [(space, size) for space in ("table", "deep") for size in ("10K", "100K")]
    studies = [study for study in studies if only <= set(study)]
    compileall.compile_dir(HERE / "lab", quiet=1)  # as an installed package is, and the peer's libraries are
    with tempfile.TemporaryDirectory() as scratch:
        if studies:
            lab.run("flights", size="1K", trials=3, repeats=2, jobs=1, out=Path(scratch, "warm"), quiet=True)
            print("| space | size | cells | plain script, s | lab, s | speed | limit | AUC difference |")
            print("| --- " * 8 + "|")
        for space, size in studies:
            compare(space, size, Path(tempfile.mkdtemp(dir=scratch)), arguments.smoke)
        if only <= {"tiny"}:
            tiny(Path(scratch), arguments.against, 1 if arguments.smoke else TINY_ROUNDS)


if __name__ == "__main__":
    main()
