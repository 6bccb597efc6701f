"""How an account fared over the test period."""

from dataclasses import dataclass

import numpy as np

from lab.analysis.bootstrap import Bootstrap
from lab.analysis.evidence import Evidence, Run
from lab.analysis.findings import Findings
from lab.core.task import TEST
from lab.market.metrics import BASIS_POINTS, sharpe_ratio
from lab.market.trading import Trading, TradingPool
from lab.stats.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Performance:
    equity: np.ndarray  # at the opening, then at the end of each period
    net_return: Estimate  # basis points a period
    sharpe: Estimate  # annual
    turnover: float  # times the account's worth, a year

    @property
    def profit(self) -> float:
        return float(self.equity[-1] - self.equity[0])

    @property
    def drawdown(self) -> float:
        """The deepest fall from an earlier peak, as a share of that peak."""
        return float((1 - self.equity / np.maximum.accumulate(self.equity)).max())


class Accountant:
    """Figures for one pool. All meet the same resamples, so differences between them are paired."""

    def __init__(self, pool: TradingPool) -> None:
        self.pool, self.bootstrap = pool, Bootstrap(pool)

    def performance(self, trading: Trading) -> Performance:
        mean, mean_square = self.pool.moments(trading.returns, self.bootstrap.weights)
        return Performance(
            equity=self.pool.equity(trading.returns),
            net_return=self.bootstrap.estimate(mean * BASIS_POINTS),
            sharpe=self.bootstrap.estimate(sharpe_ratio(mean, mean_square, self.pool.periods_per_year)),
            turnover=float(trading.turnover.mean() * self.pool.periods_per_year),
        )

    def net_return(self, returns: np.ndarray) -> Estimate:
        return self.bootstrap.estimate(self.pool.moments(returns, self.bootstrap.weights)[0] * BASIS_POINTS)


def main_evidence(run: Run, findings: Findings) -> tuple[Evidence, TradingPool]:
    """The cells and the test pool of the sample that the verdict is about."""
    place = findings.main.size, findings.main.draw
    evidence = next(sample for sample in run.samples if (sample.size, sample.draw) == place)
    pool = evidence.pool(TEST, 0, 0)
    assert isinstance(pool, TradingPool)
    return evidence, pool
