"""The one ledger, for training and for scoring.

Each function is pure and takes an array namespace `xp`: `jax.numpy` (float32, inside `lax.scan`), `numpy`
(float64, many accounts at once) or `lab.market.scalars` (one account; compiled in `replay`).
An order is decided on the bars up to a close, fills at that close, and earns from then on.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from lab.jit import njit
from lab.market import scalars

Value = Any  # a number, or an array of the namespace

MARGIN = 0.25  # a short position is closed when equity falls to this share of its value
ROUNDING = 1e-6
TIE = 1e-5  # tables are float32
TINY = 1e-12
SPECK = 1e-9  # of equity: a smaller change of position is rounding, and no trade


class Rules(NamedTuple):
    """The account and its costs. All are numbers, so JAX can trace them."""

    cash: Value = 10_000.0
    commission: Value = 0.0  # a share of the value traded
    fee: Value = 0.0  # for each trade
    spread: Value = 0.0  # ask less bid, as a share of the price; a trade pays half
    lots: Value = 1.0  # the holding that stakes all equity; each lot takes an equal part of what is left
    lot: Value = 0.0  # a fixed number of shares in a lot, in place of that rule


class Account(NamedTuple):
    cash: Value
    holding: Value  # a whole number of lots, negative when short; the only field that an agent sees
    lot: Value  # shares in a lot, on average
    equity: Value  # at the latest close
    peak: Value  # the highest equity so far
    traded: Value  # value bought (+) or sold (-) in the latest step
    paid: Value  # its costs


@register_jitable
def cost_rate(rules: Rules) -> Value:
    return rules.commission + rules.spread / 2


@register_jitable
def trade_cost(xp: Any, rules: Rules, value: Value) -> Value:
    """What it costs to buy or sell shares worth `value`."""
    return xp.where(value != 0, abs(value) * cost_rate(rules) + rules.fee, 0.0)


@register_jitable
def open_account(xp: Any, rules: Rules, price: Value) -> Account:
    """All in cash, with every field in the shape of `price`."""
    zero = price * 0.0
    cash = rules.cash + zero
    lot = xp.where(rules.lot > 0, rules.lot, 1.0) + zero
    return Account(cash, zero, lot, cash, cash, zero, zero)


@register_jitable
def step(xp: Any, rules: Rules, account: Account, target: Value, price: Value, next_price: Value) -> Account:
    """Move to the holding `target` at `price`, then value the account at `next_price`.

    The account is bounded: a position grows only as far as equity after costs covers it, long or short.
    """
    shares = account.holding * account.lot
    target = xp.where(account.equity <= MARGIN * xp.maximum(-shares, 0.0) * price, 0.0, target)
    side = xp.where(target < 0, -1.0, 1.0)

    rate = cost_rate(rules)
    # The shares that equity covers on the target's side, once the trade to get there is paid for.
    room = (account.equity - rules.fee + rate * price * shares * side) / ((1 + rate) * price)
    size, kept = abs(target), xp.maximum(account.holding * side, 0.0)
    free = room - kept * account.lot
    staked = (rules.lot == 0) & (size > kept) & (free > 0)
    added = free * (size - kept) / xp.maximum(xp.maximum(rules.lots, size) - kept, 1.0)
    lot = xp.where(staked, (kept * account.lot + added) / xp.maximum(size, 1.0), account.lot)
    covered = xp.floor(xp.maximum(xp.minimum(room / lot + ROUNDING, size), 0.0))
    holding = side * xp.where(staked, size, xp.minimum(size, xp.maximum(covered, kept)))

    # Tested on the holding, since a fused multiply-add could leave a speck that would be charged a fee.
    traded = xp.where(holding != account.holding, (holding * lot - shares) * price, 0.0)
    paid = trade_cost(xp, rules, traded)
    cash = account.cash - traded - paid
    equity = cash + holding * lot * next_price
    return Account(cash, holding, lot, equity, xp.maximum(account.peak, equity), traded, paid)


@register_jitable
def of_equity(xp: Any, amount: Value, account: Account) -> Value:
    """`amount` as a share of the account's equity; 0 once the account is ruined."""
    return xp.where(account.equity > 0, amount / xp.maximum(account.equity, TINY), 0.0)


@register_jitable
def net_return(xp: Any, before: Account, after: Account) -> Value:
    return of_equity(xp, after.equity - before.equity, before)


@register_jitable
def rounded_move(xp: Any, wish: Value) -> Value:
    """A wished change of holding in whole lots. A tie goes toward no change."""
    size = xp.floor(abs(wish) + 0.5 - TIE)
    return xp.where(wish < 0, -size, size)


class Replay(NamedTuple):
    """One value for each bar."""

    returns: np.ndarray  # net
    turnover: np.ndarray  # value traded over equity
    holding: np.ndarray  # after the bar's trade
    equity: np.ndarray  # at the next close
    exposure: np.ndarray  # the holding's value over equity, once the trade is paid for
    traded: np.ndarray  # as turnover, but negative for a sale


def replay(table: np.ndarray, price: np.ndarray, rules: Rules, lowest: int = 0, delay: int = 0) -> Replay:
    """Trade by `table`, whose row t and column h give the target at `price[t]` for holding `lowest + h`.

    Targets are rounded, with a tie going toward the present holding, so a mean of tables is an ensemble.
    With `delay`, each order fills that many bars after it was decided.
    """
    table = np.ascontiguousarray(table, dtype=np.float32)
    if table.ndim != 2 or len(price) != len(table) + 1:
        raise ValueError(f"A table of shape {table.shape} does not fit {len(price)} prices.")
    if not (table.min() > lowest - 0.5 and table.max() < lowest + table.shape[1] - 0.5):
        raise ValueError("The table names a holding that the action scheme does not have.")
    prices = np.ascontiguousarray(price, dtype=np.float64)
    return Replay(*_replay(table, prices, np.array(rules, dtype=np.float64), lowest, delay))


# This stays beside `step`: numba renews its cache only when the compiled function's own file changes.
@njit(nogil=True, error_model="numpy")
def _replay(table: np.ndarray, price: np.ndarray, terms: np.ndarray, lowest: int, delay: int) -> np.ndarray:
    rules = Rules(terms[0], terms[1], terms[2], terms[3], terms[4], terms[5])
    record = np.empty((6, len(table)))
    account = open_account(scalars, rules, price[0])
    for bar in range(len(table)):
        target = account.holding
        if bar >= delay:
            target += rounded_move(scalars, table[bar - delay, int(target) - lowest] - target)
        after = step(scalars, rules, account, target, price[bar], price[bar + 1])
        record[0, bar] = net_return(scalars, account, after)
        record[1, bar] = of_equity(scalars, abs(after.traded), account)
        record[2, bar] = after.holding
        record[3, bar] = after.equity
        left = account.equity - after.paid
        record[4, bar] = after.holding * after.lot * price[bar] / left if left > 0 else 0.0
        record[5, bar] = of_equity(scalars, after.traded, account)
        account = after
    return record


@register_jitable
def rebalance(rate: float, fee: float, held: float, target: float) -> tuple[float, float]:
    """Trade so that `target` of the equity that remains is invested. Gives what remains, and what is bought.

    All but the cost `rate` are shares of the equity before the trade.
    """
    if abs(target - held) < SPECK:
        return 1.0, 0.0
    rate = rate if target * (1 - fee) > held else -rate
    left = max((1 - fee + rate * held) / (1 + rate * target), 0.0)
    return left, target * left - held


def follow(shares: np.ndarray, move: np.ndarray, rules: Rules, delay: int = 0) -> Replay:
    """Hold `shares[t]` of equity, from -1 to 1, while the price changes by the share `move[t]`.

    A price that moves changes the share held, unless it is 0 or 1, and the trade back to it pays its costs.
    """
    record = np.zeros((4, len(move)))
    _follow(shares, move, rules.cash, cost_rate(rules), rules.fee, delay, record)
    returns, equity, exposure, traded = record
    return Replay(returns, abs(traded), exposure, equity, exposure, traded)


def follow_returns(shares: np.ndarray, move: np.ndarray, rules: Rules, delay: int = 0) -> np.ndarray:
    """The returns of `follow` alone, which is all that a score needs."""
    record = np.zeros((1, len(move)))
    _follow(shares, move, rules.cash, cost_rate(rules), rules.fee, delay, record)
    return record[0]


@njit(nogil=True, error_model="numpy")
def _follow(
    shares: np.ndarray, move: np.ndarray, cash: float, rate: float, fee: float, delay: int, record: np.ndarray
) -> None:
    equity, held, whole = cash, 0.0, len(record) > 1
    for bar in range(len(move)):
        target = float(shares[bar - delay]) if bar >= delay else 0.0
        left, traded = (1.0, 0.0) if target == held else rebalance(rate, fee / equity, held, target)
        growth = 1 + target * move[bar]
        equity *= left * growth
        held = target if target * (1 - target) == 0 else target * (1 + move[bar]) / growth
        record[0, bar] = left * growth - 1
        if whole:
            record[1, bar], record[2, bar], record[3, bar] = equity, target, traded
        if equity <= 0:
            return
