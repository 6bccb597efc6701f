"""Whether the selected trial beats the baselines, and how much "best on test" flatters itself."""

import math
from dataclasses import dataclass

import numpy as np

from lab.analysis.pooled import Bootstrap
from lab.stats.bootstrap import MAX_UNDEFINED
from lab.stats.estimate import MIN_UNITS, Estimate, Missing, finite
from lab.stats.reasons import Why
from lab.stats.search import best

ROUNDING = 1e-7  # relative: outputs are float32, so a smaller edge is no edge


@dataclass(frozen=True)
class Baseline:
    name: str
    score: float | None
    edge: Estimate  # of the headline score over it
    beaten: bool | None  # one-sided, at 5%
    detectable: float | None  # the smallest true edge that this test finds four times in five
    least_edge: float | None = None  # this test's own lower bound; the baseline is beaten if it is above zero


@dataclass(frozen=True)
class Optimism:
    """Best on test, picked on half of the test pool: means over many halvings, with no interval."""

    picked_half: float
    other_half: float
    optimism: float


def against_baseline(name: str, own: np.ndarray, baseline: np.ndarray, test: Bootstrap) -> Baseline:
    """A one-sided paired test on resampled scores."""
    gains, rounding = test.pool.metric.sign * (own - baseline), ROUNDING * abs(baseline[0])
    score, estimate, edge = finite(baseline[0]), test.estimate(gains), test.edge(gains)
    if edge is None:
        return Baseline(name, score, estimate, None, None)
    # A model that acts just like the baseline differs from it in no resample, which says nothing about power.
    detectable = edge.detectable if test.student(gains).se > rounding else None
    return Baseline(name, score, estimate, bool(edge.low > rounding), detectable, edge.low)


def optimism_of_best(halves: np.ndarray, units: int, sign: int) -> Optimism | Missing:
    """Pick on one half of the test pool and score on the other. `halves` is trials x 2 x halvings."""
    if np.isfinite(halves).any(axis=(1, 2)).sum() < 2:
        return Missing(Why.ONE_TRIAL)
    if units < MIN_UNITS:
        return Missing(Why.FEW_UNITS.given(MIN_UNITS, units))
    picks = best(halves, axis=0)[None]
    picked, other = (
        np.take_along_axis(scores, picks, axis=0).ravel() for scores in (halves, halves[:, ::-1])
    )
    known = np.isfinite(picked + other)
    if known.mean() < 1 - MAX_UNDEFINED:
        return Missing(Why.UNDEFINED_RESAMPLES)
    on_picked, on_other = float(picked[known].mean()), float(other[known].mean())
    optimism = 0.0 if math.isclose(on_picked, on_other, rel_tol=1e-12) else on_picked - on_other
    return Optimism(sign * on_picked, sign * on_other, optimism)
