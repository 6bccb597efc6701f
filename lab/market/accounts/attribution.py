"""Where a trading gain comes from, in basis points a period. The three parts add up to the net return.

Exposure is the mean position times the market's mean return: what holding that much all the time would have
earned. Timing is the rest of the return before costs, and with several assets includes the choice among them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lab.market.metrics import BASIS_POINTS
from lab.market.trading import Trading, TradingPool
from lab.stats.estimate import Estimate

ROUNDING = 1e-7  # basis points


class Attribution(NamedTuple):
    net: Estimate
    exposure: Estimate
    timing: Estimate
    costs: Estimate  # negative where they take from the gain

    @classmethod
    def of(cls, estimate: Callable[..., Estimate], *terms: np.ndarray) -> "Attribution":
        """Each of `terms` is a `split` or a difference of two, and `estimate` takes one row of each."""
        return cls(*map(estimate, *(np.where(np.abs(rows) < ROUNDING, 0.0, rows) for rows in terms)))

    def summary(self) -> dict[str, float]:
        return {
            key: value for name, term in self._asdict().items() for key, value in term.columns(name).items()
        }


def split(pool: TradingPool, trading: Trading, weights: np.ndarray | None = None) -> np.ndarray:
    """The terms of an Attribution, a row for each: under each row of `weights`, or on the whole pool."""
    weights = np.ones((1, pool.units)) if weights is None else weights
    net, gross, held, market = (
        pool.moments(values, weights)[0]
        for values in (trading.returns, trading.gross, trading.exposure, pool.market)
    )
    return np.array([net, held * market, gross - held * market, net - gross]) * BASIS_POINTS
