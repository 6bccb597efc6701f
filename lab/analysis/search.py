"""What follows from each trial's eval and test score alone. A run and an audit share it.

docs/methods.md defines each number. Scores are in the metric's own direction. A gain, an edge, regret,
overtuning and optimism read the same for every metric: a positive gain is an improvement. In a DataFrame,
NaN stands for null.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lab.analysis.sweeps import by_trials
from lab.core.metric import Metric
from lab.stats.correlation import correlations
from lab.stats.estimate import Estimate, Missing
from lab.stats.reasons import Reason, Why
from lab.stats.search import ranking, replay


@dataclass(frozen=True)
class Pick:
    trial: int  # as in the `trial` column
    eval: Estimate
    test: Estimate
    name: str  # in a named list, otherwise ""
    params: dict[str, Any]  # by column
    learner: str = ""  # where a study has several


class SearchFindings:
    """The findings for one size and draw that a table of scores allows. Each is computed when first read."""

    # Where a table of scores is all there is. A run knows better.
    repeats: int | None = None
    unit_name = ""  # ends "intervals resample ..."
    selected_learnt = True

    def __init__(
        self,
        table: pd.DataFrame,
        parameters: list[str],
        metric: Metric,
        size: int | None,
        draw: int,
        in_order: bool = True,
        adaptive: bool = False,
    ) -> None:
        """`table` has trials.csv's columns up to test_sd. `in_order`: its rows stand as the trials ran.

        `adaptive`: each trial was chosen from the eval scores of those before it, as by TPE. Sweeps then
        follow the order of the run, and what takes trials to be drawn independently is null.
        """
        self.adaptive = adaptive
        self.trials, self.parameters, self.in_order = table, parameters, in_order
        self.metric, self.size, self.draw = metric, size, draw
        self.evals, self.tests = (metric.sign * table[n].to_numpy(float) for n in ("eval_mean", "test_mean"))
        self.named = "name" in table and "name" not in parameters
        after = list(table).index("test_sd") + 1
        for name, scores in (("test_rank", self.tests), ("eval_rank", self._merits)):
            table.insert(after, name, np.argsort(np.argsort(-scores, kind="stable")) + 1)

    @cached_property
    def selected(self) -> Pick | Missing:
        return self._best(self._merits, Why.NO_EVAL, Why.PICKED_ON_EVAL, Why.NEEDS_OUTPUTS)

    @cached_property
    def best_on_test(self) -> Pick | Missing:
        return self._best(self.tests, Why.NO_TEST, Why.NEEDS_OUTPUTS, Why.PICKED_ON_TEST)

    @property
    def winner(self) -> Pick:
        """`selected`, for callers that only run when there is one."""
        assert isinstance(self.selected, Pick)
        return self.selected

    @cached_property
    def learnt(self) -> np.ndarray:
        """For each trial, whether any of its fits learnt something."""
        return np.ones(len(self.trials), bool)

    @cached_property
    def compared(self) -> np.ndarray:
        """The trials that correlations and averages are about."""
        return self.learnt

    @cached_property
    def pearson(self) -> Estimate:
        return self._correlation(0)

    @cached_property
    def spearman(self) -> Estimate:
        return self._correlation(1)

    @cached_property
    def unscored(self) -> Reason | None:
        """Why no selected trial has a test score, if none has."""
        if isinstance(self.selected, Missing):
            return self.selected.reason
        return Why.NO_TEST if self.selected.test.value is None else None

    @cached_property
    def scored(self) -> np.ndarray:
        return np.isfinite(self.evals + self.tests)

    @cached_property
    def unrivalled(self) -> Reason | None:
        """Why the selected trial cannot be set against others, if it cannot."""
        return self.unscored or (Why.ONE_TRIAL if self.scored.sum() < 2 else None)

    @cached_property
    def regret(self) -> Estimate:
        if self.unrivalled:
            return Estimate.null(self.unrivalled)
        # Folds that select for themselves can do better than any one trial.
        behind = np.nanmax(self.tests) - self.metric.sign * self.winner.test.number
        return Estimate(max(0.0, float(behind)), reason=Why.PICKED_ON_TEST)

    @cached_property
    def tuning_gain(self) -> Estimate:
        """The selected trial's test score over that of the untuned learner."""
        return Estimate.null(Why.NO_UNTUNED)

    @cached_property
    def gain_over_average_trial(self) -> Estimate:
        """The selected trial's test score over the mean of the compared trials."""
        if self.unrivalled:
            return Estimate.null(self.unrivalled)
        gain = self.metric.sign * self.winner.test.number - self.tests[self.scored].mean()
        return Estimate(float(gain), reason=Why.NEEDS_OUTPUTS)

    @cached_property
    def by_trials(self) -> pd.DataFrame | Missing:
        """See `sweeps.by_trials`."""
        if isinstance(self._searches, Missing):
            return self._searches
        if self.adaptive and not self.in_order:
            return Missing(Why.NO_ORDER)
        return by_trials(self._searches, self.metric.sign, in_order=self.adaptive)

    @cached_property
    def overtuning(self) -> Estimate:
        """With all trials, as a mean over the orderings of `by_trials`."""
        if isinstance(self.by_trials, Missing):
            return Estimate.null(self.by_trials.reason)
        return Estimate(float(self.by_trials["overtuning"].iat[-1]), reason=Why.ONE_SEARCH)

    @cached_property
    def overtuning_in_order(self) -> Estimate:
        if not self.in_order:
            return Estimate.null(Why.NO_ORDER)
        if isinstance(self._searches, Missing):
            return Estimate.null(self._searches.reason)
        return Estimate(float(replay(*self._searches)["overtuning"][:, -1].mean()), reason=Why.ONE_SEARCH)

    @cached_property
    def reasons(self) -> dict[str, Reason]:
        """Why columns of `trials` hold nulls."""
        return {name: Why.NO_ERROR_BARS for name in ("eval_se", "test_sd") if self.trials[name].isna().all()}

    @property
    def identity(self) -> list[str]:
        """The columns by which a trial is found in another draw."""
        return self.parameters or ["trial"]

    @property
    def single_tests(self) -> np.ndarray:
        """Trials x repeats."""
        return self.trials[["test_mean"]].to_numpy(float)

    @property
    def sampling_variances(self) -> np.ndarray | Missing:
        """How much test scores vary with the test rows."""
        spreads = self.trials["test_sd"].dropna().to_numpy(float)
        return spreads**2 if len(spreads) else Missing(Why.NO_ERROR_BARS)

    @property
    def _merits(self) -> np.ndarray:
        return self.evals

    @property
    def _by_fold(self) -> np.ndarray:
        """(Merit, eval, test) x folds x trials."""
        return np.array([[self._merits], [self.evals], [self.tests]])

    @cached_property
    def _searches(self) -> np.ndarray | Missing:
        """`_by_fold`, for the trials that have all their scores."""
        scores = self._by_fold
        known = np.isfinite(scores).all(axis=(0, 1))
        if self.unscored or known.sum() < 2:
            return Missing(self.unrivalled or Why.UNDEFINED)
        return scores[..., known]

    def _correlation(self, which: int) -> Estimate:
        """Within each fold, because one fold's test rows are another's eval rows."""
        _, evals, tests = self._by_fold[..., self.compared]
        each = [correlations(*scores)[which] for scores in zip(evals, tests, strict=True)]
        found = Estimate.mean([part for part in each if part.value is not None] or each)
        return Estimate(found.value, reason=Why.ADAPTIVE) if self.adaptive and found.has_interval else found

    def _best(self, scores: np.ndarray, absent: Why, on_eval: Why, on_test: Why) -> Pick | Missing:
        if np.isnan(scores).all():
            return Missing(absent)
        (row,) = self.trials.iloc[ranking(scores)[:1]].to_dict("records")
        evaluated, tested = row["eval_mean"], row["test_mean"]
        return Pick(
            trial=row["trial"],
            eval=Estimate(evaluated, reason=on_eval)
            if np.isfinite(evaluated)
            else Estimate.null(Why.NO_EVAL),
            test=Estimate(tested, reason=on_test) if np.isfinite(tested) else Estimate.null(Why.NO_TEST),
            name=row["name"] if self.named else "",
            params={name: row[name] for name in self.parameters},
        )
