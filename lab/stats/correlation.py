"""Correlations across trials. The intervals are for all trials that the search might have drawn."""

import math

import numpy as np

from lab.stats.estimate import Estimate, t_quantile
from lab.stats.reasons import Why

MIN_TRIALS = 3
MIN_TRIALS_FOR_INTERVAL = 6


def correlations(x: np.ndarray, y: np.ndarray) -> tuple[Estimate, Estimate]:
    """Pearson's and Spearman's, over the pairs that have both scores."""
    both = np.isfinite(x) & np.isfinite(y)
    x, y, n = x[both], y[both], int(both.sum())
    if n < MIN_TRIALS:
        return (Estimate.null(Why.FEW_PAIRS.given(MIN_TRIALS)),) * 2
    if all_tied(x) or all_tied(y):
        return (Estimate.null(Why.ALL_TIED),) * 2
    pearson, left_out = _pearson(x, y)
    spearman, _ = _pearson(ranks(x), ranks(y))
    if n < MIN_TRIALS_FOR_INTERVAL:
        reason = Why.FEW_PAIRS_FOR_INTERVAL.given(MIN_TRIALS_FOR_INTERVAL)
        return Estimate(pearson, reason=reason), Estimate(spearman, reason=reason)
    return _pearson_interval(pearson, left_out), _spearman_interval(spearman, n)


def all_tied(scores: np.ndarray) -> bool:
    return bool(np.ptp(scores) <= 1e-12 * np.abs(scores).max())


def ranks(values: np.ndarray) -> np.ndarray:
    """From 1; equal values share the mean of their ranks."""
    _, value, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[value]


def _pearson(x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """On all pairs, and with each pair left out."""
    x, y, n = (x - x.mean()) / x.std(), (y - y.mean()) / y.std(), len(x)
    xy, xx, yy = (product.sum() - product * n / (n - 1) for product in (x * y, x * x, y * y))
    left_out = xy / np.sqrt(np.where(np.minimum(xx, yy) > 1e-9, xx * yy, np.nan))
    return float(np.clip(x @ y / n, -1, 1)), left_out


def _pearson_interval(r: float, left_out: np.ndarray) -> Estimate:
    """Scores are skewed, with a few bad trials far out, so the jackknife counts where it is wider.

    The fewer trials its variance hangs on, the fewer degrees of freedom it has (Satterthwaite).
    """
    n = len(left_out)
    if not (np.abs(left_out) < 1 - 1e-12).all():
        return Estimate(r, reason=Why.ON_A_LINE)
    squares = (np.arctanh(left_out) - np.arctanh(left_out).mean()) ** 2
    df = min(max(2 * n * squares.mean() ** 2 / squares.var(), 2), n - 2) if squares.var() else n - 2
    return _around(r, r, n, t_quantile(df) * math.sqrt((n - 1) * squares.mean()))


def _spearman_interval(r: float, n: int) -> Estimate:
    """Ranks in perfect order count as half a swap away from it."""
    edge = 1 - 6 / (n**3 - n)
    return _around(r, min(max(r, -edge), edge), n)


def _around(value: float, centre: float, n: int, at_least: float = 0.0) -> Estimate:
    """Fisher's z. Its usual variance, 1 / (n - 3), proved too small for strong correlations."""
    z, half = math.atanh(centre), max(t_quantile(math.inf) * math.sqrt((1 + value**2) / (n - 3)), at_least)
    return Estimate(value, min(math.tanh(z - half), value), max(math.tanh(z + half), value))
