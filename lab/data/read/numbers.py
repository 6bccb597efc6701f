"""Numbers as people write them: 1,234.5 or 1.234,5, $5, 12%, (3), 1.2M and NA."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from lab.data.read.names import place
from lab.data.read.options import ReadOptions
from lab.errors import InputError

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)

# In lower case. The first are missing in any column; the others only among numbers or dates.
ALWAYS_MISSING = frozenset(
    {"", "na", "n/a", "nan", "nat", "null", "<na>", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
MISSING = ALWAYS_MISSING | {"none", "n.a.", "missing", "unknown", "?", ".", "-", "--", "\u2013", "\u2014"}

POWERS = {"k": "e3", "K": "e3", "M": "e6", "B": "e9", "T": "e12"}
CURRENCY = "$€£¥₹"
GROUPED = {
    ".": r"[1-9]\d{0,2}(?:[,' \x{2019}]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}",  # the second is India's
    ",": r"[1-9]\d{0,2}(?:[.' \x{2019}]\d{3})+",
}
GRAMMARS = {
    mark: rf"(?i)^[-+]?(?:(?:(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?|inf|infinity)$"
    for mark, grouped in GROUPED.items()
}
EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # 1.234 is a fraction to some and a whole number to others


class Numbers(NamedTuple):
    values: np.ndarray
    stray: np.ndarray  # which cells hold other text
    mark: str | None = None  # the decimal mark, if the column or its file shows one
    percent: bool = False


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that a file's unambiguous numbers use, if they agree."""
    fits = _fits(_bare(pd.Series(list(set(cells)), dtype=TEXT).str.strip()))
    points, commas = (fits["."] > fits[","]).any(), (fits[","] > fits["."]).any()
    return None if points == commas else "." if points else ","


def _fits(bare: pd.Series) -> dict[str, np.ndarray]:
    cells = pa.array(bare.fillna(""))
    return {mark: np.asarray(pc.match_substring_regex(cells, grammar)) for mark, grammar in GRAMMARS.items()}


def is_ascii(text: pd.Series) -> bool:
    return pc.all(pc.string_is_ascii(pa.array(text))).as_py() is not False


def is_one_word(text: pd.Series) -> bool:
    """Whether every cell is printable ASCII without a space. A look at the bytes beats any search by cell."""
    cells = pa.chunked_array(pa.array(text))
    for chunk in filter(len, cells.chunks):
        _, offsets, data = chunk.buffers()
        start, end = np.frombuffer(offsets, np.int64)[[chunk.offset, chunk.offset + len(chunk)]]
        if end > start and np.frombuffer(data, np.int8)[start:end].min() <= ord(" "):
            return False
    return True


def is_missing(column: pd.Series, spellings: frozenset[str] = MISSING) -> np.ndarray:
    if column.dtype != TEXT:
        return column.isna().to_numpy()
    return (column.isna() | column.str.lower().isin(spellings)).to_numpy()


def try_numbers(column: pd.Series, options: ReadOptions | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The numbers, and which cells hold other text. Only a doubtful decimal mark is an error."""
    return read_numbers(column, options)[:2]


def read_numbers(column: pd.Series, options: ReadOptions | None = None) -> Numbers:
    """As `try_numbers`, with how they are written."""
    if column.dtype.kind in "biuf":
        return Numbers(column.to_numpy(np.float64, na_value=np.nan), np.zeros(len(column), bool))
    options = options or ReadOptions()
    mark: str | None = options.decimal
    # Semicolons are the separator of those who write decimal commas.
    point_is_safe = mark == "." or (mark is None and options.separator != ";")
    coded = isinstance(column.dtype, pd.CategoricalDtype)
    text = column if coded else column.astype(TEXT)
    if point_is_safe and not coded and (plain := plain_cast(text, pa.float64())) is not None:
        return Numbers(plain, np.zeros(len(column), bool), mark)
    codes, distinct = pd.factorize(text)
    spelt = pd.Series(distinct).astype(TEXT)
    bare, powers = _abbreviated(_bare(spelt))
    fits = _fits(bare)
    votes = {each: (fits[each] > fits[other]).sum() for each, other in (".,", ",.")}
    if mark:  # a column may differ from its file, but only if most of its marks say so
        votes[mark] = (fits[mark] & bare.str.contains("[.,]").to_numpy(bool)).sum() + 0.5
    if any(votes.values()):
        mark = max(votes, key=votes.__getitem__)
    if mark is None and 2 * fits["."].sum() > len(spelt) and not spelt.str.contains("[$£]").any():
        doubtful = bare.str.fullmatch(EITHER) & (bare.str.contains(",") | (not point_is_safe))
        if doubtful.any():
            raise InputError(
                f"{place(column, int(np.argmax(codes == doubtful.argmax())))}, which may be a fraction or a "
                "whole number. Name the decimal mark with --set data.decimal=. or --set data.decimal=,"
            )
    shown, mark = mark, mark or "."
    digits = bare.where(fits[mark]).str.replace(rf"[^\w+\-{mark}]", "", regex=True).str.replace(",", ".")
    values = pc.cast(pa.array(digits + powers), pa.float64()).to_numpy(zero_copy_only=False)
    stray = ~fits[mark] & ~is_missing(spelt)
    if (percent := fits[mark] & spelt.str.endswith("%").to_numpy(bool)).any():
        values = np.where(percent, values / 100, values)
        # Beside 12%, a bare 12 may be the same or a hundred times as much.
        stray |= min(percent, fits[mark] & ~percent & (values != 0), key=np.sum)
    strays = np.append(stray, False)[codes] if stray.any() else np.zeros(len(codes), bool)
    values = np.append(np.where(stray, np.nan, values), np.nan)[codes]
    return Numbers(values, strays, shown, bool((percent & ~stray).any()))


def plain_cast(text: pd.Series, kind: pa.DataType) -> np.ndarray | None:
    """The fast way, for a column as a program writes it; None for any other."""
    cells = pa.array(text)
    try:
        for part in (cells[:100], cells):  # a cast that fails is slow
            values = pc.cast(pc.if_else(pc.equal(part, "NA"), None, part), kind)
    except pa.ArrowInvalid:
        return None
    return values.to_numpy(zero_copy_only=False)


def _bare(spelt: pd.Series) -> pd.Series:
    """Without a currency or percent sign, and with a plain minus in front."""
    if not is_ascii(spelt):
        spelt = spelt.str.normalize("NFKC").str.replace("[\u2212\u2013]", "-", regex=True)
    # Amounts in several currencies are not one scale, so only one sign is taken off.
    signs = [sign for sign in CURRENCY if spelt.str.contains(sign, regex=False).any()][:1]
    for pattern, replacement in (
        *((f" *[{sign}] *", "") for sign in signs),
        (" *%$", ""),
        (r"^\(([\d.,].*)\)$", r"-\1"),
        (r"^([\d.,].*)-$", r"-\1"),
    ):
        spelt = spelt.str.replace(pattern, replacement, regex=True)
    return spelt


def _abbreviated(bare: pd.Series) -> tuple[pd.Series, pd.Series | str]:
    """1.2M as "1.2" and "e6". Beside 12A or 1Y, the letters of 12B and 3M are parts of codes."""
    short = bare.str.fullmatch(rf"[-+]?[\d.,]*\d[{''.join(POWERS)}]").to_numpy(bool)
    if not short.any() or bare[~short].str.contains(r"\d[A-Za-z]+$").any():
        return bare, ""
    powers = bare.str[-1].where(short).map(POWERS).fillna("").astype(TEXT)
    return bare.mask(short, bare.str[:-1]), powers


def parse_numbers(column: pd.Series, options: ReadOptions | None = None) -> np.ndarray:
    """A column of `read_table` as float64, NaN where missing. 12% is 0.12."""
    values, stray = try_numbers(column, options)
    if stray.any():
        raise not_a_number(column, stray)
    return values


def not_a_number(column: pd.Series, stray: np.ndarray, otherwise: str = "") -> InputError:
    return InputError(
        f"{place(column, int(stray.argmax()))}, which is not a number like the others. "
        f"Mend the cell, or have it read as missing with --set data.missing=TEXT{otherwise}."
    )


def infer_numbers(frame: pd.DataFrame, options: ReadOptions | None = None) -> pd.DataFrame:
    """Each text column that holds only numbers becomes int64 if all are whole, else float64."""
    converted = frame.copy(deep=False)
    for name, column in frame.items():
        if column.dtype == TEXT:
            values, stray = try_numbers(column, options)
            if not stray.any() and not np.isnan(values).all():
                whole = (np.abs(values) < 2**53).all() and (values == np.trunc(values)).all()
                converted[name] = values.astype(np.int64) if whole else values
    return converted
