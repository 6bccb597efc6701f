"""What each trial of a named list changes from the first, its baseline. Rates are basis points a bar.

All scores are those of single agents. An interval adds three kinds of luck: that of the repeats (corrected
t), and those of the train bars and of the test period, which repeats share and so cannot reveal.
"""

from dataclasses import dataclass, replace

import numpy as np

from lab.analysis.bootstrap import Bootstrap, standard_error
from lab.analysis.evidence import Evidence
from lab.analysis.repeats import Repeats
from lab.core.task import TEST
from lab.market.agents.curves import Curves
from lab.market.agents.rates import Rate
from lab.market.agents.signals import status
from lab.market.metrics import BASIS_POINTS
from lab.market.trading import TradingPool
from lab.search.trials import Trial
from lab.stats.estimate import Estimate

SIZE_ONLY = "size-"  # a trial whose name starts so is no remedy: it is there for the curve of sizes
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
    # -1, 0 or 1: the side of zero on which each lies, allowing for the number of remedies tried.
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

    def __init__(self, evidence: Evidence, pool: TradingPool) -> None:
        self.evidence, self.repeats = evidence, Repeats.of(evidence)
        trials = range(len(evidence.trials))
        self.curves = [Curves.of(evidence, trial) for trial in trials]
        self.bootstrap = Bootstrap(pool)
        self.test, self.resampled = [], []
        for trial in trials:
            returns = np.array(
                [pool.returns(evidence.output(TEST, trial, at)) for at in range(evidence.repeats)]
            )
            self.test.append(returns.mean(axis=1) * BASIS_POINTS)
            self.resampled.append(
                pool.moments(returns.mean(axis=0), self.bootstrap.weights)[0] * BASIS_POINTS
            )

    def outcome(self, trial: int) -> Outcome:
        curves, cell = self.curves[trial], self.evidence.diagnostics[trial][0]
        train, validation = (curves.rate(curve, curves.kept) for curve in ("train", "validation"))
        period = self._period(self.resampled[trial])
        return Outcome(
            self.evidence.trials[trial],
            cell["weights"],
            cell["train_rows"],
            status(curves, curves.kept),
            train=train.estimate(),
            validation=validation.estimate(),
            test=self._estimate(self.test[trial], period),
            gap=self._estimate(self._gap(trial), period + train),
        )

    def effect(self, trial: int, looks: int) -> Effect:
        cells, baseline = self.evidence.diagnostics[trial], self.evidence.diagnostics[0]
        own, other = self.curves[trial], self.curves[0]
        if cells[0]["train_rows"] == baseline[0]["train_rows"]:
            train = own.rate("train", own.kept, other.segments("train", other.kept))
        else:
            train = own.rate("train", own.kept) - other.rate("train", other.kept)
        period = self._period(self.resampled[trial] - self.resampled[0])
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

    def _period(self, resampled: np.ndarray) -> Rate:
        return Rate(resampled[0], standard_error(resampled, self.bootstrap.units), self.bootstrap.units - 1)

    def _estimate(self, by_repeat: np.ndarray, bars: Rate, looks: int = 1) -> Estimate:
        se, df = self.repeats.standard_error(by_repeat)
        rate = Rate(float(by_repeat.mean()), float(se), float(df)) + replace(bars, value=0.0)
        return rate.estimate(looks, self.repeats.why_no_spread)


def compare_remedies(evidence: Evidence, pool: TradingPool) -> Remedies:
    scores = _Scores(evidence, pool)
    outcomes = [scores.outcome(trial) for trial in range(len(evidence.trials))]
    remedies = [at for at, trial in enumerate(evidence.trials) if at and not trial.name.startswith(SIZE_ONLY)]
    sizes = [outcome for outcome in outcomes if _but_shape(outcome) == _but_shape(outcomes[0])]
    effects = [scores.effect(trial, len(remedies)) for trial in remedies]
    return Remedies(outcomes, effects, sorted(sizes, key=lambda outcome: outcome.weights))


def _sign(estimate: Estimate) -> int:
    return estimate.positive - estimate.negative


def _but_shape(outcome: Outcome) -> dict[str, object]:
    return {name: value for name, value in outcome.trial.params.items() if name not in SHAPE}
