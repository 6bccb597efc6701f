"""The metrics of net returns, each under weights on the periods."""

from typing import TYPE_CHECKING

import numpy as np

from lab.core.metric import Metric

if TYPE_CHECKING:
    from lab.market.trading import TradingPool

BASIS_POINTS = 10_000


def sharpe_ratio(mean: np.ndarray, mean_square: np.ndarray, periods_per_year: float) -> np.ndarray:
    """Annual, over a cash rate of 0. Returns that never vary, as in cash, score 0."""
    variance = mean_square - mean**2
    return mean / np.sqrt(np.where(variance > 1e-12 * mean_square, variance, np.inf) / periods_per_year)


def _net_return(pool: "TradingPool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return pool.moments(pool.returns(output), weights)[0] * BASIS_POINTS


def _sharpe(pool: "TradingPool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return sharpe_ratio(*pool.moments(pool.returns(output), weights), pool.periods_per_year)


NET_RETURN = Metric("net_return", "net return (bp a bar)", True, _net_return, ("returns", "episodes"))
SHARPE = Metric("sharpe", "Sharpe ratio", True, _sharpe, ("returns", "episodes"))
