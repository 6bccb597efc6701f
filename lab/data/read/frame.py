"""From a path or a DataFrame to a tidy DataFrame."""

import csv
import lzma
import os
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from lab.data.read import parquet, workbook
from lab.data.read.delimited import read_delimited
from lab.data.read.names import Pick, find_columns, flatten, unique_names
from lab.data.read.numbers import TEXT, is_one_word, try_numbers
from lab.data.read.options import ReadOptions, check_size
from lab.data.read.reading import Reading, as_written
from lab.errors import InputError

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame

DAMAGED = (EOFError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, CalamineError)
UNREADABLE = (OSError, NotImplementedError, csv.Error, duckdb.Error, pa.ArrowException)
TOTAL = re.compile(r"(grand )?(totals?|sum)\s*:?", re.IGNORECASE)


def source_name(source: Source) -> str:
    return "the DataFrame" if isinstance(source, pd.DataFrame) else Path(source).name


def check_distinct(sources: Iterable[Source | None]) -> None:
    paths = Counter(Path(source).resolve() for source in sources if isinstance(source, str | os.PathLike))
    if twice := [path.name for path, count in paths.items() if count > 1]:
        raise InputError(f"{twice[0]} is given twice, so each of its rows would count twice.")


def read_table(
    source: Source,
    options: ReadOptions | None = None,
    columns: Sequence[str] | Pick | None = None,
    *,
    compact: bool = False,
    name: str | None = None,
    every_row: bool = False,
) -> Reading:
    """The table in `source`, without titles and blank rows; never empty.

    `columns` are the only ones to read (they come back under the file's spelling), or a function that picks
    them from the file's names. Text is trimmed, and NaN where empty; a CSV file gives only text. The index is
    the line in the file. With `compact`, a CSV file's repetitive columns are categoricals, which take far
    less memory and time. `name` stands for a DataFrame in messages. With `every_row`, a row of empty cells
    stays, a DataFrame or Parquet file loses no row at all, and a note tells of any line left out among rows.
    """
    options = options or ReadOptions()
    name = name or source_name(source)

    wanted: list[str] = []

    def pick(names: list[str]) -> list[str]:
        if callable(columns):
            wanted.extend(columns(names))
        else:
            wanted.extend(names if columns is None else find_columns(names, list(columns), name))
        # The first column is where a row of totals says what it is.
        return list(dict.fromkeys(names[:1] + wanted))

    try:
        found, unnamed = _read(source, name, options, pick, compact, every_row)
    except DAMAGED as error:
        raise InputError(f"{name} is cut short or damaged ({error}). Fetch or save it again.") from error
    except UNREADABLE as error:
        raise InputError(f"{name} cannot be read: {str(error).strip().splitlines()[0][:200]}") from error
    # A blank header over an empty column is a stray separator, unless the column was asked for.
    unnamed = unnamed if columns is None or callable(columns) else frozenset()
    found = _tidy(found, unnamed, as_written(options, found), every_row)
    frame = found.frame[[column for column in wanted if column in found.frame]]
    frame.index = frame.index.rename(f"{found.unit} of {name}")
    coded = () if found.separator else frame.select_dtypes("category")
    return replace(found, frame=frame, categorical=frozenset(coded))


def _read(
    source: Source, name: str, options: ReadOptions, pick: Pick, compact: bool, every_row: bool
) -> tuple[Reading, frozenset[str]]:
    """The cells, and the names that were made up for blank headers."""
    if isinstance(source, pd.DataFrame):
        return Reading(_from_pandas(source, name, pick), name), frozenset()
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a file." if path.is_dir() else f"There is no file {path}.")
    if not path.stat().st_size:
        raise InputError(f"{name} is empty.")
    if path.suffix.lower() in parquet.SUFFIXES:
        return Reading(_from_pandas(parquet.read_parquet(path, pick), name, list), name), frozenset()
    if path.suffix.lower() in workbook.SUFFIXES:
        found, layout = workbook.read_workbook(path, options, pick)
    else:
        found, layout = read_delimited(path, options, pick, compact, every_row)
    found = replace(found, typed_in=True)
    if layout.titles:
        lines = "line" if len(layout.titles) == 1 else f"{len(layout.titles)} lines"
        found = replace(found, notes=(*found.notes, f"{name}: skipped the {lines} above the table."))
    if layout.height > 1:
        found = replace(found, notes=(*found.notes, f"{name}: the header has {layout.height} rows."))
    if layout.names[0] in layout.unnamed:
        found = replace(found, saved_index=layout.names[0])
    return found, layout.unnamed


def _from_pandas(frame: pd.DataFrame, name: str, pick: Pick) -> pd.DataFrame:
    check_size(name, *frame.shape)
    levels = [frame.columns.get_level_values(level) for level in range(frame.columns.nlevels)]
    names = flatten(levels, frame.columns.names)
    index = frame.index.to_frame(index=False)
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) and frame.index.name is None:
        index.columns = ["date"]
    else:
        index = index.loc[:, [level is not None for level in frame.index.names]]
    index = index.loc[:, [str(level) not in names for level in index.columns]]
    frame = pd.concat([index, frame.set_axis(names, axis=1).reset_index(drop=True)], axis=1)
    frame.columns = unique_names(list(frame.columns))
    return frame[pick(list(frame.columns))]


def _tidy(found: Reading, unnamed: frozenset[str], options: ReadOptions, every_row: bool) -> Reading:
    frame, name, notes = found.frame, found.source, found.notes
    cells = {column: tidy_cells(values, options) for column, values in frame.items()}
    if every_row and not found.typed_in:
        return replace(found, frame=pd.DataFrame(cells, copy=False))
    cells = {
        column: values
        for column, values in cells.items()
        if every_row or column not in unnamed or values.notna().any()
    }
    blank, header = np.ones((2, len(frame)), bool)
    for column, values in cells.items():
        if blank.any():
            blank &= values.isna().to_numpy()
        if header.any() and column not in unnamed:  # joined files repeat their header
            header &= (values == column).to_numpy(bool) if values.dtype.kind == "O" else False
    header &= len(cells) > 1 and bool(cells.keys() - unnamed)
    if header.any():
        notes += (f"{name}: left out the {found.unit}s that repeat the header ({header.sum():,}).",)
    keep = ~(frame.index.isin(found.empty_lines) if every_row else blank) & ~header
    frame = pd.DataFrame(cells, copy=False)
    frame = frame if keep.all() else frame[keep]
    if len(frame) > 1 and _ends_in_total(frame):
        notes += (f"{name}: left out the row of totals, {found.unit} {frame.index[-1]}.",)
        frame = frame.iloc[:-1]
    if frame.empty:
        raise InputError(f"{name} has no rows of data.")
    if every_row and (gaps := np.diff(frame.index) - 1).any():
        first = frame.index[np.flatnonzero(gaps)[0]] + 1
        notes += (
            f"{name}: {found.unit}s that hold no row stand between rows ({gaps.sum():,}, the first is "
            f"{found.unit} {first}), and are left out.",
        )
    return replace(found, frame=frame, notes=notes)


def tidy_cells(values: pd.Series, options: ReadOptions) -> pd.Series:
    """Trimmed, and NaN where empty or one of `options.missing`."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, distinct = pd.factorize(tidy_cells(values.cat.categories.to_series(), options))
        if distinct.equals(values.cat.categories):
            return values
        recoded = pd.Categorical.from_codes(np.append(codes, -1)[values.cat.codes], distinct)
        return pd.Series(recoded, values.index, name=values.name)
    if isinstance(values.dtype, pd.PeriodDtype):
        return values.dt.to_timestamp()
    if values.dtype == object:
        kind = pd.api.types.infer_dtype(values)
        if kind in ("integer", "floating", "mixed-integer-float", "decimal"):
            values = pd.to_numeric(values)
        elif kind == "bytes":
            values = values.str.decode(options.encoding, "backslashreplace")
    marks = pd.to_numeric(pd.Series(options.missing), errors="coerce").dropna() if options.missing else ()
    if values.dtype.kind in "iuf" and len(marks):
        return values.mask(values.isin(marks))
    if values.dtype.kind in "biufmM":
        return values
    text = padded = values.astype(TEXT)
    if not is_one_word(padded):
        text = padded.str.strip()
        if padded.iloc[:100].str.startswith(' "').any():  # a space after the separator hides the quoting
            text = text.str.strip('" ')
    empty = text.isin(["", *options.missing]) if options.missing else text == ""
    if len(marks):  # -200 is also meant where the file has -200.0
        with suppress(InputError):  # a doubtful decimal mark stops whoever reads the column as numbers
            empty |= np.isin(try_numbers(text, options)[0], marks)
    return text.mask(empty) if empty.any() else text


def _ends_in_total(frame: pd.DataFrame) -> bool:
    column, cell = next(iter(frame.iloc[-1].dropna().items()), (None, None))
    return isinstance(cell, str) and bool(TOTAL.fullmatch(cell)) and (frame[column] == cell).sum() == 1
