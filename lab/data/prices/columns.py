"""Which column of a vendor's table holds which price.

A mapping goes from a role to a column. The roles are open, high, low and close, each alone or after "bid_",
"ask_" or "adj_", and volume.
"""

import re

import numpy as np
import pandas as pd

from lab.data.prices.bars import FIELDS
from lab.data.prices.stamps import HEAD, Stamps, plain
from lab.data.read import ReadOptions, find_column
from lab.data.read.names import is_made_up
from lab.data.read.numbers import TEXT, try_numbers
from lab.errors import InputError

Roles = dict[str, str]

PREFIXES = {"bid": "bid_", "ask": "ask_", "offer": "ask_", "adj": "adj_", "adjusted": "adj_"}
SPELLINGS = {"closing": "close", "opening": "open", "vol": "volume"}
SHORT = {"o": "open", "h": "high", "l": "low", "c": "close", "v": "volume"}
LONE_PRICES = ("price", "last", "nav", "settle", "value", "rate", "mid")  # in order of preference
CLOSES = ("adj_close", "bid_close", "close", "ask_close")
SYMBOL_NAMES = ("symbol", "ticker", "pair", "instrument")
FEWEST_BARS = 10  # to know bars by their shape


def symbol_column(frame: pd.DataFrame, stamps: Stamps) -> str | None:
    """The column that is named as one or, where times repeat, that tells their rows apart."""
    if frame.columns[0] == "column1" and re.fullmatch(r"[A-Z]{3}/[A-Z]{3}", str(frame.iloc[0, 0])):
        return "column1"  # TrueFX's ticks
    if named := next((column for column in frame.columns if plain(column) in SYMBOL_NAMES), None):
        return named
    dated = ~np.isnat(stamps.times)
    times, distinct = pd.factorize(stamps.times[dated])
    repeats = len(times) - len(distinct)
    if 10 * repeats <= len(times):
        return None
    # Instruments trade side by side, so there are not many more of them than rows at one time.
    most = min(5 * np.bincount(times).max(), len(times) / 2)
    found = {}
    for name in frame.columns.drop(stamps.columns):
        codes, values = pd.factorize(frame[name][dated].ffill().bfill())
        if 1 < len(values) <= most and not _role(name)[0] and _are_names(pd.Series(values)):
            left = len(times) - len(pd.unique(times * len(values) + codes))
            if 20 * left <= repeats:
                found[name] = (left, len(values), pd.Series(values).astype(TEXT).str.len().mean())
    return min(found, key=found.__getitem__, default=None)  # a ticker is shorter than a company's name


def _are_names(values: pd.Series) -> bool:
    """Words or whole-number codes, but no measurements, times or counters such as the hour of the day."""
    text = values.astype(TEXT)
    if text.str.fullmatch(r"\d+").all():
        numbers = text.astype(float)
        return bool(numbers.max() - numbers.min() > 2 * len(numbers))
    return bool(text.str.contains(r"[^\d\s.,:%+\-/]").any())


def find_roles(
    frame: pd.DataFrame, source: str, options: ReadOptions, target: str | None
) -> dict[str, Roles]:
    """The roles for each instrument that the columns name, or for "" alone. `frame` has no time or symbol."""
    headless = len(frame.columns) and all(map(is_made_up, frame.columns))
    if headless and not target:
        return {"": _by_position(frame, source, options)}
    groups = _by_name(frame, source, options)
    if target in groups and target:
        return {target: groups[target]}
    if target:
        target = find_column(frame, target, f"price column of {source}")
        for symbol, roles in groups.items():
            if target == roles.get("close"):
                return {symbol: {role: name for role, name in roles.items() if "_" not in role}}
            if target in (roles.get("adj_close"), roles.get("bid_close")):
                return {symbol: roles}
        return {"" if headless or _role(target)[0] else target: {"close": target}}
    if groups:
        return {"": groups[""]} if "" in groups else groups
    middle = max(len(frame) - HEAD, 0) // 2
    samples = _numeric(frame.iloc[middle : middle + HEAD - 1], options)  # neighbouring rows
    for four in zip(*(list(samples)[at:] for at in range(4)), strict=False):
        if inner := _open_and_close({name: samples[name] for name in four}):
            raise InputError(
                f"The columns {', '.join(four)} of {source} behave like one instrument's open, high, low and "
                f"close, but their names do not say which is which. Name the close, '{inner[0]}' or "
                f"'{inner[1]}', with --target, or call the columns open, high, low, close and volume."
            )
    numeric = [name for name in _numeric(frame, options) if not _role(name)[0] and name != "column1"]
    if not numeric:
        raise InputError(
            f"{source} has no column of closing prices"
            + (
                f" among {', '.join(frame.columns[:8])}. Name one with --target."
                if len(frame.columns)
                else "."
            )
        )
    return {name: {"close": name} for name in numeric}


def _role(name: str) -> tuple[str, str]:
    """A role and the rest of the name: ("bid_open", "") for BidOpen, ("close", "AAPL") for AAPL.Close."""
    if name in SHORT:
        return SHORT[name], ""
    if plain(name) in ("tickvol", "tickvolume", "tickqty"):
        return "volume", ""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"^\d\. ", "", name))
    spaced = re.sub(r"(?i)\b(bid|ask|adj)(?=open|high|low|close)", r"\1 ", spaced)
    pieces = re.split(r"([\W_]+)", spaced)
    words = [SPELLINGS.get(piece.lower(), piece.lower()) for piece in pieces]
    prefix = next((PREFIXES[word] for word in words if word in PREFIXES), "")
    # LOW is also a ticker, so where two words could be the field, the one not in capitals is.
    fields = [at for at, word in enumerate(words) if word in (*FIELDS, "volume")]
    field = min(fields, key=lambda at: pieces[at].isupper(), default=None)
    kept = (at for at, word in enumerate(words) if at != field and word not in (*PREFIXES, *LONE_PRICES))
    rest = "".join(pieces[at] for at in kept).strip(" ._-/<>()[]'\",:*$")
    if field is None:
        return (f"{prefix}close", "") if prefix and not rest else ("", name)
    return "volume" if words[field] == "volume" else prefix + words[field], rest


def _by_name(frame: pd.DataFrame, source: str, options: ReadOptions) -> dict[str, Roles]:
    groups: dict[str, Roles] = {}
    volumes = []
    for name in frame.columns:
        role, symbol = _role(name)
        if name.endswith(" (2)") and role and symbol == "2":
            raise InputError(f"Two columns of {source} are named '{name[:-4]}'. Rename one.")
        if role == "volume":
            if not np.nan_to_num(try_numbers(frame[name].iloc[:: len(frame) // HEAD + 1], options)[0]).any():
                continue
            volumes.append(name)
        if role:
            groups.setdefault(symbol, {}).setdefault(role, name)
    names = {plain(name): name for name in frame.columns}
    lone = next((names[word] for word in LONE_PRICES if word in names), None)
    if lone and not groups.get("", {}).keys() & CLOSES:
        groups.setdefault("", {})["close"] = lone
    groups = {symbol: roles for symbol, roles in groups.items() if roles.keys() & CLOSES}
    if "" in groups and volumes:
        groups[""].setdefault("volume", volumes[0])
    return groups


def _numeric(frame: pd.DataFrame, options: ReadOptions) -> dict[str, np.ndarray]:
    """A spread of rows from each column that holds mostly numbers."""
    found = {}
    for name, column in frame.items():
        values, stray = try_numbers(column.iloc[:: len(frame) // HEAD + 1], options)
        if column.dtype.kind not in "bMm" and np.isfinite(values).sum() > stray.sum():
            found[str(name)] = values
    return found


def _open_and_close(four: dict[str, np.ndarray]) -> list[str]:
    """The two columns that keep changing places just within the other two, as separate instruments do not."""
    rows = pd.DataFrame(four).dropna()
    if len(rows) < FEWEST_BARS:
        return []
    high, low = (rows.eq(edge, axis=0).sum().idxmax() for edge in (rows.max(axis=1), rows.min(axis=1)))
    inner = [name for name in four if name not in (high, low)]
    body = rows[inner[0]] - rows[inner[1]]
    within = (rows[high] >= rows[inner].max(axis=1)) & (rows[low] <= rows[inner].min(axis=1))
    crossing = (np.diff(np.sign(body[body != 0])) != 0).sum() > (body != 0).sum() / 5
    tight = (rows[high] - rows[low]).mean() < 5 * rows[inner[1]].diff().abs().mean()
    return inner if within.mean() > 0.9 and crossing and tight else []


def _by_position(frame: pd.DataFrame, source: str, options: ReadOptions) -> Roles:
    """HistData's and MetaTrader 4's files have no header; their numbers must bear the usual order out."""
    numeric = _numeric(frame, options)
    names, values = list(numeric), list(numeric.values())
    if len(names) == 1:
        return {"close": names[0]}
    if len(names) >= 4:
        opening, high, low, close = values[:4]
        if np.mean((high >= np.maximum(opening, close)) & (low <= np.minimum(opening, close))) > 0.8:
            return dict(zip((*FIELDS, "volume"), names, strict=False))
    elif names and np.mean((values[1] >= values[0]) & (values[1] < 1.02 * values[0])) > 0.8:
        return {"bid_close": names[0], "ask_close": names[1]}
    raise InputError(
        f"{source} has no header, and its numbers are neither open, high, low and close nor "
        f"bid and ask. Add a header, or name the price with --target (one of {', '.join(frame.columns[:8])})."
    )
