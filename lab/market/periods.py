"""A price history cut into its train and test periods."""

from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from lab.data.prices import Prices
from lab.data.prices.clock import stamp
from lab.market.features import CLOSE, VOLUME, bars_from_close
from lab.market.inputs import HISTORY, Block


@dataclass(frozen=True, eq=False)
class Period:
    """Bars with their times. As in a Block, the first HISTORY of them only feed features."""

    bars: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, prices: Prices) -> "Period":
        """The tradable bars, at the middle of the quotes where there are two."""
        prices = prices[prices.tradable]
        bars = bars_from_close(prices.close)
        for column, values in enumerate((prices.open, prices.high, prices.low, prices.close, prices.volume)):
            if values is not None:
                bars[:, column] = np.nan_to_num(values)
        bars[:, :VOLUME] *= (prices.mid / prices.close)[:, None]
        return cls(bars, prices.times)

    def __len__(self) -> int:
        return len(self.bars)

    def __getitem__(self, bars: slice) -> "Period":
        return Period(self.bars[bars], self.times[bars])

    @property
    def block(self) -> Block:
        return Block(self.bars)

    def rows(self, start: int, count: int) -> "Period":
        """The bars behind `count` decisions, from decision `start`."""
        return self[start : start + HISTORY + count + 1]

    def before(self, day: date) -> int:
        return int(np.searchsorted(self.times, np.datetime64(day)))

    def dates(self, skip: int = HISTORY) -> str:
        return f"{stamp(self.times[skip])} to {stamp(self.times[-1])}"

    def shuffled(self, rng: np.random.Generator) -> "Period":
        """Returns permuted, those of the warm-up among themselves. A bar keeps its shape and its volume."""
        order = np.r_[rng.permutation(HISTORY), HISTORY + rng.permutation(self.block.rows)]
        close = self.bars[:, CLOSE]
        moved = close[0] * np.cumprod(np.r_[1.0, (close[1:] / close[:-1])[order]])
        bars = self.bars[np.r_[0, order + 1]]
        bars[:, :VOLUME] *= (moved / bars[:, CLOSE])[:, None]
        return replace(self, bars=bars)
