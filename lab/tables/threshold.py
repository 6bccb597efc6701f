"""The decision threshold of a binary metric, tuned on eval rows like any other parameter.

Metrics cut at a half, and another threshold is a shift of the output. A mean of shifted outputs is then the
mean probability at the mean threshold, so an ensemble needs no threshold of its own.

- The model's threshold is the best of all on its eval rows, half way between two neighbouring
  probabilities. Of equally good ones it is the nearest to 0.5. It is 0.5 if those rows hold one class.
- For the eval score, the eval units are dealt into five folds, and each fold is cut at the threshold that
  is best on the other four. So no row is scored at a threshold that it helped to pick.
- The threshold's optimism is the score at the eval rows' own threshold, less that eval score.
- An ensemble compares its members' mean probability with their mean threshold.
- A refitted model has no eval rows, and takes the mean threshold of its trial's cells.

Each cell records `threshold` and `threshold_optimism`. Under these metrics, `results.outputs` gives the
probability less the threshold plus 0.5, so the decision is `output > 0.5`. The store keeps the
probabilities themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lab.stats.confusion import best_of, best_threshold, cuts_between
from lab.tables.metrics import FromCounts

if TYPE_CHECKING:
    from lab.tables.pool import TablePool

FOLDS = 5
GRID = 32  # the thresholds at which an external metric is tried


@dataclass(frozen=True)
class Tuned:
    """
    Attributes:
        threshold: Picked on all eval rows, for every other part and for the saved model.
        optimism: How much better the eval rows score at their own threshold than at `crossed`.
        crossed: For each fold of the eval rows, the threshold that was picked without it.
    """

    threshold: float
    optimism: float
    crossed: list[float]


def shifted(output: np.ndarray, threshold: float | np.ndarray) -> np.ndarray:
    """Above a half where `output` is above `threshold`. It must stay float64."""
    return np.subtract(output, threshold, dtype=np.float64) + 0.5


def tune(pool: "TablePool", output: np.ndarray) -> Tuned | None:
    """From one model's probabilities on its eval pool. None if the metric takes no threshold."""
    if not pool.metric.decides or pool.shape[1] > 1:
        return None
    fold = _folds(pool)
    others = [float(_pick(pool.take(fold != each), output[fold != each])) for each in range(FOLDS)]
    threshold, crossed = float(_pick(pool, output)), cross_fitted(pool, output, others)
    optimism = pool.metric.sign * (pool.score(shifted(output, threshold)) - pool.score(crossed))
    return Tuned(threshold, optimism, others)


def cross_fitted(pool: "TablePool", output: np.ndarray, thresholds: Sequence[float]) -> np.ndarray:
    """Each fold of the eval rows shifted by its own threshold."""
    return shifted(output, np.array(thresholds)[_folds(pool), None])


def _folds(pool: "TablePool") -> np.ndarray:
    units, place = np.unique(pool.unit, return_inverse=True)
    return (place if len(units) > 1 else np.arange(len(place))) % FOLDS


def _pick(pool: "TablePool", output: np.ndarray) -> float:
    counted = pool.labels if pool.weight is None else pool.labels[pool.weight > 0]
    if len(np.unique(counted)) < 2 or not np.isfinite(output).all():
        return 0.5  # such rows say nothing of where the classes part
    if isinstance(function := pool.metric.function, FromCounts):
        return best_threshold(function.formula, pool.labels, output[:, 0], pool.weight)
    # Spread evenly over the rows of each class, so that a rare class has its share of the grid.
    values, levels = np.unique(output), np.linspace(0, 1, GRID // 2)
    marks = [np.quantile(output[pool.labels == code], levels, method="nearest") for code in (0, 1)]
    cuts = cuts_between(values)[np.unique([*np.searchsorted(values, np.ravel(marks)), len(values)])]
    return best_of(cuts, np.array([pool.metric.sign * pool.score(shifted(output, cut)) for cut in cuts]))
