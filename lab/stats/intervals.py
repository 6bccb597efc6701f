"""Intervals and tests that suit the metric, from leaving out one unit of a pool at a time (the jackknife).

`scores` is always a vector: the score on the whole pool, without each unit, and on each half of the units, as
`pool.weighted(output, jackknife_weights(pool.units))` gives. Their means and differences are paired.
"""

import math

import numpy as np
from scipy.special import expit, logit

from lab.stats.estimate import LEVEL, MIN_UNITS, Edge, Estimate, Student, t_quantile
from lab.stats.reasons import Why

HEAVY_SKEW = 4  # of the units' shares in the score; the squared error of one normal row has 2.8
UNBOUNDED = (-math.inf, math.inf)


def jackknife_weights(units: int) -> np.ndarray:
    """The weights, (units + 3) x units, under which a pool gives `scores`. Blocks go in order of time."""
    early = np.arange(units) < units // 2
    return np.vstack([np.ones(units), 1 - np.eye(units), early, ~early])


def interval(
    scores: np.ndarray, units: int, bounds: tuple[float, float] = UNBOUNDED, cases: int | None = None
) -> Estimate:
    """The 95% interval: Student's t, on the scale on which the score has no bounds.

    `units` is how many independent units the pool amounts to. `bounds` are the score's lowest and highest;
    leave them out for a difference. `cases` is for a label with classes, and counts the rows that the score
    rests on: the rarer class for AUC, average precision and F1, and all rows for other metrics. Without it,
    heavy tails leave the unbounded end of a score open (None), and `reason` says so.
    """
    value, (floor, ceiling) = float(scores[0]), bounds
    if not math.isfinite(value):
        return Estimate.null(Why.UNDEFINED)
    if units < MIN_UNITS:
        return Estimate(value, reason=Why.FEW_UNITS.given(MIN_UNITS, units))
    if not np.isfinite(scores[:-2]).all():
        return Estimate(value, reason=Why.ONE_UNIT)
    se, df, skew = _spread(scores, units)
    half, bias = se * t_quantile(df), _bias(scores)
    low, high = _ends(value, np.array([-half - max(bias, 0), half - min(bias, 0)]), floor, ceiling)
    if cases and math.isfinite(ceiling - floor):
        # A kind of case this common can be missing from the sample, and then shows in no spread. It is taken
        # to score halfway to either bound, as a guess does between a perfect AUC and 0.
        unseen = 1 - ((1 - LEVEL) / 2) ** (1 / cases)
        low = min(low, value - unseen * (value - floor) / 2)
        high = max(high, value + unseen * (ceiling - value) / 2)
    if low == high and value in bounds:
        return Estimate(value, reason=Why.AT_LIMIT)
    if cases is None and math.isfinite(floor) != math.isfinite(ceiling):
        if math.isfinite(floor) and skew > HEAVY_SKEW:
            return Estimate(value, low, None, Why.HEAVY_TAILS)
        if math.isfinite(ceiling) and skew < -HEAVY_SKEW:
            return Estimate(value, None, high, Why.HEAVY_TAILS)
    return Estimate(value, low, high)


def edge(differences: np.ndarray, units: int, in_time: bool = False) -> Edge | None:
    """Tests a model's `scores` less a baseline's, signed so that higher is better.

    None where `interval` would give no interval for lack of units or scores. `in_time` says that the units
    are blocks of time. `_bias` is then lowest just where luck raised the score, so the test also allows for
    a bias of its usual order: the standard error over the root of the units.
    """
    found = student(differences, units)
    usual = found.se / math.sqrt(max(units, 1)) if in_time else 0.0
    return found.edge(max(_bias(differences), 0) + usual)


def student(scores: np.ndarray, units: int) -> Student:
    if units < MIN_UNITS or not np.isfinite(scores[:-2]).all():
        return Student(float(scores[0]), math.nan, units - 1)
    return Student(float(scores[0]), *_spread(scores, units)[:2])


def _spread(scores: np.ndarray, units: int) -> tuple[float, float, float]:
    """The standard error, its degrees of freedom, and the skewness of the units' shares in the score."""
    shares = scores[1:-2].mean() - scores[1:-2]
    count, size = len(shares), math.sqrt(shares @ shares)
    if not size or not np.ptp(shares):
        return 0.0, units - 1, 0.0
    shares = shares / size
    # Satterthwaite's: a variance that a few units carry (a rare class, large errors) is itself uncertain.
    df = 2 / max(np.sum(shares**4) - 1 / count, 2 / (units - 1))
    return size * math.sqrt(1 - 1 / count), float(df), float(np.sum(shares**3)) * math.sqrt(count)


def _bias(scores: np.ndarray) -> float:
    """How far the score errs for being taken on few units; on half of them it errs twice as far.

    Where predictions are made from earlier labels, as momentum is, a short period's AUC favours those that
    bet on reversal (Stambaugh 1999). Halves show part of that (Dhaene and Jochmans 2015). The estimate is
    noisy, so it widens an interval on one side and does not move it.
    """
    units = len(scores) - 3
    if units < 2:
        return 0.0
    bias = float(np.average(scores[-2:] - scores[0], weights=[units // 2, units - units // 2]))
    return bias if math.isfinite(bias) else 0.0


def _ends(value: float, reach: np.ndarray, floor: float, ceiling: float) -> tuple[float, float]:
    """`value` plus each `reach`, on the logit scale between two bounds, or the log scale beside one."""
    above, below = value - floor, ceiling - value
    if min(above, below) <= 0 or not reach.any():
        return value, value
    step = reach * (1 / above + 1 / below)
    if math.isfinite(above + below):
        low, high = floor + (above + below) * expit(logit(above / (above + below)) + step)
    elif math.isfinite(above):
        low, high = floor + above * np.exp(step)
    elif math.isfinite(below):
        low, high = ceiling - below * np.exp(-step)
    else:
        low, high = value + reach
    return float(low), float(high)
