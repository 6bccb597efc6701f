"""Hansen's (2005) test of superior predictive ability: is any strategy's mean return above zero?

It is `arch`'s studentised test with 1,000 stationary-bootstrap resamples and the consistent p-value. It
runs on sums over 256 consecutive stretches of time (more where a strategy is short), with a block length
estimated from the leading strategies. A strategy that never varies, or has returns in fewer than 12
stretches, is left out.

Smoothed returns would fool it on a short history, so each strategy's sums are first prewhitened, which
keeps their total. That uses its own lag-1 autocorrelation plus half a standard error, or the median of all
strategies, whichever is higher, and never one below 0. A rule that sells only after a gain seems to revert
to its mean, which blocks would take for low risk. So where blocks would lower the leader's standard error,
single stretches are resampled.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from lab.core.task import RESAMPLES
from lab.lazy import load
from lab.market.backtests.cscv import batch_sums
from lab.market.backtests.sharpe import varies
from lab.stats.estimate import ALPHA, POWER

BATCHES = 256
FEWEST_BLOCKS = 24  # in a resample; with fewer, short histories of noise pass too often
MAX_SUMS = 500_000  # batches x strategies, beyond which batches are not made finer
ENOUGH_ACTIVE = 32  # batches with a return other than zero
# Below this a resample's standard error means nothing, and would drown the other strategies.
FEWEST_ACTIVE = 12
MAX_PERSISTENCE = 0.9
DOUBT = 0.5  # standard errors that are added to a strategy's own autocorrelation


@dataclass(frozen=True, eq=False)
class Superiority:
    p_value: float
    tested: np.ndarray  # bool for each strategy: it varies, and was active often enough
    better: np.ndarray  # bool for each strategy: above zero, after allowing for the search
    detectable: np.ndarray  # for each strategy, the true sum of returns that would be found with POWER

    @property
    def edge(self) -> bool:
        return self.p_value < ALPHA


def spa(returns: np.ndarray, resamples: int = RESAMPLES) -> Superiority | None:
    """arch's studentised test, with its consistent p-value; None if no strategy can be tested.

    It runs on sums of consecutive periods. They keep every total and the dependence within them, and the
    bootstrap then costs the same for a history of any length.
    """
    bootstrap = load("arch.bootstrap")
    tested = varies(returns)
    sums = _batched(np.where(tested, np.nan_to_num(returns), 0.0))
    tested &= (np.count_nonzero(sums, axis=0) >= FEWEST_ACTIVE) & varies(sums)
    if not tested.any():
        return None
    sums = _unsmoothed(sums[:, tested])
    # The leaders decide the result, so their dependence sets the block length.
    leaders = np.argsort(-sums.mean(axis=0) / sums.std(axis=0))[:9]
    with np.errstate(divide="ignore", invalid="ignore"):
        lengths = np.nan_to_num(bootstrap.optimal_block_length(sums[:, leaders])["stationary"].to_numpy())
    block = max(1, min(round(max(lengths[0], np.median(lengths))), len(sums) // FEWEST_BLOCKS))
    # A rule that sells only after a gain seems to revert to its mean, most of all where it was lucky. Blocks
    # would take that for low risk, so they are used only where they add doubt.
    if _sum_error(sums[:, leaders[0]], block) < _sum_error(sums[:, leaders[0]], 1):
        block = 1

    test = bootstrap.SPA(np.zeros(len(sums)), -sums, block_size=block, reps=resamples, seed=0)
    test.compute()
    # Hansen's statistic stops at zero, which every resample reaches; arch's goes below.
    p_value = float(test.pvalues["consistent"]) if sums.sum(axis=0).max() > 0 else 1.0
    better, detectable = np.zeros(len(tested), bool), np.full(len(tested), np.nan)
    if p_value < ALPHA:
        better[np.flatnonzero(tested)[test.better_models(ALPHA)]] = True
    # "Upper" treats every strategy as a contender, as a true edge would be.
    critical = test.critical_values(ALPHA)["upper"]
    # The standard error is an estimate too, here and in the test. Its noise adds to that of the mean.
    scatter = np.sqrt(1 + (critical + ndtri(POWER)) ** 2 * block / len(sums))
    detectable[tested] = (critical + ndtri(POWER) * scatter) * _sum_error(sums, block)
    return Superiority(p_value, tested, better, detectable)


def _batched(returns: np.ndarray) -> np.ndarray:
    """Finer batches where a strategy ran for only a part of the history."""
    wanted = np.minimum(np.count_nonzero(returns, axis=0), ENOUGH_ACTIVE)
    wanted[wanted < FEWEST_ACTIVE] = 0
    count = BATCHES
    while True:
        sums = batch_sums(returns, min(count, len(returns)))
        count *= 2
        if (np.count_nonzero(sums, axis=0) >= wanted).all() or count > min(
            16 * BATCHES, MAX_SUMS / len(wanted)
        ):
            return sums


def _unsmoothed(sums: np.ndarray) -> np.ndarray:
    """The same totals, with each sum's echo of the one before taken out (prewhitening).

    Blocks that fit a short history are too short to keep that echo, and smoothed noise would pass as an edge.
    """
    active = sums != 0
    count = active.sum(axis=0)
    centred = (sums - sums.sum(axis=0) / count) * active
    power = np.maximum((centred**2).sum(axis=0), np.finfo(float).tiny)
    own = (centred[1:] * centred[:-1]).sum(axis=0) / power
    own += (1 + 4 * own) / count  # the estimate's bias (Marriott and Pope 1954)
    # One strategy's estimate is noisy, and the search would pick one that erred low. So it is raised by
    # a part of its error, and the median is a floor.
    echo = np.clip(np.maximum(own + DOUBT / np.sqrt(count), np.median(own)), 0, MAX_PERSISTENCE)
    return (sums - echo * np.roll(sums, 1, axis=0)) / (1 - echo)


def _sum_error(sums: np.ndarray, block: int) -> np.ndarray:
    """The standard error of each column's total under the stationary bootstrap (Politis and Romano 1994)."""
    centred = sums - sums.mean(axis=0)
    variance = (centred**2).sum(axis=0)
    for lag in range(1, min(len(sums), 8 * (block - 1))):
        weight = (1 - lag / len(sums)) * (1 - 1 / block) ** lag
        variance += 2 * weight * (centred[lag:] * centred[:-lag]).sum(axis=0)
    return np.sqrt(np.maximum(variance, 0))
