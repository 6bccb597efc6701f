"""The source study's metrics: each trade on its own, paying the whole spread, grouped in several ways.

A trade is one horizon of one decision. All are summed by the hour in which they open, then by day. Trades
overlap within a day and never across one, so intervals resample days.
"""

from dataclasses import dataclass
from enum import auto

import numpy as np

from lab.core.keys import derive_rng
from lab.core.task import RESAMPLES
from lab.market.forex.new_york import CLOSE
from lab.market.forex.pool import DAYS_PER_YEAR, HOURS, ForexPool
from lab.market.forex.trades import HORIZONS, LOSS_CAP, profits
from lab.market.metrics import BASIS_POINTS, sharpe_ratio
from lab.stats.bootstrap import interval
from lab.stats.estimate import Estimate
from lab.stats.reasons import Code

SIDES = ("long", "short")


class NoMetric(Code):
    NO_TRADE = auto()
    ONE_DAY = auto()


@dataclass(frozen=True)
class TradeMetrics:
    trades: int
    long_share: float  # NaN without a trade, as is the next
    mean_size: float
    winning: Estimate  # the share of trades with a profit after costs
    profit: Estimate  # of the mean trade, in basis points of a stake
    loss: Estimate  # the growth loss of the mean trade, in basis points
    sharpe: Estimate  # annual, of each day's summed profits


@dataclass(frozen=True)
class TradeFindings:
    days: int
    by_side: dict[str, TradeMetrics]  # "all" first
    by_hour: dict[int, TradeMetrics]  # of the New York clock, from the close on
    by_horizon: dict[int, TradeMetrics]
    by_pair: dict[str, TradeMetrics]


def analyse_trades(pool: ForexPool, output: np.ndarray) -> TradeFindings:
    sums = _sums(pool, output)
    days = sums.shape[1]
    draws = derive_rng("trades").multinomial(days, np.full(days, 1 / days), RESAMPLES)
    weights = np.vstack([np.ones(days), draws])

    def metrics(group: np.ndarray) -> TradeMetrics:
        return _metrics(group.reshape(*group.shape[:2], -1).sum(-1), weights)

    def along(axis: int) -> list[TradeMetrics]:
        return [metrics(group) for group in np.moveaxis(sums, axis, 0)]

    hours = [(CLOSE // 60 + hour) % HOURS for hour in range(HOURS)]
    return TradeFindings(
        days,
        by_side={"all": metrics(sums)} | dict(zip(SIDES, along(2), strict=True)),
        by_horizon=dict(zip(HORIZONS, along(3), strict=True)),
        by_pair=dict(zip(pool.pairs, along(4), strict=True)),
        by_hour=dict(zip(hours, along(5), strict=True)),
    )


def _sums(pool: ForexPool, output: np.ndarray) -> np.ndarray:
    """Quantities x days x sides x horizons x pairs x hours."""
    sizes, (moves, costs, _) = pool.sizes(output), pool.outcomes()
    profit = profits(sizes, moves, costs)
    quantities = (1, sizes > 0, abs(sizes), profit > 0, profit, -np.log1p(np.maximum(profit, -LOSS_CAP)))
    by_hour = (*sizes.shape[:-1], HOURS, -1)
    sums = [
        [(side * quantity).reshape(by_hour).sum(-1, dtype=np.float64) for side in (sizes > 0, sizes < 0)]
        for quantity in quantities
    ]
    return np.moveaxis(np.array(sums), 3, 1)


def _metrics(daily: np.ndarray, weights: np.ndarray) -> TradeMetrics:
    count, longs, size, wins, profit, loss = daily @ weights.T
    if not count[0]:
        null = Estimate.null(NoMetric.NO_TRADE)
        return TradeMetrics(0, np.nan, np.nan, null, null, null, null)
    days, traded = daily.shape[1], int(np.count_nonzero(daily[0]))
    count = np.where(count > 0, count, np.nan)
    sharpe = interval(sharpe_ratio(profit / days, weights @ daily[4] ** 2 / days, DAYS_PER_YEAR), traded)
    return TradeMetrics(
        trades=int(count[0]),
        long_share=float(longs[0] / count[0]),
        mean_size=float(size[0] / count[0]),
        winning=interval(wins / count, traded).within((0, 1)),
        profit=interval(BASIS_POINTS * profit / count, traded),
        loss=interval(BASIS_POINTS * loss / count, traded),
        sharpe=sharpe if days > 1 else Estimate.null(NoMetric.ONE_DAY),
    )
