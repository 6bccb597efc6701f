"""What each trial of a named list changes from the first, its baseline. Rates are basis points a bar.

All scores are those of single agents. An interval adds three kinds of luck: that of the repeats (corrected
t), and those of the train bars and of the test period, which repeats share and so cannot reveal. Test
rows are pooled over the folds; the curves are those of the last fold.
"""

from dataclasses import dataclass, replace

import numpy as np

from lab.analysis.evidence import Evidence
from lab.analysis.pooled import Pooled
from lab.core.study import Trial
from lab.core.task import TEST
from lab.market.accounts.performance import net_return, trading_pool
from lab.market.agents.curves import Curves
from lab.market.agents.signals import status
from lab.market.metrics import BASIS_POINTS
from lab.stats.bootstrap import student
from lab.stats.estimate import Estimate, Student

SHAPE = {"width", "layers"}


@dataclass(frozen=True)
class Outcome:
    trial: Trial
    weights: int
    train_rows: int
    status: str
    train: Estimate
    validation: Estimate
    test: Estimate
    gap: Estimate  # train less test


@dataclass(frozen=True)
class Effect:
    """The remedy less the baseline, paired by repeat."""

    position: int  # among the evidence's trials
    gap: Estimate
    test: Estimate
    # -1, 0 or 1: the side of zero on which each lies, allowing for the number of trials compared.
    gap_sign: int
    test_sign: int
    idle: bool  # it gave the baseline's very agents


@dataclass(frozen=True)
class Remedies:
    outcomes: list[Outcome]  # of every trial
    effects: list[Effect]
    sizes: list[Outcome]  # those that differ from the baseline in size alone, smallest first


class _Scores:
    """The trials' scores by repeat, and the luck of the bars behind them."""

    def __init__(self, evidence: Evidence) -> None:
        self.fold, test = evidence.block.folds[-1], Pooled(evidence.block.folds, TEST)
        self.curves, self.test, self.resampled, self.units = [], [], [], test.units
        for trial in range(len(evidence.trials)):
            returns = np.array([*map(trading_pool(test).returns, test.single_outputs(trial))])
            self.curves.append(Curves.of(self.fold, trial))
            self.test.append(returns.mean(axis=1) * BASIS_POINTS)
            self.resampled.append(net_return(test, returns.mean(axis=0)))

    def outcome(self, trial: int) -> Outcome:
        curves, cell = self.curves[trial], self.fold.diagnostics[trial][0]
        train, validation = (curves.rate(curve, curves.kept) for curve in ("train", "validation"))
        period = student(self.resampled[trial], self.units)
        return Outcome(
            self.fold.trials[trial],
            cell["weights"],
            cell["train_rows"],
            status(curves, curves.kept),
            train=train.estimate(),
            validation=validation.estimate(),
            test=self._estimate(self.test[trial], period),
            gap=self._estimate(self._gap(trial), period + train),
        )

    def effect(self, trial: int, looks: int) -> Effect:
        cells, baseline = self.fold.diagnostics[trial], self.fold.diagnostics[0]
        own, other = self.curves[trial], self.curves[0]
        if cells[0]["train_rows"] == baseline[0]["train_rows"]:
            train = own.rate("train", own.kept, other.segments("train", other.kept))
        else:
            train = own.rate("train", own.kept) - other.rate("train", other.kept)
        period = student(self.resampled[trial] - self.resampled[0], self.units)
        gap, test = (
            (self._gap(trial) - self._gap(0), period + train),
            (self.test[trial] - self.test[0], period),
        )
        return Effect(
            trial,
            self._estimate(*gap),
            self._estimate(*test),
            gap_sign=_sign(self._estimate(*gap, looks)),
            test_sign=_sign(self._estimate(*test, looks)),
            idle=cells == baseline,
        )

    def _gap(self, trial: int) -> np.ndarray:
        curves = self.curves[trial]
        return curves.segments("train", curves.kept).mean(axis=1) - self.test[trial]

    def _estimate(self, by_repeat: np.ndarray, bars: Student, looks: int = 1) -> Estimate:
        total = self.fold.splits.student(by_repeat) + replace(bars, value=0.0)
        return total.estimate(looks, self.fold.splits.why_no_spread)


def compare_remedies(evidence: Evidence) -> Remedies:
    scores = _Scores(evidence)
    outcomes = [scores.outcome(trial) for trial in range(len(evidence.trials))]
    sizes = [outcome for outcome in outcomes if _but_shape(outcome) == _but_shape(outcomes[0])]
    effects = [scores.effect(trial, len(outcomes) - 1) for trial in range(1, len(outcomes))]
    return Remedies(outcomes, effects, sorted(sizes, key=lambda outcome: outcome.weights))


def _sign(estimate: Estimate) -> int:
    return estimate.positive - estimate.negative


def _but_shape(outcome: Outcome) -> dict[str, object]:
    return {name: value for name, value in outcome.trial.params.items() if name not in SHAPE}
