import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.market import scalars
from lab.market.bands.whole_shares import (
    ALL_IN,
    HALF_BOUGHT,
    HALF_SOLD,
    HELD,
    OUT,
    TRADES,
    profits,
    run_episodes,
)
from lab.market.ledger import Rules, open_account, step

ALLOWED = {
    OUT: (HALF_BOUGHT, ALL_IN),
    HALF_BOUGHT: (OUT, ALL_IN),
    HALF_SOLD: (OUT, ALL_IN),
    ALL_IN: (OUT, HALF_SOLD),
}


def through_the_ledger(targets, price, rules):
    """One episode, a day at a time. `targets[state, day]` is the state to move to, or -1."""
    rules = rules._replace(lots=1.0, lot=1.0)
    account, state, held = open_account(scalars, rules, price[0]), OUT, []
    for day, today in enumerate(price):
        target = OUT if day == len(price) - 1 else targets[state, day]
        wishes = {
            OUT: 0,
            HALF_BOUGHT: np.ceil(account.cash / 2 / today),
            HALF_SOLD: account.holding // 2,
            ALL_IN: 1e9,
        }
        account = step(
            scalars,
            rules,
            account,
            wishes.get(target, account.holding),
            today,
            price[min(day + 1, len(price) - 1)],
        )
        if account.traded:
            state = target if account.holding else OUT
        held.append(account.holding)
    return account.equity - rules.cash, held


@given(
    seed=st.integers(0, 10**6),
    level=st.sampled_from([3.0, 150.0, 4_000.0, 9_900.0]),
    fee=st.sampled_from([0.0, 9.99]),
    commission=st.sampled_from([0.0, 0.01]),
    spread=st.sampled_from([0.0, 0.002]),
    pace=st.sampled_from([0.05, 0.4, 1.0]),
)
def test_the_twin_equals_the_ledger(seed, level, fee, commission, spread, pace):
    rng, span, days = np.random.default_rng(seed), 40, 25
    price = np.round(level * np.exp(rng.normal(0, 0.03, span).cumsum()), 2)
    targets = np.array(
        [np.where(rng.random(span) < pace, rng.choice(ALLOWED[state], span), -1) for state in range(4)]
    )
    rules = Rules(10_000.0, commission, fee, spread)
    record = run_episodes((targets[:, :, None] == np.arange(4)).astype(float), price, rules, days, 1, 0)

    gains, held = [], np.zeros(span)
    for start in range(span - days + 1):
        window = slice(start, start + days)
        gain, shares = through_the_ledger(targets[:, window], price[window], rules)
        gains.append(gain)
        held[window] += shares
    np.testing.assert_allclose(record[:, HELD], held / len(gains), atol=1e-9)
    assert profits(record, price, rules).sum() == pytest.approx(np.mean(gains), abs=1e-6)


def test_jumping_between_trades_matches_a_coin_toss_on_each_day():
    rng, days, runs = np.random.default_rng(0), 12, 40_000
    moves = np.zeros((4, days, 4))
    for state, targets in ALLOWED.items():
        moves[state][:, targets] = rng.choice([0, 0.1, 0.3, 0.5], (days, 2))
    record = run_episodes(moves, np.full(days, 100.0), Rules(10_000.0), days, runs, 1)

    chance, shares = np.eye(4)[OUT], np.array([0, 50, 50, 100])
    for day in range(days - 1):
        leaving = chance * moves[:, day].sum(axis=1)
        chance = chance - leaving + chance @ moves[:, day]
        assert record[day, TRADES] == pytest.approx(leaving.sum(), abs=4 * 0.5 / runs**0.5)
        assert record[day, HELD] == pytest.approx(chance @ shares, abs=4 * 50 / runs**0.5)
