"""`Booster.predict`, many times faster.

A cell scores more rows than it fits, and `Booster.predict` would cost more than the fit. So the lab reads
the trees out of LightGBM and scores them with numba. It orders a pool's rows once, so that a block of 2,048
rows is alike in the two most split columns, and moves each block down each tree as one bitset. The tests
hold it equal to `Booster.predict` within 1e-9. Linear trees, and up to 200 rows, go through
`Booster.predict`. The first run compiles the kernel, and later runs load it from numba's cache.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np

from lab.learners.gbm.bitset import BLOCK
from lab.learners.gbm.forest import Forest, read_forest
from lab.learners.gbm.kernel import add_trees
from lab.learners.gbm.library import model_text

BATCH_LEAVES = 100_000  # as text, a large model would take many times its own memory
LOG_LINKS = ("poisson", "gamma", "tweedie")
PLAIN_LINKS = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")


class Scorer:
    """Predicts as its booster (trained or loaded) does, with the trees up to the best round."""

    def __init__(self, booster: Any) -> None:
        self.booster = booster
        self.width = booster.num_model_per_iteration()  # the trees of a round: one, or one for each class
        grown = booster.current_iteration()
        self.trees = min(booster.best_iteration, grown) if booster.best_iteration > 0 else grown  # in rounds
        # The text says how the model predicts, whatever the spelling of its parameters.
        lines = model_text(booster, 0, 1).partition(b"end of trees")[0].decode().split("\n")
        self._averages = "average_output" in lines
        objective = next((line for line in lines if line.startswith("objective=")), "objective=custom")
        self._link = _link(*objective.removeprefix("objective=").split())
        if booster.params.get("linear_tree") or "is_linear=1" in lines:  # leaves hold regressions, not values
            self._link = None

    @cached_property
    def forests(self) -> list[Forest]:
        return self._read(0, self.trees)

    def _read(self, start: int, stop: int) -> list[Forest]:
        batch = max(1, BATCH_LEAVES // (self.width * self.booster.params.get("num_leaves", 31)))
        texts = (
            model_text(self.booster, first, min(batch, stop - first)) for first in range(start, stop, batch)
        )
        return [read_forest(text, self.booster.num_feature()) for text in texts]

    def most_leaves(self) -> int:
        """In any tree, also those past the best round."""
        surplus = self._read(self.trees, self.booster.current_iteration())
        return max(forest.most_leaves for forest in self.forests + surplus)

    def predict(self, x: np.ndarray, order: np.ndarray | None = None, threads: int = 1) -> np.ndarray:
        """A value for each row, or rows x classes for a multi-class model.

        Any `order` of the rows gives the same numbers; one from `arrange` gives them sooner.
        """
        if self._link is None:
            return self.booster.predict(x, num_threads=threads)
        x = np.ascontiguousarray(x, np.float64).view()
        x.flags.writeable = False  # numba compiles again for each mix of array flags
        raw = np.zeros((len(x), self.width))
        shares = np.array_split(self.arrange(x) if order is None else order, threads)

        def score(rows: np.ndarray) -> None:
            for forest in self.forests:
                add_trees(forest, x, rows, raw)

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(score, shares))
        return self._from_sums(raw)

    def predict_few(self, x: np.ndarray) -> np.ndarray:
        """The same numbers with LightGBM's own sums, without reading the trees or loading the kernel."""
        if self._link is None:
            return self.predict(x)
        x = np.asarray(x, np.float64)
        raw = self.booster.predict(x, num_iteration=self.trees, raw_score=True, num_threads=1)
        return self._from_sums(raw.reshape(len(x), self.width))

    def _from_sums(self, raw: np.ndarray) -> np.ndarray:
        assert self._link
        if self._averages:
            raw /= self.trees
        with np.errstate(over="ignore"):
            return self._link(raw if self.width > 1 else raw[:, 0])

    def arrange(self, x: np.ndarray) -> np.ndarray:
        """An order that tiles the two most split columns, so that a block of rows skips most nodes."""
        busiest = np.argsort(-self.booster.feature_importance("split"))[:2]
        order = np.argsort(x[:, busiest[0]])
        strip = BLOCK * max(1, round((len(x) / BLOCK) ** 0.5))
        for start in range(0, len(x), strip):
            rows = order[start : start + strip]
            rows[:] = rows[np.argsort(x[rows, busiest[-1]])]
        return order


def _link(objective: str, *words: str) -> Callable[[np.ndarray], np.ndarray] | None:
    """From the trees' sum to a prediction; None for an objective that is left to LightGBM."""
    options = {name: value for name, _, value in (word.partition(":") for word in words)}
    if objective in ("binary", "multiclassova", "cross_entropy"):
        slope = float(options.get("sigmoid", 1))
        # The text keeps six digits of the slope, so one that fills them may have been rounded.
        return (lambda raw: 1 / (1 + np.exp(-slope * raw))) if float(f"{slope:.4g}") == slope else None
    if objective == "multiclass":
        return _softmax
    if objective in LOG_LINKS:
        return np.exp
    return np.asarray if objective in PLAIN_LINKS and "sqrt" not in options else None


def _softmax(raw: np.ndarray) -> np.ndarray:
    raw -= raw.max(axis=1, keepdims=True)
    np.exp(raw, out=raw)
    raw /= raw.sum(axis=1, keepdims=True)
    return raw
