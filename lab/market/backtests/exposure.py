"""What merely being exposed to a benchmark explains of strategies' returns, and the rest (Jensen 1968)."""

from dataclasses import dataclass

import numpy as np

from lab.market.backtests.spa import FEWEST_ACTIVE

EXPLAINED = 1e-9  # a rest with less than this share of the returns' size is rounding


@dataclass(frozen=True, eq=False)
class Exposure:
    """One value for each strategy, over the periods in which it ran. Its mean is `explained + alpha`."""

    beta: np.ndarray  # the slope of its returns on the benchmark's
    explained: np.ndarray  # beta times the benchmark's mean return
    alpha: np.ndarray
    # Periods x strategies: the returns less beta times the benchmark's. Their scatter round alpha is widened
    # by what the doubt about beta adds to that about alpha, so that a test of their mean allows for both.
    rest: np.ndarray


def exposure_to(benchmark: np.ndarray, returns: np.ndarray) -> Exposure:
    """`returns` is periods x strategies, NaN where one was not running. One that hardly trades has beta 0."""
    running, filled = ~np.isnan(returns), np.nan_to_num(returns)
    periods = np.maximum(running.sum(axis=0), 1)
    mean = benchmark @ running / periods
    centred = (benchmark[:, None] - mean) * running
    squares = np.einsum("tk,tk->k", centred, centred)
    known = (squares > EXPLAINED * mean**2 * periods) & (np.count_nonzero(filled, axis=0) >= FEWEST_ACTIVE)
    squares = np.where(known, squares, np.inf)
    beta = np.einsum("tk,tk->k", centred, filled) / squares
    rest = returns - beta * benchmark[:, None]
    rest *= np.nansum(np.abs(rest), axis=0) > EXPLAINED * np.abs(filled).sum(axis=0)
    alpha = np.nansum(rest, axis=0) / periods
    rest += (rest - alpha) * (np.sqrt(1 + periods * mean**2 / squares) - 1)
    return Exposure(beta, beta * mean, alpha, rest)


def common_correlation(returns: np.ndarray) -> float:
    """The median strategy's correlation with the average of the others, at equal risk; NaN without two."""
    centred = np.nan_to_num(returns - np.nanmean(returns, axis=0))
    size = np.linalg.norm(centred, axis=0)
    moving = size > EXPLAINED * np.nansum(np.abs(returns), axis=0)
    if moving.sum() < 2:
        return np.nan
    units = centred[:, moving] / size[moving]
    total = units.sum(axis=1)
    with_total = total @ units
    others = np.sqrt(np.maximum(total @ total - 2 * with_total + 1, EXPLAINED))
    return float(np.median((with_total - 1) / others))
