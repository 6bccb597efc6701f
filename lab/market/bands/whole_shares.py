"""Runs many episodes of a policy that holds whole shares: none, about half of its money, or all.

This is a twin of the ledger that jumps from trade to trade. A property test holds the two equal.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from lab.jit import njit
from lab.market import scalars
from lab.market.ledger import ROUNDING, Rules, Value, cost_rate, trade_cost

STATES = OUT, HALF_BOUGHT, HALF_SOLD, ALL_IN = range(4)
HELD, TRADED, TRADES = range(3)  # the columns of a record
CERTAIN = 40.0  # a hazard that no 53-bit draw outlasts


@register_jitable
def affordable(xp: Any, rules: Rules, cash: Value, price: Value) -> Value:
    """The most whole shares that `cash` buys, with the fee set aside first. Negative if it lacks the fee."""
    return xp.floor((cash - rules.fee) / ((1 + cost_rate(rules)) * price) + ROUNDING)


def run_episodes(
    moves: np.ndarray, price: np.ndarray, rules: Rules, days: int, runs: int, seed: int
) -> np.ndarray:
    """Start `runs` episodes of `days` on each day that leaves room for one.

    `moves[state, day, target]` is the chance of moving to `target` on that day. The record has a row
    for each day: the shares held after it, the shares traded and the number of trades. Each is a mean
    over all episodes, in which one that is not running counts as 0.
    """
    reach = moves.cumsum(axis=2, dtype=np.float64)
    with np.errstate(divide="ignore"):
        daily = np.minimum(-np.log1p(-np.minimum(reach[:, :, -1], 1)), CERTAIN)
    hazard = np.pad(daily.cumsum(axis=1), ((0, 0), (1, 0)))
    if np.isin(moves, (0, 1)).all():
        runs = 1  # they would all be the same
    terms = np.array(rules, np.float64)
    totals = _run(hazard, reach, np.array(price, np.float64), terms, days, runs, np.uint64(seed))
    totals[:, HELD] = totals[:, HELD].cumsum()
    return totals / (runs * (len(price) - days + 1))


def profits(record: np.ndarray, price: np.ndarray, rules: Rules) -> np.ndarray:
    """Net profit from each day to the next; it sums to the mean gain of an episode."""
    paid = record[:, TRADED] * price * cost_rate(rules) + record[:, TRADES] * rules.fee
    return record[:-1, HELD] * np.diff(price) - by_period(paid)


def by_period(daily: np.ndarray) -> np.ndarray:
    """A day's amount goes to the period that it opens; the last day's to the period that it closes."""
    return np.append(daily[:-2], daily[-2:].sum())


@njit(inline="always")
def _mix(key: np.uint64, count: int) -> np.uint64:
    """SplitMix64. Each episode has its own stream, so what one draws late moves nothing early in another."""
    bits = key + np.uint64(count + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@njit(inline="always")
def _uniform(key: np.uint64, count: int) -> float:
    """In [0, 1)."""
    return np.int64(_mix(key, count) >> np.uint64(11)) * 2.0**-53


@njit(inline="always")
def _next_move(hazard: np.ndarray, state: int, day: int, last: int, draw: float) -> int:
    """The first day from `day` on which the summed hazard passes an exponential draw, or `last`.

    This has the same distribution as tossing a coin on each day.
    """
    level = hazard[state, day] - math.log(1 - draw)
    if hazard[state, last] <= level:
        return last
    span = last - day
    while span > 1:
        half = span >> 1
        day += half * (hazard[np.uintp(state), np.uintp(day + half)] <= level)
        span -= half
    return day


@register_jitable
def _order(rules: Rules, target: int, cash: float, shares: float, price: float) -> float:
    """The shares to buy (+) or sell (-). Halves round up, as in the source study."""
    if target == OUT:
        return -shares
    if target == HALF_SOLD:
        return -np.ceil(shares / 2)
    most = max(affordable(scalars, rules, cash, price), 0.0)
    return most if target == ALL_IN else min(most, max(np.ceil(cash / 2 / price), 0.0))


@njit(nogil=True, error_model="numpy")
def _run(
    hazard: np.ndarray,
    reach: np.ndarray,
    price: np.ndarray,
    terms: np.ndarray,
    days: int,
    runs: int,
    seed: np.uint64,
) -> np.ndarray:
    rules = Rules(terms[0], terms[1], terms[2], terms[3], terms[4], terms[5])
    totals = np.zeros((len(price), 3))
    for start in range(len(price) - days + 1):
        last, stream = start + days - 1, _mix(seed, start)
        for run in range(runs):
            key = _mix(stream, run)
            state, cash, shares, day = OUT, rules.cash, 0.0, start
            while day <= last:
                draws = 2 * (day - start)
                day = _next_move(hazard, state, day, last, _uniform(key, draws))
                target = OUT
                if day < last:
                    pick = _uniform(key, draws + 1) * reach[state, day, ALL_IN]
                    for option in range(ALL_IN):
                        target += reach[state, day, option] <= pick
                order = _order(rules, target, cash, shares, price[day])
                if order:
                    cash -= order * price[day] + trade_cost(scalars, rules, order * price[day])
                    shares += order
                    state = target if shares else OUT
                    totals[day, HELD] += order
                    totals[day, TRADED] += abs(order)
                    totals[day, TRADES] += 1
                day += 1
    return totals
