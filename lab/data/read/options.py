"""The settings that say how a file is spelt, and the limits on its size."""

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
    """Keys of a study's [data] section. Those left unset are taken from the file."""

    encoding: str = "utf-8"
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    decimal: Literal[".", ","] | None = None
    quotes: bool | None = None  # False where a quotation mark is plain text
    header: bool | None = None  # without one, the columns are named column1, column2, ...
    skip: int | None = Field(default=None, ge=0)  # lines above the header
    skip_ragged: bool = False  # leave out lines with too few or too many cells
    sheet: Text | None = None
    missing: Texts = Field(default_factory=list)  # further spellings of a missing value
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
