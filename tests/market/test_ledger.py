import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.market import jax_setup, scalars
from lab.market.actions import ActionScheme
from lab.market.ledger import Rules, open_account, replay, step
from lab.market.rewards import REWARDS, reward

SCHEMES = [ActionScheme.named("in_out"), ActionScheme.named("long_short"), ActionScheme.named("shares", 3, 2)]


def walk(rules, prices, targets, xp=scalars):
    accounts = [open_account(xp, rules, prices[0])]
    for bar, target in enumerate(targets):
        accounts.append(step(xp, rules, accounts[-1], target, prices[bar], prices[bar + 1]))
    return accounts


def to_the_cent(values):
    return pytest.approx(values, abs=0.005)


def test_a_round_trip_pays_commission_fee_and_half_the_spread_each_way():
    rules = Rules(cash=10_025, commission=0.001, fee=5, spread=0.002)
    _, bought, held, sold = walk(rules, [50.0, 55.0, 60.0, 1.0], [1, 1, 0])
    # 200 shares cost 10,000 + 10 commission + 10 spread + 5, and fetch 12,000 - 12 - 12 - 5.
    assert (bought.lot, bought.cash, bought.paid, bought.equity) == to_the_cent((200, 0, 25, 11_000))
    assert (held.paid, held.equity) == to_the_cent((0, 12_000))
    assert (sold.paid, sold.cash, sold.equity) == to_the_cent((29, 11_971, 11_971))


def test_a_short_gains_from_a_fall_and_a_reversal_pays_on_both_legs():
    _, short, long = walk(Rules(cash=10_100, commission=0.01), [100.0, 80.0, 90.0], [-1, 1])
    assert (short.lot, short.cash, short.equity) == to_the_cent((100, 20_000, 12_000))
    # Buying back costs 8,080. The 11,920 left buy 11,801.98 of shares, which then rise by an eighth.
    assert (long.paid, long.cash, long.equity) == to_the_cent((198.02, 0, 13_277.23))


def test_single_shares_are_bought_only_while_the_cash_lasts():
    rules = Rules(cash=250, fee=1, lots=5, lot=1)
    accounts = walk(rules, [100.0, 110.0, 120.0, 130.0, 125.0], [1, 2, 3, 1])[1:]
    assert [a.holding for a in accounts] == [1, 2, 2, 1]
    assert [a.cash for a in accounts] == to_the_cent([149, 38, 38, 167])
    assert [a.equity for a in accounts] == to_the_cent([259, 278, 298, 292])


def test_lots_take_equal_parts_of_the_cash_that_is_left_and_are_sold_in_equal_parts():
    accounts = walk(Rules(cash=900, lots=3), [10.0, 20.0, 25.0, 30.0, 30.0], [1, 2, 3, 2])[1:]
    assert [a.holding * a.lot for a in accounts] == to_the_cent([30, 45, 57, 38])
    assert [a.cash for a in accounts] == to_the_cent([600, 300, 0, 570])


def test_a_short_is_closed_before_it_ruins_the_account():
    accounts = walk(Rules(), [100.0, 150.0, 170.0, 400.0], [-1, -1, -1])[1:]
    assert [a.holding for a in accounts] == [-1, -1, 0]
    assert accounts[-1].equity == to_the_cent(3_000)


def test_an_account_ruined_by_a_gap_trades_and_earns_no_more():
    record = replay(np.full((4, 3), -1), np.array([100, 250, 100, 50, 25]), Rules(), lowest=-1)
    assert list(record.holding) == [-1, 0, 0, 0]
    assert list(record.returns) == pytest.approx([-1.5, 0, 0, 0])


def test_an_order_earns_only_after_the_close_at_which_it_fills():
    table = np.array([[0, 0], [1, 1], [0, 0], [0, 0]])
    price = np.array([100, 200, 220, 110, 55])
    assert list(replay(table, price, Rules()).returns) == pytest.approx([0, 0.1, 0, 0])
    assert list(replay(table, price, Rules(), delay=1).returns) == pytest.approx([0, 0, -0.5, 0])


def test_a_tied_ensemble_keeps_its_holding():
    table = np.repeat([[0.5], [0.6], [0.5], [0.4], [0.5]], 2, axis=1)
    assert list(replay(table, np.ones(6), Rules()).holding) == [0, 1, 1, 0, 0]


def test_an_ensemble_pays_its_own_costs_and_not_its_members():
    flicker = np.repeat(np.arange(10)[:, None] % 2, 2, axis=1)
    members = [flicker, 1 - flicker, np.ones((10, 2))]
    record = replay(np.mean(members, axis=0), np.ones(11), Rules(commission=0.01))
    assert record.equity[-1] == to_the_cent(10_000 / 1.01)


@pytest.mark.parametrize("entry", [np.nan, 2, -1])
def test_a_table_that_names_no_holding_is_refused(entry):
    with pytest.raises(ValueError, match="holding"):
        replay(np.full((3, 2), entry), np.ones(4), Rules())


@st.composite
def markets(draw):
    scheme = draw(st.sampled_from(SCHEMES))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    price = draw(st.floats(0.01, 1e5)) * np.exp(rng.normal(0, draw(st.floats(0, 0.5)), 41).cumsum())
    costs = [draw(st.floats(0, most)) for most in (0.02, 300, 0.02)]
    table = scheme.table(rng.integers(scheme.actions, size=(40, len(scheme.holdings))))
    lot = draw(st.sampled_from([0, 4_000 / price[0]]))
    return scheme, Rules(10_000.0, *costs, scheme.lots, lot), price, table


def follow(scheme, rules, price, table, xp):
    accounts = [open_account(xp, rules, price[0])]
    for bar, row in enumerate(table):
        target = float(row[int(accounts[-1].holding) - scheme.lowest])
        accounts.append(step(xp, rules, accounts[-1], target, price[bar], price[bar + 1]))
    return accounts


@given(markets())
def test_money_changes_only_by_price_moves_and_costs(market):
    _, rules, price, _ = market
    accounts = follow(*market, scalars)
    shares = np.array([a.holding * a.lot for a in accounts])
    value = np.abs(np.diff(shares)) * price[:-1]
    costs = value * (rules.commission + rules.spread / 2) + rules.fee * (value > 0)
    expected = rules.cash + np.cumsum(shares[1:] * np.diff(price) - costs)
    assert [a.equity for a in accounts[1:]] == pytest.approx(expected, rel=1e-9, abs=1e-5)


@given(markets())
def test_no_position_grows_beyond_the_equity_that_covers_it(market):
    scheme, _, price, _ = market
    accounts = follow(*market, scalars)
    for before, after, at in zip(accounts, accounts[1:], price, strict=False):
        assert scheme.lowest <= after.holding <= scheme.highest
        if after.traded * after.holding > 0:
            assert abs(after.holding) * after.lot * at <= (before.equity - after.paid) * (1 + 2e-6)


@given(markets())
def test_numpy_scalars_and_the_compiled_replay_agree(market):
    scheme, rules, price, table = market
    compiled = replay(table, price, rules, scheme.lowest).equity
    for xp in (np, scalars):
        assert [float(a.equity) for a in follow(*market, xp)[1:]] == pytest.approx(compiled, rel=1e-12)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_jax_in_single_precision_follows_the_scoring_ledger(scheme):
    jax_setup.configure()
    rng = np.random.default_rng(0)
    price = 100 * np.exp(rng.normal(0, 0.01, 201).cumsum())
    table = scheme.table(rng.integers(scheme.actions, size=(200, len(scheme.holdings))))
    rules = Rules(commission=0.001, fee=1.0, lots=float(scheme.lots))

    def advance(account, bar):
        row, now, then = bar
        after = step(jax.numpy, rules, account, row[account.holding.astype(int) - scheme.lowest], now, then)
        return after, reward(jax.numpy, 0, account, after, now, then)

    opened = open_account(jax.numpy, rules, jax.numpy.asarray(price[0]))
    _, rewards = jax.lax.scan(advance, opened, (table, price[:-1], price[1:]))
    assert rewards.dtype == np.float32
    np.testing.assert_allclose(rewards, replay(table, price, rules, scheme.lowest).returns, atol=2e-6)


def test_each_reward_matches_its_formula():
    # A second share is bought at 100, for a fee of 1, and the price falls to 98.
    _, before, after = walk(Rules(cash=1_001, fee=1, lots=5, lot=1), [100.0, 100.0, 98.0], [1, 2])
    trade = -2 - 0.0025 * 100 * 2
    expected = {
        "net": -5 / 1_000,
        "position": -4 / 1_000,
        "trade": trade / 100,
        "shaped": (trade + 0.01 * -2 * np.exp(2) - 0.0075 * 6 / 1_001) / 100,
    }
    found = {name: reward(scalars, index, before, after, 100.0, 98.0) for index, name in enumerate(REWARDS)}
    assert found == pytest.approx(expected)


def test_the_shaped_reward_stays_modest_in_a_crash():
    before, after = walk(Rules(), [50_000.0, 5_000.0], [1])
    assert -3 < reward(scalars, REWARDS.index("shaped"), before, after, 50_000.0, 5_000.0) < -0.9
