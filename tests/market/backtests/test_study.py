from dataclasses import dataclass

import numpy as np
import pytest

from lab.analysis.pooled import Pooled
from lab.core.study import Trial
from lab.core.task import EVAL, TEST
from lab.market.backtests.study import backtest, eval_returns
from lab.market.metrics import NET_RETURN
from lab.market.trading import BUY_AND_HOLD, CASH, Trading, TradingPool
from tests.analysis.cases import Shape, evidence_of


@dataclass(frozen=True, eq=False, kw_only=True)
class Given(TradingPool):
    """The output is the return."""

    @property
    def shape(self):
        return self.periods, 1

    def trade(self, output, frictions=None):
        return Trading(output[:, 0], np.zeros(self.periods), np.ones(self.periods), output[:, 0])

    def baselines(self):
        return {CASH: np.zeros(self.shape), BUY_AND_HOLD: np.sin(np.arange(self.periods))[:, None] / 100}


def evidence(evals, tests):
    """Outputs are trials x 3 repeats x 100 periods. Repeats 0 and 2 share the newer window."""
    days = np.arange(300).astype("datetime64[D]").reshape(3, 100)
    older, newer, last = (Given(metric=NET_RETURN, time=time, periods_per_year=365) for time in days)
    pools = [{EVAL: window, TEST: last} for window in (newer, older, newer)]
    outputs = [
        [{EVAL: on_eval[:, None], TEST: on_test[:, None]} for on_eval, on_test in zip(*trial, strict=True)]
        for trial in zip(evals, tests, strict=True)
    ]
    trials = [Trial(number, {}) for number in range(len(evals))]
    return evidence_of(Shape(100, 0), trials, outputs, [pools] * len(evals))


def backtest_of(cells):
    return backtest(cells, Pooled(cells.folds, TEST), 0, 0)


def test_windows_follow_in_time_and_seeds_count_once():
    evals = np.random.default_rng(0).normal(size=(1, 3, 100))
    expected = np.r_[evals[0, 1], (evals[0, 0] + evals[0, 2]) / 2]
    assert eval_returns(evidence(evals, evals).folds[0], 0) == pytest.approx(expected)


def test_only_the_eval_returns_are_deflated():
    evals, tests = np.random.default_rng(0).normal(0, 0.01, (2, 8, 3, 100))
    before, after, alone = (
        backtest_of(evidence(*outputs))
        for outputs in ((evals, tests), (evals, tests + 0.004), (evals[:1], tests[:1]))
    )
    assert before.search.summary() == after.search.summary()
    assert (before.against[CASH].edge, after.against[CASH].edge) == (False, True)
    assert before.search.deflated < alone.search.deflated
    assert before.test.above()[0] == pytest.approx(alone.test.above()[0])
