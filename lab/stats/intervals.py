"""Intervals and tests that suit the metric, from leaving out one unit of a pool at a time (the jackknife).

`scores` is always a vector: the score on the whole pool, without each unit, and on each half of the units, as
`pool.weighted(output, jackknife_weights(pool.units))` gives. Their means and differences are paired.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from lab.stats.estimate import ALPHA, LEVEL, POWER, Estimate, t_quantile

MIN_UNITS = 4
HEAVY_SKEW = 4  # of the units' shares in the score; the squared error of one normal row has 2.8
UNBOUNDED = (-math.inf, math.inf)


@dataclass(frozen=True)
class Edge:
    """A one-sided test at the level ALPHA that a difference is above zero."""

    value: float
    low: float  # the test's own bound, which the true difference exceeds with probability 1 - ALPHA
    detectable: float  # the smallest true difference that the test would find with probability POWER

    @property
    def beats(self) -> bool:
        return self.low > 0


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
        return Estimate.null("The score is undefined on these rows, as an AUC is where they hold one class.")
    if units < MIN_UNITS:
        reason = (
            f"An interval needs at least {MIN_UNITS} independent units, and these rows amount to {units}."
        )
        return Estimate(value, reason=reason)
    if not np.isfinite(scores[:-2]).all():
        return Estimate(
            value, reason="The score rests on one unit, as an AUC does if one holds a whole class."
        )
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
        return Estimate(value, reason="The score is at its limit throughout, so it shows no spread.")
    if cases is None and math.isfinite(floor) != math.isfinite(ceiling):
        reason = "A few very large errors carry this score, so the data cannot say how much worse it may be."
        if math.isfinite(floor) and skew > HEAVY_SKEW:
            return Estimate(value, low, None, reason)
        if math.isfinite(ceiling) and skew < -HEAVY_SKEW:
            return Estimate(value, None, high, reason)
    return Estimate(value, low, high)


def edge(differences: np.ndarray, units: int) -> Edge | None:
    """Tests a model's `scores` less a baseline's, signed so that higher is better.

    None where `interval` would give no interval for lack of units or scores.
    """
    if units < MIN_UNITS or not np.isfinite(differences[:-2]).all():
        return None
    se, df, _ = _spread(differences, units)
    value, critical = float(differences[0]), t_quantile(df, 1 - ALPHA)
    margin = critical * se + max(_bias(differences), 0)
    return Edge(value, value - margin, margin + t_quantile(df, POWER) * se)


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
