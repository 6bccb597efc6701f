"""Calls the user's function on a copy of the bars, and checks the form of what it returns."""

import copy
import inspect
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from lab.core.settings import Params
from lab.data.prices.clock import stamp
from lab.errors import InputError, LabError, UnsoundError, unknown
from lab.market.periods import Asset

COLUMNS = ("open", "high", "low", "close", "volume")
ROUNDING = 1e-6  # two positions that differ by less are the same
COPY_ON_WRITE = not pd.__version__.startswith("2.")
_FRAMES: WeakKeyDictionary[Asset, pd.DataFrame] = WeakKeyDictionary()  # copying one is quicker than making it


class StrategyError(LabError):
    """The function raised, or never took a position. That fails its trial, and not the run."""


@dataclass(frozen=True)
class Strategy:
    """A function with one set of parameters."""

    function: Callable[..., Any]
    params: Params

    def __str__(self) -> str:
        arguments = "".join(f", {name}={value!r}" for name, value in self.params.items())
        return f"{name_of(self.function)}(bars{arguments})"

    def __call__(self, asset: Asset, count: int | None = None) -> np.ndarray:
        """A number, or NaN, for each of the asset's first `count` bars."""
        ours = _frame(asset) if count is None else _frame(asset).iloc[:count]
        params = {name: copy.deepcopy(value) for name, value in self.params.items()}
        try:
            returned = self.function(ours.copy(deep=not COPY_ON_WRITE), **params)
        except (Exception, SystemExit) as error:
            own = traceback.extract_tb(error.__traceback__)[1:]
            where = f" (line {own[0].lineno} of {Path(own[0].filename).name})" if own else ""
            raise StrategyError(
                f"{self} raised {type(error).__name__} on {asset.name}{where}: {error}"
            ) from error
        if isinstance(returned, pd.DataFrame) and returned.shape[1] == 1:
            returned = returned.iloc[:, 0]
        positions = self._numbers(returned)
        if positions.shape != (len(ours),):
            got = f"{len(positions):,} positions" if positions.ndim == 1 else f"the shape {positions.shape}"
            raise UnsoundError(
                f"{self} returned {got if positions.ndim else repr(returned)} for the {len(ours):,} bars of "
                f"{asset.name}. It must return a position for each bar; leave those of the warm-up as NaN."
            )
        labels = returned.index if isinstance(returned, pd.Series) else ours.index
        if not (labels.equals(ours.index) or labels.equals(pd.RangeIndex(len(ours)))):
            raise UnsoundError(
                f"{self} returned a Series whose index is not that of the bars of {asset.name}."
            )
        return positions

    def _numbers(self, returned: Any) -> np.ndarray:
        try:
            if isinstance(returned, pd.Series):
                if returned.dtype.kind not in "bif":
                    return returned.to_numpy(np.float64, na_value=np.nan, copy=True)
                returned = returned.array  # numpy is slow to ask a Series for its values
            return np.array(returned, np.float64)
        except (TypeError, ValueError) as error:
            raise UnsoundError(f"{self} must return numbers from -1 to 1, but: {error}.") from None

    def tradable(self, positions: np.ndarray, asset: Asset) -> np.ndarray:
        """As float32, in cash during the warm-up, which lasts until the first number."""
        missing = np.isnan(positions)
        warmup = len(positions) if missing.all() else int(missing.argmin())
        if missing[warmup:].any():
            when = stamp(asset.times[warmup + missing[warmup:].argmax()])
            raise UnsoundError(
                f"{self} has no position for {asset.name} on {when}, after its warm-up. Say what it holds "
                "then: .ffill() keeps the last position, and .fillna(0) goes to cash."
            )
        shares = positions.astype(np.float32)
        shares[:warmup] = 0
        if max(shares.max(), -shares.min()) <= 1:
            return shares
        if (beyond := np.abs(shares) > 1 + ROUNDING).any():
            at = int(beyond.argmax())
            raise UnsoundError(
                f"{self} holds {positions[at]:g} of {asset.name} on {stamp(asset.times[at])}. A position is "
                "a share of equity, from -1 to 1."
            )
        return shares.clip(-1, 1, out=shares)


def _frame(asset: Asset) -> pd.DataFrame:
    if asset not in _FRAMES:
        bars, times = np.array(asset.bars, order="F"), pd.DatetimeIndex(asset.times).to_numpy(copy=True)
        bars.flags.writeable = times.flags.writeable = False  # the strategy's copies share them
        index = pd.DatetimeIndex(times, name="time", copy=False)
        _FRAMES[asset] = pd.DataFrame(bars, index, list(COLUMNS), copy=False)
    return _FRAMES[asset]


def name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", type(function).__name__)


def check_params(function: Callable[..., Any], params: Params) -> None:
    """That the function takes the bars and these parameters, and needs no other."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # a compiled function need not tell
        return
    taken = list(signature.parameters.values())[1:]
    if not any(each.kind is each.VAR_KEYWORD for each in taken):
        names = [each.name for each in taken]
        if stray := [name for name in params if name not in names]:
            raise unknown(f"parameter of {name_of(function)}", stray[0], names)
    try:
        signature.bind(None, **params)
    except TypeError as error:
        raise InputError(
            f"{name_of(function)} cannot be called as a strategy, function(bars, **params): {error}. Give "
            "each parameter a default, a value under [params] or a range under [space]."
        ) from None
