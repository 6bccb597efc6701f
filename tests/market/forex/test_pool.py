from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.data.prices import Side
from lab.market.forex.history import prepare
from lab.market.forex.pool import ForexPool
from lab.market.forex.settings import ForexOptions
from lab.market.forex.synthetic_minutes import synthetic_pair
from lab.market.forex.trade_metrics import NoMetric, analyse_trades
from lab.market.forex.trades import HORIZONS, mean_growth_loss
from lab.market.trading import BUY_AND_HOLD, CASH, Frictions


def pair(days=2, seed=0, volatility=1e-4):
    return synthetic_pair(f"pair {seed}", days, volatility, 0, np.random.default_rng(seed))


def pool_of(*series, **settings):
    options = ForexOptions(**settings)
    return ForexPool.of(prepare(list(series), options).days, options)


@pytest.fixture(scope="module")
def pool():
    return pool_of(pair(), pair(seed=1), commission=1e-5)


def random_output(pool, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, pool.shape).astype(np.float32)


def each_trade(pool, output):
    """Day, pair, opening minute, horizon and size."""
    rows = iter(output.tolist())
    for day in range(len(pool.level)):
        for at in range(len(pool.pairs)):
            for minute in range(pool.every - 1, 1_440, pool.every):
                for horizon, size in zip(HORIZONS, next(rows), strict=True):
                    if pool.tradable[day, at, minute] and minute + horizon < 1_440:
                        yield day, at, minute, horizon, size


def daily(pool, output, **frictions):
    return np.prod(1 + pool.returns(output, Frictions(**frictions)).reshape(-1, 24), 1) - 1


@pytest.mark.parametrize("every", [1, 5])
def test_the_account_equals_a_plain_order_book(every):
    pool = pool_of(pair(), pair(seed=1), commission=1e-5, every=every, leverage=20)
    output, price = random_output(pool), np.exp(pool.level.astype(float))
    orders = np.zeros(price.shape)
    for day, at, minute, horizon, size in each_trade(pool, output):
        units = 20 * size / (2 * 9 * horizon / every) / price[day, at, minute]
        orders[day, at, minute] += units
        orders[day, at, minute + horizon] -= units
    paid = orders * price + abs(orders) * price * (pool.half_spread + 1e-5)
    np.testing.assert_allclose(daily(pool, output), -paid.sum((1, 2)), atol=1e-7)


@given(st.floats(0, 1), st.integers(0, 100))
def test_the_mean_of_outputs_earns_the_mean_gross_profit_and_pays_no_more(pool, share, seed):
    first, second = random_output(pool, seed), random_output(pool, seed + 1)
    mixed = share * first + (1 - share) * second
    gross = share * daily(pool, first, cost_scale=0) + (1 - share) * daily(pool, second, cost_scale=0)
    np.testing.assert_allclose(daily(pool, mixed, cost_scale=0), gross, atol=1e-6)
    assert (daily(pool, mixed) >= share * daily(pool, first) + (1 - share) * daily(pool, second) - 1e-6).all()


def test_sizes_on_filled_bars_or_past_the_close_are_never_traded(pool):
    allowed = pool.sizes(np.ones(pool.shape)).reshape(9, -1).T > 0
    assert 0.9 < allowed.mean() < 0.99
    assert not pool.trade(np.where(allowed, 0, 1.0)).turnover.any()


def hindsight(pool):
    """The best that single trades can do, knowing every price."""
    moves, costs, _ = pool.outcomes()
    return (np.sign(moves) * (abs(moves) > costs)).reshape(9, -1).T


def flat(prices, close):
    return replace(prices, close=close, open=None, high=None, low=None)


def test_crossed_quotes_cannot_be_traded_for_a_profit():
    prices = pair()
    crossed = np.random.default_rng(0).random(len(prices)) < 0.2
    bid = np.where(crossed, 1.001, 1.0)
    quotes = replace(flat(prices, bid), ask=Side(bid + 1e-5))
    assert (fooled := pool_of(quotes)).score(hindsight(fooled)) > 100
    pool = pool_of(replace(quotes, untradable=crossed))
    assert pool.score(hindsight(pool)) == 0
    assert pool.score(random_output(pool)) < 0


def test_the_dip_of_a_bid_at_the_rollover_cannot_be_traded_for_a_profit():
    prices = pair()
    hours = (prices.times - np.datetime64("2001-01-01T22:00")) / np.timedelta64(1, "h") % 24
    bids = replace(flat(prices, np.where((hours < 2) | (hours >= 23), 0.999, 1.0)), ask=None)
    assert (fooled := pool_of(replace(bids, ask=Side(bids.close + 5e-5)))).score(hindsight(fooled)) > 1
    pool = pool_of(bids)
    assert not pool.outcomes().moves.any()
    assert pool.score(np.ones(pool.shape)) < 0


def test_a_real_spread_is_paid_where_there_is_one_and_the_sources_cost_elsewhere():
    prices = flat(pair(), np.ones(len(pair())))
    for ask, cost in ((Side(np.full(len(prices), 1.0002)), 0.01), (None, 0.0025)):
        _, costs, allowed = pool_of(replace(prices, ask=ask)).outcomes()
        np.testing.assert_allclose(costs[allowed], cost, rtol=1e-3)


def test_every_friction_changes_the_returns(pool):
    output = hindsight(pool)
    studied = daily(pool, output)
    assert (daily(pool, output, commission=0) > studied).all()
    assert (daily(pool, output, cost_scale=2) < studied).all()
    assert (daily(pool, output, delay=1) < studied).all()
    assert not pool.returns(pool.baselines()[CASH]).any()


def test_buy_and_hold_follows_the_price_without_leverage():
    prices = pair()
    minutes = (prices.times - prices.times[0]) / np.timedelta64(1, "m")
    pool = pool_of(replace(flat(prices, np.where(minutes < 700, 1, 1.01)), ask=None), spread=0)
    np.testing.assert_allclose(daily(pool, pool.baselines()[BUY_AND_HOLD]), [0.01, 0], atol=3e-4)


def test_buy_and_hold_hardly_trades_at_missing_bars():
    prices = pair(days=10)
    pool = pool_of(prices[np.random.default_rng(0).random(len(prices)) > 0.01])
    daily_turnover = pool.trade(pool.baselines()[BUY_AND_HOLD]).turnover.sum() / 10
    assert 1.9 < daily_turnover < 2.6


def test_a_ruined_account_stops_for_the_day():
    prices = pair()
    minutes = (prices.times - prices.times[0]) / np.timedelta64(1, "m")
    pool = pool_of(replace(flat(prices, np.where(abs(minutes - 700) < 50, 0.9, 1)), ask=None))
    returns = pool.returns(np.ones(pool.shape))
    assert returns[10] < -1
    assert not returns[11:24].any()


def test_rows_are_described_by_the_close_that_decides_them(pool):
    rows = pool.describe()
    assert {len(column) for column in rows.values()} == {pool.shape[0]}
    assert rows["new_york_time"][[0, 287]].astype("M8[m]").astype(str).tolist() == [
        "2001-01-01T17:05",
        "2001-01-02T17:00",
    ]
    assert rows["pair"][[287, 288]].tolist() == ["pair 0", "pair 1"]


def test_trade_metrics_equal_a_plain_loop():
    pool = pool_of(pair(days=5, volatility=1e-3))  # wild enough to reach the cap
    output, price = random_output(pool), np.exp(pool.level.astype(float))
    rows = []
    for day, at, minute, horizon, size in each_trade(pool, output):
        growth = price[day, at, minute + horizon] / price[day, at, minute]
        cost = pool.half_spread[day, at, minute] + growth * pool.half_spread[day, at, minute + horizon]
        rows.append(
            (day, (17 + minute // 60) % 24, horizon, size, 50 * (size * (growth - 1) - abs(size) * cost))
        )
    day, hour, horizon, size, profit = np.array(rows).T
    assert profit.min() < -0.5
    found = analyse_trades(pool, output)
    groups = [
        (found.by_side["all"], size != 0),
        (found.by_side["short"], size < 0),
        (found.by_pair["pair 0"], size != 0),
    ]
    for metrics, own in [*groups, (found.by_hour[3], hour == 3), (found.by_horizon[45], horizon == 45)]:
        sums = np.bincount(day[own].astype(int), profit[own])
        assert (metrics.trades, metrics.long_share) == (own.sum(), pytest.approx((size[own] > 0).mean()))
        assert metrics.winning.value == pytest.approx((profit[own] > 0).mean(), abs=1e-3)
        assert metrics.profit.value == pytest.approx(1e4 * profit[own].mean(), abs=0.01)
        assert metrics.loss.value == pytest.approx(-1e4 * np.log1p(profit[own].clip(-0.5)).mean(), abs=0.01)
        assert metrics.sharpe.value == pytest.approx(sums.mean() / sums.std() * 260**0.5, rel=1e-3)
    whole = 1e4 * mean_growth_loss(pool.sizes(output), pool.outcomes())
    assert whole == pytest.approx(found.by_side["all"].loss.value)


def test_a_side_without_trades_is_null_with_a_reason(pool):
    short = analyse_trades(pool, np.ones(pool.shape)).by_side["short"]
    assert (short.trades, short.profit.value, short.profit.reason) == (0, None, NoMetric.NO_TRADE)


def test_the_interval_of_the_mean_profit_covers_zero_when_there_is_no_edge():
    covered = []
    for seed in range(40):
        pool = pool_of(replace(pair(days=12, seed=seed), ask=None), spread=0)
        profit = analyse_trades(pool, np.ones(pool.shape, np.float32)).by_side["all"].profit
        covered.append(profit.low < 0 < profit.high)
    assert np.mean(covered) >= 0.85
