"""Each column as numbers or category codes, or the reason to leave it out. The train period alone decides.

- Numbers stay numbers, also when written as `1,234.5`, `1.234,5`, `$5`, `(3)`, `12%` (0.12) or `36 months`.
  `categorical` makes them categories.
- Text and pandas categoricals become categories, whatever their letter case, unless `match_case` is set.
- Numbers with a stray word stop the run at that line. Numbers mixed with many codes, such as `1`, `2`,
  `3+`, become categories, with a warning if most are numbers. `missing` or `categorical` settles both
  cases.
- Dates are left out, because later dates lie outside all that a model has seen. `keep` turns them into days
  since 1970.
- Identifiers are left out, with a warning if their values repeat. They are mostly distinct text, serial
  numbers, a saved index, or many values under a name such as `customer_id`. Name one in `keep` or `group`
  to use it.
- A column with one value, or none, is left out.

A category that only the test period has is unseen to the models that are tested on it. The final model,
which is fitted on all rows, learns it.

Missing values stay missing. These are empty cells, `NA`, `N/A`, `NaN`, `null`, spreadsheet errors and
whatever `missing = ["-999"]` lists. Among numbers, so are `?`, `-`, `.`, `none`, `unknown`, `missing` and
infinities. `NA` stays a category among two-letter codes, and in a column that leaves its missing cells
empty.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lab.data.labelled.coding import Coding, ColumnCoding
from lab.data.labelled.levels import Levels, find_levels
from lab.data.labelled.remarks import Remarks
from lab.data.labelled.settings import TableData
from lab.data.read import Reading, ReadOptions
from lab.data.read.names import is_made_up, place
from lab.data.read.numbers import ALWAYS_MISSING, POWERS, TEXT, not_a_number, try_numbers
from lab.data.read.times import look_like_dates, parse_times, try_times
from lab.data.table import UNSEEN

CONSTANT = "as constant or empty in the train period"
DATE = "as dates (order the rows by one with --time, or use one as a number with --set data.keep=NAME)"
IDENTIFIER = (
    "as identifiers or free text (keep a customer's rows together with --set data.group=NAME, "
    "or use one with --set data.keep=NAME)"
)
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^(index|unnamed: 0)$)|[a-z](Id|ID)$")
UNIT = r"^[-+]?[\d.,]+( ?(?:[A-Za-z°µ][A-Za-z²³/]*))$"
OTHERWISE = ", or take the column as categories with --set data.categorical="
PEEK = 1_000


@dataclass(frozen=True, eq=False)
class Feature:
    coding: ColumnCoding
    train: np.ndarray

    def code(self, cells: pd.Series, data: TableData, remarks: Remarks) -> tuple[ColumnCoding, np.ndarray]:
        """The test period's cells. Its new categories get the next codes, since later fits train on it."""
        coding = self.coding
        options = coding.as_trained(data) if data.test_file is None else data
        values = coding.code(cells, options, remarks, OTHERWISE + coding.name)
        if coding.categories is not None and (new := values == UNSEEN).any():
            levels = find_levels(cells[new], coding.match_case)
            values[new] = len(coding.categories) + levels.codes
            coding = coding.model_copy(update={"categories": (*coding.categories, *levels.names)})
        return coding, values


def table_coding(columns: list[ColumnCoding], reading: Reading, data: TableData) -> dict[str, Any]:
    """For `Table.coding`."""
    options = {key: getattr(data, key) for key in ReadOptions.model_fields} | {"separator": reading.separator}
    width = 0
    if data.target and is_made_up(data.target):
        places = {name: int(name[6:]) for name in (*reading.frame, *data.drop) if is_made_up(name)}
        if any(places.get(column.name, 0) > places[data.target] for column in columns):
            width = max(places.values())
    return Coding(columns=tuple(columns), reading=ReadOptions.parse(options), width=width).model_dump()


def make_feature(cells: pd.Series, reading: Reading, data: TableData, remarks: Remarks) -> Feature | str:
    """`data` spells column names as the frame does."""
    name = str(cells.name)
    kept = name in data.keep or name in data.features
    coded = isinstance(cells.dtype, pd.CategoricalDtype)
    declared = name in data.categorical or name in reading.categorical
    filled = np.flatnonzero(cells.notna())
    if not len(filled):
        return CONSTANT
    peek = cells.iloc[filled[:: max(1, len(filled) // PEEK)]]
    peek = peek.astype(TEXT) if coded else peek
    if not declared and (cells.dtype.kind == "M" or (peek.dtype == TEXT and look_like_dates(peek))):
        return _dated(cells, data, remarks) if kept else DATE
    doubts: list[str] = []  # about taking the column as categories
    feature = None if declared else _numeric(cells, peek, data, remarks, doubts)
    if feature is not None and ID_NAME.search(name) and not kept and _whole(feature.train):
        feature = None  # the order of codes means nothing
    if feature is None:
        levels = find_levels(cells, data.match_case)
        if not (kept or name in data.categorical) and _names_rows(name, levels):
            if ID_NAME.search(name) and data.group is None and levels.counts.mean() >= 1.5:
                remarks.warnings.append(
                    f"Each '{name}' has {levels.counts.mean():.1f} rows on average, which fall on both "
                    f"sides of a split. If the model is meant for new ones, use --set data.group={name}."
                )
            return IDENTIFIER
        remarks.warnings += doubts
        feature = _categorical(name, levels, data, remarks)
    elif not kept and (_counts_rows(feature.train) or _is_saved_index(name, reading, feature.train)):
        return IDENTIFIER
    values = feature.train
    return CONSTANT if np.isnan(values).all() or (values == values[0]).all() else feature


def _dated(cells: pd.Series, data: TableData, remarks: Remarks) -> Feature:
    coding = ColumnCoding(name=str(cells.name), kind="days")
    days = coding.code(cells, data, remarks)
    # Where the other order of day and month would read some date otherwise, the order is part of the coding.
    times = parse_times(cells, data)
    orders = [
        first
        for first in (True, False)
        if try_times(cells, data.model_copy(update={"day_first": first}))[0].equals(times)
    ]
    return Feature(coding.model_copy(update={"day_first": orders[0]}) if len(orders) == 1 else coding, days)


def _numeric(
    cells: pd.Series, peek: pd.Series, data: TableData, remarks: Remarks, doubts: list[str]
) -> Feature | None:
    name, unit = str(cells.name), _unit(peek)
    coding = ColumnCoding(name=name, kind="truth" if cells.dtype.kind == "b" else "number", unit=unit)
    if len(cells) > 10 * PEEK and not unit and try_numbers(peek, data)[1].mean() > 0.9:
        return None
    values, stray, mark, percent = coding.numbers(cells, data, remarks)
    if not stray.any():
        if unit:
            remarks.notes.append(f"'{name}' is read as a number of '{unit.strip()}'.")
        return Feature(coding.model_copy(update={"decimal": mark, "percent": percent}), values)
    numbers = values[~np.isnan(values)]
    if len(numbers) > stray.sum():
        # A rare word, or a few words among many amounts, is dirt. Rooms '1', '2', '3+' and tickets are codes.
        if stray.sum() < 0.02 * len(numbers) or cells[stray].nunique() <= 10 < len(np.unique(numbers)):
            raise not_a_number(cells, stray, OTHERWISE + name)
        doubts.append(
            f"{place(cells, int(stray.argmax()))}, so the column is taken as categories though most of it is "
            f"numbers. Confirm that with --set data.categorical={name}, or use --set data.missing=TEXT."
        )
    return None


def _unit(peek: pd.Series) -> str:
    """The ' kg' that follows every number. Without a space, '1a' and '2a' are more likely codes."""
    if peek.dtype != TEXT or not (found := re.match(UNIT, peek.iloc[0])):
        return ""
    unit = found[1]
    if unit in POWERS or unit.lower().startswith("xx"):  # 1.2M is a number, and 123xx a code
        return ""
    measured = peek.str.fullmatch(rf"[-+]?[\d.,]+{unit}").mean() > 0.9
    return unit if measured and (unit.startswith(" ") or peek.nunique() > 10) else ""


def _whole(values: np.ndarray) -> bool:
    return bool((np.isnan(values) | (values == np.trunc(values))).all())


def _is_saved_index(name: str, reading: Reading, values: np.ndarray) -> bool:
    """Whole numbers in a first column without a header, as pandas and R write their row numbers."""
    return name == reading.saved_index and _whole(values)


def _counts_rows(values: np.ndarray) -> bool:
    """Whole numbers, all different, that run in order, fill their range or are as long as account numbers."""
    if len(np.unique(values[:PEEK])) < len(values[:PEEK]) or np.isnan(values).any() or not _whole(values):
        return False
    steps = np.diff(values)
    if (steps > 0).all() or (steps < 0).all():
        return True
    low, high = values.min(), values.max()
    serial = high - low < 3 * len(values) or (low >= 1e8 and high < 10 * low)
    return bool(serial and len(np.unique(values)) == len(values))


def _names_rows(name: str, levels: Levels) -> bool:
    distinct, rows = len(levels.keys), levels.counts.sum()
    if ID_NAME.search(name):
        return distinct > min(100, rows / 5)
    return distinct > max(20, rows / 2)


def _categorical(name: str, levels: Levels, data: TableData, remarks: Remarks) -> Feature:
    real = ~levels.keys.str.lower().isin(ALWAYS_MISSING)
    # NA is Namibia among country codes, and a value of its own where missing cells are left empty.
    others = [other for other, kept in zip(levels.names, real, strict=True) if kept]
    if (levels.codes < 0).any() or (others and all(len(other) == 2 and other.isupper() for other in others)):
        real = real | (levels.keys.str.lower() == "na")
    if levels.merged:
        remarks.notes.append(
            f"In '{name}', values that differ only in letter case or spacing are one category "
            "(--set data.match_case=true tells the cases apart)."
        )
    coding = ColumnCoding(
        name=name,
        kind="category",
        categories=tuple(other for other, kept in zip(levels.names, real, strict=True) if kept),
        match_case=data.match_case,
        decimal=data.decimal,
    )
    return Feature(coding, coding.recode(levels, data))
