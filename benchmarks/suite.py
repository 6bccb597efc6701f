"""Whether the model's test interval holds for new rows, on the tables in $LAB_REFERENCE_DATA/suite.

The default `table` study runs on each table's first rows, which are shuffled. `lab predict` predicts the
rest, and scikit-learn scores them. That score has noise of its own, which the interval does not allow for.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from sklearn import metrics

import lab


def score(name: str, labels: pd.Series, said: pd.DataFrame, classes: list[object]) -> float:
    if name == "rmse":
        return metrics.root_mean_squared_error(labels, said["prediction"])
    if name == "auc":
        return metrics.roc_auc_score(labels == classes[-1], said["probability"])
    assert name == "logloss", f"No peer for {name}"
    codes = pd.Index(classes).get_indexer(labels)
    known = codes >= 0  # a class that the first rows lack has no probability
    if not known.all():
        print(f"Left out {(~known).sum()} rows of classes that the model does not have.")
    chances = said[[f"p_{each}" for each in classes]][known]
    return metrics.log_loss(codes[known], chances, labels=range(len(classes)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help="parts of their names; by default all")
    parser.add_argument(
        "--rows", type=int, default=2_000, help="at most; a small table gives half of its rows"
    )
    parser.add_argument("--trials", type=int)
    parser.add_argument("--jobs", type=int)
    asked = parser.parse_args()
    if not (reference := os.environ.get("LAB_REFERENCE_DATA")):
        print("Skipped: LAB_REFERENCE_DATA is not set.")
        return
    covered = []
    print("| table | metric | rows | new rows | test score | interval | on new rows | covered |")
    print("| --- " * 8 + "|")
    for path in sorted(Path(reference, "suite").glob("*.parquet")):
        if asked.tables and not any(part in path.stem for part in asked.tables):
            continue
        table = pd.read_parquet(path)
        rows = asked.rows if len(table) >= 1.25 * asked.rows else len(table) // 2
        with tempfile.TemporaryDirectory() as name:
            run, new, out = (Path(name, part) for part in ("run", "new.csv", "predictions.csv"))
            options = {"trials": asked.trials, "jobs": asked.jobs, "report": False, "quiet": True}
            multiclass = {"data.objective": "multiclass"} if path.stem.startswith("multiclass") else {}
            results = lab.run("table", data=table[:rows], target="target", set=multiclass, out=run, **options)
            table[rows:].drop(columns="target").to_csv(new, index=False)
            predict = [sys.executable, "-m", "lab", "predict", run, new, "--out", out]
            subprocess.run(predict, check=True, stdout=subprocess.DEVNULL)
            metric, sample = results.summary["metric"], results.summary["samples"][0]
            classes = list(getattr(results.model, "classes_", []))
            found = score(metric, table["target"][rows:], pd.read_csv(out), classes)
        low, high = (
            bound if end is None else end
            for end, bound in zip(
                sample["intervals"]["model.test"], (-float("inf"), float("inf")), strict=True
            )
        )
        covered.append(low <= found <= high)
        print(
            f"| {path.stem} | {metric} | {rows:,} | {len(table) - rows:,} | {sample['model']['test']:.4g} "
            f"| {low:.4g} to {high:.4g} | {found:.4g} | {'yes' if covered[-1] else 'no'} |",
            flush=True,
        )
    print(f"\nThe 95% interval covers the new rows' score for {sum(covered)} of {len(covered)} tables.")


if __name__ == "__main__":
    main()
