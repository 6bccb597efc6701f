"""Scores over seeds."""

import math

import numpy as np

from lab.stats.estimate import t_quantile


def interquartile_mean(scores: np.ndarray) -> tuple[float, float, float]:
    """The mean of the middle half, and its 95% interval (NaN from one score).

    The interval is Yuen's winsorised t: with a few seeds a percentile bootstrap is far too narrow.
    """
    ordered = np.sort(scores[np.isfinite(scores)])
    cut = len(ordered) // 4
    middle = ordered[cut : len(ordered) - cut]
    kept = len(middle)
    if kept < 2:
        return (float(middle[0]) if kept else math.nan), math.nan, math.nan
    winsorised = np.clip(ordered, middle[0], middle[-1])
    error = math.sqrt(winsorised.var() * len(ordered) / (kept * (kept - 1)))
    centre, margin = float(middle.mean()), t_quantile(kept - 1) * error
    return centre, centre - margin, centre + margin
