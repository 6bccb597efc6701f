"""The same decisions under other costs and later fills. Nothing is fitted again."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import auto
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq

from lab.analysis.pooled import Bootstrap
from lab.market.accounts.performance import Performance, net_return, performance
from lab.market.trading import AS_STUDIED, BUY_AND_HOLD, Frictions, TradingPool
from lab.stats.estimate import Estimate, Missing
from lab.stats.reasons import Code

# Break-even rates are bracketed by these, which run from interbank forex to far beyond any broker.
RUNGS = (0.0, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
USUAL_COMMISSION = 0.001
POINTS = 9

SCENARIOS = {
    "as_studied": AS_STUDIED,
    "no_costs": Frictions(cost_scale=0),
    "double_costs": Frictions(cost_scale=2),
    "one_bar_late": Frictions(delay=1),
}


class NoCrossing(Code):
    NO_TRADE = auto()
    LOSES = auto()
    GAINS = auto()
    TRAILS_HOLDING = auto()
    LEADS_HOLDING = auto()


@dataclass(frozen=True)
class Scenario:
    performance: Performance
    change: Estimate  # in net return, from that as studied


@dataclass(frozen=True)
class SweepPoint:
    commission: float
    profit: float
    net_return: Estimate
    held_profit: float  # of buy-and-hold at this commission


@dataclass(frozen=True)
class CostFindings:
    scenarios: dict[str, Scenario]
    sweep: list[SweepPoint]
    break_even: float | Missing  # the commission at which the profit is zero
    matches_holding: float | Missing  # at which it equals that of buy-and-hold


def analyse_costs(pool: TradingPool, output: np.ndarray) -> CostFindings | Missing:
    test = Bootstrap(pool)
    tradings = {name: pool.trade(output, frictions) for name, frictions in SCENARIOS.items()}
    studied = tradings["as_studied"]
    if not studied.turnover.any():
        return Missing(NoCrossing.NO_TRADE)
    scenarios = {
        name: Scenario(
            performance(test, trading), test.estimate(net_return(test, trading.returns - studied.returns))
        )
        for name, trading in tradings.items()
    }

    own, held = _profit_at(pool, output), _profit_at(pool, pool.baselines()[BUY_AND_HOLD])
    break_even = zero_crossing(own, NoCrossing.LOSES, NoCrossing.GAINS)
    matches_holding = zero_crossing(
        lambda rate: own(rate) - held(rate), NoCrossing.TRAILS_HOLDING, NoCrossing.LEADS_HOLDING
    )
    crossing = 0 if isinstance(break_even, Missing) else break_even
    reach = max(2 * pool.commission, 1.25 * crossing) or USUAL_COMMISSION
    sweep = []
    for rate in np.linspace(0, float(f"{reach:.2g}"), POINTS).tolist():
        returns = pool.returns(output, Frictions(commission=rate))
        mean = test.estimate(net_return(test, returns))
        sweep.append(SweepPoint(rate, _profit(pool, returns), mean, held(rate)))
    return CostFindings(scenarios, sweep, break_even, matches_holding)


def zero_crossing(profit: Callable[[float], float], behind: Code, ahead: Code) -> float | Missing:
    """The commission at which `profit` falls to zero. `behind` and `ahead` are the reasons for none."""
    if profit(0.0) <= 0:
        return Missing(behind)
    for low, high in pairwise(RUNGS):
        if profit(high) <= 0:
            return float(brentq(profit, low, high, rtol=1e-5))
    return Missing(ahead.given(RUNGS[-1]))


def _profit(pool: TradingPool, returns: np.ndarray) -> float:
    return float(pool.equity(returns)[-1] - pool.cash)


def _profit_at(pool: TradingPool, output: np.ndarray) -> Callable[[float], float]:
    return cache(lambda rate: _profit(pool, pool.returns(output, Frictions(commission=rate))))
