"""Column names as people write them, and the place of a cell in a message."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd

from lab.errors import InputError, unknown

Pick = Callable[[list[str]], list[str]]  # from a file's column names, those to read


def name_key(name: object) -> str:
    """Equal for names that differ only in letter case, spaces, underscores and hyphens."""
    return re.sub(r"[\s_\-]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def match_column(columns: Iterable[Any], *names: str) -> str | None:
    """The column for the first of `names` that has one. An exact spelling wins."""
    present = [str(column) for column in columns]
    for name in names:
        if name in present:
            return name
        alike = [column for column in present if name_key(column) == name_key(name)]
        if len(alike) > 1:
            raise InputError(f"'{name}' could be the column '{alike[0]}' or '{alike[1]}'. Spell it exactly.")
        if alike:
            return alike[0]
    return None


def find_column(columns: Iterable[Any], name: str, kind: str = "column") -> str:
    """As `match_column`, but a missing column is an error that names the nearest. Takes a DataFrame too."""
    present = list(columns)
    found = match_column(present, name)
    if found is None:
        error = unknown(kind, name, present)
        if present[:1] == ["column1"] and all(map(is_made_up, present)):
            raise InputError(
                f"{error} The file seems to have no header; if it has, use --set data.header=true."
            )
        if len(present) == 1 and kind != "sheet":
            raise InputError(
                f"{error} If that is several columns, name the separator: --set data.separator=X"
            )
        raise error
    if f"{found} (2)" in present:
        raise InputError(f"Two columns are named '{found}'. Rename one of them.")
    return found


def find_columns(present: list[str], names: list[str], source: str) -> list[str]:
    if names == present:
        return present
    return list(dict.fromkeys(find_column(present, name, f"column of {source}") for name in names))


def unique_names(names: Sequence[object]) -> list[str]:
    """Blank names become column1, column2, ... by position; a second `price` becomes `price (2)`."""
    taken: dict[str, None] = {}
    for position, raw in enumerate(names, 1):
        name = stem = " ".join(str(raw).split()) or f"column{position}"
        copy = 1
        while name in taken:
            copy += 1
            name = f"{stem} ({copy})"
        taken[name] = None
    return list(taken)


def is_made_up(name: str) -> bool:
    """Whether `unique_names` gave this name to a column without one."""
    return re.fullmatch(r"column\d+", name) is not None


def flatten(levels: Sequence[Sequence[object]], labels: Sequence[object]) -> list[str]:
    """One name a column from several header rows, less those that say one thing throughout (a ticker).

    A number says little alone, so it takes its row's label: "fast=5 slow=20".
    """
    rows = [[str(cell) for cell in level] for level in levels]
    if len(rows) > 1:
        rows = [
            [f"{label}={cell}" if label and re.fullmatch(r"[-\d.]+", cell) else cell for cell in row]
            for row, label in zip(rows, labels, strict=True)
        ]
    telling = [row for row in rows if len(set(row) - {""}) > 1] or rows[:1]
    return [" ".join(cells).strip() for cells in zip(*telling, strict=True)]


def origin(index: pd.Index) -> str:
    """What an index of `read_table` counts, such as "line of churn.csv"."""
    return str(index.name or "row")


def place(column: pd.Series, position: int) -> str:
    """Such as "Column 'age', line 7 of churn.csv, holds 'old'"."""
    label = column.index[position]
    counted, line = label[-2:] if isinstance(label, tuple) else (origin(column.index), label)
    unit, *source = counted.split(" ", 1)
    where = " ".join([unit, str(line), *source])
    value = column.iloc[position]
    held = "is empty" if pd.isna(value) else f"holds {str(value)[:60]!r}"
    return f"Column '{column.name}', {where}, {held}"
