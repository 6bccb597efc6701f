"""Intervals and tests from resampling a pool's units.

Resampled scores are a vector: the score on the whole pool, then one for each resample. Every output of a
pool meets the same resamples, so means and differences of these vectors are paired.
"""

import math
from weakref import WeakKeyDictionary

import numpy as np

from lab.core.keys import derive_rng
from lab.core.task import RESAMPLES, Pool
from lab.stats.estimate import Estimate, t_quantile

MIN_UNITS = 4
LAST_BITS = 1e-12
# The share of resamples that may have no score before those that do stop being a fair sample.
MAX_UNDEFINED = 0.01
UNDEFINED = "The score is undefined on these rows, as an AUC is where they hold one class."
_WEIGHTS: WeakKeyDictionary[Pool, np.ndarray] = WeakKeyDictionary()  # many sections resample one pool


class Bootstrap:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.units = pool.independent_units
        if pool not in _WEIGHTS:
            drawn = pool.draw_weights(RESAMPLES, derive_rng("bootstrap"))
            _WEIGHTS[pool] = np.vstack([np.ones(pool.units), drawn])
        self.weights = _WEIGHTS[pool]

    def scores(self, output: np.ndarray) -> np.ndarray:
        return self.pool.weighted(output, self.weights)

    def estimate(self, scores: np.ndarray) -> Estimate:
        return interval(scores, self.units)


def paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`first - second`. Equal scores reached by other sums differ in their last bits, which is no gain."""
    difference = first - second
    scale = np.abs(first[np.isfinite(first)]).max(initial=0)
    return np.where(np.abs(difference) <= LAST_BITS * scale, 0.0, difference)


def standard_error(scores: np.ndarray, units: int) -> float:
    """NaN where the resamples cannot give one. A bootstrap's variance is short by (units - 1) / units."""
    resamples = scores[1:][np.isfinite(scores[1:])]
    if units < MIN_UNITS or len(resamples) < (1 - MAX_UNDEFINED) * (len(scores) - 1):
        return math.nan
    return float(resamples.std(ddof=1)) * math.sqrt(units / (units - 1))


def interval(scores: np.ndarray, units: int) -> Estimate:
    """Student's t on units - 1 degrees of freedom: percentiles are too narrow with few units."""
    if not math.isfinite(scores[0]):
        return Estimate.null(UNDEFINED)
    se = standard_error(scores, units)
    if math.isfinite(se):
        return Estimate.student(scores[0], se, units - 1)
    if units < MIN_UNITS:
        reason = (
            f"An interval needs at least {MIN_UNITS} independent units, and these rows amount to {units}."
        )
    else:
        reason = "The score is undefined in too many resamples, as an AUC is in a resample with one class."
    return Estimate(float(scores[0]), reason=reason)


def intervals(
    name: str, scores: np.ndarray, units: int, bounds: tuple[float, float] = (-math.inf, math.inf)
) -> dict[str, np.ndarray]:
    """`interval` for each row of `scores`, as the columns name, name_low and name_high."""
    half = t_quantile(units - 1) * np.array([standard_error(row, units) for row in scores])
    low, high = np.clip([scores[:, 0] - half, scores[:, 0] + half], *bounds)
    return {name: scores[:, 0], f"{name}_low": low, f"{name}_high": high}


def unpaired_difference(
    first: np.ndarray, first_units: int, second: np.ndarray, second_units: int
) -> Estimate:
    """Between scores on two pools, with Welch's degrees of freedom."""
    sides = (first, first_units), (second, second_units)
    value = float(first[0] - second[0])
    if not math.isfinite(value):
        return Estimate.null(UNDEFINED)
    for side in sides:
        if reason := interval(*side).reason:
            return Estimate(value, reason=reason)
    a, b = (standard_error(*side) ** 2 for side in sides)
    spread = a**2 / (first_units - 1) + b**2 / (second_units - 1)
    return Estimate.student(value, math.sqrt(a + b), (a + b) ** 2 / spread if spread else math.inf)


def blocks_of(units: int, blocks: int) -> np.ndarray:
    """Each unit's block, when neighbours are kept together in at most `blocks` blocks."""
    return np.arange(units) * max(1, min(blocks, units)) // units
