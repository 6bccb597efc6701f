"""The tests of a trading study. Only the eval returns, which did the selecting, are deflated.

The tests cover the sample that the verdict is about, and stand under its `backtest` key in `summary.json`.

- The eval returns are each trial's eval windows end to end, with the seeds of one window averaged. With
  several folds they are those of the last search, and in a race those of the windows that every trial
  reached. They give the probability of overfitting.
- The part of them that exposure does not explain gives SPA, and the selected trial's probabilistic and
  deflated Sharpe ratio, under `backtest.eval_apart_from_exposure`. `backtest.eval` has the same tests
  against zero, on which no sentence rests.
- Each trial's bagged output on test gives the selected trial's probabilistic Sharpe ratio, and SPA of all
  trials against cash and against buy-and-hold. A study's `beats_baseline` comes from the selected trial's
  test score, not from SPA.
- Each repeat's own test score gives the interquartile mean, with Yuen's 95% interval. With three repeats or
  fewer it is the plain mean.

The same sample has the figures of the account under `accounts` and `costs`. `attribution.cash` and
`attribution.buy_and_hold` split its gain over each, in basis points a bar, into `net`, `exposure`, `timing`
and `costs`, each also with `_low` and `_high`. Remedies and votes have the same keys under their own
`attribution`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np

from lab.analysis.evidence import Evidence, Fold
from lab.analysis.pooled import Picks, Pooled
from lab.core.task import EVAL, TEST
from lab.market.backtests.exposure import exposure_to
from lab.market.backtests.search import UNTESTABLE, Search, assess
from lab.market.backtests.seeds import interquartile_mean
from lab.market.backtests.sharpe import Moments, moments
from lab.market.backtests.spa import Superiority, spa
from lab.market.trading import TradingPool
from lab.stats.estimate import Missing


@dataclass(frozen=True, eq=False)
class Backtest:
    search: Search  # on the eval returns, against zero
    skill: Search  # on what exposure to the market does not explain of them
    beta: float  # the selected trial's, on eval
    eval_baselines: dict[str, float]  # the annual Sharpe ratio of each, on the same periods
    test: Moments  # of the selected trial's bagged test returns
    against: dict[str, Superiority | Missing]  # each baseline, on the test period
    seeds: np.ndarray  # trials x (interquartile mean, low, high) of the repeats' test scores


def backtest(evidence: Evidence, test: Pooled, picks: Picks, selected: int) -> Backtest:
    """`selected` numbers the last search's winner. Its trials are compared on the windows they share."""
    pool, last = cast(TradingPool, test.pool), evidence.last_search
    last = last.only({trial.number for trial in last.trials}, last.reached.min())
    on_eval = np.column_stack([eval_returns(last, trial) for trial in range(len(last.trials))])
    search = assess(on_eval, pool.periods_per_year, last.position(selected))
    exposure = exposure_to(_end_to_end(last, 0, lambda window, _: window.market), on_eval)
    skill = assess(exposure.rest, pool.periods_per_year, search.best, ranked_in=search)
    returns = np.column_stack([pool.returns(test.output(trial)) for trial in range(len(evidence.trials))])
    against = {
        name: spa(returns - pool.returns(output)[:, None]) or UNTESTABLE
        for name, output in pool.baselines().items()
    }
    held = np.column_stack([eval_returns(last, 0, name) for name in against])
    baselines = dict(zip(against, moments(held).sharpe * search.annual, strict=True))
    reached = np.min([fold.reached for fold in evidence.folds], axis=0)
    seeds = [
        interquartile_mean(np.mean([fold.scores[TEST][trial, :repeats] for fold in evidence.folds], axis=0))
        for trial, repeats in enumerate(reached)
    ]
    on_test = moments(pool.returns(test.output(picks))[:, None])
    return Backtest(
        search, skill, float(exposure.beta[search.best]), baselines, on_test, against, np.array(seeds)
    )


def eval_returns(fold: Fold, trial: int, baseline: str | None = None) -> np.ndarray:
    """A trial's eval windows end to end, traded by it or by a baseline. Seeds on one window are averaged."""

    def returns(pool: TradingPool, repeat: int) -> np.ndarray:
        return pool.returns(pool.baselines()[baseline] if baseline else fold.output(EVAL, trial, repeat))

    return _end_to_end(fold, trial, returns)


def _end_to_end(fold: Fold, trial: int, values: Callable[[TradingPool, int], np.ndarray]) -> np.ndarray:
    windows: dict[np.datetime64, list[np.ndarray]] = {}
    for repeat in range(fold.repeats):
        pool = cast(TradingPool, fold.pool(EVAL, trial, repeat))
        windows.setdefault(pool.time[0], []).append(values(pool, repeat))
    return np.concatenate([np.mean(windows[start], axis=0) for start in sorted(windows)])
