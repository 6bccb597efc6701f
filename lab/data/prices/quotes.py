"""From one table to the quotes in it, still in the file's order and with the file's flaws.

A layout is recognised by its columns:

- Yahoo, yfinance (also its three-row header), CryptoDataDownload, Nasdaq, Stooq, Binance: columns named
  open, high, low, close and volume, in any letter case.
- FRED, or any date and price: a column named price, last, nav, settle, value, rate or mid, or the only
  column of numbers.
- MetaTrader 5: `<DATE>`, `<TIME>` and the other bracketed names; `<SPREAD>` is the bar's lowest spread, in
  the price's last decimal place; a 0 there counts as unknown.
- MetaTrader 4, HistData: no header: the time, then open, high, low, close and volume.
- Bid and ask in one file: columns such as `bid_close` and `ask_close`, `BidClose`, or `bid` and `ask`.
- Bid and ask in two files: `bid` and `ask` in the two file names.
- Ticks: irregular times within the minute, and no open; they become minute bars stamped at their start,
  with the count of ticks as volume.
- Several instruments: a column (or a group such as `Close AAPL`) for each; or a symbol column, which is one
  named symbol, ticker, pair or instrument, or any column of names or codes that tells apart the rows of
  each time.

An adjusted close wins over a plain one, and open, high and low are scaled with it. `--target Close` keeps
the unadjusted bars. Four neighbouring columns that behave like open, high, low and close under other names,
as in another language, are not taken for four instruments: name the close with `--target`, or rename them
to keep the whole bar.

Times with a UTC offset become UTC, except that daily bars keep their local date. Times without one stay on
the vendor's clock.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lab.data.prices.bars import FIELDS
from lab.data.prices.columns import Roles, find_roles, symbol_column
from lab.data.prices.settings import PriceData
from lab.data.prices.stamps import HEAD, plain, read_stamps
from lab.data.read import Reading, as_written, name_key, parse_numbers
from lab.data.read.names import place
from lab.data.read.numbers import TEXT
from lab.errors import InputError

CURRENCY = "(USD|EUR|GBP|JPY|CHF|AUD|NZD|CAD|SEK|NOK|DKK|PLN|HUF|CZK|TRY|ZAR|MXN|SGD|HKD|CNH|XAU|XAG|BTC|ETH)"
PAIR = re.compile(rf"(?<![A-Z]){CURRENCY}[-_/ ]?{CURRENCY}(?![A-Z])")
SIDE = re.compile(r"(?i)(?<![a-z])(bid|ask)s?(?![a-z])")
MAX_DIGITS = 8
SUFFIXES = re.compile(r"(?i)(\.(csv|tsv|txt|xlsx?|ods|parquet|pq|zip|gz|bz2|xz))+$")


@dataclass(frozen=True, eq=False)
class Quotes:
    """One instrument's rows from one file."""

    name: str
    guessed: bool  # the name is only the file's
    source: str
    rows: pd.DataFrame  # time, line, close, and any of open, high, low, volume, spread and ask_*
    side: str  # "bid" or "ask" where the file holds that side alone
    utc: bool
    unit: str  # what `line` counts: "line" or "row"
    notes: tuple[str, ...]


def read_quotes(reading: Reading, data: PriceData) -> list[Quotes]:
    frame, source, data = reading.frame, reading.source, as_written(data, reading)
    stamps = read_stamps(reading, data, data.time)
    symbols = symbol_column(frame, stamps)
    others = frame.drop(columns=[*stamps.columns, *([symbols] if symbols else [])])
    names = {plain(column): column for column in frame.columns}
    metatrader = bool(names.keys() & {"tickvol", "tickvolume"})
    # HistData and MetaTrader export the bid without saying so.
    bids = metatrader or "histdata" in source.lower() or source.startswith("DAT_")
    bids |= stamps.columns == ["column1", "column2"] or bool(
        re.fullmatch(r"\d{8} \d{6}", str(frame.iloc[0, 0]))
    )
    named_side = SIDE.findall(source)
    found = []
    for symbol, roles in find_roles(others, source, data, data.target).items():
        columns, side, said = _values(others, roles, data)
        if metatrader and "spread" in names and "close" in roles and "ask_close" not in columns:
            point = _point(frame[roles["close"]], columns["close"])
            spread = point * parse_numbers(frame[names["spread"]], data)
            # A 0 stands where the broker kept no figure.
            columns["spread"] = spread / np.where(spread * columns["close"] > 0, columns["close"], np.nan)
            said += f"; spread from '{names['spread']}', in points of {point:g}"
        if symbols:
            said += f"; instruments from '{symbols}'"
        if not side and "ask_close" not in columns:
            side = named_side[0].lower() if len(named_side) == 1 else "bid" * bids
        rows = pd.DataFrame({"time": stamps.times, "line": frame.index.to_numpy(), **columns}, copy=False)
        if (undated := np.isnat(stamps.times) & ~np.isnan(columns["close"])).any():
            raise InputError(
                f"{place(frame[stamps.columns[0]], int(undated.argmax()))}, so its price has no time."
            )
        notes = (*reading.notes, f"{source}: time from {_listed(stamps.columns)}; {said}.")
        parts = [(symbol, rows)]
        if symbols and frame[symbols].notna().any():
            parts = list(rows.groupby(_symbols(frame[symbols]), sort=False))
        for name, part in parts:
            pair = PAIR.search((name or source).upper())
            title = (
                pair[1] + pair[2] if pair and (not name or len(name) <= 7) else name or _file_title(source)
            )
            found.append(
                Quotes(title, not (name or pair), source, part, side, stamps.utc, reading.unit, notes)
            )
    # A download of many tickers has empty columns for those that failed.
    empty = [quotes for quotes in found if quotes.rows["close"].count() < 2]
    if len(empty) in (0, len(found)):
        return found
    names_left_out = _listed([quotes.name for quotes in empty[:10]]) + " and others" * (len(empty) > 10)
    note = f"{source}: left out {names_left_out}, with fewer than two prices."
    return [replace(quotes, notes=(*quotes.notes, note)) for quotes in found if quotes not in empty]


def _symbols(column: pd.Series) -> np.ndarray:
    """Each row's symbol in its most common spelling. An empty cell repeats the one above."""
    cells = column.ffill().bfill().astype(str)
    usual: dict[str, str] = {}
    spelt = {cell: usual.setdefault(name_key(cell).rstrip("."), cell) for cell in cells.value_counts().index}
    return cells.map(spelt).to_numpy()


def _values(frame: pd.DataFrame, roles: Roles, data: PriceData) -> tuple[dict[str, np.ndarray], str, str]:
    """The numbers by role, the side if there is only one, and a phrase that says what was used."""

    def side(prefix: str) -> dict[str, np.ndarray]:
        fields = FIELDS if all(prefix + field in roles for field in FIELDS) else ("close",)
        return {field: parse_numbers(frame[roles[prefix + field]], data) for field in fields}

    volume = {"volume": parse_numbers(frame[roles["volume"]], data)} if "volume" in roles else {}
    # A lone bid and ask beside full bars are a snapshot, not the bars' sides.
    full_bars = all(field in roles for field in FIELDS) and "bid_open" not in roles
    if "bid_close" in roles and "ask_close" in roles and not full_bars:
        bid, ask = side("bid_"), side("ask_")
        shared = bid.keys() & ask.keys()
        values = {key: bid[key] for key in shared} | {f"ask_{key}": ask[key] for key in shared}
        return values | volume, "", f"bid from '{roles['bid_close']}' and ask from '{roles['ask_close']}'"
    if "adj_close" in roles:
        values, said = side("adj_"), f"price from '{roles['adj_close']}'"
        if len(values) == 1 and full_bars:
            raw = side("")
            with np.errstate(divide="ignore", invalid="ignore"):
                factor = np.where(raw["close"] > 0, values["close"] / raw["close"], np.nan)
            values = {field: row * factor for field, row in raw.items()} | values
            said += ", with open, high and low scaled to match"
        return values | volume, "", said
    prefix = next(prefix for prefix in ("", "bid_", "ask_") if f"{prefix}close" in roles)
    return side(prefix) | volume, prefix[:-1], f"price from '{roles[prefix + 'close']}'"


def _point(column: pd.Series, close: np.ndarray) -> float:
    """MetaTrader counts spreads in the price's last decimal place, which it writes out even if it is 0."""
    written = column.head(HEAD).dropna().astype(TEXT).str.extract(r"[.,](\d+)$")[0].fillna("")
    digits = min(map(len, written), default=0)
    while digits < MAX_DIGITS and (np.abs(np.round(close, digits) - close) > 1e-9 * close).any():
        digits += 1
    return 10.0**-digits


def _listed(columns: list[str]) -> str:
    return " and ".join(f"'{column}'" for column in columns)


def file_stem(source: str) -> str:
    """What a vendor's bid file and ask file have in common."""
    return SIDE.sub("", SUFFIXES.sub("", source)).strip("-_ .") or "prices"


def _file_title(source: str) -> str:
    """The same for the files of several years."""
    stem = file_stem(source)
    return re.sub(r"[-_ .]*(?<!\d)(19|20)\d\d([-_.]?\d\d){0,2}(?!\d)", "", stem).strip("-_ .") or stem
