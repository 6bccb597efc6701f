"""Means over repeats, with the corrected t of Nadeau and Bengio (2003).

The last axis of every array here is the repeats. A repeat without a score (NaN) is left out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from lab.stats.estimate import Estimate, Student
from lab.stats.reasons import Why


def mean(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """The mean of the finite values; NaN, without a warning, where there are none."""
    known = np.isfinite(values)
    return _ratio(np.where(known, values, 0).sum(axis), known.sum(axis))


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.nan)


@dataclass(frozen=True, eq=False)
class Repeats:
    observation: np.ndarray  # each repeat's, from 0; repeats on the same eval rows share one
    eval_to_fit: float

    @property
    def observations(self) -> int:
        return int(self.observation.max()) + 1

    @property
    def why_no_spread(self) -> Why:
        if len(self.observation) == 1:
            return Why.ONE_REPEAT
        return Why.ONE_OBSERVATION if self.observations == 1 else Why.FEW_SCORES

    def first(self, count: int) -> "Repeats":
        return Repeats(self.observation[:count], self.eval_to_fit)

    def standard_error(self, values: np.ndarray, corrected: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """sd * sqrt(1 / J + eval rows / fit rows) or the paper's sd / sqrt(J), with degrees of freedom."""
        known = np.isfinite(values)
        member = np.eye(self.observations)[self.observation]
        seeds = known @ member
        means = _ratio(np.where(known, values, 0) @ member, seeds)
        df = (seeds > 0).sum(-1) - 1
        variance = _ratio(np.nansum((means - mean(means)[..., None]) ** 2, -1), df)
        # 1 / J, where every observation has as many seeds.
        share = _ratio((seeds**2).sum(-1), seeds.sum(-1) ** 2)
        return np.sqrt(variance * (share + corrected * self.eval_to_fit)), df

    def student(self, values: np.ndarray) -> Student:
        return Student(float(mean(values)), *map(float, self.standard_error(values)))

    def estimate(self, values: np.ndarray) -> Estimate:
        if np.isnan(mean(values)):
            return Estimate.null(Why.UNDEFINED)
        return self.student(values).estimate(why_none=self.why_no_spread)

    def p_values(self, differences: np.ndarray) -> np.ndarray:
        """Two-sided, for a mean paired difference of zero."""
        size, (se, df) = np.abs(mean(differences)), self.standard_error(differences)
        with np.errstate(divide="ignore"):
            t = size / np.where((size == 0) & (se == 0), 1, se)
        return 2 * stdtr(df, -t)
