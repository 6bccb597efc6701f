"""What an agent sees, and what its output means.

An agent sees past features and its holding, never cash or P&L. Its output for a part is a table, bars x
holdings (`scheme.holdings`): the holding that it would move to at that bar's close, from each holding that
it could have. `scheme.table(actions)` makes one. The ledger replays a table and rounds each target, so the
mean of several tables is an ensemble whose members see its holding, and which pays its own costs.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lab.errors import InputError
from lab.market.actions import ActionScheme
from lab.market.features import CLOSE, VOLUME, WARMUP, compute_features
from lab.market.ledger import Replay, Rules, replay

MAX_WINDOW = 32
HISTORY = WARMUP + MAX_WINDOW - 1  # bars before a block's first decision, which only feed its features
MIN_FIT_ROWS = 20
MAX_VALUES = 250_000_000  # in the observations of a fit, or of a part: a gigabyte
CLIP = 5.0  # standard deviations


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive bars: HISTORY of them, then one for each decision, then the one that values the last.

    Several assets follow each other in that form.
    """

    bars: np.ndarray  # float64; open, high, low, close, volume
    periods: tuple[np.ndarray, ...] = ()  # with several assets: where each one's rows lie in the calendar

    @property
    def assets(self) -> list["Block"]:
        ends = np.cumsum([HISTORY + len(period) + 1 for period in self.periods[:-1]], dtype=int)
        return [*map(Block, np.split(self.bars, ends))]

    @property
    def rows(self) -> int:
        return len(self.bars) - (HISTORY + 1) * max(len(self.periods), 1)

    @property
    def price(self) -> np.ndarray:
        """An asset's row t fills at its `price[t]` and is valued at its `price[t + 1]`."""
        return np.concatenate([asset.bars[HISTORY:, CLOSE] for asset in self.assets])

    def last(self, periods: int) -> "Block":
        if not self.periods:
            return Block(self.bars[max(self.rows - periods, 0) :])
        first = max(period[-1] for period in self.periods) + 1 - periods
        kept = [
            (asset.bars[np.searchsorted(period, first) :], period[period >= first])
            for asset, period in zip(self.assets, self.periods, strict=True)
            if period[-1] >= first
        ]
        return Block(np.concatenate([bars for bars, _ in kept]), tuple(period for _, period in kept))

    def features(self, count: int) -> list[np.ndarray]:
        """Of each asset, from MAX_WINDOW - 1 bars before its first decision."""
        return [compute_features(asset.bars[:-1], count) for asset in self.assets]


@dataclass(frozen=True, eq=False)
class Series:
    x: np.ndarray  # float32, rows x (window * features), the newest bar's features last
    price: np.ndarray  # float64, as in Block
    periods: tuple[np.ndarray, ...] = ()  # as in Block

    @property
    def assets(self) -> list["Series"]:
        ends = np.cumsum([len(period) for period in self.periods[:-1]], dtype=int)
        return [*map(Series, np.split(self.x, ends), np.split(self.price, ends + np.arange(len(ends)) + 1))]

    def mean(self, values: list[np.ndarray]) -> np.ndarray:
        """For each period, the mean of the assets' values."""
        if not self.periods:
            return values[0]
        period = np.concatenate(self.periods)
        count = np.bincount(period)
        return np.bincount(period, np.concatenate(values))[count > 0] / count[count > 0]


@dataclass(frozen=True, eq=False)
class MarketInputs:
    rules: Rules  # fixed by the study, outside the search space
    scheme: ActionScheme
    fit: Block
    stop: Block

    def view(self, features: int = 13, window: int = 1, fit_rows: int | None = None) -> "View":
        """The blocks under one trial's parameters. `fit_rows` keeps the newest periods of the fit block."""
        if not 1 <= window <= MAX_WINDOW:
            raise InputError(f"window = {window}: it must be from 1 to {MAX_WINDOW} bars.")
        if fit_rows is not None and fit_rows < MIN_FIT_ROWS:
            raise InputError(f"fit_rows = {fit_rows}: it must be at least {MIN_FIT_ROWS}.")
        fit = self.fit.last(fit_rows) if fit_rows else self.fit
        _check_size(fit.rows + self.stop.rows, features, window)
        return View(self, fit, features, window)

    def replay(self, table: np.ndarray, price: np.ndarray) -> Replay:
        """A table on one asset of the fit or the stop block, as it would be scored."""
        return replay(table, price, self.rules, self.scheme.lowest)


def _check_size(rows: int, features: int, window: int) -> None:
    if rows * features * window > MAX_VALUES:
        raise InputError(
            f"{rows:,} bars with {features} features and a window of {window} pass the limit of "
            f"{MAX_VALUES:,} values. Use a shorter window, fewer features or fewer bars."
        )


@dataclass(frozen=True, eq=False)
class Scaler:
    """Turns bars into observations: standardised features, over a window of bars."""

    centre: np.ndarray
    spread: np.ndarray
    window: int

    def __call__(self, block: Block, features: list[np.ndarray] | None = None) -> np.ndarray:
        """As `Series.x`. `features` are the block's own, if they are at hand."""
        _check_size(block.rows, len(self.centre), self.window)
        return np.concatenate([*map(self._windows, features or block.features(len(self.centre)))])

    def _windows(self, features: np.ndarray) -> np.ndarray:
        x = np.clip((features - self.centre) / self.spread, -CLIP, CLIP)
        windows = sliding_window_view(x.astype(np.float32), self.window, axis=0)[MAX_WINDOW - self.window :]
        return windows.transpose(0, 2, 1).reshape(len(windows), -1)


@dataclass(frozen=True, eq=False)
class View:
    """Observations, standardised by the fit rows alone."""

    inputs: MarketInputs
    fit_block: Block
    features: int
    window: int

    @cached_property
    def fit(self) -> Series:
        return self._series(self.fit_block, self._fit_features)

    @cached_property
    def stop(self) -> Series:
        return self._series(self.inputs.stop)

    def newest(self, periods: int) -> Series:
        """The end of the fit block."""
        block = self.fit_block.last(periods)
        return self.fit if block.rows == self.fit_block.rows else self._series(block)

    def augmented(self, noise: float, copies: int, rng: np.random.Generator) -> list[Series]:
        """Copies of the fit block with each bar's prices times exp(N(0, noise)), and features recomputed."""
        made = []
        for _ in range(copies):
            bars = self.fit_block.bars.copy()
            bars[:, :VOLUME] *= np.exp(rng.normal(0, noise, (len(bars), 1)))
            made.append(self._series(Block(bars, self.fit_block.periods)))
        return made

    @cached_property
    def _fit_features(self) -> list[np.ndarray]:
        return self.fit_block.features(self.features)

    @cached_property
    def scaler(self) -> Scaler:
        x = np.concatenate([features[MAX_WINDOW - 1 :] for features in self._fit_features])
        spread = x.std(axis=0)
        # A feature that never moved in the fit rows stays 0 everywhere: nothing was learnt about it.
        return Scaler(x.mean(axis=0), np.where(spread > 1e-12, spread, np.inf), self.window)

    def _series(self, block: Block, features: list[np.ndarray] | None = None) -> Series:
        return Series(self.scaler(block, features), block.price, block.periods)
