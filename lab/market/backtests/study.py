"""The tests of a trading study. Only the eval returns, which did the selecting, are deflated."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from lab.analysis.evidence import Evidence
from lab.core.task import EVAL, TEST
from lab.market.backtests.search import UNTESTABLE, Search, assess
from lab.market.backtests.seeds import interquartile_mean
from lab.market.backtests.sharpe import Moments, moments
from lab.market.backtests.spa import Superiority, spa
from lab.market.trading import TradingPool
from lab.stats.estimate import Missing


@dataclass(frozen=True, eq=False)
class Backtest:
    search: Search  # on the eval returns
    eval_baselines: dict[str, float]  # the annual Sharpe ratio of each, on the same periods
    test: Moments  # of each trial's bagged test returns
    against: dict[str, Superiority | Missing]  # each baseline, on the test period
    seeds: np.ndarray  # trials x (interquartile mean, low, high) of the repeats' test scores


def backtest(sample: Evidence, selected: int) -> Backtest:
    """`selected` is a position in `sample.trials`."""
    trials = range(len(sample.trials))
    pool = cast(TradingPool, sample.pool(TEST, selected, 0))
    search = assess(
        np.column_stack([eval_returns(sample, trial) for trial in trials]), pool.periods_per_year, selected
    )
    returns = np.column_stack([pool.returns(sample.bagged(TEST, trial)) for trial in trials])
    against = {
        name: spa(returns - pool.returns(output)[:, None]) or UNTESTABLE
        for name, output in pool.baselines().items()
    }
    held = np.column_stack([eval_returns(sample, selected, name) for name in against])
    baselines = dict(zip(against, moments(held).sharpe * search.annual, strict=True))
    seeds = np.array([*map(interquartile_mean, sample.scores[TEST])])
    return Backtest(search, baselines, moments(returns), against, seeds)


def eval_returns(sample: Evidence, trial: int, baseline: str | None = None) -> np.ndarray:
    """A trial's eval windows end to end, traded by it or by a baseline. Seeds on one window are averaged."""
    windows: dict[np.datetime64, list[np.ndarray]] = {}
    for repeat in range(sample.repeats):
        pool = cast(TradingPool, sample.pool(EVAL, trial, repeat))
        output = pool.baselines()[baseline] if baseline else sample.output(EVAL, trial, repeat)
        windows.setdefault(pool.time[0], []).append(pool.returns(output))
    return np.concatenate([np.mean(windows[start], axis=0) for start in sorted(windows)])
