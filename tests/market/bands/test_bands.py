from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.errors import InputError
from lab.market.bands.inputs import HISTORY
from lab.market.bands.learner import BandsLearner
from lab.market.bands.policies import DEFAULTS, Bands, moves
from lab.market.bands.whole_shares import HALF_BOUGHT, HALF_SOLD
from tests.learners.contract import Case, LearnerContract
from tests.market.bands.studies import SPLIT, WALK, make_sample


@pytest.fixture(scope="module")
def sample():
    return make_sample(WALK | {"bars": 3_000}, days=200)


def fit(inputs, runs=3, seed=1, **params):
    learner = BandsLearner({"runs": runs})
    return learner.fit(inputs, learner.effective(params), seed, 1)


class TestBands(LearnerContract):
    @pytest.fixture(scope="class")
    @classmethod
    def case(cls, sample):
        shapes = {part: pool.shape for part, pool in sample.pools(SPLIT).items()}
        return Case(
            BandsLearner({"runs": 3}),
            sample.inputs(SPLIT),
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
    outputs, pools = fit(ivv.inputs(SPLIT), **params).outputs, ivv.pools(SPLIT)
    assert round(pools["test"].score(outputs["test"]), 2) == test
    assert pools["eval"].score(outputs["eval"]) == pytest.approx(train, abs=2)


def test_the_published_three_state_gain_is_one_run_among_ours(ivv):
    pool, inputs = ivv.pools(SPLIT)["test"], ivv.inputs(SPLIT)
    inputs = replace(inputs, prices=dict.fromkeys(("fit", "test"), inputs.prices["test"]))
    runs = (fit(inputs, 1, seed, policy="three_states") for seed in range(100))
    gains = [pool.score(run.outputs["test"]) for run in runs]
    assert abs(1437.26 - np.mean(gains)) < 3 * np.std(gains)


def test_quartiles_are_sorted_positions_of_the_days_before():
    prices = np.random.default_rng(0).random(HISTORY + 5)
    bands, window = Bands.of(prices), sorted(prices[4:-1])
    assert [bands.lower[-1], bands.median[-1], bands.upper[-1]] == [window[63], window[126], window[189]]
    assert bands.price[-1] == prices[-1]


@given(policy=st.sampled_from(list(DEFAULTS)), day=st.integers(1, 300), factor=st.sampled_from([0.5, 1.7]))
def test_changing_future_days_changes_no_earlier_action(sample, policy, day, factor):
    inputs = sample.inputs(SPLIT)
    changed = inputs.prices["test"].copy()
    changed[HISTORY + day :] *= factor
    before, after = (
        fit(replace(inputs, prices={"fit": changed[: HISTORY + 200], "test": prices}), policy=policy).outputs[
            "test"
        ]
        for prices in (inputs.prices["test"], changed)
    )
    assert np.array_equal(before[:day], after[:day])
    assert not np.array_equal(before, after)


def test_test_prices_reach_neither_the_eval_output_nor_the_twin(sample):
    inputs = sample.inputs(SPLIT)
    changed = replace(inputs, prices=inputs.prices | {"test": inputs.prices["test"][::-1]})
    before, after = (fit(each, policy="baskets2") for each in (inputs, changed))
    assert np.array_equal(before.outputs["eval"], after.outputs["eval"])
    assert before.diagnostics == after.diagnostics


@pytest.mark.parametrize(
    ("policy", "name"), [(policy, name) for policy in DEFAULTS for name in DEFAULTS[policy]]
)
def test_every_parameter_changes_the_result(sample, policy, name):
    value = {"lookback": 30, "flat": 0.3}.get(name, 1.02 if "exit" in name else 0.97)
    eager = {"policy": policy, "bear_add": 0.9, "bear_exit": 1.05}  # or few episodes reach the later states
    plain, changed = (fit(sample.inputs(SPLIT), **eager | params) for params in ({}, {name: value}))
    assert not np.array_equal(plain.outputs["other_eval"], changed.outputs["other_eval"])


def test_more_runs_lessen_the_noise(sample):
    pool = sample.pools(SPLIT)["test"]
    few, many = (
        np.std(
            [
                pool.score(fit(sample.inputs(SPLIT), runs, seed, policy="baskets2").outputs["test"])
                for seed in range(6)
            ]
        )
        for runs in (1, 25)
    )
    assert many < few / 2


def test_the_twin_is_the_best_of_the_deterministic_versions(sample):
    inputs, pool = sample.inputs(SPLIT), sample.pools(SPLIT)["fit"]
    gains = {
        (buy, sell): pool.score(
            fit(inputs, policy="three_states", half_buy=buy, half_sell=sell).outputs["fit"]
        )
        for buy in (0, 1)
        for sell in (0, 1)
    }
    fitted = fit(inputs, policy="three_states")
    assert tuple(fitted.diagnostics["twin"].values()) == max(gains, key=gains.get)
    assert pool.score(fitted.outputs["twin_fit"]) == max(gains.values())


def test_sentiment_reads_the_trend_and_needs_no_memory(sample):
    for growth, mood in ((1.001, 1), (1.0001, 0), (0.999, -1)):
        assert set(Bands.of(growth ** np.arange(300.0)).sentiment(252, 0.03)) == {mood}
    bands = Bands.of(sample.inputs(SPLIT).prices["fit"])
    for policy, markov in (("sentiment", True), ("memory", False)):
        table = moves(bands, {"policy": policy, **DEFAULTS[policy]})
        assert np.array_equal(table[HALF_BOUGHT], table[HALF_SOLD]) == markov


def test_a_price_that_never_moves_is_never_traded(sample):
    inputs = replace(sample.inputs(SPLIT), prices=dict.fromkeys(("fit", "test"), np.full(500, 10.0)))
    assert not any(fit(inputs, policy=policy).outputs["test"].any() for policy in DEFAULTS)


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
