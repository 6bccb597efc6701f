"""The Sharpe ratio and its tests (Bailey and López de Prado 2012, 2014). Every ratio here is per period."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri


class Moments(NamedTuple):
    """One value for each strategy, over the periods in which it ran; NaN where its returns never vary."""

    periods: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    sharpe: np.ndarray
    skew: np.ndarray
    kurtosis: np.ndarray  # 3 for a normal distribution

    def standard_error(self) -> np.ndarray:
        return sharpe_error(self.sharpe, self.periods, self.skew, self.kurtosis)

    def above(self, benchmark: float = 0.0) -> np.ndarray:
        return probabilistic_sharpe(self.sharpe, self.periods, self.skew, self.kurtosis, benchmark)


def varies(returns: np.ndarray) -> np.ndarray:
    """Whether each strategy's returns differ by more than rounding."""
    high, low = np.fmax.reduce(returns), np.fmin.reduce(returns)
    return high - low > 1e-9 * np.maximum(np.abs(high), np.abs(low))


def moments(returns: np.ndarray) -> Moments:
    running = ~np.isnan(returns)
    periods = running.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.nansum(returns, axis=0) / periods
        centred = np.where(running, returns - mean, 0.0)
        squares = centred * centred
        variance = np.where(varies(returns), squares.sum(axis=0) / periods, np.nan)
        deviation = np.sqrt(variance * periods / (periods - 1))
        return Moments(
            periods,
            mean,
            deviation,
            sharpe=mean / deviation,
            skew=np.einsum("tk,tk->k", squares, centred) / periods / variance**1.5,
            kurtosis=np.einsum("tk,tk->k", squares, squares) / periods / variance**2,
        )


Values = np.ndarray | float


def sharpe_error(sharpe: Values, periods: Values, skew: Values, kurtosis: Values) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.sqrt(np.divide(1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2, periods - 1))


def probabilistic_sharpe(
    sharpe: Values, periods: Values, skew: Values = 0.0, kurtosis: Values = 3.0, benchmark: float = 0.0
) -> np.ndarray:
    """The confidence that the true ratio is above `benchmark`. With `luck_threshold`, it is deflated."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return ndtr((sharpe - benchmark) / sharpe_error(sharpe, periods, skew, kurtosis))


def luck_threshold(trials: int, variance: float) -> float:
    """The expected best ratio of `trials` strategies without skill, whose ratios have this variance."""
    if trials < 2:
        return 0.0
    near, far = ndtri(1 - 1 / trials), ndtri(1 - 1 / (trials * math.e))
    return float(math.sqrt(variance) * ((1 - np.euler_gamma) * near + np.euler_gamma * far))


def deflate(all_trials: Moments, chosen: int) -> tuple[float, float]:
    """The luck threshold and the chosen strategy's deflated Sharpe ratio, on the returns that chose it."""
    # A short record's ratio scatters more, so each is scaled to the length of the chosen one.
    ratios = all_trials.sharpe * np.sqrt(all_trials.periods / all_trials.periods[chosen])
    ratios = ratios[np.isfinite(ratios)]
    threshold = luck_threshold(len(ratios), float(ratios.var(ddof=1)) if len(ratios) > 1 else 0.0)
    return threshold, float(all_trials.above(threshold)[chosen])
