"""The same decisions under other costs and later fills. Nothing is fitted again."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq

from lab.market.accounts.performance import Accountant, Performance
from lab.market.trading import AS_STUDIED, BUY_AND_HOLD, Frictions, TradingPool
from lab.stats.estimate import Estimate, Missing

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
    accountant = Accountant(pool)
    tradings = {name: pool.trade(output, frictions) for name, frictions in SCENARIOS.items()}
    studied = tradings["as_studied"]
    if not studied.turnover.any():
        return Missing(
            "The selected trial makes no trade in the test period, so costs and delay change nothing."
        )
    scenarios = {
        name: Scenario(
            accountant.performance(trading), accountant.net_return(trading.returns - studied.returns)
        )
        for name, trading in tradings.items()
    }

    own, held = _profit_at(pool, output), _profit_at(pool, pool.baselines()[BUY_AND_HOLD])
    break_even = zero_crossing(own, "It loses money", "It makes money")
    matches_holding = zero_crossing(
        lambda rate: own(rate) - held(rate), "It earns no more than buy-and-hold", "It beats buy-and-hold"
    )
    crossing = 0 if isinstance(break_even, Missing) else break_even
    reach = max(2 * pool.commission, 1.25 * crossing) or USUAL_COMMISSION
    sweep = []
    for rate in np.linspace(0, float(f"{reach:.2g}"), POINTS).tolist():
        returns = pool.returns(output, Frictions(commission=rate))
        sweep.append(SweepPoint(rate, _profit(pool, returns), accountant.net_return(returns), held(rate)))
    return CostFindings(scenarios, sweep, break_even, matches_holding)


def zero_crossing(profit: Callable[[float], float], behind: str, ahead: str) -> float | Missing:
    """The commission at which `profit` falls to zero. `behind` and `ahead` begin the reasons for none."""
    if profit(0.0) <= 0:
        return Missing(f"{behind} even without commission.")
    for low, high in pairwise(RUNGS):
        if profit(high) <= 0:
            return float(brentq(profit, low, high, rtol=1e-5))
    return Missing(f"{ahead} at any commission up to {RUNGS[-1]:.0%}.")


def _profit(pool: TradingPool, returns: np.ndarray) -> float:
    return float(pool.equity(returns)[-1] - pool.cash)


def _profit_at(pool: TradingPool, output: np.ndarray) -> Callable[[float], float]:
    return cache(lambda rate: _profit(pool, pool.returns(output, Frictions(commission=rate))))
