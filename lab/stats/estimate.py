"""A number with its interval, and the null that says why there is none."""

import math
from dataclasses import dataclass

from scipy.special import stdtrit

LEVEL = 0.95  # of an interval
ALPHA = 0.05  # of a test
POWER = 0.8  # with which a test finds the smallest detectable edge


@dataclass(frozen=True)
class Missing:
    """Stands where a whole finding cannot be computed. It is falsy."""

    reason: str  # a sentence

    def __bool__(self) -> bool:
        return False


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. Where the value or only the interval is None, `reason` says why."""

    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str = ""

    @classmethod
    def null(cls, reason: str) -> "Estimate":
        return cls(None, reason=reason)

    @classmethod
    def student(cls, value: float, se: float, df: float) -> "Estimate":
        half = se * t_quantile(df)
        return cls(float(value), float(value - half), float(value + half))

    @property
    def number(self) -> float:
        """The value, with NaN for null."""
        return math.nan if self.value is None else self.value

    @property
    def positive(self) -> bool:
        """The whole interval lies above zero."""
        return self.low is not None and self.low > 0

    @property
    def negative(self) -> bool:
        return self.high is not None and self.high < 0

    def columns(self, name: str) -> dict[str, float]:
        """For a DataFrame, with NaN for null."""
        values = {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}
        return {column: math.nan if value is None else value for column, value in values.items()}

    def times(self, factor: float) -> "Estimate":
        if self.value is None:
            return self
        if self.low is None or self.high is None:
            return Estimate(self.value * factor, reason=self.reason)
        low, high = sorted((self.low * factor, self.high * factor))
        return Estimate(self.value * factor, low, high)

    def within(self, bounds: tuple[float, float]) -> "Estimate":
        """The interval cut to the values that the quantity can take."""
        if self.low is None or self.high is None:
            return self
        if self.low == self.high and self.value in bounds:
            return Estimate(self.value, reason="The score is at its limit throughout, so it shows no spread.")
        return Estimate(self.value, max(self.low, bounds[0]), min(self.high, bounds[1]))


def t_quantile(df: float, probability: float = (1 + LEVEL) / 2) -> float:
    return float(stdtrit(df, probability))


def finite(value: float | None) -> float | None:
    """A plain float, or None in place of NaN and infinity."""
    return float(value) if value is not None and math.isfinite(value) else None
