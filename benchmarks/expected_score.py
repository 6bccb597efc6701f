"""How often the interval of `SearchCV.expected_score_` covers the refitted model's score on new rows.

Each candidate is a linear model on a few of 30 columns, so there is much luck to select.
"""

import argparse
import itertools

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

import lab

COLUMNS, NEW_ROWS = 30, 20_000
# Only 600 rows are raced. The last scorer has no twin of ours, so its splits are resampled.
SCENARIOS = list(itertools.product((0.0, 0.3), ((200, "accuracy"), (600, "roc_auc"), (600, "f1_weighted"))))


class FewColumns(ClassifierMixin, BaseEstimator):
    def __init__(self, pick=0):
        self.pick = pick

    def fit(self, x, y):
        self.classes_, self.columns_ = np.arange(2), np.random.default_rng(self.pick).permutation(COLUMNS)[:6]
        self.slopes_ = (y - y.mean()) @ x[:, self.columns_] / len(y)
        return self

    def decision_function(self, x):
        return x[:, self.columns_] @ self.slopes_

    def predict(self, x):
        return (self.decision_function(x) > 0).astype(int)


def one_search(signal, rows, scoring, seed):
    rng = np.random.default_rng([seed, rows, round(10 * signal)])
    x = rng.normal(size=(rows + NEW_ROWS, COLUMNS))
    y = (signal * x[:, :10].sum(axis=1) + rng.normal(size=len(x)) > 0).astype(int)
    search = lab.SearchCV(FewColumns(), {"pick": range(1_000)}, scoring=scoring, random_state=seed)
    search.fit(x[:rows], y[:rows])
    truth = get_scorer(scoring)(search.best_estimator_, x[rows:], y[rows:])
    low, high = search.expected_score_interval_
    return low <= truth <= high, search.best_score_ - truth, search.expected_score_ - truth, (high - low) / 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1_000)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.searches)
    print("| labels | rows | scoring | covered | bias of `best_score_` | of `expected_score_` | half-width |")
    print("| --- " * 7 + "|")
    for signal, (rows, scoring) in SCENARIOS:
        covered, *rest = np.mean([one_search(signal, rows, scoring, seed) for seed in seeds], axis=0)
        labels, figures = "signal" if signal else "noise", "{:+.3f} | {:+.3f} | {:.3f}".format(*rest)
        print(f"| {labels} | {rows} | {scoring} | {covered:.1%} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
