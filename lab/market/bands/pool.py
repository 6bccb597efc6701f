"""All the episodes of one block of days, scored as one book of accounts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lab.core.metric import Metric
from lab.market.bands.whole_shares import HELD, TRADED, affordable, by_period, profits
from lab.market.ledger import Rules
from lab.market.trading import AS_STUDIED, BUY_AND_HOLD, CASH, Frictions, Trading, TradingPool


@dataclass(frozen=True, eq=False, kw_only=True)
class EpisodesPool(TradingPool):
    """Episodes overlap, so they are never resampled: the book's daily returns are.

    A day's return is its profit over the stakes of the episodes then running, as in one account that
    divides its money between them. The mean gain of an episode weights each day by their number.
    """

    price: np.ndarray  # one more than the periods
    opens: np.ndarray  # the first day, as an array of one
    days: int
    fee: float = 0.0
    spread: float = 0.0

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.price), 3

    @property
    def dates(self) -> np.ndarray:
        return np.concatenate([self.opens, self.time])

    @property
    def episodes(self) -> int:
        return len(self.price) - self.days + 1

    @property
    def separate_episodes(self) -> int:
        """How many episodes the block holds that share no day."""
        return len(self.price) // self.days

    @property
    def _rules(self) -> Rules:
        return Rules(self.cash, self.commission, self.fee, self.spread)

    @cached_property
    def _running(self) -> np.ndarray:
        """The share of all episodes that run in each period."""
        return np.convolve(np.ones(self.episodes), np.ones(self.days - 1)) / self.episodes

    def trade(self, output: np.ndarray, frictions: Frictions = AS_STUDIED) -> Trading:
        """Frictions change what the orders cost and when they fill, but not their sizes."""
        orders = np.array(output, np.float64)
        if frictions.delay:
            fills = np.minimum(np.arange(len(orders)) + frictions.delay, self.periods)
            orders[:, HELD] = np.diff(orders[:, HELD], prepend=0)
            orders = np.column_stack([np.bincount(fills, column) for column in orders.T])
            orders[:, HELD] = orders[:, HELD].cumsum()
        stake = self.cash * self._running
        gains = profits(orders, self.price, frictions.applied_to(self._rules))
        # Over the mean stake, or the few episodes at a block's ends would outweigh all others.
        turnover = by_period(orders[:, TRADED] * self.price) / stake.mean()
        held = orders[:-1, HELD] / stake
        return Trading(gains / stake, turnover, held * self.price[:-1], held * np.diff(self.price))

    def equity(self, returns: np.ndarray) -> np.ndarray:
        """The mean of all episodes' accounts, each in cash outside its days. It ends at the mean gain."""
        return self.cash * (1 + np.cumsum(np.r_[0.0, returns * self._running]))

    @property
    def account(self) -> str:
        return f"on the mean of all episodes' accounts of {self.cash:,.0f}"

    def gain(self, returns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The mean gain of an episode, in money, under each row of `weights`."""
        return self.moments(returns * self.cash * self._running, weights)[0] * self.periods

    def baselines(self) -> dict[str, np.ndarray]:
        shares = np.maximum(affordable(np, self._rules, self.cash, self.price[: self.episodes]), 0)
        bought, sold = np.pad(shares, (0, self.days - 1)), np.pad(shares, (self.days - 1, 0))
        held = np.column_stack([np.cumsum(bought - sold), bought + sold, np.sign(bought) + np.sign(sold)])
        return {
            CASH: np.zeros(self.shape, np.float32),
            BUY_AND_HOLD: (held / self.episodes).astype(np.float32),
        }

    def describe(self) -> dict[str, np.ndarray]:
        return {"time": self.dates, "close": self.price}


def _gain(pool: EpisodesPool, output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return pool.gain(pool.returns(output), weights)


GAIN = Metric("gain", "episode gain", True, _gain, ("episodes",))
