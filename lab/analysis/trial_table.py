"""A sample's rows of trials.csv. A trial's row pools its own outputs over the folds.

An empty cell is a null, and a list is written as JSON. A parameter that shares its name with one of these
columns gets the prefix `param_`.

- `size`, `draw`, `trial`: the sample, and the trial's number from 0.
- `learner`: the trial's learner, in a study of several.
- One for each parameter: its value; absent if TPE chose other values in each fold.
- `eval_mean`, `eval_se`: the mean eval score of the trial's models (adjusted in a race), and its corrected
  standard error.
- `test_mean`, `test_sd`: the score of their averaged output on the whole test pool, and its spread over 20
  resamples.
- `eval_rank`, `test_rank`: 1 is the best; on eval, a trial with more repeats ranks higher; of tied trials,
  the earlier comes first.
- `eval_se_naive`: the uncorrected standard error, which is too small.
- `eval_low`, `eval_high`, `test_low`, `test_high`: 95% intervals; an open end is empty.
- `test_mean_resampled`: the mean over the 20 test resamples.
- `test_single`, `row_holdout`, `day_holdout`: mean scores of single models.
- `p_vs_selected`, `tied_with_selected`: the two-sided corrected t-test on paired eval differences from the
  selected trial; tied from 0.05 up.
- `repeats`: the repeats that the trial reached; with folds, the fewest in any.
- `learnt`: false if none of its fits learnt anything.
- `seconds`, then diagnostics such as `trees`: means over the trial's cells.
- `name`: the trial's name, in a named list.

Text that a spreadsheet would run as a formula (`=1+1`) has a leading apostrophe in every CSV file.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from lab.analysis.evidence import Evidence, Fold
from lab.analysis.pooled import Pooled
from lab.analysis.selection import EvalData
from lab.core.task import DAY_HOLDOUT, EVAL, ROW_HOLDOUT, TEST
from lab.stats import estimate
from lab.stats.estimate import ALPHA, LEVEL, Missing
from lab.stats.reasons import Reason, Why
from lab.stats.repeats import mean


class TrialTable(NamedTuple):
    frame: pd.DataFrame
    parameters: dict[str, str]  # each one's column -> its name; the frame lacks those that differ by fold
    diagnostics: list[str]  # their columns
    reasons: dict[str, Reason]  # why columns hold nulls


def trial_table(evidence: Evidence, test: Pooled, p_values: np.ndarray | Missing) -> TrialTable:
    """`p_values` are those of the last search's trials, against its winner."""
    folds, trials, bounds = evidence.folds, evidence.trials, test.pool.metric.bounds

    def single(part: str) -> np.ndarray:
        return np.mean([mean(fold.scores[part]) for fold in folds], axis=0)

    # Folds share train rows, so their errors are averaged, and not taken to cancel.
    errors = np.array([fold.splits.standard_error(fold.scores[EVAL]) for fold in folds])
    naive = [fold.splits.standard_error(fold.scores[EVAL], corrected=False)[0] for fold in folds]
    sign = test.pool.metric.sign
    evals = sign * np.mean([EvalData.of(fold, sign).means for fold in folds], axis=0)
    half = (stdtrit(errors[:, 1], (1 + LEVEL) / 2) * errors[:, 0]).mean(axis=0)
    bagged = np.array([test.bagged(trial) for trial in range(len(trials))])
    resamples = np.array([test.pool.test_resamples(test.output(trial)) for trial in range(len(trials))])
    levels = [*map(test.level, bagged)]
    tested, numbers = estimate.columns("test", levels), [trial.number for trial in trials]
    searched = [trial.number for trial in evidence.last_search.trials]
    p = pd.Series(None if isinstance(p_values, Missing) else p_values, searched, float).reindex(numbers)
    front = {"size": evidence.size, "draw": evidence.draw, "trial": numbers}
    if any(trial.learner for trial in trials):
        front["learner"] = [trial.learner for trial in trials]
    columns: dict[str, Any] = {
        "eval_mean": evals,
        "eval_se": errors[:, 0].mean(axis=0),
        "test_mean": tested.pop("test"),
        "test_sd": resamples.std(axis=1, ddof=1),
        "eval_se_naive": np.mean(naive, axis=0),
        "eval_low": np.clip(evals - half, *bounds),
        "eval_high": np.clip(evals + half, *bounds),
        **tested,
        "test_mean_resampled": resamples.mean(axis=1),
        "test_single": single(TEST),
        **{part: single(part) for part in (ROW_HOLDOUT, DAY_HOLDOUT) if part in folds[0].scores},
        "p_vs_selected": p.to_numpy(),
        "tied_with_selected": (p.astype("Float64") >= ALPHA).array,
        "repeats": np.min([fold.reached for fold in folds], axis=0),
        "learnt": np.any([fold.learnt for fold in folds], axis=0),
        "seconds": mean(np.hstack([fold.seconds for fold in folds])),
    }
    taken = [*front, *columns, "eval_rank", "test_rank", "name"]
    parameters = _own_columns(
        (name for search in evidence.searches for trial in search.trials for name in trial.params),
        taken,
        "param_",
    )
    for column, name in parameters.items() if evidence.same_trials else ():
        values = [trial.params.get(name) for trial in trials]
        front[column] = pd.Series(values, dtype=object if None in values else None)
    means = _diagnostics(folds)
    diagnostics = _own_columns(means, [*taken, *parameters], "mean_")
    columns |= {column: means[name].to_numpy() for column, name in diagnostics.items()}
    names = {"name": [trial.name for trial in trials]} if trials[0].name else {}

    no_spread = evidence.last_search.splits.why_no_spread
    no_interval = next(filter(None, (level.reason for level in levels)), Why.UNDEFINED)
    why: dict[str, Reason] = {
        "eval_mean": Why.NO_EVAL,
        "test_mean": Why.NO_TEST,
        **dict.fromkeys(("eval_se", "eval_se_naive", "eval_low", "eval_high"), no_spread),
        **dict.fromkeys(("test_sd", "test_mean_resampled"), Why.UNDEFINED_RESAMPLES),
        **dict.fromkeys(("test_low", "test_high"), no_interval),
        "p_vs_selected": p_values.reason if isinstance(p_values, Missing) else no_spread,
    }
    reasons = {column: reason for column, reason in why.items() if np.isnan(columns[column]).any()}
    return TrialTable(pd.DataFrame(front | columns | names), parameters, list(diagnostics), reasons)


def _own_columns(names: Iterable[Any], taken: list[str], prefix: str) -> dict[str, str]:
    """A column for each name: the name itself, with a prefix for as long as another column has it."""
    columns: dict[str, str] = {}
    for name in dict.fromkeys(names):
        column = name
        while column in taken or column in columns:
            column = prefix + column
        columns[column] = name
    return columns


def _diagnostics(folds: list[Fold]) -> pd.DataFrame:
    """For each trial, the mean over its cells of each diagnostic that is a plain number."""
    cells = [(trial, cell) for fold in folds for trial, row in enumerate(fold.diagnostics) for cell in row]
    numbers = [
        {
            name: value
            for name, value in cell.items()
            if isinstance(value, int | float) and type(value) is not bool
        }
        for _, cell in cells
    ]
    return pd.DataFrame(numbers, [trial for trial, _ in cells], dtype=float).groupby(level=0).mean()
