"""Intervals and tests from resampling a pool's units.

Resampled scores are a vector: the score on the whole pool, then one for each resample. Every output of a
pool meets the same resamples, so means and differences of these vectors are paired.
"""

import math

import numpy as np

from lab.stats.estimate import MIN_UNITS, Edge, Estimate, Student
from lab.stats.reasons import Why

LAST_BITS = 1e-12
# The share of resamples that may have no score before those that do stop being a fair sample.
MAX_UNDEFINED = 0.01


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


def student(scores: np.ndarray, units: int) -> Student:
    return Student(float(scores[0]), standard_error(scores, units), units - 1)


def interval(scores: np.ndarray, units: int) -> Estimate:
    """Student's t on units - 1 degrees of freedom: percentiles are too narrow with few units."""
    if not math.isfinite(scores[0]):
        return Estimate.null(Why.UNDEFINED)
    why = Why.FEW_UNITS.given(MIN_UNITS, units) if units < MIN_UNITS else Why.UNDEFINED_RESAMPLES
    return student(scores, units).estimate(why_none=why)


def edge(differences: np.ndarray, units: int) -> Edge | None:
    return student(differences, units).edge()


def blocks_of(units: int, blocks: int) -> np.ndarray:
    """Each unit's block, when neighbours are kept together in at most `blocks` blocks."""
    return np.arange(units) * max(1, min(blocks, units)) // units
