from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from lab.analysis.pooled import Bootstrap
from lab.errors import InputError
from lab.market.accounts.costs import analyse_costs
from lab.market.bands.inputs import HISTORY, Episodes
from lab.market.bands.learner import BandsLearner
from lab.market.trading import BUY_AND_HOLD, CASH, Frictions
from tests.market.bands.studies import SPLIT, WALK, make_sample, make_task

PARTS = ("fit", "eval", "test")


def holding_gain(sample):
    pool = sample.pools(SPLIT)["test"]
    return pool.score(pool.baselines()[BUY_AND_HOLD])


def test_by_default_no_two_parts_share_a_day_and_eval_and_test_hold_two_episodes():
    pools = make_sample({"source": "sp500"}).pools(SPLIT)
    for first, second in combinations(PARTS, 2):
        assert pools[first].dates[-1] < pools[second].dates[0]
    assert len(pools["eval"].price) == len(pools["test"].price) == 1_014
    assert pools["test"].separate_episodes == 2


def test_each_split_also_scores_the_other():
    disjoint, published = (make_sample(split=split).pools(SPLIT) for split in ("disjoint", "published"))
    for part in ("eval", "test"):
        assert disjoint[part].key == published[f"other_{part}"].key != published[part].key
        assert published[part].key == disjoint[f"other_{part}"].key
    assert published["test"].episodes == 100
    assert "not out of sample" in make_task(split="published").understanding.warnings[-1]


def test_a_smaller_size_trims_only_the_fit_block():
    task = make_task()
    whole, small = (task.sample(size, 0).pools(SPLIT) for size in (task.default_size, task.default_size - 50))
    assert [whole[part].periods - small[part].periods for part in PARTS] == [50, 0, 0]
    assert whole["eval"].key == small["eval"].key


def test_buy_and_hold_scores_the_mean_gain_of_its_episodes():
    sample = make_sample(commission=0.002)
    price = sample.pools(SPLIT)["test"].price
    first, last = price[:-59] * 1.002, price[59:] * 0.998
    assert holding_gain(sample) == pytest.approx(
        np.mean((10_000 - 9.99) // first * (last - first) - 2 * 9.99), abs=0.005
    )


@pytest.mark.parametrize(
    "option",
    [
        {"days": 50},
        {"block": 200},
        {"cash": 5e4},
        {"fee": 0},
        {"commission": 0.01},
        {"split": "published"},
        {"metric": "sharpe"},
        {"metric": "net_return"},
        {"top": {"control": "shuffled"}},
    ],
    ids=str,
)
def test_every_option_changes_the_score_and_the_fingerprint(option):
    plain, changed = make_sample(), make_sample(**option)
    assert holding_gain(changed) != pytest.approx(holding_gain(plain))
    assert (changed.fingerprint == plain.fingerprint) == ("metric" in option)  # a metric decides no output


def test_a_mean_of_outputs_scores_as_money_divided_between_them():
    pool = make_sample().pools(SPLIT)["test"]
    holding, cash = pool.baselines()[BUY_AND_HOLD], pool.baselines()[CASH]
    assert pool.score(cash) == 0
    assert pool.score(0.25 * holding + 0.75 * cash) == pytest.approx(0.25 * pool.score(holding))


def test_the_daily_returns_of_buy_and_hold_follow_the_market():
    pool = make_sample({"source": "sp500"}, fee=0).pools(SPLIT)["test"]
    returns, market = pool.returns(pool.baselines()[BUY_AND_HOLD]), np.diff(pool.price) / pool.price[:-1]
    assert np.corrcoef(returns, market)[0, 1] > 0.99
    assert returns.std() == pytest.approx(market.std(), rel=0.1)


def test_frictions_change_costs_and_fills():
    pool = make_sample().pools(SPLIT)["test"]
    one_trip = np.zeros(pool.shape)
    one_trip[3:8, 0], one_trip[[3, 8], 1:] = 10, [10, 1]

    def gain(**frictions):
        return pool.gain(pool.returns(one_trip, Frictions(**frictions)), np.ones((1, pool.units)))[0]

    price = pool.price
    assert gain(cost_scale=3) == pytest.approx(10 * (price[8] - price[3]) - 6 * 9.99)
    assert gain(commission=0.01) == pytest.approx(10 * (0.99 * price[8] - 1.01 * price[3]) - 2 * 9.99)
    assert gain(delay=2) == pytest.approx(10 * (price[10] - price[5]) - 2 * 9.99)


def test_profit_break_even_and_turnover_are_those_of_the_mean_episode():
    pool = make_sample({"source": "sp500"}, fee=0, days=100).pools(SPLIT)["test"]
    holding, days = pool.baselines()[BUY_AND_HOLD], pool.days
    shares = 10_000 // pool.price[: 1 - days]
    paid, received = shares @ pool.price[: 1 - days], shares @ pool.price[days - 1 :]
    costs = analyse_costs(pool, holding)
    account = costs.scenarios["as_studied"].performance
    assert account.profit == pytest.approx((received - paid) / len(shares), abs=0.01)
    assert costs.break_even == pytest.approx((received - paid) / (received + paid), rel=1e-4)
    years = (days - 1) / pool.periods_per_year
    assert account.turnover == pytest.approx((received + paid) / len(shares) / 10_000 / years, rel=1e-4)


def test_intervals_cover_the_true_gain_of_zero_on_a_fair_market():
    sample = make_sample({"source": "sp500"}, fee=0)
    inputs, pool = sample.inputs(SPLIT), sample.pools(SPLIT)["test"]
    bootstrap, learner, rng = Bootstrap(pool), BandsLearner({}), np.random.default_rng(0)
    covered = []
    for _ in range(150):
        price = 100 * np.cumprod(1 + rng.normal(0, 0.01, HISTORY + len(pool.price)))
        world = replace(inputs, prices=price[: HISTORY + 507])
        output = learner.fit(world, learner.effective({"policy": "thresholds"}), 0, 1).predict(
            Episodes(price)
        )
        estimate = bootstrap.estimate(
            replace(pool, price=price[HISTORY:]).weighted(output, bootstrap.weights)
        )
        covered.append(estimate.low <= 0 <= estimate.high)
    assert np.mean(covered) >= 0.88


def test_a_share_too_dear_for_the_cash_is_a_warning():
    assert any("raise task.cash" in warning for warning in make_task(cash=300).understanding.warnings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": WALK | {"bars": 500}}, "has 500 days, but episodes need 553"),
        ({"data": WALK | {"bars": 100}}, "has 100 days, but episodes need 553"),
        ({"data": WALK | {"test_file": "later.csv"}}, "one history"),
        ({"block": 100}, "two episodes"),
        ({"top": {"splits": "reshuffled"}}, "would do nothing"),
    ],
)
def test_what_cannot_run_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        make_task(**arguments)


def test_hourly_prices_are_refused():
    hours = pd.DataFrame({"time": pd.date_range("2020", periods=50, freq="h"), "close": np.arange(1.0, 51)})
    with pytest.raises(InputError, match="need daily prices"):
        make_task({"files": [hours]})


def test_a_size_out_of_range_names_the_limit():
    task = make_task()
    with pytest.raises(InputError, match="largest size is 518"):
        task.sample(519, 0)
    with pytest.raises(InputError, match="smallest size is 189"):
        task.sample(188, 0)
    assert task.sample(189, 0).pools(SPLIT)["fit"].episodes == 1
