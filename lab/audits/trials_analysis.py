"""The findings for a search that was run elsewhere, as far as a table of its trials allows."""

from collections.abc import Iterable
from dataclasses import replace
from enum import auto
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lab.analysis.findings import Findings
from lab.analysis.search import SearchFindings
from lab.audits.fold_scores import Folds, NoFolds, corrected_by_folds
from lab.audits.trial_tables import SCORES
from lab.core.metric import Metric
from lab.report.reasons import SENTENCES
from lab.stats.estimate import Estimate, Missing
from lab.stats.reasons import Code


class Untested(Code):
    NO_COLUMN = auto()


SENTENCES[Untested.NO_COLUMN] = "The trials have no test score."


class AuditFindings(SearchFindings):
    """Adds what the folds' scores allow."""

    fold_scores: np.ndarray | Missing = Missing(NoFolds.ABSENT)  # trials x folds
    fold_repeats: int | None = None

    @cached_property
    def corrected(self) -> Estimate:
        if isinstance(self.fold_scores, Missing):
            return Estimate.null(self.fold_scores.reason)
        sign = self.metric.sign
        return corrected_by_folds(sign * self.fold_scores, self.fold_repeats).times(sign)


class UntestedFindings(AuditFindings):
    """For trials that have only an eval score."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.trials["test_rank"] = np.nan
        self.unscored = Untested.NO_COLUMN
        self.pearson = self.spearman = null = Estimate.null(Untested.NO_COLUMN)
        self.selected, self.best_on_test = replace(self.winner, test=null), Missing(Untested.NO_COLUMN)


def analyse_trials(
    table: pd.DataFrame,
    parameters: list[str],
    metric: Metric,
    study: str,
    warnings: Iterable[str] = (),
    in_order: bool = True,
    *,
    adaptive: bool = False,
    folds: Folds | Missing | None = None,
    repeats: int | None = None,
) -> Findings[AuditFindings]:
    """`table` has eval_mean and `parameters`, and may have the other SCORES, size, draw and trial.

    `in_order` says that its rows are in the order in which the trials ran. Draws are matched by parameters,
    or else by trial. `folds` shares the table's index, and goes through the rows `repeats` times.
    """
    kind = AuditFindings if "test_mean" in table else UntestedFindings
    absent = {"size": None, "draw": 0} | dict.fromkeys(SCORES, np.nan)
    table = table.assign(**{column: value for column, value in absent.items() if column not in table})
    if "trial" not in table:
        table["trial"] = table.groupby(["size", "draw"], dropna=False).cumcount()
    front = ["size", "draw", "trial", *parameters, *SCORES]
    table = table[front + [column for column in table if column not in front]]
    samples = []
    for (size, draw), rows in table.groupby(["size", "draw"], dropna=False):
        trials = rows.reset_index(drop=True)
        sample = kind(trials, parameters, metric, _plain(size), _plain(draw), in_order, adaptive)
        sample.fold_repeats = repeats
        if folds is not None:
            sample.fold_scores = (
                folds if isinstance(folds, Missing) else folds.scores.loc[rows.index].to_numpy()
            )
        samples.append(sample)
    return Findings(study, metric, samples, list(warnings))


def _plain(value: Any) -> Any:
    if pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value
