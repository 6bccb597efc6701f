"""How an account fared over the test period."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np

from lab.analysis.pooled import Bootstrap, Pooled
from lab.market.metrics import BASIS_POINTS, sharpe_ratio
from lab.market.trading import Trading, TradingPool
from lab.stats.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Performance:
    trading: Trading
    equity: np.ndarray  # at the opening, then at the end of each period
    net_return: Estimate  # basis points a period
    sharpe: Estimate  # annual
    turnover: float  # times the account's worth, a year
    trades: int | None = None  # of all assets, where the pool keeps a record of each

    @property
    def profit(self) -> float:
        return float(self.equity[-1] - self.equity[0])

    @property
    def drawdowns(self) -> np.ndarray:
        """How far `equity` lies below its peak so far, as a share of that peak."""
        return 1 - self.equity / np.maximum.accumulate(self.equity)

    @property
    def drawdown(self) -> float:
        return float(self.drawdowns.max())

    @property
    def exposure(self) -> float:
        return float(self.trading.exposure.mean())


def trading_pool(bootstrap: Bootstrap) -> TradingPool:
    assert isinstance(bootstrap.pool, TradingPool)
    return bootstrap.pool


def fold_of_periods(test: Pooled) -> np.ndarray:
    lengths = [cast(TradingPool, fold.pool(test.part, 0, 0)).periods for fold in test.folds]
    return np.repeat(np.arange(len(lengths)), lengths)


def net_return(bootstrap: Bootstrap, returns: np.ndarray) -> np.ndarray:
    """Resampled, in basis points a period, whatever metric the study selects by."""
    return trading_pool(bootstrap).moments(returns, bootstrap.weights)[0] * BASIS_POINTS


def performance(bootstrap: Bootstrap, trading: Trading, trades: int | None = None) -> Performance:
    pool = trading_pool(bootstrap)
    mean, mean_square = pool.moments(trading.returns, bootstrap.weights)
    return Performance(
        trading=trading,
        equity=pool.equity(trading.returns),
        net_return=bootstrap.estimate(mean * BASIS_POINTS),
        sharpe=bootstrap.estimate(sharpe_ratio(mean, mean_square, pool.periods_per_year)),
        turnover=float(trading.turnover.mean() * pool.periods_per_year),
        trades=trades,
    )


def accounts_of(bootstrap: Bootstrap, outputs: Mapping[str, np.ndarray]) -> dict[str, Performance]:
    pool, accounts = trading_pool(bootstrap), {}
    for name, output in outputs.items():
        counts = [int(np.count_nonzero(asset.traded)) for asset in pool.assets(output)]
        accounts[name] = performance(bootstrap, pool.trade(output), sum(counts) if counts else None)
    return accounts
