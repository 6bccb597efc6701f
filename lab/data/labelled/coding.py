"""How cells become the numbers that a model sees. The test period and every new file pass through it."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from lab.core.settings import Settings
from lab.data.labelled.levels import Levels, find_levels, level_keys
from lab.data.labelled.remarks import Remarks
from lab.data.read import ReadOptions
from lab.data.read.names import place
from lab.data.read.numbers import ALWAYS_MISSING, TEXT, Numbers, not_a_number, read_numbers
from lab.data.read.times import parse_times
from lab.data.table import UNSEEN, Column, Objective, Table
from lab.errors import InputError

TRUTHS = {"true": "1", "false": "0"}


class ColumnCoding(Settings):
    """What the train period showed of one column, and a few rows might not."""

    name: str
    kind: Literal["number", "truth", "days", "category"] = "number"
    categories: tuple[str, ...] | None = None  # a category's code is its position
    match_case: bool = False
    unit: str = ""  # that follows each number
    percent: bool = False
    decimal: str | None = None
    day_first: bool | None = None

    @property
    def column(self) -> Column:
        return Column(self.name, self.categories)

    def as_trained(self, options: ReadOptions) -> ReadOptions:
        """The options for cells that are spelt as the train period's were."""
        learnt = {"decimal": self.decimal, "day_first": self.day_first}
        return options.model_copy(update={key: value for key, value in learnt.items() if value is not None})

    def code(self, cells: pd.Series, options: ReadOptions, remarks: Remarks, advice: str = "") -> np.ndarray:
        """Numbers, days since 1970 or category codes. `advice` ends the error for text among numbers."""
        if cells.isna().all():
            return np.full(len(cells), np.nan)
        if self.kind == "category":
            return self.recode(find_levels(cells, self.match_case), options)
        if self.kind == "days":
            times = parse_times(cells, options).tz_localize(None)
            return ((times - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy(np.float64)
        values, stray, _, percent = self.numbers(cells, options, remarks)
        if stray.any():
            raise not_a_number(cells, stray, advice)
        if percent != self.percent and (scaled := np.abs(values) > 0).any():
            raise InputError(
                f"{place(cells, int(scaled.argmax()))}, but the train period has it "
                f"{'with' if self.percent else 'without'} a percent sign, so it may be the same or a "
                "hundredfold. Write the column as the train period does."
            )
        return values

    def numbers(self, cells: pd.Series, options: ReadOptions, remarks: Remarks) -> Numbers:
        if cells.dtype.kind == "m":
            cells = cells / pd.Timedelta(days=1)
        elif self.unit and cells.dtype.kind == "O":
            cells = cells.astype(TEXT).str.removesuffix(self.unit)
        elif self.kind == "truth" and cells.dtype.kind == "O":
            cells = cells.astype(TEXT).str.lower().replace(TRUTHS)
        found = read_numbers(cells, options)
        if not (infinite := np.isinf(found.values)).any():
            return found
        remarks.notes.append(f"{place(cells, int(infinite.argmax()))}; infinite values count as missing.")
        return found._replace(values=np.where(infinite, np.nan, found.values))

    def recode(self, found: Levels, options: ReadOptions) -> np.ndarray:
        keys = pd.Index(level_keys(pd.Series(self.categories, dtype=TEXT), self.match_case))
        codes = keys.get_indexer(found.keys).astype(np.float64)
        if (new := codes < 0).any():
            # One reader keeps 007 as text, and another makes it 7.
            known = pd.Series(np.arange(len(keys)), _amounts(keys, self.decimal))
            known = known[known.index.notna() & ~known.index.duplicated(keep=False)]
            alike = known.reindex(_amounts(found.keys[new], options.decimal)).fillna(UNSEEN)
            codes[new] = np.where(found.keys[new].str.lower().isin(ALWAYS_MISSING), np.nan, alike)
        return np.append(codes, np.nan)[found.codes]


def _amounts(keys: pd.Index, decimal: str | None) -> pd.Index:
    """The number that each key is, if it is a plain one that a float holds exactly."""
    plain = keys.where(keys.str.fullmatch(rf"-?\d+([{decimal or '.'}]\d+)?") & (keys.str.len() < 16))
    return pd.Index(pd.to_numeric(plain.str.replace(",", "."), errors="coerce"), np.float64)


class Coding(Settings):
    """A table's columns in the order that its models take them, and the meaning of their output."""

    columns: tuple[ColumnCoding, ...]
    reading: ReadOptions = ReadOptions()  # of the training's files, with their separator and decimal mark
    width: int = 0  # the cells that a line without a header needs, for no feature to be out of place
    objective: Objective = "regression"
    classes: tuple[Any, ...] = ()  # with two, the output is the probability of the last

    @classmethod
    def of(cls, table: Table) -> Self:
        """A generated table has no cells behind it, so its columns say all."""
        columns = [
            {"name": each.name, "kind": "category", "categories": each.categories}
            if each.categories is not None
            else {"name": each.name}
            for each in table.columns
        ]
        coding = cls.model_validate(table.coding or {"columns": columns})
        classes = table.classes or (0, 1) * (table.objective == "binary")
        return coding.model_copy(
            update={
                "objective": table.objective,
                "classes": _typed(classes) if coding.reading.separator else classes,
            }
        )


def _typed(words: tuple[Any, ...]) -> tuple[Any, ...]:
    """A text file's classes as numbers or truth values, if that changes no spelling."""
    for kind in (int, float, lambda word: word == "True"):
        try:
            typed = tuple(map(kind, words))
        except ValueError:
            continue
        if tuple(map(str, typed)) == words and np.isfinite(np.array(typed, float)).all():
            return typed
    return words
