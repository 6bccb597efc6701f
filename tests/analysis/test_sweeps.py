import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.analysis.draws import split_variance
from lab.analysis.levers import Lever, clear_leader
from lab.analysis.sweeps import by_repeats, by_trials
from lab.report.wording import bounded, number
from lab.stats.estimate import Estimate
from lab.stats.search import replay, wins_among_fewer_trials


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 9)), min_size=1, max_size=12))
def test_a_replay_equals_a_plain_loop(trials):
    evals, tests = np.array(trials, float).T
    curves, leaders = replay(evals, evals, tests), []
    for at in range(len(trials)):
        leaders.append(tests[evals[: at + 1].argmax()])
        assert curves["test"][at] == leaders[-1]
        assert curves["regret"][at] == tests[: at + 1].max() - leaders[-1]
        assert curves["overtuning"][at] == max(leaders) - leaders[-1]
        progress = max(leaders) - tests[0]
        relative = (max(leaders) - leaders[-1]) / progress if progress else np.nan
        assert curves["relative_overtuning"][at] == pytest.approx(relative, nan_ok=True)


@pytest.mark.parametrize("count", [1, 3, 6])
def test_the_chance_of_winning_a_smaller_search_is_that_of_all_subsets(count):
    winners = [min(subset) for subset in itertools.combinations(range(6), count)]
    assert wins_among_fewer_trials(6, count) == pytest.approx(
        np.bincount(winners, minlength=6) / len(winners)
    )


def test_bands_stop_at_a_tenth_of_the_trials_and_the_curve_ends_at_the_selected():
    evals, tests = -np.random.default_rng(0).random((2, 1000))
    curve = by_trials(np.array([[evals], [evals], [tests]]), sign=-1)
    assert curve.trials[curve.test_low.notna()].max() == 100
    assert (curve.test_low <= curve.test_high)[curve.test_low.notna()].all()
    assert curve.iloc[-1][["trials", "test"]].tolist() == pytest.approx([1000, -tests[evals.argmax()]])


def test_more_repeats_pick_better_and_flatter_less():
    truth = np.linspace(0, 1, 30)
    curve = by_repeats(
        truth[:, None] + np.random.default_rng(0).normal(size=(1, 30, 40)), truth[None], sign=1
    )
    first, later = curve.iloc[0], curve.iloc[19]
    assert later.test > first.test + 0.05
    assert later["eval"] < first["eval"]
    assert later.regret == pytest.approx(1 - later.test)


def test_the_variance_split_recovers_planted_components():
    rng = np.random.default_rng(0)
    shapes = {3: (1, 400, 1), 2: (300, 1, 1), 4: (300, 400, 3)}
    split = split_variance(sum(sd * rng.normal(size=shape) for sd, shape in shapes.items()))
    assert [split[name].value for name in ("trial", "draw", "repeat")] == pytest.approx([9, 4, 16], rel=0.2)


def test_a_flat_end_of_the_trial_curve_does_not_make_another_lever_the_leader():
    flat, data = Estimate(0, -0.001, 0.001), Lever("data", Estimate(0.01, 0.008, 0.012))
    assert clear_leader([Lever("trials", flat, ceiling=0.002), data]) is data
    assert clear_leader([Lever("trials", flat, ceiling=0.02), data]) is None


def test_numbers_keep_their_digits_at_any_scale():
    assert [number(x) for x in (0.84123, 0.00010449, -12.3456, 12345.6)] == [
        "0.8412",
        "0.000104",
        "-12.35",
        "12,346",
    ]
    assert bounded(Estimate(-1e-9, -1e-4, 2e-4)) == "0.00000 (-0.00010 to 0.00020)"
