"""Whether the selected trial beats the baselines, and how much "best on test" flatters itself."""

import math

import numpy as np

from lab.analysis.bootstrap import MAX_UNDEFINED, MIN_UNITS, interval, standard_error
from lab.analysis.findings import Baseline, Optimism
from lab.analysis.selection import ONE_TRIAL, best
from lab.stats.estimate import ALPHA, POWER, Missing, finite, t_quantile

ROUNDING = 1e-7  # relative: outputs are float32, so a smaller edge is no edge


def against_baseline(
    name: str, selected: np.ndarray, baseline: np.ndarray, units: int, sign: int
) -> Baseline:
    """A one-sided paired test on resampled scores, which come with higher being better."""
    edge = selected - baseline
    estimate, se = interval(edge, units), standard_error(edge, units)
    score = finite(sign * baseline[0])
    if estimate.low is None:
        return Baseline(name, score, estimate, None, None)
    critical = t_quantile(units - 1, 1 - ALPHA)
    beaten = bool(edge[0] > critical * se + ROUNDING * abs(baseline[0]))
    # A model that acts just like the baseline differs from it in no resample, which says nothing about power.
    detectable = (critical + t_quantile(units - 1, POWER)) * se if se > ROUNDING * abs(baseline[0]) else None
    return Baseline(name, score, estimate, beaten, detectable)


def beats_all(baselines: list[Baseline]) -> tuple[bool | None, float | None]:
    """Each test is at the full 5%: to be wrong about all of them is no likelier than about one.

    With the answer no, also the edge that it would have taken to show a lead over those not beaten.
    """
    unbeaten = [baseline for baseline in baselines if baseline.beaten is False]
    if unbeaten:
        return False, max((b.detectable for b in unbeaten if b.detectable is not None), default=None)
    return (True if baselines and all(baseline.beaten for baseline in baselines) else None), None


def optimism_of_best(halves: np.ndarray, units: int, sign: int) -> Optimism | Missing:
    """Pick on one half of the test pool and score on the other. `halves` is trials x 2 x halvings."""
    if np.isfinite(halves).any(axis=(1, 2)).sum() < 2:
        return Missing(ONE_TRIAL)
    if units < MIN_UNITS:
        return Missing(f"Halving the test pool needs at least {MIN_UNITS} independent units.")
    picks = best(halves, axis=0)[None]
    picked, other = (
        np.take_along_axis(scores, picks, axis=0).ravel() for scores in (halves, halves[:, ::-1])
    )
    known = np.isfinite(picked + other)
    if known.mean() < 1 - MAX_UNDEFINED:
        return Missing("The score is undefined on some halves of the test pool, as an AUC is on one class.")
    on_picked, on_other = float(picked[known].mean()), float(other[known].mean())
    optimism = 0.0 if math.isclose(on_picked, on_other, rel_tol=1e-12) else on_picked - on_other
    return Optimism(sign * on_picked, sign * on_other, optimism)
