"""Folds in time and many assets, for agents' samples and for the pool that joins them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lab.core.study import Study
from lab.core.task import EVAL, TEST, Split
from lab.data.prices import random_walk
from lab.errors import InputError
from lab.market.inputs import HISTORY, Block
from lab.market.pool import MarketPool
from lab.market.task import MarketTask
from lab.store.codec import pack_output, pack_pool, unpack_output, unpack_pool

SPLIT = Split(0, 0)


def wide(bars=1_500):
    """B is listed late, C is delisted, and A misses every 50th bar."""
    times = pd.DatetimeIndex(random_walk(bars).times, name="Date")
    prices = pd.DataFrame({name: random_walk(bars, at).close for at, name in enumerate("ABC")}, times)
    prices.iloc[25::50, 0] = prices.iloc[:900, 1] = prices.iloc[1_250:, 2] = np.nan
    return prices.reset_index()


def samples(prices, task=None, folds="auto", **study):
    sections = {"data": {"files": [prices]}, "task": {"name": "market"} | (task or {})}
    made = MarketTask(
        Study.parse({"name": "t", "learner": {"name": "agent"}, "folds": folds} | sections | study)
    )
    return made.folds(made.default_size, 0)


def test_each_fold_sees_only_its_past_and_the_test_periods_tile():
    *folds, final = samples(wide())
    tests = [fold.pools(SPLIT)[TEST] for fold in folds]
    assert (len(folds), final.final, list(final.pools(SPLIT))) == (5, True, [EVAL])
    np.testing.assert_array_equal(MarketPool.join(tests).time, wide()["Date"][751:])
    for fold, test in zip(folds, tests, strict=True):
        assert fold.pools(SPLIT)[EVAL].time[-1] < test.decided.min()
    assert final.pools(SPLIT)[EVAL].time[-1] == tests[-1].time[-1]


def test_later_bars_change_no_input_of_an_earlier_fold():
    prices, split = wide(), SPLIT
    changed = prices.copy()
    changed.loc[1_047:, ["A", "B", "C"]] *= 1.1
    one, other = samples(prices), samples(changed)
    same = [
        all(
            np.array_equal(getattr(a.inputs(split), b).bars, getattr(c.inputs(split), b).bars)
            for b in ("fit", "stop")
        )
        for a, c in zip(one[:5], other[:5], strict=True)
    ]
    assert same[:3] == [True] * 3 and not same[-1]


def test_appended_bars_change_only_the_last_fold_and_the_last_search():
    pinned = {"fold_starts": ["2003-01-01", "2004-01-01", "2005-01-01"]}
    before, after = samples(wide()[:1_400], pinned), samples(wide(), pinned)
    assert [a.fingerprint == b.fingerprint for a, b in zip(before, after, strict=True)] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("task", "folds", "count"),
    [({}, 1, 1), ({}, 3, 4), ({"test_start": "2004-01-01"}, "auto", 1), ({"test_start": "2004-01-01"}, 2, 3)],
)
def test_the_number_of_folds(task, folds, count):
    assert len(samples(wide(), task, folds)) == count


def test_a_short_history_has_one_fold_unless_more_are_asked_for():
    prices = wide()[["Date", "C"]][:500]
    assert len(samples(prices)) == 1
    with pytest.raises(InputError, match=r"first train period.*fewer --folds"):
        samples(prices, folds=5)


def test_the_joined_account_is_the_mean_of_unbroken_ledgers():
    pools = [fold.pools(SPLIT)[TEST] for fold in samples(wide(), {"fee": 1.0})[:-1]]
    pools = [unpack_pool(*pack_pool("market", pool), pool.metric) for pool in pools]
    joined = MarketPool.join(pools)
    wanted = np.random.default_rng(0).random(joined.shape[0]) < 0.8
    rows, prices = pd.DataFrame(joined.describe()).assign(wanted=wanted), wide().set_index("Date")
    returns = {}
    for name, own in rows.groupby("asset"):
        close, cash, shares, values = prices[name].dropna(), 10_000.0, 0.0, {}
        for time, want in zip(own["time"], own["wanted"], strict=True):
            before, at = cash + shares * close[time], close.index.get_loc(time)
            if want and not shares:
                cash, shares = 0.0, (cash - 1) / 1.001 / close[time]
            elif shares and not want:
                cash, shares = shares * close[time] * 0.999 - 1, 0.0
            values[close.index[at + 1]] = (cash + shares * close.iloc[at + 1]) / before - 1
        returns[name] = pd.Series(values).reindex(prices.index[prices.index.isin(joined.time)])
        returns[name].loc[min(values) : max(values)] = returns[name].loc[min(values) : max(values)].fillna(0)
    trading = joined.trade(np.repeat(wanted[:, None], 2, axis=1).astype(float))
    np.testing.assert_allclose(trading.returns, pd.DataFrame(returns).mean(axis=1), atol=1e-12)
    assert (trading.gross - trading.returns > -1e-12).all() and 0.7 < trading.exposure.mean() < 0.9
    assert set(joined.alive) == {2, 3}


def test_a_position_taken_before_its_fold_had_selected_is_the_earlier_one():
    prices = wide()
    prices.loc[880:920, "A"] = np.nan  # halted across the start of the second fold
    pools = [fold.pools(SPLIT)[TEST] for fold in samples(prices)[:2]]
    output = np.concatenate([np.full(pool.shape, held) for pool, held in zip(pools, (0.0, 1.0), strict=True)])
    halted = MarketPool.join(pools).assets(output)[0]
    assert halted.decided[halted.position.argmax()] == prices["Date"][921]


def test_a_block_of_several_assets_is_each_of_them_in_turn():
    inputs = samples(wide())[-2].inputs(SPLIT)
    view = inputs.view(13, 3, fit_rows=200)
    assets = view.fit_block.assets
    assert len(assets) == 3 and max(asset.rows for asset in assets) == 200
    np.testing.assert_array_equal(view.fit.x, np.concatenate([*map(view.scaler, assets)]))
    for series, block in zip(view.fit.assets, assets, strict=True):
        np.testing.assert_array_equal(series.price, block.bars[HISTORY:, 3])
    alone = replace(inputs, fit=Block(assets[0].bars)).view(13, 3)
    assert not np.array_equal(alone.scaler.spread, view.scaler.spread)


def test_the_control_keeps_assets_moving_together():
    prices = wide()[["Date", "C"]].dropna()
    prices["D"] = prices["C"] * random_walk(len(prices), 9, 0.002).close / 100
    real, pool = (samples(prices, control=control)[0].pools(SPLIT)[TEST] for control in (None, "shuffled"))
    first, second = pool.assets(np.ones(pool.shape))
    assert np.corrcoef(first.move, second.move)[0, 1] > 0.9
    assert abs(np.corrcoef(real.market, pool.market)[0, 1]) < 0.4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_positions_that_seldom_change_are_stored_as_runs(dtype):
    output = np.repeat([0, 0.3, -0.0, 1], 500).astype(dtype)[:, None]
    form, data = pack_output(output)
    assert len(data) < 50 and unpack_output(form, data).tobytes() == output.tobytes()
