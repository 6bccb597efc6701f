"""A return for each bar, with its uncertainty. Totals would mislead, as blocks differ in length."""

import math
from dataclasses import dataclass

import numpy as np

from lab.stats.estimate import LEVEL, Estimate, t_quantile


@dataclass(frozen=True)
class Rate:
    value: float
    se: float  # NaN where there is none
    df: float

    @classmethod
    def of_segments(cls, segments: np.ndarray) -> "Rate":
        """From the means of consecutive stretches of bars, which count as independent (batch means)."""
        count = len(segments)
        return cls(float(segments.mean()), float(segments.std(ddof=1)) / math.sqrt(count), count - 1)

    def __add__(self, other: "Rate") -> "Rate":
        """Of independent rates, with Welch's degrees of freedom."""
        variance = self.se**2 + other.se**2
        spread = sum(part.se**4 / part.df for part in (self, other) if part.se > 0)
        return Rate(
            self.value + other.value, math.sqrt(variance), variance**2 / spread if spread else math.inf
        )

    def __mul__(self, factor: float) -> "Rate":
        return Rate(self.value * factor, self.se * abs(factor), self.df)

    def __sub__(self, other: "Rate") -> "Rate":
        return self + other * -1

    def estimate(self, looks: int = 1, why_none: str = "") -> Estimate:
        """With an interval that holds for all of `looks` such rates at once (Bonferroni)."""
        if math.isnan(self.se):
            return Estimate(self.value, reason=why_none)
        half = self.se * t_quantile(self.df, 1 - (1 - LEVEL) / 2 / looks)
        return Estimate(self.value, self.value - half, self.value + half)


NOTHING = Rate(0.0, 0.0, math.inf)
