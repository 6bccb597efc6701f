"""The findings for one size and draw of a run. Every fold selects for itself, and test rows are pooled."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, wraps
from typing import TypeVar

import numpy as np
import pandas as pd

from lab.analysis import levers, rules
from lab.analysis.correction import corrected_score
from lab.analysis.edge import Baseline, Optimism, against_baseline, optimism_of_best
from lab.analysis.evidence import Evidence
from lab.analysis.gap import Gap, explain_gap
from lab.analysis.pooled import Pooled, alone
from lab.analysis.references import Reference, RefittedModel, reference, refitted_model, selected_model
from lab.analysis.reruns import Reruns
from lab.analysis.search import Pick, SearchFindings
from lab.analysis.selection import EvalData, against_winner
from lab.analysis.sweeps import by_repeats
from lab.analysis.trial_table import trial_table
from lab.core.metric import Metric
from lab.core.study import Report
from lab.core.task import EVAL, LINEAR, TEST, UNTUNED
from lab.stats.bootstrap import paired
from lab.stats.correlation import MIN_TRIALS
from lab.stats.estimate import ALPHA, Estimate, Missing
from lab.stats.reasons import Reason, Why
from lab.stats.repeats import mean
from lab.stats.search import merit

# Each of k folds is fitted on the rows that test the others, so their errors are alike, which no resample of
# the test rows shows. This widening made up for it in simulations (docs/methods.md).
K_FOLD_WIDENING = 1.3

Found = TypeVar("Found")


def of_the_winner(find: Callable[["SampleFindings"], Found]) -> "cached_property[Found | Missing]":
    """A finding that needs the selected trial's test score."""
    return cached_property(wraps(find)(lambda self: Missing(self.unscored) if self.unscored else find(self)))


class SampleFindings(SearchFindings):
    """Adds what needs the models' outputs."""

    repeats: int  # the most that a trial has

    def __init__(
        self,
        evidence: Evidence,
        metric: Metric,
        report: Report,
        search: str = "random",
        walk_forward: bool = False,
    ) -> None:
        """`search` is the study's kind. `walk_forward`: no fold is fitted on an earlier fold's future."""
        self.evidence, self.report, self.repeats = evidence, report, evidence.repeats
        folds = evidence.folds
        k_folds = len(folds) > 1 and not walk_forward and folds[0].pool(TEST, 0, 0).independent
        self.test = Pooled(folds, TEST, widening=K_FOLD_WIDENING if k_folds else 1.0)
        self.reruns = Reruns(self.test, search)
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
        frame = self._table.frame
        parameters = [column for column in self._table.parameters if column in frame]
        super().__init__(frame, parameters, metric, evidence.size, evidence.draw, adaptive=search == "tpe")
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
            params={
                column: trial.params.get(name)
                for column, name in self._table.parameters.items()
                if name in trial.params or not trial.learner
            },
            learner=trial.learner,
        )

    @cached_property
    def best_on_test(self) -> Pick | Missing:
        if isinstance(pick := super().best_on_test, Missing):
            return pick
        folds = self.evidence.folds
        evals = [fold.splits.estimate(fold.scores[EVAL][fold.position(pick.trial)]) for fold in folds]
        learner = folds[0].trials[folds[0].position(pick.trial)].learner
        own = {column: value for column, value in pick.params.items() if not learner or value is not None}
        seen = Estimate.mean(evals)
        shift = pick.eval.number - seen.number  # in a race; see `EvalData.means`
        low, high = (None if end is None else end + shift for end in (seen.low, seen.high))
        seen = Estimate(pick.eval.value, low, high, seen.reason)
        return replace(pick, eval=seen.within(self.metric.bounds), params=own, learner=learner)

    @cached_property
    def learnt(self) -> np.ndarray:
        return self.trials["learnt"].to_numpy()

    @cached_property
    def compared(self) -> np.ndarray:
        """One that learnt nothing would carry the others. On noise, though, that is the result: all count."""
        noise = not self.selected_learnt or (self.learnt.mean() < 0.5 and not self.beats_baseline)
        return self.learnt | (noise and self.learnt.sum() < MIN_TRIALS)

    @cached_property
    def references(self) -> dict[str, Reference | Missing]:
        """The untuned learner and a plain linear model."""
        return {
            role: Missing(self.unscored) if self.unscored else reference(role, self.reruns, self.picks)
            for role in (UNTUNED, LINEAR)
        }

    @of_the_winner
    def model(self) -> RefittedModel | Missing:
        return refitted_model(self.evidence, self.test)

    @of_the_winner
    def saved_model(self) -> RefittedModel | Missing:
        """What `lab predict` applies, whether or not it is a refit."""
        return self.model if self.evidence.refitted else selected_model(self.evidence, self.test, self.picks)

    @property
    def expected(self) -> Estimate:
        """The score to expect: the refitted model's if there is one, and otherwise the selected trial's."""
        return self.winner.test if isinstance(self.model, Missing) else self.model.test

    @cached_property
    def tuning_gain(self) -> Estimate:
        untuned = self.references[UNTUNED]
        return Estimate.null(untuned.reason) if isinstance(untuned, Missing) else untuned.gain

    @cached_property
    def gain_over_average_trial(self) -> Estimate:
        kept = self.scored & self.compared
        if self.unrivalled or kept.sum() < 2:
            return Estimate.null(self.unrivalled or Why.ONE_LEARNT)
        test, sign = self.test, self.metric.sign
        average = np.mean([test.comparable(trial) for trial in np.flatnonzero(kept).tolist()], axis=0)

        def rerun() -> np.ndarray:
            tests = np.where(kept, self._by_fold[2].mean(axis=0), np.nan)
            return sign * self.reruns.winners - mean(tests[[row[0].trials for row in self.reruns.each]])

        return self.reruns.claim(test.estimate(sign * paired(test.comparable(self.picks), average)), rerun)

    @cached_property
    def corrected(self) -> Estimate:
        """The winner's score from eval data alone, without the luck of winning."""
        if self.adaptive:
            return Estimate.null(Why.ADAPTIVE)
        if self.metric.external:
            return Estimate.null(Why.SLOW_METRIC)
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
        return explain_gap(self.test, self.picks, self.winner.eval.number, self.searches)

    @of_the_winner
    def optimism(self) -> Optimism | Missing:
        if self.metric.external:
            return Missing(Why.SLOW_METRIC)
        halves = np.array([self.test.halves(trial) for trial in range(len(self.trials))])
        return optimism_of_best(self.metric.sign * halves, self.test.units, self.metric.sign)

    @of_the_winner
    def top_k(self) -> pd.DataFrame | Missing:
        return rules.top_k_table(self.searches, self.test)

    @cached_property
    def rules(self) -> dict[str, rules.Rule | Missing]:
        if self.unscored:
            return dict.fromkeys(rules.NAMES, Missing(self.unscored))
        return rules.compare(self.searches, self.reruns, self.report)

    @of_the_winner
    def baselines(self) -> list[Baseline]:
        """Against the score to expect."""
        own = self.test.bagged(self.picks) if isinstance(self.model, Missing) else self.model.scores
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
        if reason := self._unrepeated:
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
            levers.trials_lever(self.searches, self.reruns, self._by_fold[2]),
            levers.repeats_lever(self.searches, self.reruns, self._by_fold[2], self._unrepeated),
        ]

    @cached_property
    def reasons(self) -> dict[str, Reason]:
        return self._table.reasons

    @property
    def identity(self) -> list[str]:
        # Each adaptive search chooses its own parameters, so equal numbers are not the same trial.
        return (self.parameters or ["draw"]) if self.adaptive else ["trial"]

    @property
    def single_tests(self) -> np.ndarray:
        return np.mean([fold.scores[TEST] for fold in self.evidence.block.folds], axis=0)

    @property
    def sampling_variances(self) -> np.ndarray | Missing:
        if reason := self.unscored or self.test.estimate(self.test.single(self.picks)).reason:
            return Missing(reason)
        return np.array([self.test.student(self.test.single(self.picks)).se ** 2])

    @property
    def _unrepeated(self) -> Why | None:
        """With fewer repeats, an adaptive search would have tried other trials."""
        return self.evidence.unrepeated or (Why.ADAPTIVE if self.adaptive else None)

    @property
    def _merits(self) -> np.ndarray:
        return merit(self.evals, self.trials["repeats"].to_numpy())

    @cached_property
    def _by_fold(self) -> np.ndarray:
        folds = self.evidence.folds
        views = [Pooled([fold], TEST) for fold in folds] if folds[1:] else [self.test]
        tests = [
            [self.metric.sign * view.comparable(at)[0] for at in range(len(self.trials))] for view in views
        ]
        return np.array(
            [[each.merits for each in self.searches], [each.means for each in self.searches], tests]
        )
