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
    """Consecutive bars: HISTORY of them, then one for each decision, then the one that values the last."""

    bars: np.ndarray  # float64; open, high, low, close, volume

    @property
    def rows(self) -> int:
        return len(self.bars) - HISTORY - 1

    @property
    def price(self) -> np.ndarray:
        """Row t fills at `price[t]` and is valued at `price[t + 1]`."""
        return self.bars[HISTORY:, CLOSE]

    def last(self, rows: int) -> "Block":
        return Block(self.bars[max(self.rows - rows, 0) :])


@dataclass(frozen=True, eq=False)
class Series:
    x: np.ndarray  # float32, rows x (window * features), the newest bar's features last
    price: np.ndarray  # float64, rows + 1, as in Block


@dataclass(frozen=True, eq=False)
class MarketInputs:
    rules: Rules  # fixed by the study, outside the search space
    scheme: ActionScheme
    fit: Block
    stop: Block

    def view(self, features: int = 13, window: int = 1, fit_rows: int | None = None) -> "View":
        """The blocks under one trial's parameters. `fit_rows` keeps the newest rows of the fit block."""
        if not 1 <= window <= MAX_WINDOW:
            raise InputError(f"window = {window}: it must be from 1 to {MAX_WINDOW} bars.")
        if fit_rows is not None and fit_rows < MIN_FIT_ROWS:
            raise InputError(f"fit_rows = {fit_rows}: it must be at least {MIN_FIT_ROWS}.")
        fit = self.fit.last(fit_rows or self.fit.rows)
        _check_size(fit.rows + self.stop.rows, features, window)
        return View(self, fit, features, window)

    def replay(self, table: np.ndarray, price: np.ndarray) -> Replay:
        """A table on the fit or the stop block, as it would be scored."""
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

    def __call__(self, block: Block, features: np.ndarray | None = None) -> np.ndarray:
        """As `Series.x`. `features` are the block's own, if they are at hand."""
        _check_size(block.rows, len(self.centre), self.window)
        if features is None:
            features = compute_features(block.bars[:-1], len(self.centre))
        x = np.clip((features - self.centre) / self.spread, -CLIP, CLIP)
        windows = sliding_window_view(x.astype(np.float32), self.window, axis=0)[-block.rows :]
        return windows.transpose(0, 2, 1).reshape(block.rows, -1).copy()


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

    def augmented(self, noise: float, copies: int, rng: np.random.Generator) -> list[Series]:
        """Copies of the fit block with each bar's prices times exp(N(0, noise)), and features recomputed."""
        made = []
        for _ in range(copies):
            bars = self.fit_block.bars.copy()
            bars[:, :VOLUME] *= np.exp(rng.normal(0, noise, (len(bars), 1)))
            made.append(self._series(Block(bars)))
        return made

    @cached_property
    def _fit_features(self) -> np.ndarray:
        return compute_features(self.fit_block.bars[:-1], self.features)

    @cached_property
    def scaler(self) -> Scaler:
        x = self._fit_features[-self.fit_block.rows :]
        spread = x.std(axis=0)
        # A feature that never moved in the fit rows stays 0 everywhere: nothing was learnt about it.
        return Scaler(x.mean(axis=0), np.where(spread > 1e-12, spread, np.inf), self.window)

    def _series(self, block: Block, features: np.ndarray | None = None) -> Series:
        return Series(self.scaler(block, features), block.price)
