"""The [data] section of a trading study."""

import re
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, field_validator, model_validator

from lab.data.prices.clock import stamp
from lab.data.read.options import ReadOptions, Text, as_list


class PriceData(ReadOptions):
    source: Literal["sp500", "aapl", "stocks", "random-walk", "planted"] = "sp500"  # when there are no files
    files: Annotated[list[Any], BeforeValidator(as_list)] = Field(default_factory=list)  # paths or DataFrames
    test_file: Any = None
    time: Text | None = None
    target: Text | None = None  # the price column
    symbol: Text | None = None  # the instrument to keep, of several
    cpi: Any = None
    start: Text | None = None
    end: Text | None = None  # 2019 includes the whole year, and a date its whole day
    # What to do about a step that looks like a split, or the new shares for each old one by date.
    stock_splits: Literal["stop", "adjust", "accept"] | dict[str, float] = "stop"

    bars: int = Field(default=5_000, ge=2, le=60_000)  # this and the next two shape synthetic prices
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
