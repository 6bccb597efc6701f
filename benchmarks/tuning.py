"""`lab.SearchCV` against other ways to tune LightGBM: test loss and CPU time, refit included.

It reads the tables `suite/KIND-NAME.parquet` under LAB_REFERENCE_DATA, with shuffled rows and the label
`target`. The first rows train, and the rest test. Results are kept on disk, so a run can be resumed.
"""

import argparse
import json
import os
import time
from bisect import bisect
from itertools import product
from pathlib import Path

import lightgbm as lgb
import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from threadpoolctl import threadpool_limits

import lab
from benchmarks import tuning_peers as peers
from lab.core.keys import digest

FEWEST_TEST_ROWS = 1_000


def search_cv(x, y, classes, seed, seconds=None):
    estimator = (lgb.LGBMClassifier if classes else lgb.LGBMRegressor)(n_jobs=1)
    scoring = "neg_log_loss" if classes else "neg_root_mean_squared_error"
    search = lab.SearchCV(estimator, scoring=scoring, random_state=seed).fit(x, y)
    return search.predict_proba if classes else search.predict


METHODS = {
    "SearchCV": search_cv,
    "Optuna": peers.optuna_cv,
    "Wilcoxon": peers.optuna_wilcoxon,
    "FLAML": peers.flaml,
}
AT_OUR_TIME = ("Wilcoxon", "FLAML")


def read(path):
    """The columns, the labels, and the number of classes (0 for a regression)."""
    x = pd.read_parquet(path)
    y = x.pop("target")
    x = x.astype({name: "category" for name in x if not pd.api.types.is_numeric_dtype(x[name])})
    x.columns = [f"x{at}" for at in range(x.shape[1])]
    if path.stem.startswith("regression"):
        return x, y.to_numpy(float), 0
    names, codes = np.unique(y, return_inverse=True)
    return x, codes, len(names)


def measure(method, table, rows, seed, seconds):
    x, y, classes = table
    with threadpool_limits(1):
        start = time.process_time()
        predict = METHODS[method](x[:rows], y[:rows], classes, seed, seconds)
        seconds = time.process_time() - start
        said = predict(x[rows:])
    loss = (
        log_loss(y[rows:], said, labels=range(classes))
        if classes
        else root_mean_squared_error(y[rows:], said)
    )
    found = {"loss": loss, "seconds": seconds}
    if method == "SearchCV":
        found["expected"] = sorted(-end for end in predict.__self__.expected_score_interval_)
    return found


def compare(path, table, rows, seed, options):
    """Each method's result on one table, from the disk if it is there."""
    space, found = peers.table_study(rows).model_dump(include={"space", "learner"}), {}
    for method in METHODS:
        kept = options.cache / f"{path.stem}-{rows}-{method}-{seed}-{digest(space)[:8]}.json"
        wanted = method in options.methods and (method not in AT_OUR_TIME or "SearchCV" in found)
        if wanted and (options.again or not kept.exists()):
            seconds = found["SearchCV"]["seconds"] if method in AT_OUR_TIME else None
            kept.write_text(json.dumps(measure(method, table, rows, seed, seconds)))
        if kept.exists():
            found[method] = json.loads(kept.read_text())
    return found


def show(rows, seed, results, chosen_on):
    def against(found, peer):
        ours, theirs = found["SearchCV"], found[peer]
        return 1 - ours["loss"] / theirs["loss"], theirs["seconds"], ours["seconds"]

    def cell(names, peer):
        pairs = np.array([against(results[name], peer) for name in names if peer in results[name]])
        if len(pairs) < len(names) or not names:
            return "not run"
        return f"{pairs[:, 0].mean():+.1%} at {pairs[:, 1].sum() / pairs[:, 2].sum():.1f}x"

    rivals = list(METHODS)[1:]
    results = {name: found for name, found in results.items() if "SearchCV" in found}
    print(f"\nAt {rows:,} rows, seed {seed}: the fall in loss from each peer's, and its CPU over ours.\n")
    print(f"| table | our loss | our CPU seconds | {' | '.join(rivals)} |\n|{' --- |' * (3 + len(rivals))}")
    for name, found in results.items():
        ours = f"{found['SearchCV']['loss']:.4g} | {found['SearchCV']['seconds']:.1f}"
        print(
            f"| {name}{' †' * (name in chosen_on)} | {ours} | {' | '.join(cell([name], p) for p in rivals)} |"
        )
    held_back = [name for name in results if name not in chosen_on]
    for label, names in (("mean without †", held_back), ("mean of all", list(results))):
        print(f"| {label} | | | {' | '.join(cell(names, peer) for peer in rivals)} |")
    print("\n† The defaults were chosen on these tables.")
    for peer in rivals:
        if measured := [name for name, found in results.items() if peer in found]:
            lost = [name for name in measured if against(results[name], peer)[0] < 0]
            print(f"Lost to {peer} on: {', '.join(lost) or 'none'}.")
    sides = {
        name: bisect(each["SearchCV"]["expected"], each["SearchCV"]["loss"]) for name, each in results.items()
    }
    for place, side in ((0, "below"), (2, "above")):
        names = [name for name in results if sides[name] == place]
        print(f"Our loss is {side} the interval of `expected_score_` on: {', '.join(names) or 'none'}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000, 15_000])
    parser.add_argument("--tables", nargs="+", help="Parts of their names; by default all.")
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS), help="Those to fit.")
    parser.add_argument("--again", action="store_true", help="Fit them even if their results are kept.")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1], help="One seed is too noisy.")
    parser.add_argument("--cache", type=Path, default=Path("results/runs/benchmark-tuning"))
    options = parser.parse_args()
    paths = sorted(Path(os.environ.get("LAB_REFERENCE_DATA", ""), "suite").glob("*.parquet"))
    if not paths:
        print("Skipped: LAB_REFERENCE_DATA must name a folder that holds suite/.")
        return
    options.cache.mkdir(parents=True, exist_ok=True)
    tables = {path: read(path) for path in paths if any(part in path.stem for part in options.tables or [""])}
    if "SearchCV" in options.methods:  # imports and compilation are not the subject
        x, y, _ = next(iter(tables.values()))
        lab.SearchCV(lgb.LGBMRegressor(n_jobs=1), n_iter=2, cv=2).fit(x[:200], y[:200])
    for rows, seed in product(options.rows, options.seeds):
        large = {path: table for path, table in tables.items() if len(table[1]) >= rows + FEWEST_TEST_ROWS}
        results = {path.stem: compare(path, table, rows, seed, options) for path, table in large.items()}
        show(rows, seed, results, {path.stem for path in paths[::2]})


if __name__ == "__main__":
    main()
