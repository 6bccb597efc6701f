"""CSV and its kin, plain or packed. DuckDB finds the separator, and pyarrow reads the cells as text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from lab.data.read.archives import as_plain_utf8
from lab.data.read.footers import cut_footer
from lab.data.read.layout import HEAD_ROWS, Layout, find_layout
from lab.data.read.names import Pick
from lab.data.read.numbers import TEXT, decimal_mark, is_one_word
from lab.data.read.options import MAX_LINE, ReadOptions, check_size
from lab.data.read.reading import Reading
from lab.data.read.temporary import temporary_folder
from lab.errors import InputError

SNIFF_ROWS = 60
MAX_RAGGED = 100_000  # lines to pass over, in case they lie below the table, before the first is an error
DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d+ ?[%€]?[;\t])|(?<=[;\t])[-\d.]+,(?=\d+ ?[%€]?$)", re.MULTILINE)
CODED = pa.dictionary(pa.int32(), pa.large_string())


def read_delimited(
    path: Path, options: ReadOptions, pick: Pick, compact: bool, every_row: bool = False
) -> tuple[Reading, Layout]:
    name = path.name
    if ".arff" in map(str.lower, path.suffixes):
        raise InputError(f"{name} is in Weka's ARFF format, which cannot be read. Save it as CSV.")
    try:
        with as_plain_utf8(path, options) as plain:
            lines = _head(plain, name, options)
            separator = options.separator or _separator(lines[options.skip :], name)
            rows = _split(lines, separator, options)
            layout = find_layout(rows, options, name)
            check_size(name, columns=len(layout.names))
            cells = dict(zip(layout.names, zip_longest(*rows[layout.start :], fillvalue=""), strict=False))
            types = {
                column: CODED if compact and _repetitive(cells.get(column, ())) else pa.large_string()
                for column in pick(layout.names)
            }
            found = _body(plain, name, options, separator, layout, types)
            # In a file of one column, an empty line is a missing value.
            if every_row and len(layout.names) > 1 and found.frame.isna().all(axis=1).any():
                found = _with_empty_lines(found, plain, options)
    except (UnicodeError, pa.ArrowInvalid) as error:
        if isinstance(error, pa.ArrowInvalid) and "UTF8" not in str(error):
            raise
        raise InputError(
            f"{name} is not {options.encoding} text. Save it as UTF-8, or name its encoding, such as "
            "--set data.encoding=cp1252 for Excel's CSV on Windows."
        ) from error
    if options.quotes is None:
        _check_quotes(found.frame, separator, len(layout.names), name)
    decimal = decimal_mark(cell for row in rows[layout.start :] for cell in row)
    return replace(found, decimal=decimal), layout


def _with_empty_lines(found: Reading, path: Path, options: ReadOptions) -> Reading:
    """pyarrow reads an empty line as it does bare separators, which are a row if data follows them."""
    empty: list[int] = []
    bare: list[int] = []
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as text:
        for line, row in enumerate(_rows(text, found.separator or ",", options), 1):
            if not row:
                empty.append(line)
            elif any(row):
                bare.clear()
            else:
                bare.append(line)
    notes = [f"{found.source}: left out the lines of bare separators below the data ({len(bare):,})."]
    return replace(found, empty_lines=(*empty, *bare), notes=(*found.notes, *notes * bool(bare)))


def _split(lines: list[str], separator: str, options: ReadOptions) -> list[list[str]]:
    return list(_rows(lines, separator, options))


def _rows(lines: Iterable[str], separator: str, options: ReadOptions) -> Iterator[list[str]]:
    quoting: Any = csv.QUOTE_NONE if options.quotes is False else csv.QUOTE_MINIMAL
    return csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=separator != " ")


def _repetitive(cells: Sequence[str]) -> bool:
    """Whether a column that starts like this has few enough values to be kept as codes."""
    values = len(set(cells))  # short cells that never repeat may be the start of a row number
    return 2 * values < len(cells) or (values < len(cells) and all(len(cell) <= 4 for cell in cells))


def _check_quotes(frame: pd.DataFrame, separator: str, width: int, name: str) -> None:
    """A quotation mark that is never closed makes one cell of all the rows up to the next one."""
    for column, cells in frame.items():
        for line, cell in _broken(cells).items():
            inner = [text for text in cell.splitlines()[1:-1] if text]
            if (
                inner
                and all(text.count(separator) == width - 1 for text in inner)
                and (width > 3 or inner[5:])
            ):
                raise InputError(
                    f"In column '{column}', line {line} of {name}, a quotation mark opens a cell that takes "
                    "in the next rows. If quotation marks are plain text, use --set data.quotes=false; "
                    "if the cell is meant so, --set data.quotes=true."
                )


def _broken(cells: pd.Series) -> dict[int, str]:
    """The cells that hold a line break, by line."""
    if is_one_word(cells) if cells.dtype == TEXT else not any("\n" in text for text in cells.cat.categories):
        return {}
    return cells[cells.str.contains("\n", regex=False, na=False)].to_dict()


def _head(path: Path, name: str, options: ReadOptions) -> list[str]:
    lines: list[str] = []
    size = 0
    with path.open(encoding="utf-8-sig") as text:
        while len(lines) < HEAD_ROWS + (options.skip or 0) and size < 2 * MAX_LINE:
            if not (line := text.readline(MAX_LINE)):
                break
            if len(line) == MAX_LINE:
                raise InputError(f"{name} has a line of over {MAX_LINE:,} characters, the limit.")
            lines.append(line)
            size += len(line)
    if lines and "\0" in lines[0]:
        raise UnicodeError("text holds no zero bytes")
    return lines


def _separator(lines: list[str], name: str) -> str:
    lines = [line for line in lines if line.strip()]
    if not lines:
        raise InputError(f"{name} is empty.")
    check_size(name, columns=max(lines[-1].count(mark) for mark in ",;\t|") // 2)
    # DuckDB prefers the mark that gives the most columns, so hide quoted text, decimal commas and a|b|c.
    text = DECIMAL_COMMA.sub(".", re.sub(r'"[^"]*"', "x", "".join(lines[:SNIFF_ROWS])))
    text = text if "|" in lines[0] else text.replace("|", " ")
    with temporary_folder() as folder:
        head = folder / "head.csv"
        head.write_text(text, encoding="utf-8")
        offline: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        with duckdb.connect(config=offline | {"threads": 1}) as connection:
            found = connection.execute(
                "SELECT Delimiter FROM sniff_csv(?, header=false, all_varchar=true, null_padding=true, "
                "ignore_errors=true, strict_mode=false, comment='', quote='')",
                [str(head)],
            ).fetchall()
    return found[0][0]


def _body(
    path: Path, name: str, options: ReadOptions, separator: str, layout: Layout, types: dict[str, pa.DataType]
) -> Reading:
    skipped: list[int] = []
    ragged: list[int] = []
    first: list[Any] = []  # the earliest ragged rows

    def on_ragged(row: Any) -> str:
        text = row.text.replace(separator, "").strip()
        if row.number > layout.start and text.strip("-=\x1a") and not text.startswith("#"):
            ragged.append(row.number)
            if len(first) < HEAD_ROWS:
                first.append(row)
        skipped.append(row.number)
        return "error" if len(ragged) > MAX_RAGGED and not options.skip_ragged else "skip"

    batches = []
    count = 0
    try:
        reader = pyarrow.csv.open_csv(
            path,
            pyarrow.csv.ReadOptions(
                column_names=layout.names,
                block_size=max(MAX_LINE, 2**13 * len(layout.names)),  # small, to stay in the cache
                use_threads=False,  # or the line of a ragged row is unknown
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=options.quotes is not False and '"',
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=[""], strings_can_be_null=True
            ),
        )
        for batch in reader:
            batches.append(batch)
            count += len(batch)
            check_size(name, count + len(skipped), len(types))
    except pa.ArrowInvalid:
        if not ragged or options.skip_ragged:
            raise
        raise _ragged(first[0], name, separator) from None
    table = pa.Table.from_batches(batches, reader.schema)
    batches.clear()
    frame = table.to_pandas(types_mapper={pa.large_string(): TEXT}.get, split_blocks=True, self_destruct=True)
    pa.default_memory_pool().release_unused()
    frame.index = pd.RangeIndex(1, count + len(skipped) + 1).delete(np.array(skipped, int) - 1)
    frame = frame.iloc[frame.index.searchsorted(layout.start, "right") :]

    cells = {row.number: _split([row.text], separator, options)[0] for row in first}
    found, end = cut_footer(Reading(frame, name, separator=separator), layout, cells)
    if not (lost := sum(line < end for line in ragged)):
        return found
    if not options.skip_ragged:
        raise _ragged(first[0], name, separator)
    note = f"{name}: left out {lost:,} ragged lines, the first at line {ragged[0]}."
    return replace(found, notes=(note, *found.notes))


def _ragged(row: Any, name: str, separator: str) -> InputError:
    return InputError(
        f"Line {row.number} of {name} has {row.actual_columns} cells, but the table has "
        f"{row.expected_columns} columns (separated by {separator!r}): {row.text[:60]!r}. "
        "Mend the line, or leave such lines out with --set data.skip_ragged=true. If the table was "
        "misread, set data.separator, data.quotes, or data.skip (the lines above the header)."
    )
