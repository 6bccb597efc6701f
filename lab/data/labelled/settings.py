"""The [data] section of a study on a table."""

import os
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, field_validator, model_validator

from lab.core.sizes import Size
from lab.data.read.options import MAX_ROWS, ReadOptions, Text, Texts, as_list
from lab.data.table import Objective

PERIOD_KEYS = {"test_start", "test_share", "gap", "horizon"}
FILE_KEYS = {"files", "test_file", *ReadOptions.model_fields}
COLUMN_KEYS = {"target", "time", "group", "weight", "features", "drop", "keep", "categorical", "match_case"}
KEYS = {
    None: FILE_KEYS
    | PERIOD_KEYS
    | COLUMN_KEYS
    | {"positive", "objective", "allow_blends", "group_copies", "find_time", "new_groups"},
    "flights": PERIOD_KEYS | {"drop"},
    "airline": FILE_KEYS | PERIOD_KEYS | {"drop", "years", "folder", "url"},
    "synthetic": {"rows", "days", "signal", "drift", "day_effect"},
}


class TableData(ReadOptions):
    """The data of a table study. A key that would do nothing with the chosen source is refused.

    Attributes:
        source: A built-in table. Leave it out for your own files.
        files: Your files or, in Python, DataFrames.
        test_file: A file that holds the test period.
        target: The label column.
        positive: The positive class. With more than two, it sets that class against the rest.
        objective: The kind of label, where its values do not settle it.
        time: The column of dates, or of numbers that order the rows. It is not a feature.
        group: The column that names a row's group, such as its customer. It is not a feature.
        weight: The column of row weights, each 0 or more. It is not a feature.
        features: The only columns to use. Others are not loaded.
        drop: Columns to leave out.
        keep: Columns to use although they look like a leak, an identifier or a date. Naming the label says
            that a value such as -999 is real.
        categorical: Columns of numbers that are codes.
        match_case: Whether `a` and `A` are two categories.
        allow_blends: Whether a class that looks oversampled is a warning instead of a stop.
        group_copies: Whether copies of a row stay on one side of every random split.
        test_start: The first date of the test period.
        test_share: The share of the rows that is the test period.
        gap: The least time left out at every boundary, for a label that takes that long to be known. It is in
            days, or in the units of a time column of plain numbers.
        horizon: How far apart two rows are unrelated, in the same units. By default it is estimated.
        find_time: Whether a date column along which the labels depend on each other becomes the time column.
        new_groups: Whether to score only groups that a model has not met, even with a time column.
        years: For `airline`: the train year and the test year, from 1987 to 2008.
        folder: For `airline`: where downloads are kept. By default it is `overfit-lab/airline` in your cache
            folder.
        url: For `airline`: the DOI, or a mirror that serves files such as `1990.csv.bz2`.
        rows: For `synthetic`: the rows of the train period, by default 1.5M. The test period has half as
            many, up to 200,000.
        days: For `synthetic`: the days of the train period. The test period has half as many.
        signal: For `synthetic`: 0 is pure noise, and at 1 the best possible AUC is 0.84.
        drift: For `synthetic`: how far the test period's rule turns towards an unrelated one.
        day_effect: For `synthetic`: how alike a day's rows are, which shows as overlap in the gap.
    """

    source: Literal["flights", "airline", "synthetic"] | None = None
    files: Annotated[list[Any], BeforeValidator(as_list)] = Field(default_factory=list)
    test_file: Any = None

    target: Text | None = None
    positive: Text | None = None
    objective: Objective | None = None
    time: Text | None = None
    group: Text | None = None
    weight: Text | None = None
    features: Texts = Field(default_factory=list)
    drop: Texts = Field(default_factory=list)
    keep: Texts = Field(default_factory=list)
    categorical: Texts = Field(default_factory=list)
    match_case: bool = False
    allow_blends: bool = False
    group_copies: bool = True

    test_start: Text | None = None
    test_share: float = Field(default=0.2, gt=0, lt=1)
    gap: float = Field(default=0, ge=0, le=1e6)
    horizon: float | None = Field(default=None, ge=0, le=1e12)
    find_time: bool = True
    new_groups: bool = False

    years: tuple[int, int] = (1990, 1991)
    folder: str | None = None
    url: str = "doi:10.7910/DVN/HG7NV7/"

    rows: Size | None = Field(default=None, ge=100, le=MAX_ROWS)
    days: int = Field(default=730, ge=10, le=36_500)
    signal: float = Field(default=1, ge=0, le=10)
    drift: float = Field(default=0, ge=0, le=1)
    day_effect: float = Field(default=0, ge=0, le=10)

    @field_validator("files", "test_file")
    @classmethod
    def _readable(cls, value: Any) -> Any:
        for source in as_list(value):
            if value is not None and not isinstance(source, str | os.PathLike | pd.DataFrame):
                raise ValueError(f"give a path or a pandas DataFrame, not a {type(source).__name__}.")
        return value

    def changed(self, key: str) -> bool:
        value = getattr(self, key)
        default = type(self).model_fields[key].get_default(call_default_factory=True)
        return isinstance(value, pd.DataFrame) or value != default

    @model_validator(mode="after")
    def _all_act(self) -> Self:
        if self.source in ("flights", "synthetic") and self.files:
            raise ValueError(
                f"this study brings its own {self.source} data. For yours, run the study 'table'."
            )
        for key in type(self).model_fields:
            if key != "source" and key not in KEYS[self.source] and self.changed(key):
                which = f"the {self.source} data" if self.source else "your own files"
                raise ValueError(f"data.{key} would do nothing with {which}; remove it.")
        cuts = [key for key in ("test_file", "test_start", "test_share") if self.changed(key)]
        if len(cuts) > 1:
            raise ValueError(f"data.{cuts[0]} and data.{cuts[1]} both set the test period; keep one.")
        if self.source is None and self.time is None and (self.gap or self.test_start or self.horizon):
            raise ValueError(
                "data.test_start, data.gap and --horizon need a time column: name it with --time."
            )
        if self.new_groups and self.group is None:
            raise ValueError("data.new_groups needs a group column: name it with --group.")
        if self.test_file is not None and not self.files:
            raise ValueError("--test-data needs the train period too: name it with --data.")
        if self.positive is not None and self.objective not in (None, "binary"):
            raise ValueError(
                f"a {self.objective} study has no positive label; remove data.positive or data.objective."
            )
        return self
