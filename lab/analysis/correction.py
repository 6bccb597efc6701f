"""The winner's score without the luck of winning: bootstrap bias correction (Tsamardinos et al. 2018)."""

import numpy as np

from lab.analysis.selection import EvalData
from lab.core.keys import derive_rng
from lab.core.task import RESAMPLES
from lab.stats.bootstrap import interval
from lab.stats.estimate import Estimate
from lab.stats.repeats import mean
from lab.stats.search import best

# Resamples hold the models fixed, but the rows that judge one repeat fit the others, and other rows would
# have had other winners. In simulations, this widening made up for both (docs/calibration.md).
WIDENING = 1.2


def corrected_score(data: EvalData) -> Estimate:
    """Give each unit one weight for all repeats; select on the units drawn, and score on the rest.

    A race's finalists owe their place to its early repeats, so they are scored on the later ones alone.
    """
    if (missing := data.unpairable) is not None:
        return Estimate.null(missing.reason)
    assert data.pools is not None
    drawn = data.pools[0].draw_weights(RESAMPLES, derive_rng("bias correction"))
    reached = data.reached[data.order]
    trials, late = (
        np.sort(data.order[reached == reached[0]]),
        int(reached[reached < reached[0]].max(initial=0)),
    )
    on_drawn = np.array([weighted_mean(data, trial, drawn) for trial in trials])
    winner, left_out = best(on_drawn, axis=0), np.full(RESAMPLES, np.nan)
    winners, wins = np.unique(winner, return_counts=True)
    for at in winners:
        left_out[winner == at] = weighted_mean(
            data, trials[at], (drawn[winner == at] == 0).astype(np.float64), late
        )
    # The estimate is a mean over the winners, so it varies as the mean of their scores does. The spread of
    # the left-out scores themselves is too wide: each has one winner and a third of the rows.
    scored = [weighted_mean(data, trials[at], drawn, late) if late else on_drawn[at] for at in winners]
    value, mixed = mean(left_out), wins / RESAMPLES @ np.array(scored)
    deviations = np.where(np.isnan(left_out), np.nan, mixed - mean(mixed))
    return interval(np.append(value, value + WIDENING * deviations), eval_units(data))


def weighted_mean(data: EvalData, trial: int, weights: np.ndarray, first: int = 0) -> np.ndarray:
    """A trial's eval score under each row of `weights`: the mean over its repeats from `first` on."""
    assert data.pools is not None
    repeats = range(first, data.reached[trial])
    scores = [data.pools[repeat].weighted(data.output(trial, repeat), weights) for repeat in repeats]
    return data.sign * mean(np.array(scores), axis=0)


def eval_units(data: EvalData) -> int:
    """The independent units of all eval pools together."""
    assert data.pools is not None
    distinct = dict(zip(data.repeats.observation, data.pools, strict=True)).values()
    return min(sum(pool.independent_units for pool in distinct), data.pools[0].units)
