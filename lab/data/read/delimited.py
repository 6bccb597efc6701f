"""CSV and its kin, plain or packed. DuckDB finds the separator, and pyarrow reads the cells as text."""

import csv
import io
import re
import tempfile
from collections.abc import Callable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from lab.data.read.archives import as_plain_utf8, unpacked
from lab.data.read.layout import HEAD_ROWS, Layout, find_layout
from lab.data.read.numbers import TEXT, decimal_mark, is_one_word
from lab.data.read.options import ReadOptions, check_size
from lab.data.read.reading import Reading
from lab.errors import InputError

Pick = Callable[[list[str]], list[str]]

SNIFF_ROWS = 60
MAX_LINE = 2**20
DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d+ ?[%€]?[;\t])|(?<=[;\t])[-\d.]+,(?=\d+ ?[%€]?$)", re.MULTILINE)
CODED = pa.dictionary(pa.int32(), pa.large_string())


def read_delimited(path: Path, options: ReadOptions, pick: Pick, compact: bool) -> tuple[Reading, Layout]:
    try:
        lines = _head(path, options)
        separator = options.separator or _separator(lines[options.skip :], path.name)
        quoting: Any = csv.QUOTE_NONE if options.quotes is False else csv.QUOTE_MINIMAL
        rows = list(
            csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=separator != " ")
        )
        layout = find_layout(rows, options, path.name)
        check_size(path.name, columns=len(layout.names))
        cells = dict(zip(layout.names, zip_longest(*rows[layout.start :], fillvalue=""), strict=False))
        types = {
            name: CODED if compact and _repetitive(cells.get(name, ())) else pa.large_string()
            for name in pick(layout.names)
        }
        frame, notes = _body(path, options, separator, layout, types)
    except (UnicodeError, pa.ArrowInvalid) as error:
        if isinstance(error, pa.ArrowInvalid) and "UTF8" not in str(error):
            raise
        raise _not_text(path, options) from error
    decimal = decimal_mark(cell for row in rows[layout.start :] for cell in row)
    if options.quotes is None:
        _check_quotes(frame, separator, len(layout.names), path.name)
    return Reading(frame, path.name, tuple(notes), separator, decimal), layout


def _repetitive(cells: Sequence[str]) -> bool:
    """Whether a column that starts like this has few enough values to be kept as codes."""
    return 2 * len(set(cells)) < len(cells) or all(len(cell) <= 4 for cell in cells)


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


def _not_text(path: Path, options: ReadOptions) -> InputError:
    return InputError(
        f"{path.name} is not {options.encoding} text. Save it as UTF-8, or name its encoding: "
        "--set data.encoding=cp1252 for Excel's CSV on Windows, utf-16 for its Unicode text."
    )


def _head(path: Path, options: ReadOptions) -> list[str]:
    lines: list[str] = []
    size = 0
    with unpacked(path) as stream, io.TextIOWrapper(stream, options.encoding) as text:
        while len(lines) < HEAD_ROWS + (options.skip or 0) and size < 2 * MAX_LINE:
            if not (line := text.readline(MAX_LINE)):
                break
            if len(line) == MAX_LINE:
                raise InputError(f"{path.name} has a line of over {MAX_LINE:,} characters, the limit.")
            lines.append(line if lines else line.removeprefix("\ufeff"))
            size += len(line)
    if lines and "\0" in lines[0]:
        raise _not_text(path, options)
    return lines


def _separator(lines: list[str], name: str) -> str:
    lines = [line for line in lines if line.strip()]
    if not lines:
        raise InputError(f"{name} is empty.")
    check_size(name, columns=max(lines[-1].count(mark) for mark in ",;\t|") // 2)
    # DuckDB prefers the mark that gives the most columns, so hide quoted text, decimal commas and a|b|c.
    text = DECIMAL_COMMA.sub(".", re.sub(r'"[^"]*"', "x", "".join(lines[:SNIFF_ROWS])))
    text = text if "|" in lines[0] else text.replace("|", " ")
    with tempfile.TemporaryDirectory() as folder:
        head = Path(folder, "head.csv")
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
    path: Path, options: ReadOptions, separator: str, layout: Layout, types: dict[str, pa.DataType]
) -> tuple[pd.DataFrame, list[str]]:
    skipped: list[int] = []
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        text = row.text.replace(separator, "").strip()
        if row.number > layout.start and text.strip("-=\x1a") and not text.startswith("#"):
            ragged.append(row)
            if not options.skip_ragged:
                return "error"
        skipped.append(row.number)
        return "skip"

    batches = []
    count = 0
    with as_plain_utf8(path, options.encoding) as plain:
        try:
            reader = pyarrow.csv.open_csv(
                plain,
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
                    column_types=types,
                    include_columns=list(types),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
            for batch in reader:
                batches.append(batch)
                count += len(batch)
                check_size(path.name, count + len(skipped), len(types))
        except pa.ArrowInvalid:
            if not ragged or options.skip_ragged:
                raise
            row = ragged[0]
            raise InputError(
                f"Line {row.number} of {path.name} has {row.actual_columns} cells, but the table has "
                f"{row.expected_columns} columns (separated by {separator!r}): {row.text[:60]!r}. "
                "Mend the line, or leave such lines out with --set data.skip_ragged=true. If the table was "
                "misread, set data.separator, data.quotes, or data.skip (the lines above the header)."
            ) from None
    table = pa.Table.from_batches(batches, reader.schema)
    batches.clear()
    frame = table.to_pandas(types_mapper={pa.large_string(): TEXT}.get, split_blocks=True, self_destruct=True)
    pa.default_memory_pool().release_unused()
    frame.index = pd.RangeIndex(1, count + len(skipped) + 1).delete(np.array(skipped, int) - 1)
    frame = frame.iloc[frame.index.searchsorted(layout.start, "right") :]
    notes = (
        [f"{path.name}: left out {len(ragged):,} ragged lines, the first at line {ragged[0].number}."]
        if ragged
        else []
    )
    return frame, notes
