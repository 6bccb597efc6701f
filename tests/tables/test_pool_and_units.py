import numpy as np
import pytest

from lab.core.registry import METRICS
from lab.tables.pool import TablePool
from lab.tables.units import MAX_UNITS, assign_units, days_of

HOUR = np.timedelta64(1, "h")


def units(rows, time=None, group=None, consecutive=False):
    return assign_units(rows, time, group, consecutive, np.random.default_rng(0))


def stamps(days):
    return np.datetime64("2024-01-01T00") + np.arange(0, 24 * days, 6) * HOUR


def stays_whole(code, unit):
    return len(set(zip(code, unit, strict=True))) == len(set(code))


def test_days_follow_the_calendar_and_numbers_their_order():
    assert days_of(stamps(2)[::-1]).tolist() == [1] * 4 + [0] * 4
    assert days_of(np.array([2021.5, 1999, 2021.5])).tolist() == [1, 0, 1]


@pytest.mark.parametrize("days", [5, 39, 40, 100, 184, 365, 3000])
def test_a_test_period_is_cut_into_runs_of_whole_days(days):
    time = stamps(days)
    unit, count, _ = units(len(time), time, consecutive=True)
    assert stays_whole(days_of(time), unit)
    assert (np.diff(unit) >= 0).all()
    assert min(days, 20) <= count == len(set(unit)) <= 40
    assert np.ptp(np.bincount(unit)) <= 4


def test_half_a_year_is_resampled_by_week_and_a_holdout_by_day():
    assert units(728, stamps(182), consecutive=True)[1:] == (26, "26 blocks of 7 days")
    assert units(144, stamps(36))[1:] == (36, "36 days")


def test_groups_stay_whole_when_they_are_bundled():
    group = np.random.default_rng(1).integers(1000, size=5000)
    unit, count, name = units(5000, stamps(1250), group, consecutive=True)
    assert stays_whole(group, unit)
    assert count == MAX_UNITS
    assert "whole groups" in name


def test_one_year_stamp_falls_back_to_rows_and_says_so():
    _, count, name = units(60, np.full(60, 2007), consecutive=True)
    assert count == 60
    assert "too few (1)" in name


def pool_of(metric, labels, group=None):
    return TablePool(METRICS[metric], labels, *units(len(labels), group=group), row=np.arange(len(labels)))


def test_one_large_group_among_small_ones_counts_as_few_units():
    group = np.append(np.zeros(900, int), np.arange(1, 101))
    assert pool_of("auc", np.arange(1000) % 2, group).independent_units == 1


def test_the_papers_resamples_average_to_the_pool_and_spread_like_fresh_samples():
    labels = np.random.default_rng(2).normal(size=4000)
    pool, output = pool_of("mae", labels), np.zeros((4000, 1))
    resamples = pool.test_resamples(output)
    assert resamples.mean() == pytest.approx(pool.score(output), abs=2e-4)
    assert resamples.std(ddof=1) == pytest.approx(np.abs(labels).std() / np.sqrt(4000), rel=0.4)
    assert (resamples == pool.test_resamples(output)).all()


def test_a_resample_draws_as_many_units_as_there_are():
    weights = pool_of("auc", np.arange(50) % 2).draw_weights(400, np.random.default_rng(0))
    assert (weights.sum(axis=1) == 50).all()
    assert (weights == 0).mean() == pytest.approx((1 - 1 / 50) ** 50, abs=0.01)
