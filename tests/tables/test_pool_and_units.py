import numpy as np
import pytest

from lab.core.registry import METRICS
from lab.data.table import Period
from lab.stats.horizon import blocks
from lab.tables.pool import TablePool
from lab.tables.timing import Timing
from lab.tables.units import MAX_UNITS, pool_units

HOUR = np.timedelta64(1, "h")


def units(rows, time=None, group=None, **timing):
    period = Period(np.zeros((rows, 0)), np.zeros(rows), time, group)
    return pool_units(period, Timing(**timing), np.random.default_rng(0))


def stamps(days):
    return np.datetime64("2024-01-01T00") + np.arange(0, 24 * days, 6) * HOUR


def stays_whole(code, unit):
    return len(set(zip(code, unit, strict=True))) == len(set(code))


@pytest.mark.parametrize("days", [5, 39, 40, 100, 184, 365, 3000])
def test_a_test_period_is_cut_into_runs_of_whole_days(days):
    time = stamps(days)
    unit, count, *_ = units(len(time), time)
    assert stays_whole(time.astype("M8[D]"), unit)
    assert (np.diff(unit) >= 0).all()
    assert min(days, 9) <= count == len(set(unit)) <= 40
    assert np.ptp(np.bincount(unit)) <= 4


@pytest.mark.parametrize(("days", "memory"), [(182, 1), (182, 7), (700, 21), (182, 36), (182, 37)])
def test_the_horizon_sizes_the_blocks(days, memory):
    found = units(4 * days, stamps(days), horizon=memory, memory=memory)
    assert (found.count, found.independent) == blocks(days, memory)
    pool = TablePool(METRICS["mae"], np.zeros(4 * days), *found[:3], found.unit, worth=found.independent)
    assert pool.independent_units == found.independent


def test_groups_are_the_units_only_where_time_ties_none_to_another():
    group = np.random.default_rng(1).integers(1000, size=5000)
    unit, count, name, *_ = units(5000, stamps(1250), group)
    assert stays_whole(group, unit)
    assert count == MAX_UNITS
    assert "whole groups" in name
    assert units(5000, stamps(1250), group, same_day=True).in_time
    assert units(5000, stamps(1250), group % 10, series=True).in_time
    brief = units(5000, stamps(1250), np.arange(5000) // 7)
    assert brief.in_time and stays_whole(np.arange(5000) // 7, brief.unit)


def test_one_year_stamp_falls_back_to_rows_unless_rows_share_their_year():
    _, count, name, *_ = units(60, np.full(60, 2007.0), by_day=False)
    assert count == 60
    assert "too few (1)" in name
    assert units(60, np.full(60, 2007.0), by_day=False, same_day=True).independent == 0


def pool_of(metric, labels, group=None):
    return TablePool(
        METRICS[metric], labels, *units(len(labels), group=group)[:3], row=np.arange(len(labels))
    )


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
