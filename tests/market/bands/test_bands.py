from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.errors import InputError
from lab.market.bands.inputs import HISTORY, Episodes
from lab.market.bands.learner import BandsLearner
from lab.market.bands.policies import DEFAULTS, Bands, moves
from lab.market.bands.whole_shares import HALF_BOUGHT, HALF_SOLD
from lab.testing import LearnerCase, LearnerContract
from tests.market.bands.studies import SPLIT, WALK, make_sample
from tests.support import Predicted


@pytest.fixture(scope="module")
def sample():
    return make_sample(WALK | {"bars": 3_000}, days=200)


def fit(sample, runs=3, seed=1, prices=None, **params):
    """`prices` stand in for the sample's fit and test episodes."""
    learner, inputs, features = BandsLearner({"runs": runs}), sample.inputs(SPLIT), sample.features(SPLIT)
    if prices:
        inputs, features = replace(inputs, prices=prices[0]), {"test": Episodes(prices[1])}
    return Predicted(learner.fit(inputs, learner.effective(params), seed, 1), features)


class TestBands(LearnerContract):
    @pytest.fixture(scope="class")
    @classmethod
    def case(cls, sample):
        shapes = {part: pool.shape for part, pool in sample.pools(SPLIT).items()}
        return LearnerCase(
            BandsLearner({"runs": 3}),
            sample.inputs(SPLIT),
            sample.features(SPLIT),
            shapes,
            {"policy": "baskets1"},
            {"policy": "memory"},
        )


@pytest.fixture(scope="module")
def ivv(reference_data):
    return make_sample({"files": [str(reference_data / "equities" / "IVV-nav.csv")]}, split="published")


@pytest.mark.parametrize(
    ("params", "train", "test"),
    [
        ({"policy": "baskets1", "p1": 1, "p2": 1, "p3": 1}, 238, 512.88),
        ({"policy": "baskets2", "p1": 0, "p2": 0, "p3": 0, "p4": 1}, 238, 512.88),
        ({"policy": "thresholds"}, 333, 486.46),
        ({"policy": "memory"}, 644, 1558.67),
    ],
)
def test_reproduces_the_published_test_gains_to_the_cent(ivv, params, train, test):
    outputs, pools = fit(ivv, **params).outputs, ivv.pools(SPLIT)
    assert round(pools["test"].score(outputs["test"]), 2) == test
    assert pools["eval"].score(outputs["eval"]) == pytest.approx(train, abs=2)


def test_the_published_three_state_gain_is_one_run_among_ours(ivv):
    pool, prices = ivv.pools(SPLIT)["test"], ivv.features(SPLIT)["test"].prices
    runs = (fit(ivv, 1, seed, (prices, prices), policy="three_states") for seed in range(100))
    gains = [pool.score(run.outputs["test"]) for run in runs]
    assert abs(1437.26 - np.mean(gains)) < 3 * np.std(gains)


def test_quartiles_are_sorted_positions_of_the_days_before():
    prices = np.random.default_rng(0).random(HISTORY + 5)
    bands, window = Bands.of(prices), sorted(prices[4:-1])
    assert [bands.lower[-1], bands.median[-1], bands.upper[-1]] == [window[63], window[126], window[189]]
    assert bands.price[-1] == prices[-1]


@given(policy=st.sampled_from(list(DEFAULTS)), day=st.integers(1, 300), factor=st.sampled_from([0.5, 1.7]))
def test_changing_future_days_changes_no_earlier_action(sample, policy, day, factor):
    real = sample.features(SPLIT)["test"].prices
    changed = real.copy()
    changed[HISTORY + day :] *= factor
    before, after = (
        fit(sample, prices=(changed[: HISTORY + 200], prices), policy=policy).outputs["test"]
        for prices in (real, changed)
    )
    assert np.array_equal(before[:day], after[:day])
    assert not np.array_equal(before, after)


def test_the_twin_is_chosen_from_the_fit_episodes_alone(sample):
    assert np.array_equal(sample.inputs(SPLIT).prices, sample.features(SPLIT)["fit"].prices)


@pytest.mark.parametrize(
    ("policy", "name"), [(policy, name) for policy in DEFAULTS for name in DEFAULTS[policy]]
)
def test_every_parameter_changes_the_result(sample, policy, name):
    value = {"lookback": 30, "flat": 0.3}.get(name, 1.02 if "exit" in name else 0.97)
    eager = {"policy": policy, "bear_add": 0.9, "bear_exit": 1.05}  # or few episodes reach the later states
    plain, changed = (fit(sample, **eager | params) for params in ({}, {name: value}))
    assert not np.array_equal(plain.outputs["other_eval"], changed.outputs["other_eval"])


def test_more_runs_lessen_the_noise(sample):
    pool = sample.pools(SPLIT)["test"]
    few, many = (
        np.std([pool.score(fit(sample, runs, seed, policy="baskets2").outputs["test"]) for seed in range(6)])
        for runs in (1, 25)
    )
    assert many < few / 2


def test_the_twin_is_the_best_of_the_deterministic_versions(sample):
    pool = sample.pools(SPLIT)["fit"]
    gains = {
        (buy, sell): pool.score(
            fit(sample, policy="three_states", half_buy=buy, half_sell=sell).outputs["fit"]
        )
        for buy in (0, 1)
        for sell in (0, 1)
    }
    fitted = fit(sample, policy="three_states")
    assert tuple(fitted.diagnostics["twin"].values()) == max(gains, key=gains.get)
    assert pool.score(fitted.outputs["twin_fit"]) == max(gains.values())


def test_sentiment_reads_the_trend_and_needs_no_memory(sample):
    for growth, mood in ((1.001, 1), (1.0001, 0), (0.999, -1)):
        assert set(Bands.of(growth ** np.arange(300.0)).sentiment(252, 0.03)) == {mood}
    bands = Bands.of(sample.inputs(SPLIT).prices)
    for policy, markov in (("sentiment", True), ("memory", False)):
        table = moves(bands, {"policy": policy, **DEFAULTS[policy]})
        assert np.array_equal(table[HALF_BOUGHT], table[HALF_SOLD]) == markov


def test_a_price_that_never_moves_is_never_traded(sample):
    flat = [np.full(500, 10.0)] * 2
    assert not any(fit(sample, prices=flat, policy=policy).outputs["test"].any() for policy in DEFAULTS)


def test_parameters_are_checked_and_those_of_other_policies_left_out():
    effective = BandsLearner({}).effective
    assert effective({"policy": "thresholds", "p1": 0.3}) == effective({"policy": "thresholds"})
    for params in (
        {"policy": "baskets1", "p1": 1.2},
        {"policy": "memory", "bear_exit": 0.9},
        {"policy": "x"},
        {},
    ):
        with pytest.raises(InputError):
            effective(params)
