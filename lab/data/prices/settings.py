"""The [data] section of a trading study."""

import re
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, field_validator, model_validator

from lab.data.prices.clock import stamp
from lab.data.read.options import ReadOptions, Text, as_list


class PriceData(ReadOptions):
    """The prices of a trading study.

    Attributes:
        source: The built-in prices to use when there are no files.
        files: Your price files or, in Python, DataFrames.
        test_file: A file that holds the test period.
        time: The column of times.
        target: The price column.
        symbol: The instrument to keep, of several.
        cpi: A consumer price index, with a date and a value column.
        start: The first year, month, day or minute to keep, such as `2010` or `2019-06-30`. It does not cut
            `test_file`.
        end: The last one to keep, which is included whole.
        stock_splits: What to do about a step that looks like a split, or a table of the new shares for each
            old one by date.
        bars: The length of synthetic prices.
        volatility: Their standard deviation a bar.
        edge: For `planted`: how many standard deviations each return leans towards the one before.
    """

    source: Literal["sp500", "aapl", "stocks", "random-walk", "planted"] = "sp500"
    files: Annotated[list[Any], BeforeValidator(as_list)] = Field(default_factory=list)
    test_file: Any = None
    time: Text | None = None
    target: Text | None = None
    symbol: Text | None = None
    cpi: Any = None
    start: Text | None = None
    end: Text | None = None
    stock_splits: Literal["stop", "adjust", "accept"] | dict[str, float] = "stop"

    bars: int = Field(default=5_000, ge=2, le=60_000)
    volatility: float = Field(default=0.01, gt=0, le=0.1)
    edge: float = Field(default=0.5, ge=0, le=3)

    @field_validator("start", "end")
    @classmethod
    def _year_first(cls, text: str | None) -> str | None:
        if text is not None:
            if not re.fullmatch(r"(1[7-9]|2[01])\d\d(-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d)?)?)?)?", text):
                raise ValueError(f"write '{text}' as 2019, 2019-06, 2019-06-30 or 2019-06-30 16:00.")
            pd.Period(text)
        return text

    @field_validator("stock_splits", mode="before")
    @classmethod
    def _word_or_ratios(cls, value: Any) -> Any:
        if value in ("stop", "adjust", "accept"):
            return value
        if not isinstance(value, dict) or not all(
            re.fullmatch(r"(1[7-9]|2[01])\d\d-\d\d-\d\d([ T][\d:]+)?", str(date))
            and isinstance(ratio, int | float)
            and 1e-6 <= ratio <= 1e6
            for date, ratio in value.items()
        ):
            raise ValueError(
                "give stop, adjust, accept, or the new shares for each old one by date, as {2020-08-31 = 4}."
            )
        return {stamp(pd.Timestamp(date).to_datetime64()): ratio for date, ratio in value.items()}

    @model_validator(mode="after")
    def _start_before_end(self) -> Self:
        first, last = self.window
        if first > last:
            raise ValueError(f"start ({self.start}) is after end ({self.end}).")
        return self

    @property
    def window(self) -> tuple[pd.Timestamp, pd.Timestamp]:
        """The first and the last instant to keep."""
        return (
            pd.Period(self.start).start_time if self.start else pd.Timestamp.min,
            pd.Period(self.end).end_time if self.end else pd.Timestamp.max,
        )
