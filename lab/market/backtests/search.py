"""All tests of one search, on the returns that picked its winner."""

from dataclasses import dataclass
from enum import auto
from typing import Any

import numpy as np

from lab.market.backtests.cscv import BLOCKS, Overfitting, cscv
from lab.market.backtests.sharpe import Moments, deflate, moments
from lab.market.backtests.spa import FEWEST_ACTIVE, Superiority, spa
from lab.stats.estimate import Missing
from lab.stats.reasons import Code

FEWEST_BLOCKS = 6


class Untested(Code):
    IDLE = auto()
    ALIKE = auto()
    SHORT = auto()
    STILL = auto()


UNTESTABLE = Missing(Untested.IDLE.given(FEWEST_ACTIVE))


@dataclass(frozen=True, eq=False)
class Search:
    """Ratios are per period, unless marked annual, and NaN where the winner's returns never vary."""

    moments: Moments
    periods_per_year: float
    best: int
    threshold: float  # the best ratio to expect from luck alone
    deflated: float
    overfitting: Overfitting | Missing
    superiority: Superiority | Missing

    @property
    def annual(self) -> float:
        return float(np.sqrt(self.periods_per_year))

    @property
    def varying(self) -> int:
        return int(np.isfinite(self.moments.sharpe).sum())

    @property
    def sharpe(self) -> float:
        """The winner's, annual."""
        return float(self.moments.sharpe[self.best] * self.annual)

    @property
    def edge(self) -> bool | None:
        return None if isinstance(self.superiority, Missing) else self.superiority.edge

    def detectable(self) -> tuple[float, float]:
        """The smallest mean return a period, and annual Sharpe ratio, that SPA would find in the winner."""
        if isinstance(self.superiority, Missing):
            return np.nan, np.nan
        mean = float(self.superiority.detectable[self.best] / self.moments.periods[self.best])
        return mean, mean / float(self.moments.deviation[self.best]) * self.annual

    def summary(self) -> dict[str, Any]:
        return {
            "periods": int(self.moments.periods[self.best]),
            "periods_per_year": self.periods_per_year,
            "sharpe": self.sharpe,
            "probabilistic_sharpe": self.moments.above()[self.best],
            "luck_threshold": self.threshold * self.annual,
            "deflated_sharpe": self.deflated,
            "pbo": None if isinstance(self.overfitting, Missing) else self.overfitting.probability,
            "spa_p_value": None if isinstance(self.superiority, Missing) else self.superiority.p_value,
        }


def assess(
    returns: np.ndarray, periods_per_year: float, selected: int | None = None, ranked_in: Search | None = None
) -> Search:
    """Without `selected`, the winner is the strategy with the strongest evidence of a positive mean.

    `ranked_in` is a search over the same strategies whose returns, and not these, did the ranking.
    """
    described = moments(returns)
    superiority = spa(returns)
    if selected is None:
        # With equal lengths this is the best Sharpe ratio; otherwise a short lucky record would always win.
        evidence = np.nan_to_num(described.sharpe * np.sqrt(described.periods), nan=-np.inf)
        if superiority is not None:
            evidence[~(superiority.better if superiority.better.any() else superiority.tested)] = -np.inf
        selected = int(evidence.argmax())
    threshold, deflated = deflate(described, selected)
    overfitting = ranked_in.overfitting if ranked_in else _overfitting(np.nan_to_num(returns))
    return Search(
        described, periods_per_year, selected, threshold, deflated, overfitting, superiority or UNTESTABLE
    )


def _overfitting(returns: np.ndarray) -> Overfitting | Missing:
    blocks = min(BLOCKS, len(returns) // 4 * 2)
    if (returns == returns[:, :1]).all():
        return Missing(Untested.ALIKE)
    if blocks < FEWEST_BLOCKS:
        return Missing(Untested.SHORT.given(2 * FEWEST_BLOCKS))
    return cscv(returns, blocks)
