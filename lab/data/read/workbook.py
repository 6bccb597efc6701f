"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path

import pandas as pd
from python_calamine import CalamineWorkbook

from lab.data.read.footers import cut_footer
from lab.data.read.layout import HEAD_ROWS, Layout, find_layout
from lab.data.read.names import Pick, find_column
from lab.data.read.numbers import decimal_mark
from lab.data.read.options import MAX_SPARSITY, MAX_WORKBOOK_BYTES, SMALL_BYTES, ReadOptions, check_size
from lab.data.read.reading import Reading
from lab.errors import InputError

SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
ASIDE = 0.1  # a sheet with less than this share of the largest one's cells is a cover or a note
CELL_BYTES = 32  # what calamine takes for each cell that a sheet spans, filled or not
FILLED_CELL = re.compile(rb'<(?:\w+:)?c\s[^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>(?!</)')


def read_workbook(path: Path, options: ReadOptions, pick: Pick) -> tuple[Reading, Layout]:
    if zipfile.is_zipfile(path):
        _check_archive(path)
    with CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        chosen = names if options.sheet is None else [find_column(names, options.sheet, "sheet")]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen]
        largest = max(sheet.height * sheet.width for sheet in sheets)
        sheet, *rivals = (sheet for sheet in sheets if sheet.height * sheet.width >= ASIDE * largest)
        if rivals and largest:
            listing = ", ".join(f"'{other.name}'" for other in (sheet, *rivals))
            raise InputError(f"{path.name} has the sheets {listing}. Choose one with --set data.sheet=NAME.")
        margin = sheet.start[1] if sheet.start else 0
        check_size(path.name, sheet.height, margin + sheet.width)
        rows = {
            number: [None] * margin + [_plain(cell) for cell in row]
            for number, row in enumerate(sheet.iter_rows() if sheet.start else (), 1)
            if row.count("") < len(row)
        }
    depth = min(max(rows, default=0), HEAD_ROWS + (options.skip or 0))
    head = [rows.get(number, []) for number in range(1, depth + 1)]
    layout = find_layout(
        [["" if cell is None else str(cell) for cell in row] for row in head], options, path.name
    )
    rows = {number: row for number, row in rows.items() if number > layout.start}
    frame = pd.DataFrame(list(rows.values()), list(rows), layout.names, dtype=object)[pick(layout.names)]
    decimal = decimal_mark(cell for row in head for cell in row if isinstance(cell, str))
    notes = (f"{path.name}: read the sheet '{sheet.name}'.",) if len(names) > 1 else ()
    return cut_footer(Reading(frame, path.name, notes, decimal=decimal), layout, {})[0], layout


def _check_archive(path: Path) -> None:
    """Refuse what would fill the memory, which calamine takes at once."""
    with zipfile.ZipFile(path) as archive:
        if sum(item.file_size for item in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(
                f"{path.name} has more than {MAX_WORKBOOK_BYTES:,} bytes unpacked, which is the limit "
                "for a workbook. Save it as CSV."
            )
        for member in (name for name in archive.namelist() if name.endswith(".xml")):
            filled, height, columns, rest = 0, 0, {b"A"}, b""
            with archive.open(member) as stream:
                while block := stream.read(2**20):
                    # A cell that the block's end cuts is found with the next block.
                    if cells := FILLED_CELL.findall(rest + block):
                        letters, numbers = zip(*cells, strict=True)
                        filled, height = filled + len(cells), max(height, *map(int, numbers))
                        columns.update(letters)
                    rest = block[-200:]
            last = max(columns, key=lambda letters: (len(letters), letters))
            width = sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(last)))
            if height * width > max(SMALL_BYTES / CELL_BYTES, MAX_SPARSITY * filled):
                raise InputError(
                    f"A sheet of {path.name} reaches to column {last.decode()} and row {height:,}, but is "
                    "nearly empty. Delete the stray cells out there, or save the table as CSV."
                )


def _plain(cell: object) -> object:
    """A workbook keeps 7 as 7.0, which would spoil a name or a category."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if cell == "" else cell
