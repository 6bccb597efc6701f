"""The scorer beside `Booster.predict`, on the same model and rows, in CPU time on one thread.

    python -m benchmarks.scorer [--only flights|classes] [--smoke]

The scorer's time includes reading the trees and ordering the rows. Numba's cache is warm.
"""

import argparse
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import make_classification

from benchmarks.gbm import cells_of, plan_of
from lab.learners.gbm.learner import GbmLearner
from lab.learners.gbm.library import REPEATABLE, lightgbm
from lab.learners.gbm.scorer import Scorer

Case = tuple[Any, np.ndarray]


def flights(smoke: bool) -> Iterator[Case]:
    plan = plan_of({"size": "10K" if smoke else "100K", "trials": 1, "repeats": 1})
    sample, split = plan.samples[0], cells_of(plan)[0].split
    inputs, x = sample.inputs(split), np.vstack([*sample.features(split).values()])
    learner = GbmLearner({"max_rounds": 10 if smoke else 10_000})
    for leaves, rate in ((100, 0.1), (1000, 0.1), (1000, 0.03)):
        yield learner.train(inputs, {"num_leaves": leaves, "learning_rate": rate}, seed=0), x


def classes(smoke: bool) -> Iterator[Case]:
    lgb, fit, rounds = lightgbm(), 5_000, 3 if smoke else 100
    for objective, count in (("multiclass", 3), ("multiclass", 10), ("multiclassova", 5)):
        x, y = make_classification(fit + 50_000, 20, n_informative=10, n_classes=count, random_state=0)
        settings = {"objective": objective, "num_class": count, "num_leaves": 31, **REPEATABLE}
        yield lgb.train(settings, lgb.Dataset(x[:fit], y[:fit]), rounds), x[fit:]


def compare(booster: Any, x: np.ndarray) -> None:
    Scorer(booster).predict(x[:10])
    start = time.process_time()
    expected = booster.predict(x, num_threads=1)
    middle = time.process_time()
    scorer = Scorer(booster)
    predicted = scorer.predict(x)
    theirs, ours = middle - start, time.process_time() - middle
    shape = f"{booster.params['num_leaves']} x {scorer.trees} x {scorer.width}"
    print(
        f"| {booster.params['objective']} | {shape} | {len(x):,} | {theirs:.2f} | {ours:.2f} "
        f"| {theirs / ours:.1f}x | {np.abs(predicted - expected).max():.0e} |",
        flush=True,
    )


def main() -> None:
    cases = {"flights": flights, "classes": classes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=cases)
    parser.add_argument("--smoke", action="store_true", help="small models, to see that it runs")
    arguments = parser.parse_args()
    print(
        "| objective | leaves x rounds x trees a round | rows | predict, s | scorer, s | speed | difference |"
    )
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for name in [arguments.only] if arguments.only else cases:
        for booster, x in cases[name](arguments.smoke):
            compare(booster, x)


if __name__ == "__main__":
    main()
