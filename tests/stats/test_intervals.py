import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from lab.stats.auc import weighted_auc
from lab.stats.intervals import edge, interval, jackknife_weights
from lab.stats.reasons import Why

LOSS = (0, math.inf)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def means(values):
    units = min(len(values), 128)
    unit, weights = np.arange(len(values)) % units, jackknife_weights(units)
    return weights @ np.bincount(unit, values) / (weights @ np.bincount(unit))


def aucs(labels, predictions):
    units = min(len(labels), 128)
    return weighted_auc(labels, predictions, np.arange(len(labels)) % units, jackknife_weights(units))


def covers(found, truth):
    return (found.low is None or found.low <= truth) and (found.high is None or truth <= found.high)


def test_a_mean_of_light_tails_gets_students_interval_and_test(rng):
    values = rng.random(31)
    found, test = interval(means(values), 31), edge(means(values), 31)
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert test.low == pytest.approx(
        stats.ttest_1samp(values, 0, alternative="greater").confidence_interval().low
    )


@pytest.mark.parametrize(
    ("rows", "share", "truth"), [(400, 0.02, 0.92), (2_000, 0.02, 0.8), (200, 0.4, 0.945)]
)
def test_an_auc_of_a_rare_class_or_near_one_is_covered(rng, rows, share, truth):
    covered = []
    for _ in range(600):
        labels = rng.random(rows) < share
        scores = aucs(labels, rng.normal(size=rows) + math.sqrt(2) * stats.norm.ppf(truth) * labels)
        found = interval(scores, 128, (0, 1), int(labels.sum()))
        if found.low is not None:
            covered.append(covers(found, truth))
    assert len(covered) > 590
    assert 0.91 <= np.mean(covered) < 0.995


def test_a_perfect_auc_is_as_sure_as_its_rarer_class_allows():
    labels = np.arange(100) < 8
    found = interval(aucs(labels, labels), 100, (0, 1), 8)
    assert (found.low, found.high) == pytest.approx(((1 + stats.binomtest(8, 8).proportion_ci().low) / 2, 1))


def test_heavy_tails_leave_an_end_open_and_light_tails_do_not(rng):
    heavy = [
        interval(np.sqrt(means((rng.lognormal(size=400) - math.exp(0.5)) ** 2)), 128, LOSS)
        for _ in range(500)
    ]
    light = [interval(np.sqrt(means(rng.normal(size=400) ** 2)), 128, LOSS) for _ in range(500)]
    assert 0.91 <= np.mean([covers(found, math.sqrt(math.e * (math.e - 1))) for found in heavy]) <= 0.99
    assert 0.91 <= np.mean([covers(found, 1) for found in light]) <= 0.99
    assert all(found.low > 0 and (found.high or found.reason) for found in heavy)
    assert np.mean([found.high is None for found in light]) < 0.02


def test_a_score_with_only_a_ceiling_is_open_below(rng):
    losses = means(np.append(rng.random(99), 50))
    loss, gain = interval(losses, 100, LOSS), interval(1 - losses, 100, (-math.inf, 1))
    assert (loss.high, gain.low, gain.high) == (None, None, pytest.approx(1 - loss.low))
    assert interval(losses, 100, LOSS, cases=100).high > losses[0]


def test_a_large_ordinary_pool_is_as_narrow_as_the_textbook_says(rng):
    found = [interval(np.sqrt(means(rng.normal(size=5_000) ** 2)), 128, LOSS) for _ in range(50)]
    assert np.mean([each.high - each.low for each in found]) == pytest.approx(2 * 1.96 / 100, rel=0.04)


def test_a_score_that_is_higher_on_each_half_is_doubted_by_that_much(rng):
    scores = means(rng.random(20))
    flattered = scores + 0.1 * (np.arange(23) > 20)
    assert edge(flattered, 20).low == pytest.approx(edge(scores, 20).low - 0.1)
    plain, doubted = interval(scores, 20), interval(flattered, 20)
    assert (doubted.low, doubted.high) == pytest.approx((plain.low - 0.1, plain.high))


def test_noise_is_rarely_an_edge_and_the_detectable_edge_is_found_four_times_in_five(rng):
    labels = np.arange(400) < 8
    assert np.mean([edge(aucs(labels, rng.random(400)) - 0.5, 128).low > 0 for _ in range(600)]) <= 0.07
    tests = [edge(means(rng.normal(size=60)), 60) for _ in range(600)]
    smallest = np.mean([test.detectable for test in tests])
    assert np.mean([test.low + smallest > 0 for test in tests]) == pytest.approx(0.8, abs=0.05)


def test_what_cannot_be_bounded_says_why():
    alone = aucs(np.arange(20) == 3, np.arange(20.0))
    for scores, units, reason in [
        (means(np.arange(4.0)), 4, Why.FEW_UNITS.given(5, 4)),
        (alone, 20, Why.ONE_UNIT),
        (aucs(np.zeros(20), np.arange(20.0)), 20, Why.UNDEFINED),
    ]:
        found = interval(scores, units)
        assert (found.low, found.high, edge(scores, units)) == (None, None, None)
        assert found.reason == reason
    assert interval(means(np.zeros(9)), 9, LOSS).reason is Why.AT_LIMIT
    assert not edge(means(np.zeros(9)), 9).low > 0


@given(st.integers(5, 300), st.floats(0, 1), st.integers(0, 99))
def test_an_interval_holds_its_score_and_stays_within_the_bounds(rows, share, seed):
    scores = means(np.random.default_rng(seed).random(rows) < share)
    found = interval(scores, min(rows, 128), (0, 1), rows)
    assert 0 <= found.low <= found.value <= found.high <= 1
    assert found.low < found.high


def test_blocks_of_time_need_a_larger_edge_but_never_more_than_the_interval_asks():
    for units in (5, 8, 27):
        scores = means(np.random.default_rng(units).normal(size=units))
        assert interval(scores, units).low < edge(scores, units, in_time=True).low < edge(scores, units).low
