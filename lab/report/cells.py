"""From the values of a table to the text that people read."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lab.report.blocks import Format, Table
from lab.report.wording import decimals

DASH = "\N{EN DASH}"


@dataclass(frozen=True)
class Column:
    title: str
    values: list[str]
    intervals: list[str]  # "" in a row without one
    numeric: bool

    @property
    def cells(self) -> list[str]:
        return [" ".join(filter(None, pair)) for pair in zip(self.values, self.intervals, strict=True)]


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)


def is_missing(value: Any) -> bool:
    return pd.api.types.is_scalar(value) and pd.isna(value)


def number_format(values: Iterable[Any]) -> str:
    """One format for numbers that are read together: the precision that a sentence gives the largest."""
    finite = (float(value) for value in values if is_number(value) and math.isfinite(value))
    largest = max(map(math.fabs, finite), default=0.0)
    if not largest:
        return ".0f"
    return f"z,.{decimals(largest)}f" if 1e-6 <= largest < 1e12 else ".3e"


def value_text(value: Any) -> str:
    """A parameter's value, whatever its type."""
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if float(value).is_integer() and math.fabs(value) < 1e15 else f"{value:.6g}"
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    return str(value)


def _formatter(form: Format | None, values: list[Any]) -> Callable[[Any], str]:
    if form is None:
        whole = all(isinstance(value, int | np.integer) for value in values if not is_missing(value))
        form = "," if whole else number_format(values)

    def text(value: Any) -> str:
        if is_missing(value):
            return DASH
        if callable(form):
            return form(value)
        if isinstance(value, bool | np.bool_):
            return "yes" if value else "no"
        return format(value, form) if is_number(value) else value_text(value)

    return text


def _interval(low: Any, high: Any, text: Callable[[Any], str]) -> str:
    if is_missing(low):
        return "" if is_missing(high) else f"[at most {text(high)}]"
    return f"[at least {text(low)}]" if is_missing(high) else f"[{text(low)}, {text(high)}]"


def columns(table: Table) -> list[Column]:
    """The table as it is shown, with each interval folded into its estimate's column."""
    frame = table.frame if table.shown is None else table.frame.iloc[list(table.shown)]
    data = {str(name): column.tolist() for name, column in frame.items()}
    ends = {name: (f"{name} low", f"{name} high") for name in data}
    ends = {name: pair for name, pair in ends.items() if all(end in data for end in pair)}
    folded = {end for pair in ends.values() for end in pair}
    shown = []
    for name, values in data.items():
        if name in folded:
            continue
        low, high = (data[end] for end in ends[name]) if name in ends else ([None] * len(values),) * 2
        text = _formatter(table.formats.get(name), values + low + high)
        intervals = [_interval(start, end, text) for start, end in zip(low, high, strict=True)]
        numeric = all(is_number(value) or is_missing(value) for value in values)
        shown.append(Column(name, [text(value) for value in values], intervals, numeric))
    return shown
