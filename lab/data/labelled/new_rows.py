"""A file or DataFrame without labels, as the rows that a saved model takes.

New rows are coded as the study's own rows were, so a row gets the same prediction alone or among others.

- Columns may come in any order and letter case, and others are ignored. A missing column is a stop; an
  empty one is missing values.
- A category that the model has not met counts as missing, with a warning.
- Units, `data.missing`, `data.date_format`, `data.quotes` and the order of day and month are the
  training's. Text among numbers is a stop, and so is a percent sign that only one of the two files has.
- The separator and the decimal mark are the new file's own. Where its numbers do not show the mark, and its
  separator is the training's, the training's mark holds. Say otherwise as in `--set data.decimal=,`.
- Every row comes out, in order, even if all its cells are empty. A ragged line is a stop. An empty line is
  no row, and nor are bare separators below the data. A warning names the lines left out between rows, and
  any title, footer or row of totals.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lab.data.labelled.coding import Coding
from lab.data.labelled.remarks import Remarks, quoted
from lab.data.read import Reading, ReadOptions, Source, as_written, find_column, match_column, read_table
from lab.data.read.frame import source_name, tidy_cells
from lab.data.read.names import is_made_up
from lab.data.table import UNSEEN
from lab.errors import InputError

KEPT = {"missing", "date_format", "day_first", "quotes"}  # no file shows these for itself
TRIED = {"encoding", "separator", "header", "skip", "sheet"}  # for a file that cannot be read without them


class NewRows(NamedTuple):
    x: np.ndarray  # as `Period.x`, with a row for each of the input's
    ids: pd.DataFrame
    warnings: list[str]


def code_rows(coding: Coding, source: Any, settings: Mapping[str, Any], ids: Sequence[str] = ()) -> NewRows:
    """`settings` are keys of `ReadOptions` for this source, and `ids` columns to hand back as they are."""
    source = source if isinstance(source, str | os.PathLike | pd.DataFrame) else pd.DataFrame(source)
    kept, tried = (coding.reading.model_dump(include=keys) for keys in (KEPT, TRIED))
    options = ReadOptions.parse(kept | dict(settings), "data")
    try:
        found, names, id_names = _read(coding, source, options, ids)
    except InputError as error:
        if (again := ReadOptions.parse(kept | tried | dict(settings), "data")) == options:
            raise
        try:
            found, names, id_names = _read(coding, source, again, ids)
        except InputError:
            raise error from None

    trained, options = coding.reading, as_written(options, found)
    alike = found.separator in (None, trained.separator) and options.decimal in (None, trained.decimal)
    if alike:
        options = options.model_copy(update={"decimal": trained.decimal})
    elif trained.decimal == ",":
        options = options.model_copy(update={"separator": ";"})  # so that 1.234 alone is in doubt
    given = {key: value for key, value in settings.items() if key in ("decimal", "day_first")}

    remarks = Remarks(list(found.notes))
    x = np.empty((len(found.frame), len(names)), order="F")
    for at, (column, name) in enumerate(zip(coding.columns, names, strict=True)):
        spelt = column.as_trained(options)
        spelt = spelt.model_copy(update=({} if alike else {"decimal": options.decimal}) | given)
        x[:, at] = column.code(tidy_cells(found.frame[name], spelt), spelt, remarks)
    return NewRows(x, found.frame[id_names].reset_index(drop=True), remarks.notes + _doubts(coding, x))


def _read(
    coding: Coding, source: Source, options: ReadOptions, ids: Sequence[str]
) -> tuple[Reading, list[str], list[str]]:
    """The cells, and the source's names of the features and of `ids`."""
    where, wanted = source_name(source), [column.name for column in coding.columns]
    names: dict[str, str] = {}
    id_names: list[str] = []

    def pick(present: list[str]) -> list[str]:
        exact = set(present) & set(wanted)
        spare = [name for name in present if name not in exact]  # no column serves two features
        for name in wanted:
            if found := name if name in exact else match_column(spare, name):
                names[name] = found
        if lacking := [name for name in wanted if name not in names]:
            raise InputError(
                f"{where} lacks {'a column' if len(lacking) == 1 else 'columns'} that the model needs: "
                f"{quoted(lacking)}. It has {quoted(present)}. A column may be empty, but it must be there."
            )
        if twice := {f"{name} (2)" for name in names.values()} & set(spare):
            raise InputError(f"Two columns of {where} are named '{min(twice)[:-4]}'. Rename one of them.")
        if all(map(is_made_up, present)) and len(present) < coding.width:
            raise InputError(
                f"{where} has no header and {len(present)} columns, where the training's file had "
                f"{coding.width}. Keep each in its place; the label's may be empty."
            )
        id_names[:] = dict.fromkeys(find_column(present, name, f"column of {where}") for name in ids)
        return list(dict.fromkeys([*names.values(), *id_names]))

    # An identifier is never a spelling of a missing value, so the features are tidied one by one.
    plain = options.model_copy(update={"missing": []})
    return read_table(source, plain, pick, compact=True, every_row=True), list(names.values()), id_names


def _doubts(coding: Coding, x: np.ndarray) -> list[str]:
    unseen = {
        column.name: count
        for at, column in enumerate(coding.columns)
        if column.kind == "category" and (count := np.count_nonzero(x[:, at] == UNSEEN))
    }
    gaps = np.isnan(x)
    empty = [column.name for column, gap in zip(coding.columns, gaps.all(0), strict=True) if gap]
    doubts = []
    if unseen:
        worst, *others = sorted(unseen, key=unseen.__getitem__, reverse=True)
        doubts.append(
            f"Categories that the model does not know count as missing. The column '{worst}' has them in "
            f"{unseen[worst]:,} of {len(x):,} rows." + f" They also stand in {quoted(others)}." * bool(others)
        )
    if empty and len(x) > 1:
        doubts.append(f"Empty in every row: {quoted(empty)}.")
    if blank := np.count_nonzero(gaps.all(1)):
        doubts.append(f"Every feature is missing in {blank:,} of {len(x):,} rows. They are predicted too.")
    return doubts
