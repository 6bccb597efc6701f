"""A table's cells, with what was learnt in reading them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from lab.data.read.names import origin, unique_names
from lab.data.read.numbers import TEXT
from lab.data.read.options import ReadOptions

Options = TypeVar("Options", bound=ReadOptions)


@dataclass(frozen=True, eq=False)
class Reading:
    frame: pd.DataFrame  # the index counts lines or rows, and is named so: "line of churn.csv"
    source: str
    notes: tuple[str, ...] = ()  # what was left out
    separator: str | None = None  # of a text file
    decimal: str | None = None  # the mark that the first rows agree on
    saved_index: str | None = None  # a first column without a name
    categorical: frozenset[str] = frozenset()  # columns that a DataFrame or Parquet file declares so
    typed_in: bool = False  # a text file or a sheet, where not every line need be a row
    empty_lines: tuple[int, ...] = ()  # of a text file, those that are no row; only with `every_row`

    @property
    def unit(self) -> str:
        return "line" if self.separator else "row"


def as_written(options: Options, *readings: Reading) -> Options:
    """`options` with the decimal mark and separator of `readings`, which tell what 1.234 means in them."""
    marks = {reading.decimal for reading in readings} - {None}
    doubt = len(marks) > 1 or any(reading.separator == ";" for reading in readings)
    decimal = options.decimal or (marks.pop() if len(marks) == 1 else None)
    return options.model_copy(update={"decimal": decimal, "separator": ";" if doubt else options.separator})


def join(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Frames of `read_table` with the same columns, one below the other. The index keeps each row's file."""
    if len(frames) == 1:
        return frames[0]
    joined = pd.concat(frames, keys=range(len(frames)))
    for name in joined.columns[joined.dtypes == np.dtype(object)]:
        joined[name] = joined[name].astype(TEXT)
    joined.index = joined.index.set_levels(unique_names([origin(frame.index) for frame in frames]), level=0)
    return joined
