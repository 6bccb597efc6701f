from dataclasses import replace

import numpy as np
import pytest
from arch.bootstrap import StationaryBootstrap

from lab.market.trading import BUY_AND_HOLD, CASH, MAX_UNITS, Frictions, stationary_weights
from tests.market.pools import make_pool


def random_pool(periods=200, **fields):
    price = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, periods + 1).cumsum())
    return make_pool(price, **fields)


def test_weights_vary_as_those_of_archs_stationary_bootstrap():
    bootstrap = StationaryBootstrap(8, np.arange(100), seed=0)
    theirs = np.array([np.bincount(rows[0], minlength=100) for rows, _ in bootstrap.bootstrap(4_000)])
    ours = stationary_weights(100, 8, 4_000, np.random.default_rng(0))
    assert (ours.sum(axis=1) == 100).all() and ours.min() == 0
    np.testing.assert_allclose(ours.mean(axis=0), 1, atol=0.06)
    for lag in (0, 1, 4, 8, 30):
        found, expected = (np.mean((w - 1) * np.roll(w - 1, lag, axis=1)) for w in (ours, theirs))
        assert found == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("metric", ["net_return", "sharpe"])
def test_a_weighted_score_is_the_score_of_the_repeated_bars(metric):
    pool = random_pool(metric=metric, first=300, span=600, commission=0.001)
    output = pool.baselines()[BUY_AND_HOLD]
    weights = pool.draw_weights(3, np.random.default_rng(0))
    for row, found in zip(weights, pool.weighted(output, weights), strict=True):
        drawn = np.repeat(pool.returns(output), row[300:500].astype(int))
        assert found == pytest.approx(
            drawn.mean() * (1e4 if metric == "net_return" else 365**0.5 / drawn.std())
        )
    assert pool.score(output) == pytest.approx(pool.weighted(output, np.ones((1, 600)))[0])
    assert pool.score(pool.baselines()[CASH]) == 0
    assert np.isnan(pool.weighted(output, np.zeros((1, 600)))).all()


def test_a_long_pool_needs_no_more_weights():
    pool = random_pool(23_456)
    output = pool.baselines()[BUY_AND_HOLD]
    scores = pool.weighted(output, pool.draw_weights(300, np.random.default_rng(0)))
    assert pool.units <= MAX_UNITS
    assert scores.std() == pytest.approx(100 / 23_456**0.5, rel=0.15)


def test_frictions_replace_the_commission_and_scale_every_cost():
    pool = random_pool(commission=0.001, fee=2.0, spread=0.003)
    output = np.repeat(np.arange(200)[:, None] % 2, 2, axis=1)
    for frictions, costs in [
        (Frictions(commission=0.005), {"commission": 0.005}),
        (Frictions(cost_scale=2), {"commission": 0.002, "fee": 4.0, "spread": 0.006}),
    ]:
        np.testing.assert_array_equal(pool.returns(output, frictions), replace(pool, **costs).returns(output))
