"""How an account fared over the test period."""

from dataclasses import dataclass

import numpy as np

from lab.analysis.pooled import Bootstrap
from lab.market.metrics import BASIS_POINTS, sharpe_ratio
from lab.market.trading import Trading, TradingPool
from lab.stats.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Performance:
    equity: np.ndarray  # at the opening, then at the end of each period
    net_return: Estimate  # basis points a period
    sharpe: Estimate  # annual
    turnover: float  # times the account's worth, a year

    @property
    def profit(self) -> float:
        return float(self.equity[-1] - self.equity[0])

    @property
    def drawdown(self) -> float:
        """The deepest fall from an earlier peak, as a share of that peak."""
        return float((1 - self.equity / np.maximum.accumulate(self.equity)).max())


def trading_pool(bootstrap: Bootstrap) -> TradingPool:
    assert isinstance(bootstrap.pool, TradingPool)
    return bootstrap.pool


def net_return(bootstrap: Bootstrap, returns: np.ndarray) -> np.ndarray:
    """Resampled, in basis points a period, whatever metric the study selects by."""
    return trading_pool(bootstrap).moments(returns, bootstrap.weights)[0] * BASIS_POINTS


def performance(bootstrap: Bootstrap, trading: Trading) -> Performance:
    pool = trading_pool(bootstrap)
    mean, mean_square = pool.moments(trading.returns, bootstrap.weights)
    return Performance(
        equity=pool.equity(trading.returns),
        net_return=bootstrap.estimate(mean * BASIS_POINTS),
        sharpe=bootstrap.estimate(sharpe_ratio(mean, mean_square, pool.periods_per_year)),
        turnover=float(trading.turnover.mean() * pool.periods_per_year),
    )
