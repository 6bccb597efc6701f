"""The findings for one size and draw of a run. Every fold selects for itself, and test rows are pooled."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property, wraps
from typing import TypeVar

import numpy as np
import pandas as pd

from lab.analysis import levers, rules
from lab.analysis.correction import corrected_score
from lab.analysis.edge import Baseline, Optimism, against_baseline, optimism_of_best
from lab.analysis.evidence import Evidence
from lab.analysis.gap import Gap, explain_gap
from lab.analysis.pooled import Pooled, alone
from lab.analysis.search import Pick, SearchFindings
from lab.analysis.selection import EvalData, against_winner
from lab.analysis.sweeps import by_repeats
from lab.analysis.trial_table import trial_table
from lab.core.metric import Metric
from lab.core.study import Report
from lab.core.task import EVAL, TEST
from lab.stats.bootstrap import paired
from lab.stats.correlation import MIN_TRIALS
from lab.stats.estimate import ALPHA, Estimate, Missing
from lab.stats.reasons import Reason, Why
from lab.stats.search import merit

Found = TypeVar("Found")


def of_the_winner(find: Callable[["SampleFindings"], Found]) -> "cached_property[Found | Missing]":
    """A finding that needs the selected trial's test score."""
    return cached_property(wraps(find)(lambda self: Missing(self.unscored) if self.unscored else find(self)))


class SampleFindings(SearchFindings):
    """Adds what needs the models' outputs."""

    repeats: int  # the most that a trial has

    def __init__(self, evidence: Evidence, metric: Metric, report: Report) -> None:
        self.evidence, self.report, self.repeats = evidence, report, evidence.repeats
        self._test_of = cache(lambda *folds: Pooled(folds, TEST))
        self.test = self._test_of(*evidence.folds)
        self.unit_name = self.test.pool.unit_name
        self.searches = [EvalData.of(fold, metric.sign) for fold in evidence.folds]
        self.last_search = EvalData.of(evidence.last_search, metric.sign)
        self.picks = alone(search.order[0] for search in self.searches if len(search.order))
        self.selected_learnt = any(
            fold.learnt[trial]
            for fold, pick in zip(evidence.folds, self.picks, strict=False)
            for trial in pick
        )
        self._table = trial_table(evidence, self.test, against_winner(self.last_search))
        super().__init__(
            self._table.frame, list(self._table.parameters), metric, evidence.size, evidence.draw
        )
        self.diagnostics = self._table.diagnostics  # their columns in `trials`

    @cached_property
    def selected(self) -> Pick | Missing:
        """The last search's winner, with the scores of the folds' own winners: those of the procedure."""
        if not all(len(search.order) for search in (*self.searches, self.last_search)):
            return Missing(Why.NO_EVAL)
        trial = self.evidence.last_search.trials[self.last_search.order[0]]
        seen = self.metric.sign * np.mean([search.means[search.order[0]] for search in self.searches])
        test = self.test.level(self.test.bagged(self.picks))
        return Pick(
            trial=trial.number,
            eval=Estimate(float(seen), reason=Why.PICKED_ON_EVAL),
            test=Estimate.null(Why.NO_TEST) if test.value is None else test,
            name=trial.name,
            params={column: trial.params.get(name) for column, name in self._table.parameters.items()},
        )

    @cached_property
    def best_on_test(self) -> Pick | Missing:
        if isinstance(pick := super().best_on_test, Missing):
            return pick
        folds = self.evidence.folds
        evals = [fold.splits.estimate(fold.scores[EVAL][fold.position(pick.trial)]) for fold in folds]
        return replace(pick, eval=Estimate.mean(evals).within(self.metric.bounds))

    @cached_property
    def learnt(self) -> np.ndarray:
        return self.trials["learnt"].to_numpy()

    @cached_property
    def compared(self) -> np.ndarray:
        """One that learnt nothing would carry the others. On noise, though, that is the result: all count."""
        noise = not self.selected_learnt or (self.learnt.mean() < 0.5 and not self.beats_baseline)
        return self.learnt | (noise and self.learnt.sum() < MIN_TRIALS)

    @cached_property
    def tuning_gain(self) -> Estimate:
        others = np.flatnonzero(self.scored & self.compared).tolist()
        if self.unrivalled or len(others) < 2:
            return Estimate.null(self.unrivalled or Why.ONE_LEARNT)
        average = np.mean([self.test.bagged(trial) for trial in others], axis=0)
        return self.test.estimate(self.metric.sign * paired(self.test.bagged(self.picks), average))

    @cached_property
    def corrected(self) -> Estimate:
        """The winner's score from eval data alone, without the luck of winning."""
        scores = [corrected_score(search) for search in self.searches]
        return Estimate.mean(scores).times(self.metric.sign).within(self.metric.bounds)

    @cached_property
    def tied(self) -> list[int] | Missing:
        """The other trials of the last search that the corrected t cannot tell from the selected one."""
        if isinstance(p_values := against_winner(self.last_search), Missing):
            return p_values
        trials = self.evidence.last_search.trials
        return [trials[at].number for at in self.last_search.order[1:] if not p_values[at] < ALPHA]

    @of_the_winner
    def gap(self) -> Gap:
        return explain_gap(self.test, self.picks, self.winner.eval.number)

    @of_the_winner
    def optimism(self) -> Optimism | Missing:
        halves = np.array([self.test.halves(trial) for trial in range(len(self.trials))])
        return optimism_of_best(self.metric.sign * halves, self.test.units, self.metric.sign)

    @of_the_winner
    def top_k(self) -> pd.DataFrame | Missing:
        return rules.top_k_table(self.searches, self.test)

    @cached_property
    def rules(self) -> dict[str, rules.Rule | Missing]:
        if self.unscored:
            return dict.fromkeys(rules.NAMES, Missing(self.unscored))
        return rules.compare(self.searches, self.test, self.report)

    @of_the_winner
    def baselines(self) -> list[Baseline]:
        own = self.test.bagged(self.picks)
        return [
            against_baseline(name, own, self.test.scores(output), self.test)
            for name, output in self.test.pool.baselines().items()
        ]

    @cached_property
    def beats_baseline(self) -> bool | Missing:
        """Each test is at the full 5%: to be wrong about all of them is no likelier than about one."""
        if isinstance(self.baselines, Missing):
            return self.baselines
        if any(baseline.beaten is False for baseline in self.baselines):
            return False
        if untested := [baseline.edge.reason for baseline in self.baselines if baseline.edge.reason]:
            return Missing(untested[0])
        return True if self.baselines else Missing(Why.NO_BASELINE)

    @cached_property
    def detectable_edge(self) -> float | None:
        """The edge that it would have taken to show a lead over the baselines that were not beaten."""
        baselines = [] if isinstance(self.baselines, Missing) else self.baselines
        return max((b.detectable for b in baselines if b.beaten is False and b.detectable), default=None)

    @cached_property
    def by_repeats(self) -> pd.DataFrame | Missing:
        """See `sweeps.by_repeats`."""
        if isinstance(self._searches, Missing):
            return self._searches
        if reason := self.evidence.unrepeated:
            return Missing(reason)
        known = np.isfinite(self._by_fold).all(axis=(0, 1))
        evals = np.array([search.scores[known] for search in self.searches])
        return by_repeats(evals, self._searches[2], self.metric.sign)

    @cached_property
    def levers(self) -> list[levers.Lever]:
        """Of trials and of repeats."""
        if self.unscored:
            return []
        return [
            levers.trials_lever(self.searches, self.test),
            levers.repeats_lever(self.searches, self.test, self.evidence.unrepeated),
        ]

    @cached_property
    def reasons(self) -> dict[str, Reason]:
        return self._table.reasons

    @property
    def identity(self) -> list[str]:
        return ["trial"]

    @property
    def single_tests(self) -> np.ndarray:
        return np.mean([fold.scores[TEST] for fold in self.evidence.block.folds], axis=0)

    @property
    def sampling_variances(self) -> np.ndarray | Missing:
        if reason := self.unscored or self.test.estimate(self.test.single(self.picks)).reason:
            return Missing(reason)
        return np.array([self.test.student(self.test.single(self.picks)).se ** 2])

    @property
    def _merits(self) -> np.ndarray:
        return merit(self.evals, self.trials["repeats"].to_numpy())

    @cached_property
    def _by_fold(self) -> np.ndarray:
        tests = [
            [self.metric.sign * self._test_of(fold).bagged(trial)[0] for trial in range(len(self.trials))]
            for fold in self.evidence.folds
        ]
        return np.array(
            [[each.merits for each in self.searches], [each.means for each in self.searches], tests]
        )
