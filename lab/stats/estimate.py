"""A number with its interval, and the null that says why there is none."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from scipy.special import stdtrit

from lab.stats.reasons import Reason, Why

LEVEL = 0.95  # of an interval
ALPHA = 0.05  # of a test
POWER = 0.8  # with which a test finds the smallest detectable edge
MIN_UNITS = 5  # independent units, below which nothing is claimed


@dataclass(frozen=True)
class Missing:
    """Stands where a whole finding cannot be computed. It is falsy."""

    reason: Reason

    def __bool__(self) -> bool:
        return False


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. `reason` says why the value, the interval or one end of it is None."""

    value: float | None
    low: float | None = None
    high: float | None = None
    reason: Reason | None = None

    @classmethod
    def null(cls, reason: Reason) -> "Estimate":
        return cls(None, reason=reason)

    @classmethod
    def mean(cls, parts: Sequence["Estimate"]) -> "Estimate":
        """Of estimates that share rows. Their errors are taken not to cancel, so the ends are averaged."""
        ends = zip(*((part.value, part.low, part.high) for part in parts), strict=True)
        value, low, high = (None if None in end else fmean(end) for end in ends)
        return cls(value, low, high, next((part.reason for part in parts if part.reason), None))

    @property
    def number(self) -> float:
        """The value, with NaN for null."""
        return math.nan if self.value is None else self.value

    @property
    def has_interval(self) -> bool:
        """One end may be open."""
        return self.low is not None or self.high is not None

    @property
    def positive(self) -> bool:
        """The whole interval lies above zero."""
        return self.low is not None and self.low > 0

    @property
    def negative(self) -> bool:
        return self.high is not None and self.high < 0

    @property
    def significant(self) -> bool:
        """The interval leaves out zero."""
        return self.positive or self.negative

    def columns(self, name: str) -> dict[str, float]:
        """For a DataFrame, with NaN for null."""
        values = {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}
        return {column: math.nan if value is None else value for column, value in values.items()}

    def times(self, factor: float) -> "Estimate":
        value, low, high = (None if x is None else x * factor for x in (self.value, self.low, self.high))
        return Estimate(value, *((low, high) if factor >= 0 else (high, low)), reason=self.reason)

    def within(self, bounds: tuple[float, float]) -> "Estimate":
        """The interval cut to the values that the quantity can take."""
        if self.has_interval and self.low == self.high and self.value in bounds:
            return Estimate(self.value, reason=Why.AT_LIMIT)
        low = None if self.low is None else max(self.low, bounds[0])
        return Estimate(
            self.value, low, None if self.high is None else min(self.high, bounds[1]), self.reason
        )

    def widened(self, half: float) -> "Estimate":
        """With an independent doubt added, whose own interval reaches `half` to each side."""
        low = None if self.low is None else self.number - math.hypot(self.number - self.low, half)
        high = None if self.high is None else self.number + math.hypot(self.high - self.number, half)
        return Estimate(self.value, low, high, self.reason)


@dataclass(frozen=True)
class Edge:
    """A one-sided test at the level ALPHA that a difference is above zero."""

    value: float
    low: float  # the test's own bound, which the true difference exceeds with probability 1 - ALPHA
    detectable: float  # the smallest true difference that the test would find with probability POWER


@dataclass(frozen=True)
class Student:
    """A value with its standard error (NaN where there is none) and the degrees of freedom behind that."""

    value: float
    se: float
    df: float

    @classmethod
    def of_sample(cls, values: np.ndarray) -> "Student":
        """The mean of independent values."""
        return cls(float(values.mean()), float(values.std(ddof=1)) / math.sqrt(len(values)), len(values) - 1)

    def __add__(self, other: "Student") -> "Student":
        """Of independent values, with the degrees of freedom of Welch (1947)."""
        variance = self.se**2 + other.se**2
        spread = sum(part.se**4 / part.df for part in (self, other) if part.se > 0)
        return Student(
            self.value + other.value, math.sqrt(variance), variance**2 / spread if spread else math.inf
        )

    def __mul__(self, factor: float) -> "Student":
        return Student(self.value * factor, self.se * abs(factor), self.df)

    def __sub__(self, other: "Student") -> "Student":
        return self + other * -1

    def estimate(self, looks: int = 1, why_none: Reason | None = None) -> Estimate:
        """With an interval that holds for all of `looks` such values at once (Bonferroni)."""
        if math.isnan(self.se):
            return Estimate(self.value, reason=why_none)
        half = self.se * t_quantile(self.df, 1 - (1 - LEVEL) / 2 / looks)
        return Estimate(self.value, self.value - half, self.value + half)

    def edge(self, bias: float = 0.0) -> Edge | None:
        """Tests that the value, which may be too high by `bias`, is above zero."""
        if math.isnan(self.value + self.se):
            return None
        margin = t_quantile(self.df, 1 - ALPHA) * self.se + max(bias, 0)
        return Edge(self.value, self.value - margin, margin + t_quantile(self.df, POWER) * self.se)


def columns(name: str, estimates: Iterable[Estimate]) -> dict[str, np.ndarray]:
    """`Estimate.columns`, for a row each."""
    rows = [estimate.columns(name) for estimate in estimates]
    return {column: np.array([row[column] for row in rows]) for column in rows[0]}


def t_quantile(df: float, probability: float = (1 + LEVEL) / 2) -> float:
    return float(stdtrit(df, probability))


def finite(value: float | None) -> float | None:
    """A plain float, or None in place of NaN and infinity."""
    return float(value) if value is not None and math.isfinite(value) else None
