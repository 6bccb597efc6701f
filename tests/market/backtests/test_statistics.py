import itertools
import math
import statistics

import numpy as np
import pytest
from arch.bootstrap import SPA
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter

from lab.market.backtests.cscv import cscv
from lab.market.backtests.search import assess
from lab.market.backtests.seeds import interquartile_mean
from lab.market.backtests.sharpe import luck_threshold, moments, probabilistic_sharpe
from lab.market.backtests.spa import spa
from lab.stats.estimate import Missing


def noise(periods, strategies, seed=0):
    return 0.01 * np.random.default_rng(seed).standard_normal((periods, strategies))


def test_probabilistic_sharpe_matches_the_published_values():
    assert probabilistic_sharpe(0.458, 24) == pytest.approx(0.982, abs=5e-4)
    assert probabilistic_sharpe(0.458, 24, -2.448, 10.164) == pytest.approx(0.913, abs=5e-4)


@pytest.mark.parametrize(("trials", "deflated"), [(100, 0.9004), (46, 0.9505)])
def test_deflated_sharpe_matches_the_published_values(trials, deflated):
    assert luck_threshold(100, 0.5 / 250) == pytest.approx(0.1132, abs=5e-5)
    threshold = luck_threshold(trials, 0.5 / 250)
    assert probabilistic_sharpe(2.5 / math.sqrt(250), 1250, -3, 10, threshold) == pytest.approx(
        deflated, abs=5e-5
    )


def test_moments_match_scipy_over_each_strategys_own_periods():
    returns = np.expm1(30 * noise(80, 2))
    returns[:30, 1] = np.nan
    own = returns[30:, 1]
    expected = [
        50,
        own.mean(),
        own.std(ddof=1),
        own.mean() / own.std(ddof=1),
        stats.skew(own),
        stats.kurtosis(own) + 3,
    ]
    assert [values[1] for values in moments(returns)] == pytest.approx(expected)


def plain_cscv(returns, blocks):
    def sharpes(chosen):
        rows = [row for block in chosen for row in returns[edges[block] : edges[block + 1]].tolist()]
        return [
            statistics.fmean(column) / (statistics.stdev(column) or math.inf)
            for column in zip(*rows, strict=True)
        ]

    edges = [block * len(returns) // blocks for block in range(blocks + 1)]
    splits = []
    for half in itertools.combinations(range(blocks), blocks // 2):
        inside, outside = sharpes(half), sharpes(sorted(set(range(blocks)) - set(half)))
        best = inside.index(max(inside))
        splits.append((inside[best], outside[best], stats.rankdata(outside)[best] / (len(outside) + 1)))
    return np.array(splits)


@given(st.integers(12, 40), st.integers(2, 6), st.sampled_from([2, 4, 6]), st.integers(0, 99))
def test_cscv_equals_a_plain_loop(periods, strategies, blocks, seed):
    returns = noise(periods, strategies, seed)
    if seed % 2:  # cash, and two strategies alike
        returns = np.column_stack([returns, np.zeros(periods), returns[:, 0]])
    result, plain = cscv(returns, blocks), plain_cscv(returns, blocks)
    assert np.sort([result.inside, result.outside, result.rank]) == pytest.approx(np.sort(plain.T), abs=1e-9)
    logits = np.log(plain[:, 2] / (1 - plain[:, 2]))
    assert result.probability == pytest.approx(np.mean(np.heaviside(-logits, 0.5)))


@pytest.mark.parametrize("strategies", [3, 20])
def test_overfitting_is_a_half_for_noise(strategies):
    studies = [cscv(noise(160, strategies, seed), 8).probability for seed in range(300)]
    assert np.mean(studies) == pytest.approx(0.5, abs=0.04)


def test_the_best_of_200_noise_strategies_is_rarely_an_edge():
    # Each winner would pass a test that ignores the search. benchmarks/backtest.py measures the rate closely.
    studies = [noise(100, 200, seed) for seed in range(100)]
    assert np.mean([moments(returns).above().max() > 0.95 for returns in studies]) == 1
    assert np.mean([spa(returns, resamples=200).edge for returns in studies]) <= 0.07


def test_a_planted_edge_is_found_by_every_test():
    returns = noise(1_000, 200)
    returns[:, 17] += 0.002
    search = assess(returns, 252)
    assert (search.best, search.edge, list(np.flatnonzero(search.superiority.better))) == (17, True, [17])
    assert search.deflated > 0.95
    assert search.overfitting.probability < 0.1


def test_spa_on_batches_agrees_with_arch_on_every_period():
    returns = noise(2_000, 10, seed=1)
    whole = SPA(np.zeros(2_000), -returns, block_size=8, seed=1)
    whole.compute()
    assert spa(returns).p_value == pytest.approx(whole.pvalues["consistent"], abs=0.06)


def test_the_detectable_edge_of_one_strategy_is_the_textbook_one():
    _, sharpe = assess(noise(2_520, 1), 252).detectable()
    assert sharpe == pytest.approx((1.645 + 0.842) / math.sqrt(10), rel=0.1)


def test_short_and_idle_strategies_neither_win_nor_hide_an_edge():
    returns = noise(2_000, 30)
    returns[:, 0] += 0.0012
    returns[:-40, 1:20] = np.nan
    returns[:-3, 20], returns[-3:, 20] = np.nan, [0.01, 0.011, 0.012]
    returns[:, 21], returns[:, 22] = 0, 0.0001
    search = assess(returns, 252)
    assert (search.best, search.edge) == (0, True)
    assert list(np.flatnonzero(~search.superiority.tested)) == [20, 21, 22]


def test_returns_that_never_vary_give_reasons_and_no_numbers():
    search = assess(np.zeros((50, 3)), 252)
    assert isinstance(search.superiority, Missing)
    assert isinstance(search.overfitting, Missing)
    assert search.edge is None
    assert math.isnan(search.deflated)


@pytest.mark.parametrize("seeds", [3, 8, 20])
def test_the_interquartile_mean_matches_scipy_and_its_interval_covers(seeds):
    scores = np.random.default_rng(0).standard_t(5, (1_500, seeds))
    centre, low, high = np.transpose([*map(interquartile_mean, scores)])
    assert centre == pytest.approx(stats.trim_mean(scores, 0.25, axis=1))
    assert np.mean((low < 0) & (high > 0)) == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize(("periods", "strategies", "echo"), [(60, 200, 0.3), (24, 20, 0.5)])
def test_a_short_history_of_smoothed_noise_is_rarely_an_edge(periods, strategies, echo):
    studies = [lfilter([1], [1, -echo], noise(periods, strategies, seed), axis=0) for seed in range(150)]
    assert np.mean([spa(returns, resamples=100).edge for returns in studies]) <= 0.07


def test_an_edge_in_smoothed_returns_is_still_found():
    assert spa(lfilter([1], [1, -0.3], noise(120, 20) + 0.006 * (np.arange(20) == 4), axis=0)).better[4]


def test_the_detectable_edge_is_found_four_times_in_five():
    smallest = np.array(
        [spa(noise(60, 5, seed), 100).detectable / 60 for seed in range(1_000, 1_020)]
    ).ravel()
    found = [
        spa(noise(60, 5, seed) + edge * (np.arange(5) == 0), 100).better[0]
        for seed, edge in enumerate(np.tile(smallest, 3))
    ]
    assert np.mean(found) == pytest.approx(0.8, abs=0.05)


def test_nothing_speaks_for_an_edge_where_every_strategy_loses():
    assert spa(noise(300, 2) - 0.003).p_value == 1


def test_seeming_mean_reversion_does_not_pass_for_low_risk():
    reverting = lfilter([1, 0, -0.8], [1], noise(250, 1), axis=0)
    reverting += 0.0005 - reverting.mean()
    assert stats.ttest_1samp(reverting[:, 0], 0, alternative="greater").pvalue > 0.2
    assert not spa(reverting).edge
