"""Dates and times as people and vendors write them."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from lab.data.read.names import place
from lab.data.read.numbers import TEXT, is_missing, plain_cast
from lab.data.read.options import ReadOptions
from lab.errors import InputError

YEAR_LAST = r"^(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)\b"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
WRITTEN = "(?i)^(?:{})".format(
    "|".join(
        [
            r"\d{4}-\d\d?-\d\d?(?:\b|T)",
            rf"(?:[a-z]+,? )?\d\d?(?:st|nd|rd|th)?[ ./-]*{MONTH}[ ,/-]*\d{{2,4}}\b",
            rf"(?:[a-z]+,? )?{MONTH}[ /-]\d\d?(?:st|nd|rd|th)?[ ,/-]+\d{{2,4}}\b",
            rf"{MONTH},?[ -]\d{{4}}$",
        ]
    )
)
ISO = r"^(?:\d{4}-\d\d?(?:$|-)|\d{8}(?:$|[ T]))"
OFFSET = r"(\d\d:?\d\d(?:\.\d+)?(?: ?[APap][Mm])?) ?(?:Z|[-+]\d\d(?::?\d\d)?)$"
SPELLINGS = (
    (r"^(\d{4})[./](\d\d?)[./](\d\d?)\b", r"\1-\2-\3"),
    (r"^(\d{4})/(\d\d?)$", r"\1-\2"),
    (r"^(\d\d?)/(\d{4})$", r"\2-\1"),
    *((rf"^(\d{{4}})[ -]?Q{quarter}$", rf"\1-{3 * quarter - 2:02}") for quarter in (1, 2, 3, 4)),
    (r" (\d\d?)-([AP]M)$", r" \1:00 \2"),  # CryptoDataDownload
    (r"^(\d{8} \d{6})(\d{3})$", r"\1.\2"),  # HistData's ticks
    (r" ?(?:UTC|GMT)$", "Z"),
    (r" ?(?:UTC|GMT)([-+]\d\d)", r"\1"),
)
ZONELESS = pa.timestamp("us")  # the cast takes only ISO 8601 without an offset
COMPACT = {6: "%Y%m", 8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
EPOCHS = (1, 1e3, 1e6, 1e9)  # counts a second
SPREADSHEET_1970 = 25_569


def parse_times(
    column: pd.Series, options: ReadOptions | None = None, *, wall_clock: bool = False
) -> pd.DatetimeIndex:
    """A column of `read_table` as times, NaT where missing.

    Stamps with an offset, and epoch numbers, come back in UTC; with `wall_clock`, as written and zoneless.
    """
    times, stray = try_times(column, options, wall_clock=wall_clock)
    if stray.any():
        raise not_a_time(column, stray)
    return times


def not_a_time(column: pd.Series, stray: np.ndarray) -> InputError:
    return InputError(
        f"{place(column, int(stray.argmax()))}, which cannot be read as a date or time. "
        f"Mend the cell, or give the format, as in --set data.date_format=%d.%m.%Y"
    )


def try_times(
    column: pd.Series, options: ReadOptions | None = None, *, wall_clock: bool = False
) -> tuple[pd.DatetimeIndex, np.ndarray]:
    """The times, and which cells hold something else. Only a doubtful order or zone is an error."""
    options = options or ReadOptions()
    if column.dtype.kind == "M":
        return _zoned(pd.DatetimeIndex(column.array), wall_clock), np.zeros(len(column), bool)
    if (
        column.dtype == TEXT
        and not options.date_format
        and (plain := plain_cast(column, ZONELESS)) is not None
    ):
        return pd.DatetimeIndex(plain), np.zeros(len(column), bool)
    codes, _ = pd.factorize(column)
    # Each spelling keeps the line of its first cell, for messages.
    first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    spelt = column.iloc[first].astype(TEXT)
    missing = is_missing(spelt)
    times = _zoned(_parse(spelt.mask(missing), options, wall_clock), wall_clock)
    return times.take(codes, fill_value=pd.NaT), np.append(times.isna() & ~missing, False)[codes]


def _zoned(times: pd.DatetimeIndex, wall_clock: bool) -> pd.DatetimeIndex:
    if times.tz is not None:
        times = times.tz_localize(None) if wall_clock else times.tz_convert("UTC")
    return times.as_unit("us")


def _parse(spelt: pd.Series, options: ReadOptions, wall_clock: bool) -> pd.DatetimeIndex:
    if options.date_format:
        zoned = "%z" in options.date_format.lower()
        try:
            return pd.DatetimeIndex(
                pd.to_datetime(spelt, format=options.date_format, errors="coerce", utc=zoned)
            )
        except ValueError as error:
            raise InputError(f"data.date_format: {error}") from error
    if 2 * spelt.str.fullmatch(r"\d+(?:\.\d+)?").sum() > spelt.count():
        return _from_numbers(spelt)
    text = spelt
    for pattern, replacement in SPELLINGS:
        text = text.str.replace(pattern, replacement, regex=True)
    text = _year_first(text, spelt, options.day_first)
    local = text.str.replace(r"([ T]\d*:?)" + OFFSET, r"\1\2", regex=True)
    zoned_cells = (local != text).to_numpy() & text.notna().to_numpy()
    zoned = bool(zoned_cells.any()) and not wall_clock
    if zoned and (plain := ~zoned_cells & text.str.contains(r"\d:\d").to_numpy()).any():
        raise InputError(
            f"{place(spelt, int(plain.argmax()))}, without the UTC offset that other lines have. "
            "Give every time an offset, or none."
        )
    times = _from_text((text if zoned else local).reset_index(drop=True))
    return times if zoned else times.tz_localize(None)


def _from_text(text: pd.Series) -> pd.DatetimeIndex:
    def convert(cells: pd.Series, layout: str) -> pd.Series:
        return pd.to_datetime(cells, format=layout, errors="coerce", utc=True).dt.as_unit("us")

    times = convert(text.where(text.str.contains(ISO)), "ISO8601")
    rest = text[times.isna()]
    rest = rest[rest.str.contains(WRITTEN)]
    if len(rest):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            # One format is fast; "mixed" takes each cell by itself.
            layout = guess_datetime_format(rest.iloc[0]) or ""
            if (
                layout
                and not layout.startswith("%Y-%d")
                and ("%p" in layout) == rest.iloc[0].upper().endswith("M")
            ):
                times = times.fillna(convert(rest, layout))
            rest = rest[times[rest.index].isna() & ~rest.str.contains(r"^\d{4}-(?:1[3-9]|[2-9]\d)")]
            times = times.fillna(convert(rest, "mixed"))
    return pd.DatetimeIndex(times)


def _year_first(text: pd.Series, spelt: pd.Series, day_first: bool | None) -> pd.Series:
    dated = text.str.contains(YEAR_LAST.replace("(", "(?:")).to_numpy()
    if not dated.any():
        return text
    if day_first is None:
        above_12 = r"(?:1[3-9]|[23]\d)[./-]"
        days = (dated & text.str.contains(f"^{above_12}")).to_numpy()
        months = (dated & text.str.contains(rf"^\d+[./-] ?{above_12}")).to_numpy()
        if days.any() and months.any():
            raise InputError(
                f"{place(spelt, int(days.argmax()))}, with the day first, but other lines have the month "
                f"first, such as {spelt.iloc[months.argmax()]!r}. Write all dates one way."
            )
        dotted = text[dated].str.contains(r"^\d+\.").all()  # nobody writes month.day.year
        if not (days.any() or months.any() or dotted):
            raise InputError(
                f"{place(spelt, int(dated.argmax()))}, and no date shows whether the day or the month comes "
                "first. Say which with --set data.day_first=true or --set data.day_first=false."
            )
        day_first = not months.any()
    # Two-digit years follow POSIX: 69 is 1969, and 68 is 2068.
    text = text.str.replace(r"^(\d\d?[./-] ?\d\d?[./-] ?)(69|[7-9]\d)\b", r"\1#19\2", regex=True)
    text = text.str.replace(r"^(\d\d?[./-] ?\d\d?[./-] ?)(\d\d)\b", r"\1#20\2", regex=True).str.replace(
        "#", ""
    )
    return text.str.replace(YEAR_LAST + ",?", r"\3-\2-\1" if day_first else r"\3-\1-\2", regex=True)


def _from_numbers(spelt: pd.Series) -> pd.DatetimeIndex:
    """202401 or 20240131, or a count since 1970, or a spreadsheet's count of days."""
    numbers = pd.to_numeric(spelt, errors="coerce")
    middle = numbers.quantile(interpolation="lower")
    digits = str(int(middle))
    if len(digits) in COMPACT and "1800" <= digits[:4] < "2200":
        whole = spelt.str.replace(r"\.0*$", "", regex=True)
        whole = whole.where(whole.str.len() == len(digits))
        dates = pd.to_datetime(whole, format=COMPACT[len(digits)], errors="coerce")
        if 2 * dates.count() >= numbers.count():  # milliseconds in 1976 start like a year too
            return pd.DatetimeIndex(dates)
    counts = numbers.to_numpy(np.float64)
    if usual := _per_second(np.array([middle]))[0]:
        own = _per_second(counts)
        # A source may change its unit midway. But in a series that passes 1970, small counts are real.
        passes = ((own == 0) & (counts != 0) & (counts < middle)).any()
        return _since_1970(counts, np.where(passes | (own == 0), usual, own)).tz_localize("UTC")
    days = np.where((counts >= 20_000) & (counts <= 80_000), counts - SPREADSHEET_1970, np.nan)
    return _since_1970(np.round(days * 86_400), 1)


def _per_second(counts: np.ndarray) -> np.ndarray:
    """The unit that puts each count between 1973 and 2128, or 0."""
    return np.select([(counts >= 1e8 * unit) & (counts < 5e9 * unit) for unit in EPOCHS], EPOCHS)


def _since_1970(counts: np.ndarray, per_second: np.ndarray | int) -> pd.DatetimeIndex:
    known = np.where(np.abs(counts) < 9e9 * per_second, counts, np.nan)
    return pd.DatetimeIndex(np.round(known * (1e9 / per_second) / 1e3).astype("datetime64[us]"))


def look_like_dates(text: pd.Series) -> bool:
    if plain_cast(text, pa.float64()) is not None:
        return False
    digits = r"^(?:\d{4}[./]\d\d?[./]\d\d?|\d\d?[./-]\d\d?[./-]\d{4}|\d\d?/\d\d?/\d\d)\b"
    dated = text.str.contains(WRITTEN) | text.str.contains(digits)
    return bool(dated.sum() > 0.9 * (~is_missing(text)).sum())
