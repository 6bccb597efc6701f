import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lab.core.study import Study
from lab.core.task import EVAL, TEST, Split
from lab.data.prices import planted_signal, random_walk
from lab.errors import InputError
from lab.market.features import CLOSE
from lab.market.inputs import HISTORY, Block
from lab.market.pool import MarketPool
from lab.market.task import MarketTask
from lab.market.trading import BUY_AND_HOLD, CASH

WALK = {"source": "random-walk", "bars": 2_000}


def make_task(data=WALK, task=None, **study):
    sections = {"data": data, "task": {"name": "market"} | (task or {}), "learner": {"name": "agent"}}
    return MarketTask(Study.parse({"name": "test"} | sections | study))


def cell(task, size=None, repeat=0):
    sample, split = task.sample(size or task.default_size, 0), Split(repeat, 0)
    return sample.inputs(split), sample.pools(split)


def parts(task, repeat=0):
    return task.sample(task.default_size, 0).features(Split(repeat, 0))


def observations(task, *view):
    scaler = cell(task)[0].view(*view).scaler
    return {part: scaler(block) for part, block in parts(task).items()}


def frame(prices):
    return pd.DataFrame({"Date": prices.times, "Close": prices.close})


def positions(block):
    """The first and the last bar of the WALK series that a block trades or is valued at."""
    close = random_walk(2_000).close
    return [int(np.flatnonzero(close == price)[0]) for price in block.price[[0, -1]]]


def test_blocks_follow_each_other_with_a_gap_at_80_10_10():
    task = make_task(task={"gap": 7})
    inputs, _ = cell(task)
    blocks = [inputs.fit, inputs.stop, parts(task)[EVAL], parts(task)[TEST]]
    assert task.default_size == 1_000
    assert [block.rows for block in blocks] == [800, 100, 100, 399]
    assert [positions(block) for block in blocks] == [[578, 1378], [1385, 1485], [1492, 1592], [1600, 1999]]


def test_each_repeat_slides_back_one_block_until_the_windows_run_out():
    task = make_task()
    starts = [positions(parts(task, repeat)[EVAL])[0] for repeat in range(7)]
    assert starts == [1494, 1394, 1294, 1194, 1094, 1494, 1394]
    pools = [cell(task, repeat=repeat)[1][EVAL] for repeat in range(7)]
    assert len({pool.key for pool in pools}) == 5
    assert [(pool.first, pool.units) for pool in pools[:5]] == [
        (first, 500) for first in (400, 300, 200, 100, 0)
    ]


@pytest.mark.parametrize("sizes", [[100, 500, 1_000], [100, 1_000, 1_400]])
def test_size_changes_only_the_fit_block(sizes):
    task = make_task(size=sizes)
    for repeat in range(7):
        cells = [cell(task, size, repeat) for size in sizes]
        assert [inputs.fit.rows for inputs, _ in cells] == [size * 8 // 10 for size in sizes]
        shared = {(*positions(i.stop), positions(i.fit)[1], p[EVAL].key, p[TEST].key) for i, p in cells}
        assert len(shared) == 1


def test_every_size_up_to_the_largest_has_whole_blocks():
    task = make_task()
    with pytest.raises(InputError, match="the largest size is 1,566"):
        task.sample(1_567, 0)
    for size in (25, 1_001, 1_191, 1_192, 1_566):
        for repeat in range(5):
            assert cell(task, size, repeat)[0].fit.rows == size * 8 // 10


def test_later_bars_change_nothing_that_is_seen_earlier():
    prices = frame(random_walk(2_000))
    changed = prices.assign(Close=prices["Close"] * np.where(prices.index > 1_700, 1.5, 1))
    tasks = [make_task({"files": [data]}) for data in (prices, changed)]
    one, other = (observations(task, 34, 17) for task in tasks)
    np.testing.assert_array_equal(*(cell(task)[0].view(34, 17).fit.x for task in tasks))
    np.testing.assert_array_equal(one[EVAL], other[EVAL])
    np.testing.assert_array_equal(one[TEST][:101], other[TEST][:101])
    assert (one[TEST][101] != other[TEST][101]).any()


def test_a_row_sees_the_return_into_its_own_close_and_not_the_next():
    series = cell(make_task())[0].view(8, window=2).stop
    returns = np.diff(np.log(series.price))
    assert np.corrcoef(series.x[1:, 8], returns[:-1])[0, 1] > 0.9999
    np.testing.assert_array_equal(series.x[1:, :8], series.x[:-1, 8:])


def test_fit_rows_keeps_the_newest_rows_and_the_scaler_sees_only_them():
    inputs, _ = cell(make_task())
    fit = inputs.view(13, fit_rows=200).fit
    np.testing.assert_array_equal(fit.price, inputs.fit.price[-201:])
    np.testing.assert_allclose([fit.x.mean(axis=0), fit.x.std(axis=0) - 1], 0, atol=1e-5)


def test_augmented_copies_have_noisy_prices_and_features_to_match():
    view = cell(make_task())[0].view(8)
    first, second = view.augmented(0.005, 2, np.random.default_rng(0))
    assert np.log(first.price / view.fit.price).std() == pytest.approx(0.005, rel=0.1)
    assert np.corrcoef(first.x[1:, 0], np.diff(np.log(first.price))[:-1])[0, 1] > 0.9999
    assert not np.array_equal(first.price, second.price)


def test_the_control_keeps_each_periods_returns_and_destroys_their_order():
    data = {"source": "planted", "bars": 2_000}
    real, control = (make_task(data, control=control).sample(1_000, 0) for control in (None, "shuffled"))
    for period in ("train", "test"):
        before, after = (np.diff(np.log(getattr(m, period).block.price)) for m in (real, control))
        np.testing.assert_allclose(np.sort(before), np.sort(after), atol=1e-12)
        assert np.corrcoef(before[1:], before[:-1])[0, 1] > 0.2
        assert abs(np.corrcoef(after[1:], after[:-1])[0, 1]) < 0.12
    bars = control.train.block.bars
    assert (bars[:, 1] >= bars[:, CLOSE]).all() and (bars[:, 2] <= bars[:, CLOSE]).all()


def momentum(task):
    """The eval and test scores of a rule that follows the last return, and the sample's fingerprint."""
    inputs, pools = cell(task)
    scores = []
    for part, x in observations(task, 8).items():
        actions = np.where(x[:, :1] > 0, inputs.scheme.actions - 1, 0)
        scores.append(pools[part].score(inputs.scheme.table(actions)))
    return scores, task.sample(500, 0).fingerprint


SHARES = {"actions": "shares"}


@pytest.mark.parametrize(
    ("base", "option"),
    [
        ({}, {"metric": "sharpe"}),
        ({}, {"actions": "long_short"}),
        ({}, {"commission": 0.002}),
        ({}, {"fee": 1}),
        ({"fee": 1}, {"cash": 500}),
        ({}, {"spread": 0.001}),
        ({}, {"test_share": 0.3}),
        ({}, {"test_start": "2006-01-01"}),
        ({}, {"train_end": "2005-01-01"}),
        ({}, {"block": 50}),
        ({}, {"gap": 0}),
        (SHARES, {"max_shares": 2}),
        (SHARES, {"max_short": 2}),
        (SHARES, {"lot": 1}),
    ],
)
def test_every_option_changes_the_scores_and_the_fingerprint(base, option):
    before, after = momentum(make_task(task=base)), momentum(make_task(task=base | option))
    assert before[0] != after[0]
    assert (before[1] == after[1]) == ("metric" in option)  # a metric decides no output


@pytest.mark.parametrize("actions", ["in_out", "long_short", "shares"])
def test_buy_and_hold_pays_once_to_enter_and_cash_earns_nothing(actions):
    pool = cell(make_task(task={"actions": actions, "fee": 10}))[1][TEST]
    final = {name: pool.replay(output).equity[-1] for name, output in pool.baselines().items()}
    held = 9_990 / 1.001 * pool.price[-1] / pool.price[0]
    assert final == pytest.approx({CASH: 10_000, BUY_AND_HOLD: held}, abs=0.005)


def test_a_pool_survives_the_store_and_a_sample_the_trip_to_a_worker():
    sample = pickle.loads(pickle.dumps(make_task().sample(500, 0)))
    pool = sample.pools(Split(1, 0))[EVAL]
    assert MarketPool(pool.metric, **pool.state()).key == pool.key
    assert {len(column) for column in pool.describe().values()} == {pool.shape[0]}


def test_quotes_are_traded_at_their_middle_and_pay_their_spread():
    prices = random_walk(600)
    quotes = pd.DataFrame({"Date": prices.times, "Bid": prices.close * 0.999, "Ask": prices.close * 1.001})
    pool = cell(make_task({"files": [quotes]}))[1][TEST]
    assert pool.spread == pytest.approx(0.002)
    np.testing.assert_allclose(pool.price, prices.close[-120:])


def test_training_ends_before_a_test_file_that_overlaps_it():
    prices = planted_signal(2_000)
    _, pools = cell(make_task({"files": [frame(prices)], "test_file": frame(prices[1_200:])}))
    assert pools[TEST].decided[0] == prices.times[1_200 + HISTORY]
    assert pools[EVAL].time[-1] < pools[TEST].decided[0]


@pytest.mark.parametrize("bars", [2, 100, 433])
def test_too_short_a_history_says_what_there_is_and_what_is_needed(bars):
    with pytest.raises(InputError, match=rf"too short. Of its {bars} bars \(2000-01-03 to .*needs 342"):
        make_task({"source": "random-walk", "bars": bars})


def test_the_shortest_history_that_is_accepted_works():
    inputs, pools = cell(make_task({"source": "random-walk", "bars": 434}))
    assert (inputs.view(34, 32).fit.x.shape, pools[EVAL].shape) == ((160, 34 * 32), (20, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": {"max_shares": 3}}, "acts only with"),
        ({"task": {"test_start": "2006-01-01", "test_share": 0.5}}, "not both"),
        ({"task": {"test_start": "2030-01-01"}}, "the test period has 0"),
        ({"task": {"test_start": "1990-01-01"}}, "0 fall in the train period"),
        ({"task": {"commission": 0.1}}, "commission"),
        ({"task": {"fee": 10_000}}, "all the cash"),
        ({"splits": "reshuffled"}, "split by time"),
        ({"data": WALK | {"test_file": frame(random_walk(100))}}, "test data is too short"),
        ({"data": WALK | {"test_file": frame(random_walk(2_000)[::5])}}, "bars of 1 week"),
    ],
)
def test_settings_that_cannot_act_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        make_task(**arguments)


def test_a_lot_that_the_cash_cannot_buy_is_a_warning():
    warnings = make_task(task={"actions": "shares", "lot": 1_000}).understanding.warnings
    assert any("cannot buy one lot" in warning for warning in warnings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"window": 33}, "from 1 to 32"),
        ({"fit_rows": 5}, "at least 20"),
        ({"features": 34, "window": 32}, "limit"),
    ],
)
def test_observations_beyond_their_limits_are_refused(arguments, message):
    inputs = replace(cell(make_task())[0], fit=Block(np.ones((300_000, 5))))
    with pytest.raises(InputError, match=message):
        inputs.view(**arguments)


def test_metatraders_spread_is_paid():
    table = frame(random_walk(2_000)).round({"Close": 2}).assign(tick_volume=1, spread=30)
    inputs, _ = cell(make_task({"files": [table]}))
    assert inputs.rules.spread == pytest.approx((0.3 / table["Close"][:1_595]).mean())
    for asked, paid in ((0.0, inputs.rules.spread), (0.05, 0.05)):
        assert cell(make_task({"files": [table]}, {"spread": asked}))[0].rules.spread == paid
