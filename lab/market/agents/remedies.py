"""What each trial of a named list changes from the first, its baseline. Rates are basis points a bar.

All scores are those of single agents. An interval adds three kinds of luck: that of the seeds and windows,
and those of the train bars and of the test period, which repeats share and so cannot reveal. Test rows are
pooled over the folds; train and validation are their means, and the status is the last fold's.
"""

from dataclasses import astuple, dataclass, replace

import numpy as np

from lab.analysis.evidence import Evidence
from lab.analysis.pooled import Pooled
from lab.core.study import Trial
from lab.core.task import TEST
from lab.market.accounts.attribution import Attribution, split
from lab.market.accounts.performance import trading_pool
from lab.market.agents.curves import Curves
from lab.market.agents.signals import status
from lab.market.trading import Trading
from lab.stats.estimate import Estimate, Student

SHAPE = {"width", "layers"}
NET = 0  # the row of a `split` that has the whole net return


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
    sources: Attribution  # of the change on test
    # Both allow for the number of trials compared.
    gap_sign: int  # -1, 0 or 1: the side of zero on which it lies
    strict_test: Estimate
    idle: bool  # it gave the baseline's very agents

    @property
    def test(self) -> Estimate:
        return self.sources.net

    @property
    def test_sign(self) -> int:
        return _sign(self.strict_test)


@dataclass(frozen=True)
class Remedies:
    outcomes: list[Outcome]  # of every trial
    effects: list[Effect]
    sizes: list[Outcome]  # those that differ from the baseline in size alone, smallest first


class _Scores:
    """The trials' scores by repeat, and the luck of the bars behind them."""

    def __init__(self, evidence: Evidence) -> None:
        self.folds = evidence.block.folds
        self.last, self.test = self.folds[-1], Pooled(self.folds, TEST)
        pool = trading_pool(self.test)
        # For each trial: its curves in each fold, and the terms of its test score by repeat and resampled.
        self.curves, self.by_repeat, self.resampled = [], [], []
        for trial in range(len(evidence.trials)):
            tradings = [*map(pool.trade, self.test.single_outputs(trial))]
            self.curves.append([Curves.of(fold, trial) for fold in self.folds])
            self.by_repeat.append(np.hstack([split(pool, trading) for trading in tradings]))
            self.resampled.append(split(pool, Trading(*np.mean(tradings, axis=0)), self.test.weights))

    def outcome(self, trial: int) -> Outcome:
        curves, cell = self.curves[trial], self.last.diagnostics[trial][0]
        train, validation = (
            _over_folds([each.rate(curve, each.kept) for each in curves]) for curve in ("train", "validation")
        )
        period = self.test.student(self.resampled[trial][NET])
        return Outcome(
            self.last.trials[trial],
            cell["weights"],
            cell["train_rows"],
            status(curves[-1], curves[-1].kept),
            train=train.estimate(),
            validation=validation.estimate(),
            test=self._estimate(self.by_repeat[trial][NET], period),
            gap=self._estimate(self._gap(trial), period + train),
        )

    def effect(self, trial: int, looks: int) -> Effect:
        train = _over_folds([self._train_effect(trial, fold) for fold in range(len(self.folds))])
        by_repeat, resampled = (terms[trial] - terms[0] for terms in (self.by_repeat, self.resampled))
        period = self.test.student(resampled[NET])
        gap = self._gap(trial) - self._gap(0), period + train
        return Effect(
            trial,
            self._estimate(*gap),
            Attribution.of(
                lambda each, bars: self._estimate(each, self.test.student(bars)), by_repeat, resampled
            ),
            gap_sign=_sign(self._estimate(*gap, looks)),
            strict_test=self._estimate(by_repeat[NET], period, looks),
            idle=all(fold.diagnostics[trial] == fold.diagnostics[0] for fold in self.folds),
        )

    def _train_effect(self, trial: int, fold: int) -> Student:
        own, other, cells = self.curves[trial][fold], self.curves[0][fold], self.folds[fold].diagnostics
        if cells[trial][0]["train_rows"] == cells[0][0]["train_rows"]:
            return own.rate("train", own.kept, other.segments("train", other.kept))
        return own.rate("train", own.kept) - other.rate("train", other.kept)

    def _gap(self, trial: int) -> np.ndarray:
        train = [curves.segments("train", curves.kept).mean(axis=1) for curves in self.curves[trial]]
        return np.mean(train, axis=0) - self.by_repeat[trial][NET]

    def _estimate(self, by_repeat: np.ndarray, bars: Student, looks: int = 1) -> Estimate:
        # Uncorrected, as in every claim about a procedure: it is about other seeds on this train period.
        repeats = replace(self.last.splits, eval_to_fit=0.0).student(by_repeat)
        total = repeats + replace(bars, value=0.0)
        return total.estimate(looks, self.last.splits.why_no_spread)


def _over_folds(rates: list[Student]) -> Student:
    """Folds may share train bars, so their errors are not taken to cancel."""
    return Student(*map(float, np.mean([astuple(rate) for rate in rates], axis=0)))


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
