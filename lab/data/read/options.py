"""The settings that say how a file is spelt, and the limits on its size.

The lab reads CSV and TSV (plain, `.gz`, `.bz2`, `.xz`, or the one table in a `.zip`), Parquet, and Excel or
OpenDocument workbooks. Save Weka's ARFF as CSV first. The same reader serves tables, prices and audits.

- Blank rows are passed over. So are, with a note, titles above the header, repeated headers, a last row
  labelled `Total` and a footer. If further tables follow a blank row, only the first is read, with a note.
- Several header rows, as pandas saves them above dates or row numbers, name the columns together:
  `Close AAPL` or `fast=5 slow=20`. A header row that says one thing throughout is left out of the names.
- `1.2K`, `1.2M`, `1.2B` and `1.2T` are numbers, unless the column also has codes such as `12A` or `1Y`.
- An epoch count may be in seconds, milliseconds, microseconds or nanoseconds, and the unit may change
  midway.
- Column names match whatever their letter case, spaces, hyphens and underscores.

When the file cannot settle a question, the run stops and names the column, the line and the setting that
settles it. Lines are counted as a spreadsheet shows them, so a cell with a line break in it counts once.

A file is refused beyond any of these limits:

- 50 million rows, 10,000 columns or 500 million cells, or a line of text of 1 MiB.
- 4 GiB unpacked, or 1 GiB for a workbook. A `.gz`, `.bz2` or `.xz` file does not state its size, so it is
  refused when unpacking reaches the limit.
- A Parquet file that unpacks to over 256 MiB may be at most 1,000 times its size on disk.
- An `.xlsx` sheet that spans over 8 million cells must fill 1 in 20 of them.

A file that is packed, is not UTF-8 or is separated by spaces needs its unpacked size in the temporary
folder while it is read. The table is held in memory, at 8 bytes a cell once it is coded.
"""

import codecs
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from lab.core.settings import Settings
from lab.errors import InputError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 500_000_000
MAX_LINE = 2**20
MAX_BYTES = 4 * 2**30
MAX_WORKBOOK_BYTES = 2**30  # a workbook is held in memory cell by cell
SMALL_BYTES = 2**28  # below this size in memory, the next two limits do not apply
MAX_GROWTH = 1_000  # a Parquet file's size in memory over its size on disk
MAX_SPARSITY = 20  # the cells that a sheet spans over those that it fills


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


# `--set data.drop=2019` arrives as a number, and a DataFrame's columns may be numbers.
Text = Annotated[str, BeforeValidator(str)]
Texts = Annotated[list[Text], BeforeValidator(as_list)]


class ReadOptions(Settings):
    """Keys of a study's [data] section. Those left unset are taken from the file.

    Attributes:
        encoding: The text encoding, such as `cp1252`. It is never guessed, but a byte-order mark of UTF-8 or
            UTF-16 always wins.
        separator: One character, `tab`, or `space` for any run of spaces and tabs. Commas, semicolons, tabs
            and bars are found without it.
        decimal: The decimal mark. It is taken from the unambiguous numbers of the column, or else of the
            file. A lone `1,234` stops the run.
        quotes: False says that a quotation mark is plain text. Otherwise it quotes a cell, and one that takes
            in whole rows stops the run.
        header: False names the columns `column1`, `column2` and so on. There is a header unless the first row
            looks like data. In a table of words, a name that comes again in its column stops the run.
        skip: The number of lines above the header. Otherwise the table starts at the first row that fills
            most columns.
        skip_ragged: Whether to count and skip lines with too few or too many cells, which otherwise stop the
            run.
        sheet: The sheet of a workbook, if several hold a table.
        missing: Further spellings of a missing value, such as -999.
        date_format: A format such as `%b-%y`. ISO dates, month names, `202401`, `20240131`, epoch counts and
            spreadsheet serials need none.
        day_first: Whether the day comes before the month. It is taken from a day above 12, or from dots. A
            lone `01/02/2024` stops the run.
    """

    encoding: str = "utf-8"
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    quotes: bool | None = None
    header: bool | None = None
    skip: int | None = Field(default=None, ge=0)
    skip_ragged: bool = False
    sheet: Text | None = None
    missing: Texts = Field(default_factory=list)
    date_format: str | None = None
    day_first: bool | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError(f"'{name}' is no text encoding. Try utf-8, cp1252, latin-1 or utf-16.") from None
        return codecs.lookup(name).name

    @field_validator("separator", mode="before")
    @classmethod
    def _plain_separator(cls, value: Any) -> Any:
        value = {"tab": "\t", "\\t": "\t", "space": " "}.get(str(value), value)
        if isinstance(value, str) and (not value.isascii() or value in '"\r\n\0'):
            raise ValueError("give one ASCII character such as ; or |, or the word tab or space.")
        return value


def check_size(name: str, rows: int = 0, columns: int = 0, unpacked: int = 0) -> None:
    for count, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
        (unpacked, MAX_BYTES, "bytes unpacked"),
    ):
        if count > limit:
            raise InputError(f"{name} has more than {limit:,} {unit}, which is the limit. Use a part of it.")
