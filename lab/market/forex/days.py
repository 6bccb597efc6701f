"""Minute bars of several pairs on one grid: days of 1,440 minutes, from one New York close to the next.

- Stamps without a zone get, year by year, the clock that puts the weekly closes at 17:00 on Friday in New
  York. Vendors change clocks: HistData's 2018 files keep New York time, and its 2019 files London time less
  five hours. Without a regular weekly close the stamps are read as UTC, with a warning.
- A day on which no pair has 360 sound bars is left out. The grid holds at most 200M bars.
- A missing minute, a crossed quote or a bar whose time is in doubt repeats the previous close and cannot be
  traded.
- The inputs are the log open, high, low and close less the previous log close (of the mid price, where
  there is an ask), and volume less its 200-minute mean. Each is divided by its pair's standard deviation on
  the trial's own fit days, then squashed by 4 tanh(x / 4).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from lab.data.prices import Prices, Side
from lab.data.prices.bars import FIELDS
from lab.market.forex.new_york import CLOSE
from lab.market.forex.trades import Outcomes, outcomes

MINUTES = 1_440
FEATURES = (*FIELDS, "volume")
OPEN, HIGH, LOW, LAST, VOLUME = range(len(FEATURES))
VOLUME_WINDOW = 200
SQUASH = 4
FEWEST_BARS = MINUTES // 4  # a day on which no pair has this many is a weekend's edge or a holiday
# From 19:00 to 16:00 New York time. Around the close spreads widen severalfold, so a bid alone seems to dip.
LIQUID = slice(120, MINUTES - 60)


@dataclass(frozen=True, eq=False)
class Days:
    """Arrays are days x pairs x minutes. A minute without a sound quote repeats the previous close."""

    dates: np.ndarray  # datetime64[D]: the day ends at 17:00 New York time on this date
    pairs: tuple[str, ...]
    features: np.ndarray  # x FEATURES, unscaled: log prices less the previous close's, volume less its mean
    half_spread: np.ndarray  # as a share of the mid price
    tradable: np.ndarray

    def __len__(self) -> int:
        return len(self.dates)

    def __getitem__(self, days: slice | np.ndarray) -> Self:
        arrays = ("dates", "features", "half_spread", "tradable")
        return replace(self, **{name: getattr(self, name)[days] for name in arrays})

    @property
    def bars(self) -> int:
        return self.tradable.size

    @cached_property
    def fills(self) -> tuple[np.ndarray, np.ndarray]:
        """The log mid price (0 at the previous close) and the half spread for an order of each minute.

        An order waits for the next tradable bar. At the day's last one, all positions are closed.
        """
        minutes = np.arange(self.tradable.shape[-1], dtype=np.int16)
        last = (minutes * self.tradable).max(-1, keepdims=True)
        at = np.minimum.accumulate(np.where(self.tradable, minutes, last)[..., ::-1], -1)[..., ::-1]
        level = np.cumsum(self.features[..., LAST], -1, dtype=np.float64)
        return np.take_along_axis(level, at, -1).astype(np.float32), np.take_along_axis(
            self.half_spread, at, -1
        )

    def outcomes(self, sequences: np.ndarray, horizons: Sequence[int]) -> Outcomes:
        """Of the trades of some sequences, each given as its day and its pair."""
        (level, half_spread), at = self.fills, tuple(sequences.T)
        return outcomes(level[at], half_spread[at], self.tradable[at], horizons)

    def with_random_signs(self, rng: np.random.Generator) -> Self:
        """Each bar mirrored or not, by a coin: volatility, gaps and spreads stay, and no edge does."""
        prices = self.features[..., :VOLUME]
        mirror = rng.random(self.tradable.shape)[..., None] < 0.5
        features = self.features.copy()
        features[..., :VOLUME] = np.where(mirror, -prices[..., [OPEN, LOW, HIGH, LAST]], prices)
        return replace(self, features=features)


def make_days(series: Sequence[Prices], times: Sequence[np.ndarray], spread: float) -> Days:
    """`times` holds each series' stamps in New York time.

    A series without an ask pays `spread`, or the bar's stated spread if that is more: it is the bar's lowest.
    """
    sound = [_in_order(stamps, prices.tradable) for prices, stamps in zip(series, times, strict=True)]
    places = [
        np.divmod(stamps[keep].astype("datetime64[m]").astype(np.int64) + MINUTES - CLOSE, MINUTES)
        for stamps, keep in zip(times, sound, strict=True)
    ]
    counts = [np.unique(day, return_counts=True) for day, _ in places]
    dates = np.unique(np.concatenate([day[count >= FEWEST_BARS] for day, count in counts]))

    shape = (len(dates), len(series), MINUTES)
    features = np.zeros((*shape, len(FEATURES)), np.float32)
    half_spread, tradable = np.zeros(shape, np.float32), np.zeros(shape, bool)
    for pair, (whole, keep, (day, minute)) in enumerate(zip(series, sound, places, strict=True)):
        prices, kept = whole[keep], np.isin(day, dates)
        if not kept.any():
            continue
        at = (np.searchsorted(dates, day[kept]), pair, minute[kept])
        features[*at, :VOLUME] = _moves(prices)[kept]
        half_spread[at] = np.fmax(prices.spread[kept], spread if prices.ask is None else 0) / 2
        tradable[at] = True
        if prices.ask is None:  # vendors' single prices are mostly bids, whether they say so or not
            tradable[:, pair, : LIQUID.start] = tradable[:, pair, LIQUID.stop :] = False
        if prices.volume is not None:
            features[*at, VOLUME] = np.nan_to_num(prices.volume[kept])
            features[:, pair, :, VOLUME] = _less_recent_mean(features[:, pair, :, VOLUME])
    names = tuple(prices.name for prices in series)
    return Days(dates.astype("datetime64[D]"), names, features, half_spread, tradable)


def _in_order(times: np.ndarray, tradable: np.ndarray) -> np.ndarray:
    """The tradable bars, less those of the hour that New York's clock repeats or that lacks a time."""
    minutes = times.astype("datetime64[m]").astype(np.int64)  # NaT is the lowest integer
    later = np.r_[True, minutes[1:] > np.maximum.accumulate(minutes)[:-1]]
    return tradable & later & ~np.isnat(times)


def _moves(prices: Prices) -> np.ndarray:
    sides: list[Prices | Side] = [prices] if prices.ask is None else [prices, prices.ask]
    fields = FIELDS if all(side.open is not None for side in sides) else ("close",) * len(FIELDS)
    logs = np.log(np.column_stack([sum(getattr(side, name) for side in sides) for name in fields]))
    return logs - np.r_[logs[0, OPEN], logs[:-1, LAST]][:, None]


def _less_recent_mean(volume: np.ndarray) -> np.ndarray:
    mean = pd.Series(volume.ravel()).rolling(VOLUME_WINDOW, min_periods=1).mean()
    return volume - mean.to_numpy().reshape(volume.shape)


def fit_scale(fit: Days) -> np.ndarray:
    """Each pair's standard deviation of each feature, pairs x 1 x FEATURES, over the days that it traded.

    It is infinite for a feature that never varies, which then stays 0 in every part.
    """
    traded = fit.tradable.max(-1)
    scale = np.empty((len(fit.pairs), 1, len(FEATURES)), np.float32)
    for pair in range(len(fit.pairs)):
        own = fit.features[traded[:, pair], pair] if traded[:, pair].any() else fit.features[traded]
        scale[pair] = own.std((0, 1), dtype=np.float64)
    return np.where(scale > 0, scale, np.inf)


def squash(features: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return SQUASH * np.tanh(features / (SQUASH * scale))
