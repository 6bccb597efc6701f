"""Excel and OpenDocument workbooks."""

import zipfile
from pathlib import Path

import pandas as pd
from python_calamine import CalamineWorkbook

from lab.data.read.delimited import Pick
from lab.data.read.layout import HEAD_ROWS, Layout, find_layout
from lab.data.read.names import find_column
from lab.data.read.numbers import decimal_mark
from lab.data.read.options import MAX_WORKBOOK_BYTES, ReadOptions, check_size
from lab.data.read.reading import Reading
from lab.errors import InputError

SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
ASIDE = 0.1  # a sheet with less than this share of the largest one's cells is a cover or a note


def read_workbook(path: Path, options: ReadOptions, pick: Pick) -> tuple[Reading, Layout]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(item.file_size for item in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{path.name} has more than {MAX_WORKBOOK_BYTES:,} bytes unpacked, which is the limit "
                    "for a workbook. Save it as CSV."
                )
    with CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        chosen = names if options.sheet is None else [find_column(names, options.sheet, "sheet")]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen]
        largest = max(sheet.height * sheet.width for sheet in sheets)
        sheet, *rivals = (sheet for sheet in sheets if sheet.height * sheet.width >= ASIDE * largest)
        if rivals and largest:
            listing = ", ".join(f"'{other.name}'" for other in (sheet, *rivals))
            raise InputError(f"{path.name} has the sheets {listing}. Choose one with --set data.sheet=NAME.")
        check_size(path.name, sheet.height, sheet.width)
        rows = [[_plain(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    head = rows[: HEAD_ROWS + (options.skip or 0)]
    layout = find_layout(
        [["" if cell is None else str(cell) for cell in row] for row in head], options, path.name
    )
    frame = pd.DataFrame(rows[layout.start :], columns=layout.names, dtype=object)[pick(layout.names)]
    frame.index += layout.start + 1
    decimal = decimal_mark(cell for row in head for cell in row if isinstance(cell, str))
    notes = (f"{path.name}: read the sheet '{sheet.name}'.",) if len(names) > 1 else ()
    return Reading(frame, path.name, notes, decimal=decimal), layout


def _plain(cell: object) -> object:
    """A workbook keeps 7 as 7.0, which would spoil a name or a category."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell
