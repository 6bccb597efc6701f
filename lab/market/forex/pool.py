"""Scoring trade sizes: all trades of all pairs share one account, whose returns are taken by the hour.

- A trade opens at the close of a tradable bar, if it is due to end within the day. It ends on the first
  tradable bar from its due time, or on the day's last one. That the bar was the day's last is the only
  knowledge of the future in the account, and the model never has it.
- All trades share one account. Each pair and horizon has an equal part of the day's opening equity, split
  between the trades that it can have open, so `leverage` bounds the whole position.
- An order pays half its bar's spread. Opposite orders on one bar cancel first.
- The score is the account's net return in basis points an hour. The baselines are cash, and buy-and-hold:
  long every pair without leverage, and flat overnight. It uses the longest horizons, so it buys and sells
  over about two hours at each end of the day. An ensemble trades its members' mean sizes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lab.core.metric import find_metric
from lab.market.forex.days import MINUTES, Days
from lab.market.forex.new_york import CLOSE
from lab.market.forex.settings import ForexOptions
from lab.market.forex.trades import HORIZONS, Outcomes, may_open, net_position, outcomes
from lab.market.ledger import Rules, trade_cost
from lab.market.trading import AS_STUDIED, BUY_AND_HOLD, CASH, Frictions, Trading, TradingPool

HOURS = 24
DAYS_PER_YEAR = 260


@dataclass(frozen=True, eq=False, kw_only=True)
class ForexPool(TradingPool):
    """Outputs are as in `ForexInputs`. The position is linear in them, so their mean is the ensemble."""

    pairs: list[str]
    level: np.ndarray  # days x pairs x minutes; this and the next are `Days.fills`
    half_spread: np.ndarray
    tradable: np.ndarray
    leverage: float
    every: int

    @classmethod
    def of(cls, days: Days, options: ForexOptions, first_day: int = 0, span_days: int = 0) -> Self:
        hours = np.arange(1 - HOURS, 1) * 60 + CLOSE
        return cls(
            time=(days.dates[:, None] + hours.astype("timedelta64[m]")).ravel().astype("datetime64[ns]"),
            periods_per_year=HOURS * DAYS_PER_YEAR,
            period_name="hour",
            commission=options.commission,
            metric=find_metric(options.metric, "returns"),
            first=HOURS * first_day,
            span=HOURS * span_days,
            pairs=list(days.pairs),
            level=days.fills[0],
            half_spread=days.fills[1],
            tradable=days.tradable,
            leverage=options.leverage,
            every=options.every,
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.tradable.size // self.every, len(HORIZONS)

    @property
    def minutes(self) -> np.ndarray:
        """The bars of a day at whose close a decision is made."""
        return np.arange(self.every - 1, MINUTES, self.every)

    @property
    def _steps(self) -> list[int]:
        return [horizon // self.every for horizon in HORIZONS]

    @cached_property
    def _allowed(self) -> np.ndarray:
        return may_open(self.tradable[..., self.minutes], self._steps)

    def sizes(self, output: np.ndarray) -> np.ndarray:
        """The trades that an output opens: horizons x days x pairs x decisions."""
        return np.clip(output, -1, 1).T.reshape(self._allowed.shape) * self._allowed

    def outcomes(self) -> Outcomes:
        """Of each trade on its own, leveraged, in the shape of `sizes`."""
        level, paid = self.level[..., self.minutes], self.half_spread[..., self.minutes] + self.commission
        moves, costs, allowed = outcomes(level, paid, self.tradable[..., self.minutes], self._steps)
        return Outcomes(self.leverage * moves, self.leverage * costs, allowed)

    def trade(self, output: np.ndarray, frictions: Frictions = AS_STUDIED) -> Trading:
        """Stakes are shares of the day's opening equity, and only the net change of a position pays costs.

        A delay is in minutes. An account that has lost everything makes no more trades that day.
        """
        filled = np.minimum(self.minutes + frictions.delay, MINUTES - 1)
        price = np.exp(self.level[..., filled], dtype=np.float64)
        held = net_position(self.sizes(output) / price, self._steps) * (self.leverage / len(self.pairs))
        traded = np.diff(held, prepend=0) * price
        rules = Rules(commission=self.commission, spread=2.0 * self.half_spread[..., filled])
        gross = np.zeros_like(held)
        gross[..., 1:] = held[..., :-1] * np.diff(price)

        gain = (gross - trade_cost(np, frictions.applied_to(rules), traded)).sum(1)
        equity = 1 + np.cumsum(gain, -1) - gain  # before each step
        solvent = np.minimum.accumulate(equity, -1) > 0
        opening = np.where(solvent, equity, np.inf)[:, :: 60 // self.every]

        def hourly(amounts: np.ndarray) -> np.ndarray:
            return ((amounts * solvent).reshape(len(gain), HOURS, -1).sum(-1) / opening).ravel()

        exposure = hourly((held * price).sum(1)) * self.every / 60
        return Trading(hourly(gain), hourly(abs(traded).sum(1)), exposure, hourly(gross.sum(1)))

    def baselines(self) -> dict[str, np.ndarray]:
        """Buy-and-hold is long every pair without leverage, and like the model is flat overnight.

        It fills the longest horizons first. On a short one, it would sell and buy back at every missing bar.
        """
        long = np.clip(len(HORIZONS) / self.leverage - np.arange(len(HORIZONS))[::-1], 0, 1)
        return {CASH: np.zeros(self.shape, np.float32), BUY_AND_HOLD: np.full(self.shape, long, np.float32)}

    def describe(self) -> dict[str, np.ndarray]:
        closes = self.time[HOURS - 1 :: HOURS, None, None]
        times = closes + (self.minutes + 1 - MINUTES).astype("timedelta64[m]")
        columns = np.broadcast_arrays(times, np.array(self.pairs)[:, None], self.tradable[..., self.minutes])
        return dict(zip(("new_york_time", "pair", "tradable"), map(np.ravel, columns), strict=True))
