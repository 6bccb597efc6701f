"""The time of each row of a table of prices or returns."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from lab.data.prices.clock import HOUR, usual_step
from lab.data.read import Reading, ReadOptions, find_column, parse_times
from lab.data.read.names import place
from lab.data.read.numbers import TEXT
from lab.data.read.times import try_times
from lab.errors import InputError

TIME_NAMES = (
    *("datetime", "date", "timestamp", "time", "opentime", "gmttime", "localtime", "observationdate"),
    *("dtyyyymmdd", "unix", "unixtimestamp", "day", "week", "month", "period", "year"),
)
CLOCK = r"^(\d\d?):?(\d\d)(?::?(\d\d(?:\.\d+)?))? ?([AaPp][Mm])?$"
HEAD = 200


class Stamps(NamedTuple):
    times: np.ndarray  # datetime64[ns], NaT where the cell is empty
    utc: bool
    columns: list[str]  # one, or a date and a time of day


def plain(name: str) -> str:
    """Without case and punctuation: MetaTrader's <DATE> is "date"."""
    return re.sub(r"[\W_]+", "", name.casefold())


def read_stamps(reading: Reading, options: ReadOptions, chosen: str | None = None) -> Stamps:
    frame, source = reading.frame, reading.source
    name = find_column(frame, chosen, f"column of {source}") if chosen else _time_column(frame, source)
    clock = _clock_column(frame, name)
    if clock == name:
        name = _time_column(frame.drop(columns=clock), source)
    column = frame[name]
    if _is_years(column):
        column = (column.astype(TEXT) + "-01-01").rename(name)
    elif column.head(HEAD).astype(TEXT).str.fullmatch(r"(?:18|19|20)\d\d(?:0[1-9]|1[0-2])").all():
        column = (column.astype(TEXT) + "01").rename(name)  # academic libraries write a month as 202401
    parsed = parse_times(column, options)
    utc = parsed.tz is not None
    if utc and usual_step(parsed.dropna().unique().sort_values().to_numpy("datetime64[us]")) > 20 * HOUR:
        # A daily bar belongs to its local date, which in UTC may be the day before.
        parsed, utc = parse_times(column, options, wall_clock=True), False
    parsed = parsed.tz_localize(None)
    if (outside := (parsed < pd.Timestamp("1700")) | (parsed > pd.Timestamp("2250"))).any():
        raise InputError(f"{place(frame[name], int(outside.argmax()))}, outside the years 1700 to 2250.")
    times = parsed.to_numpy("datetime64[ns]")
    if clock is None or (parsed.dropna() != parsed.dropna().normalize()).any():
        return Stamps(times, utc, [name])
    return Stamps(times + _time_of_day(frame[clock]), utc, [name, clock])


def _time_column(frame: pd.DataFrame, source: str) -> str:
    names = {plain(column): column for column in reversed(frame.columns)}
    if known := next((names[name] for name in TIME_NAMES if name in names), None):
        return known
    for position, (name, column) in enumerate(frame.head(HEAD).items()):
        numeric = pd.to_numeric(column, errors="coerce").notna().any() and column.dtype.kind != "M"
        # A volume can pass for a count of seconds, and a price for a spreadsheet's count of days.
        if not numeric or (position == 0 and column.astype(TEXT).str.fullmatch(r"\d{8,}").all()):
            times, _ = try_times(column, ReadOptions(day_first=True))
            others, _ = try_times(column, ReadOptions(day_first=False))
            if 2 * max(times.notna().sum(), others.notna().sum()) > len(column):
                return str(name)
    raise InputError(
        f"{source} has no column of dates or times among {', '.join(frame.columns[:8])}. "
        "Call that column 'date'."
    )


def _clock_column(frame: pd.DataFrame, time: str) -> str | None:
    """A time of day in a column of its own."""
    after = frame.columns[frame.columns.get_loc(time) + 1 :][:1]
    for name in (*(column for column in frame.columns if plain(column) == "time"), *after):
        cells = frame[name].head(HEAD).dropna().astype(TEXT)
        spelling = r"\d\d?:\d\d[\d:.]* ?(?:[AaPp][Mm])?" + (
            r"|\d{1,6}" if plain(name) == "time" != plain(time) else ""
        )
        if len(cells) and cells.str.fullmatch(spelling).all():
            return name
    return None


def _time_of_day(column: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(column)
    text = pd.Series(distinct).astype(TEXT)
    if text.str.isdigit().all():  # 93000 or 930, with the leading zeros lost
        text = text.str.zfill(6 if text.str.len().max() > 4 else 4)
    parts = text.str.extract(CLOCK)
    hour, minute, second = (pd.to_numeric(parts[at]).to_numpy(float) for at in range(3))
    half = parts[3].str.upper()
    hour = np.where(half.notna(), hour % 12 + 12 * (half == "PM").to_numpy(), hour)
    if (wrong := np.append(~((hour <= 24) & (minute < 60)), False)[codes]).any():
        raise InputError(f"{place(column, int(wrong.argmax()))}, which is not a time of day.")
    nanoseconds = np.round((3600 * hour + 60 * minute + np.nan_to_num(second)) * 1e9).astype(
        "timedelta64[ns]"
    )
    return np.append(nanoseconds, np.timedelta64("NaT", "ns"))[codes]


def _is_years(column: pd.Series) -> bool:
    return bool(column.head(HEAD).astype(TEXT).str.fullmatch(r"(?:18|19|20)\d\d").all())
