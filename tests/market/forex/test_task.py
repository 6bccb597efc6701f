from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from lab.core.study import Study
from lab.core.task import Split
from lab.errors import InputError
from lab.market.forex.days import LAST, VOLUME
from lab.market.forex.synthetic_minutes import synthetic_pair
from lab.market.forex.task import ForexTask

DAY = 1_440


def task_of(data=None, control=None, **options):
    data = data or {"pairs": 2, "bars": 25 * DAY}
    return ForexTask(
        Study(
            name="t",
            data=data,
            task={"name": "forex", **options},
            learner={"name": "transformer"},
            control=control,
        )
    )


def first(task, size=None, repeat=0):
    sample = task.sample(size or task.default_size, 0)
    return sample.inputs(Split(repeat, 0)), sample.pools(Split(repeat, 0))


def dates(pool):
    return pool.time[23::24].astype("datetime64[D]")


def frame(symbol="EURUSD", days=slice(0, 15), seed=0, hours=0, volume=1):
    prices = synthetic_pair(symbol, 20, 1e-4, 0, np.random.default_rng(seed))
    table = pd.DataFrame(
        {"time": prices.times + np.timedelta64(hours, "h"), "symbol": symbol, "close": prices.close}
        | {"volume": volume * prices.volume}
    )
    day = pd.factorize((prices.times + np.timedelta64(2, "h")).astype("datetime64[D]"))[0]
    return table[np.isin(day, np.arange(20)[days])]


@pytest.fixture(scope="module")
def task():
    return task_of(block_days=2)


def test_blocks_follow_each_other_and_slide_back_by_one_eval_block(task):
    calendar = pd.bdate_range("2001-01-02", periods=25).values.astype("datetime64[D]")
    for repeat, end in ((0, 20), (1, 18), (4, 12), (5, 20)):
        inputs, pools = first(task, 10 * 2 * DAY, repeat)
        assert np.array_equal(
            np.r_[inputs.fit.dates, inputs.stop.dates, dates(pools["eval"])], calendar[end - 12 : end]
        )
        assert np.array_equal(dates(pools["test"]), calendar[20:])
        assert (pools["eval"].first, pools["eval"].span) == ((end - 12) * 24, 240)


def test_size_changes_only_the_fit_block(task):
    (small, few), (large, many) = first(task, 5 * 2 * DAY), first(task, 10 * 2 * DAY)
    assert (len(small.fit), len(large.fit)) == (4, 8)
    assert np.array_equal(small.stop.dates, large.stop.dates)
    assert np.array_equal(few["eval"].level, many["eval"].level)


def test_pairs_with_different_histories_are_cut_at_the_same_instant():
    inputs, pools = first(task_of({"files": [frame(), frame("GBPUSD", slice(5, 20), seed=1)]}))
    assert inputs.fit.pairs == ("EURUSD", "GBPUSD")
    assert (
        inputs.stop.dates[-1] < dates(pools["eval"])[0] <= dates(pools["eval"])[-1] < dates(pools["test"])[0]
    )
    assert pools["test"].tradable.any((0, 2)).tolist() == [False, True]


@pytest.mark.parametrize(("days", "tested"), [(slice(15, 20), 5), (slice(0, 15), 3), (slice(5, 12), 3)])
def test_another_vendor_is_the_test_period_and_training_ends_before_it(days, tested):
    _, pools = first(task_of({"files": [frame()], "test_file": frame(days=days, seed=1, hours=-5)}))
    _, own = first(task_of({"files": [frame(days=slice(0, days.stop), seed=1)]}, test_days=tested))
    assert np.array_equal(pools["test"].time, own["test"].time)
    np.testing.assert_allclose(np.diff(pools["test"].level), np.diff(own["test"].level), atol=1e-8)
    assert dates(pools["eval"])[-1] < dates(pools["test"])[0]


def test_test_data_may_hold_some_of_the_pairs_but_no_other():
    files = [frame(), frame("GBPUSD", seed=1)]
    _, pools = first(task_of({"files": files, "test_file": frame("GBPUSD", slice(15, 20))}))
    assert pools["test"].tradable.any((0, 2)).tolist() == [False, True]
    with pytest.raises(InputError, match="USDCHF"):
        task_of({"files": files, "test_file": frame("USDCHF", slice(15, 20))})


def test_volume_in_other_units_is_a_warning_until_volume_is_left_out():
    data = {"files": [frame()], "test_file": frame(days=slice(13, 20), volume=1_000)}
    assert any("other units" in warning for warning in task_of(data).understanding.warnings)
    without = task_of(data, volume=False)
    assert not any("other units" in warning for warning in without.understanding.warnings)
    assert not first(without)[0].fit.features[..., VOLUME].any()


def test_a_named_clock_replaces_the_guess_where_no_weekend_shows_it():
    def data(hours):
        return {"files": [frame()], "test_file": frame(days=slice(15, 18), hours=hours)}

    assert any("task.test_clock" in warning for warning in task_of(data(9)).understanding.warnings)
    named, plain = first(task_of(data(9), test_clock="Asia/Tokyo"))[1], first(task_of(data(0)))[1]
    assert named["test"].key == plain["test"].key


def test_the_control_keeps_sizes_of_moves_and_changes_signs_in_both_periods(task):
    samples = [one.sample(one.default_size, 0) for one in (task, task_of(control="shuffled", block_days=2))]
    for ours, theirs in (
        [sample.inputs(Split(0, 0)).fit.features for sample in samples],
        [sample.features(Split(0, 0))["test"] for sample in samples],
    ):
        assert np.array_equal(abs(ours[..., LAST]), abs(theirs[..., LAST]))
        assert (ours[..., LAST] != theirs[..., LAST]).mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    "change",
    [
        {"metric": "sharpe"},
        {"leverage": 10},
        {"commission": 1e-5},
        {"every": 1},
        {"test_days": 2},
        {"spread": 0},
        {"clock": "Asia/Tokyo"},
    ],
    ids=str,
)
def test_every_option_changes_the_score_and_the_cell_key(change):
    def outcome(**options):
        task = task_of({"files": [frame()]}, **options)
        sample = task.sample(task.default_size, 0)
        pool = sample.pools(Split(0, 0))["test"]
        return sample.fingerprint, pool.score(np.ones(pool.shape))

    (key, score), (plain_key, plain_score) = outcome(**change), outcome()
    assert score != plain_score
    assert (key == plain_key) == ("metric" in change)  # a metric decides no output


def test_a_learner_pays_the_commission_too(task):
    extra = first(task_of(block_days=2, commission=1e-4))[0].fit.fills[1] - first(task)[0].fit.fills[1]
    np.testing.assert_allclose(extra, 1e-4, rtol=1e-3)


def test_synthetic_data_is_labelled_and_files_are_not(task):
    assert task.understanding.label == "synthetic data"
    assert task_of({"files": [frame()]}).understanding.label == ""


def test_volatility_shapes_the_synthetic_market(task):
    wild = task_of({"pairs": 2, "bars": 25 * DAY, "volatility": 3e-4}, block_days=2)
    spreads = [first(each)[0].fit.features[..., LAST].std() for each in (wild, task)]
    assert spreads[0] / spreads[1] == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: task_of({"files": [frame().iloc[::5]]}), "Minute bars or ticks"),
        (lambda: task_of({"files": [frame(days=slice(0, 3))]}), "too short"),
        (lambda: task_of({"files": [frame().iloc[:100]]}), "a day needs"),
        (lambda: task_of({"files": [frame()], "edge": 0.5}), "only the synthetic market"),
        (lambda: task_of({"test_file": frame()}), "needs files"),
        (lambda: task_of(clock="America/NewYork"), "America/New_York"),
        (lambda: task_of(test_days=99), "too short"),
        (lambda: task_of().sample(10**7, 0), "the largest size is 63,360"),
        (lambda: task_of().sample(1_000, 0), "the smallest is 5,760"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_no_crossed_close_of_the_reference_quotes_is_tradable(reference_data):
    files = [reference_data / "forex" / f"fxcm-gbpusd-m1-{side}-2012.csv.zip" for side in ("bid", "ask")]
    pool = first(task_of({"files": files}))[1]["test"]
    bid, ask = (pd.read_csv(file, index_col=0)["close"] for file in files)
    crossed = pd.to_datetime(bid.index[ask < bid]).tz_convert("America/New_York").tz_localize(None)
    rows = replace(pool, every=1).describe()
    hit = np.isin(rows["new_york_time"], crossed + pd.Timedelta(minutes=1))
    assert hit.sum() > 100
    assert not rows["tradable"][hit].any()
    assert rows["tradable"][~hit].mean() > 0.9


def test_all_sizes_of_a_run_share_their_eval_dates_beyond_the_windows_of_the_largest():
    sizes = [5 * 2 * DAY, 15 * 2 * DAY]
    sections = {"task": {"name": "forex", "block_days": 2}, "learner": {"name": "transformer"}}
    task = ForexTask(Study(name="t", data={"pairs": 2, "bars": 25 * DAY}, size=sizes, **sections))
    for repeat in range(6):
        small, large = (dates(first(task, size, repeat)[1]["eval"]) for size in sizes)
        assert np.array_equal(small, large)


@pytest.mark.parametrize(("options", "paid"), [({"spread": 2e-4}, 2e-4), ({}, 5e-5)])
def test_a_bars_lowest_spread_does_not_undercut_the_assumed_one(options, paid):
    table = frame().rename(columns={"volume": "tick_volume"}).round({"close": 5}).assign(spread=2)
    task = task_of({"files": [table]}, **options)
    pool = first(task)[1]["test"]
    assert 2 * pool.half_spread[pool.tradable] == pytest.approx(paid)
    assert f"({1e4 * paid:.2f} bp on average)" in " ".join(task.understanding.notes)


def test_metatraders_spread_is_paid_where_it_is_more_and_the_rollover_stays_closed():
    table = frame().rename(columns={"volume": "tick_volume"}).round({"close": 5})
    table["spread"] = np.where(table["time"].dt.minute < 30, 20, 0)
    stop = first(task_of({"files": [table]}, spread=1e-5))[0].stop
    paid = 2 * stop.half_spread[0, 0]
    assert paid[600:630][stop.tradable[0, 0, 600:630]] == pytest.approx(20e-5, rel=0.05)
    assert paid[630:660][stop.tradable[0, 0, 630:660]] == pytest.approx(1e-5)
    assert not stop.tradable[..., :120].any()
