import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from lab.stats.auc import weighted_auc
from lab.stats.horizon import STRICT, Horizon, blocks, estimate_horizon
from lab.stats.intervals import edge, interval, jackknife_weights


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def days(count):
    return np.datetime64("2015-01-01") + np.arange(count)


def overlapping(rng, steps, horizon, series=1):
    walk = rng.normal(size=(steps + horizon, series)).cumsum(axis=0)
    return (walk[horizon:] - walk[:-horizon]) / np.sqrt(horizon)


@pytest.mark.parametrize("horizon", [5, 20, 60])
@pytest.mark.parametrize("label", [np.sign, np.positive, np.exp])
def test_an_overlapping_label_gives_its_length_in_calendar_days_or_a_little_more(rng, horizon, label):
    time = np.busday_offset("2015-01-01", np.arange(1_500))
    found = [estimate_horizon(label(overlapping(rng, 1_500, horizon)[:, 0]), time).length for _ in range(15)]
    assert 1 <= np.median(found) / (horizon * 7 / 5) <= 1.6


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        (np.arange(5_000) / 4, 18),
        (np.datetime64("2020-01-01T00", "ns") + np.arange(5_000) * np.timedelta64(1, "h"), 3),
        (np.datetime64("2020-01-01T00:00") + np.arange(5_000), 72 / 1_440),
    ],
)
def test_the_length_is_in_days_or_in_the_numbers_given(rng, time, expected):
    assert 1 <= estimate_horizon(overlapping(rng, 5_000, 72)[:, 0], time).length / expected <= 2


def test_irregular_rows_and_weak_slow_dependence(rng):
    rows = rng.integers(2_000, size=700)
    assert 20 <= estimate_horizon(overlapping(rng, 2_000, 20)[rows, 0], days(2_000)[rows]).length <= 45
    weak = 0.2 * overlapping(rng, 20_000, 200)[:, 0] + rng.normal(size=20_000)
    assert 180 <= estimate_horizon(weak, np.arange(20_000)).length <= 350


def test_a_panel_is_read_with_or_without_its_groups(rng):
    labels, time, group = overlapping(rng, 900, 21, 10), days(900).repeat(10), np.tile(np.arange(10), 900)
    assert 18 <= estimate_horizon((labels + rng.normal(size=10)).ravel(), time).length <= 40
    ranked_each_day = labels.argsort(axis=1).argsort(axis=1).ravel()
    assert 21 <= estimate_horizon(ranked_each_day, time, group).length <= 35


def test_groups_that_come_and_go_at_their_own_level_are_no_dependence(rng):
    group = np.arange(1_000) // 100
    assert (
        estimate_horizon(3 * rng.normal(size=10)[group] + rng.normal(size=1_000), days(1_000), group).length
        == 0
    )


@pytest.mark.parametrize("share", [0.5, 0.02])
@pytest.mark.parametrize(("level", "most"), [(0.05, 10), (STRICT, 1)])
def test_independent_labels_have_no_horizon(rng, share, level, most):
    found = [
        estimate_horizon(rng.random(900) < share, rng.choice(days(300), 900), level=level) for _ in range(200)
    ]
    assert sum(each != Horizon(0, False) for each in found) <= most


def test_a_stricter_level_asks_for_more_evidence(rng):
    faint = [0.3 * overlapping(rng, 500, 5)[:, 0] + rng.normal(size=500) for _ in range(60)]
    usual, strict = (
        sum(estimate_horizon(labels, days(500), level=level).length > 0 for labels in faint)
        for level in (0.05, STRICT)
    )
    assert strict < usual


def test_a_day_effect_is_told_apart_from_dependence_between_days(rng):
    labels = (rng.normal(size=(180, 50)) + 0.5 * rng.normal(size=(180, 1))).ravel() > 1
    time = days(180).repeat(50) + rng.integers(1_440, size=9_000).astype("timedelta64[m]")
    assert estimate_horizon(labels, time) == Horizon(0, True)


@pytest.mark.parametrize(
    "pattern",
    [np.arange(1_000) / 200, 1.5 * np.sin(np.arange(1_000) * 2 * np.pi / 365)],
    ids=["trend", "season"],
)
def test_a_trend_or_season_is_not_a_horizon(rng, pattern):
    assert estimate_horizon(pattern + rng.normal(size=1_000), days(1_000)).length == 0
    assert 5 <= estimate_horizon(pattern + overlapping(rng, 1_000, 5)[:, 0], days(1_000)).length <= 10


@given(st.integers(0, 300), st.integers(1, 200), st.integers(1, 4), st.integers(0, 99))
def test_any_table_gives_a_length_within_its_span_in_any_order_of_rows(rows, steps, groups, seed):
    rng = np.random.default_rng(seed)
    time, group = rng.integers(steps, size=rows), rng.integers(groups, size=rows)
    labels, order = overlapping(rng, steps, 8)[time, 0] > seed % 3, rng.permutation(rows)
    found = estimate_horizon(labels, time, group).length
    assert 0 <= found < steps
    assert estimate_horizon(labels[order], time[order], group[order]).length == pytest.approx(found)


def test_fewer_than_five_horizons_amount_to_no_units():
    assert [blocks(span, 10) for span in (3, 49, 50, 640, 1e6)] == [(1, 0), (4, 0), (5, 5), (12, 8), (40, 27)]


def test_blocks_cover_the_auc_of_momentum_on_random_walks(rng):
    count, units = blocks(300, estimate_horizon(overlapping(rng, 1_200, 21)[:, 0], np.arange(1_200)).length)
    unit, covered, beats = (np.arange(300) * count // 300).repeat(10), [], []
    for _ in range(400):
        returns = overlapping(rng, 321, 21, 10)
        scores = weighted_auc(returns[21:].ravel() > 0, returns[:-21].ravel(), unit, jackknife_weights(count))
        found = interval(scores, units, (0, 1), 1_000)
        covered.append(found.low < 0.5 < found.high)
        beats.append(edge(scores - 0.5, units).low > 0)
    assert 0.91 <= np.mean(covered) <= 0.99
    assert np.mean(beats) <= 0.07


def test_weak_dependence_gets_more_blocks_and_they_still_cover_the_mean(rng):
    def spells(steps):
        return lfilter([1], [1, -0.35], rng.normal(size=steps))

    covered, counts = [], []
    for _ in range(300):
        found = estimate_horizon(spells(180), np.arange(180))
        count, units = blocks(180, max(found.memory, 1), 180 * found.weak)
        weights = jackknife_weights(count)[:, np.arange(180) * count // 180]
        mean = interval(weights @ spells(180) / weights.sum(axis=1), units)
        covered.append(mean.low is None or mean.low < 0 < mean.high)
        counts.append(count)
    assert 0.91 <= np.mean(covered) <= 0.99
    assert np.median(counts) >= 18
    strong = estimate_horizon(overlapping(rng, 1_200, 21)[:, 0], np.arange(1_200))
    assert (strong.weak, strong.memory) == (False, strong.length)
