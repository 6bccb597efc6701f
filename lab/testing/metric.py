"""What every metric promises the intervals that are made from it."""

from dataclasses import replace

import numpy as np
import pytest

from lab.core.metric import find_metric
from lab.core.task import Pool

Scored = tuple[Pool, np.ndarray, np.ndarray]


class MetricContract:
    """Needs the fixture `scored`: a pool that has the metric, a good output and a worse one."""

    def test_loads_by_name(self, scored: Scored) -> None:
        pool, good, _ = scored
        found = find_metric(pool.metric.name, pool.metric.suits[0], getattr(pool, "classes", ()))
        assert (found.name, found.sign) == (pool.metric.name, pool.metric.sign)
        assert replace(pool, metric=found).score(good) == pool.score(good)

    def test_the_better_output_wins_within_the_bounds(self, scored: Scored) -> None:
        pool, good, worse = scored
        scores, (lowest, highest) = (pool.score(good), pool.score(worse)), pool.metric.bounds
        assert pool.metric.sign * (scores[0] - scores[1]) > 0
        assert lowest <= min(scores) <= max(scores) <= highest

    def test_each_row_of_weights_gives_its_own_score(self, scored: Scored) -> None:
        pool, good, _ = scored
        weights = pool.draw_weights(5, np.random.default_rng(0))
        together = pool.weighted(good, weights)
        assert together == pytest.approx(np.array([pool.weighted(good, row[None])[0] for row in weights]))
        assert np.ptp(together) > 0

    def test_scoring_changes_neither_the_output_nor_the_weights(self, scored: Scored) -> None:
        pool, good, _ = scored
        output, weights = good.copy(), np.ones((1, pool.units))
        pool.weighted(output, weights)
        assert np.array_equal(output, good) and (weights == 1).all()
