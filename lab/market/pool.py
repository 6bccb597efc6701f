"""A block of bars on which tables of target holdings are scored."""

from dataclasses import dataclass

import numpy as np

from lab.market.actions import ActionScheme
from lab.market.ledger import Replay, Rules, replay
from lab.market.trading import AS_STUDIED, BUY_AND_HOLD, CASH, Frictions, Trading, TradingPool


@dataclass(frozen=True, eq=False, kw_only=True)
class MarketPool(TradingPool):
    """The account opens in cash at the first price, and is valued, not sold, at the last."""

    price: np.ndarray  # one more than the periods
    decided: np.ndarray  # when each period begins
    lowest: int = 0
    highest: int = 1
    stepwise: bool = False
    fee: float = 0.0
    spread: float = 0.0
    lot: float = 0.0

    @property
    def scheme(self) -> ActionScheme:
        return ActionScheme(self.lowest, self.highest, self.stepwise)

    @property
    def shape(self) -> tuple[int, int]:
        return self.periods, self.highest - self.lowest + 1

    def replay(self, output: np.ndarray, frictions: Frictions = AS_STUDIED) -> Replay:
        rules = Rules(self.cash, self.commission, self.fee, self.spread, self.scheme.lots, self.lot)
        return replay(output, self.price, frictions.applied_to(rules), self.lowest, frictions.delay)

    def trade(self, output: np.ndarray, frictions: Frictions = AS_STUDIED) -> Trading:
        record = self.replay(output, frictions)
        return Trading(record.returns, record.turnover)

    def baselines(self) -> dict[str, np.ndarray]:
        # Buy-and-hold buys all that it can at once, even where agents move a share at a time.
        return {
            CASH: np.zeros(self.shape, np.float32),
            BUY_AND_HOLD: np.full(self.shape, self.highest, np.float32),
        }

    def describe(self) -> dict[str, np.ndarray]:
        return {"time": self.decided, "close": self.price[:-1]}
