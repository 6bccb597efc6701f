"""The bars of each asset, and stretches of the calendar that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from lab.core.keys import digest
from lab.data.prices import Prices
from lab.data.prices.clock import periods_per_year, stamp
from lab.market.features import CLOSE, VOLUME, bars_from_close
from lab.market.inputs import Block


@dataclass(frozen=True, eq=False)
class Asset:
    name: str
    bars: np.ndarray  # open, high, low, close, volume
    times: np.ndarray

    @classmethod
    def of(cls, prices: Prices) -> "Asset":
        """The tradable bars, at the middle of the quotes where there are two."""
        prices = prices[prices.tradable]
        bars = bars_from_close(prices.close)
        for column, values in enumerate((prices.open, prices.high, prices.low, prices.close, prices.volume)):
            if values is not None:
                bars[:, column] = np.nan_to_num(values)
        bars[:, :VOLUME] *= (prices.mid / prices.close)[:, None]
        return cls(prices.name, bars, prices.times)

    def __len__(self) -> int:
        return len(self.bars)

    def __getitem__(self, bars: slice) -> "Asset":
        return Asset(self.name, self.bars[bars], self.times[bars])

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.name, self.bars, self.times)

    def reordered(self, order: np.ndarray) -> "Asset":
        """With its returns in another order. A bar keeps its shape and its volume."""
        close = self.bars[:, CLOSE]
        moved = close[0] * np.cumprod(np.r_[1.0, (close[1:] / close[:-1])[order]])
        bars = self.bars[np.r_[0, order + 1]]
        bars[:, :VOLUME] *= (moved / bars[:, CLOSE])[:, None]
        return replace(self, bars=bars)


class Span(NamedTuple):
    """An asset's decisions in a stretch: those at its bars from `first` up to, but without, `last`."""

    asset: Asset  # with all its history
    first: int
    last: int
    period: np.ndarray  # the period of the stretch in which each decision is valued


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive periods of the calendar on which any asset has a bar. A bar lies in the period it ends."""

    assets: Sequence[Asset]
    warmup: int  # the bars of an asset before its first decision
    calendar: np.ndarray  # the first decision, then the end of each period

    @classmethod
    def of(cls, assets: Sequence[Asset], warmup: int) -> "Stretch":
        return cls(assets, warmup, _union([asset.times[warmup:] for asset in assets]))

    @property
    def periods(self) -> int:
        return len(self.calendar) - 1

    def part(self, start: int, count: int) -> "Stretch":
        return replace(self, calendar=self.calendar[start : start + max(count, 0) + 1])

    def before(self, moment: date | np.datetime64) -> int:
        """How many decisions come before this moment."""
        return int(np.searchsorted(self.calendar, np.datetime64(moment)))

    def dates(self) -> str:
        return f"{stamp(self.calendar[0])} to {stamp(self.calendar[-1])}"

    @cached_property
    def spans(self) -> list[Span]:
        """Of the assets that trade in it."""
        spans = []
        for asset in self.assets:
            first, last = np.searchsorted(asset.times, self.calendar[[0, -1]], side="right") - 1
            if (first := max(first, self.warmup)) < last:
                period = np.searchsorted(self.calendar, asset.times[first + 1 : last + 1]) - 1
                spans.append(Span(asset, int(first), int(last), period.astype(np.int32)))
        return spans

    @cached_property
    def periods_per_year(self) -> float:
        """From all the bars up to its end."""
        return periods_per_year(_union([each.asset.times[: each.last + 1] for each in self.spans]))

    @cached_property
    def fingerprint(self) -> str:
        """Of all the bars up to its end, and of no later one."""
        known = [(span.asset[: span.last + 1].fingerprint, span.first) for span in self.spans]
        return digest(known, self.calendar)

    @property
    def block(self) -> Block:
        bars = np.concatenate([self._bars(span).bars for span in self.spans])
        return Block(bars, tuple(span.period for span in self.spans) if len(self.assets) > 1 else ())

    def shuffled(self, rng: np.random.Generator, edges: Sequence[int] = ()) -> "Stretch":
        """Returns permuted between the `edges`, and those of the warm-up among themselves.

        All assets are permuted alike, so they still move together.
        """
        warmup = rng.permutation(self.warmup)
        pieces = np.split(np.arange(self.periods), list(edges))
        rank = np.concatenate([piece[rng.permutation(len(piece))] for piece in pieces]).argsort()
        assets = [
            self._bars(span).reordered(np.r_[warmup, self.warmup + rank[span.period].argsort()])
            for span in self.spans
        ]
        return replace(self, assets=assets)

    def _bars(self, span: Span) -> Asset:
        return span.asset[span.first - self.warmup : span.last + 1]


def _union(times: Sequence[np.ndarray]) -> np.ndarray:
    """`np.unique` takes a second for each million distinct times."""
    return np.sort(pd.unique(np.concatenate(times)))
