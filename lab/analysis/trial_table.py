"""A sample's rows of trials.csv."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from lab.analysis.bootstrap import interval, intervals
from lab.analysis.evidence import Evidence
from lab.analysis.repeats import mean
from lab.analysis.scoring import TrialScores
from lab.analysis.search import NO_EVAL, NO_TEST
from lab.analysis.selection import EvalData
from lab.core.metric import Metric
from lab.core.task import DAY_HOLDOUT, ROW_HOLDOUT, TEST
from lab.stats.estimate import ALPHA, LEVEL, Missing

RANKS = ("eval_rank", "test_rank")


def trial_table(
    evidence: Evidence,
    data: EvalData,
    scores: TrialScores,
    units: int,
    p_values: np.ndarray | Missing,
    metric: Metric,
) -> tuple[pd.DataFrame, list[str], dict[str, str]]:
    """The table, its parameter columns, and why columns hold nulls."""
    evals, (se, df) = metric.sign * data.means, data.repeats.standard_error(data.scores)
    half = stdtrit(df, (1 + LEVEL) / 2) * se
    test = intervals("test", metric.sign * scores.bagged, units, metric.bounds)
    p = np.full(len(evals), np.nan) if isinstance(p_values, Missing) else p_values
    front = {
        "size": evidence.size,
        "draw": evidence.draw,
        "trial": [trial.number for trial in evidence.trials],
    }
    columns: dict[str, Any] = {
        "eval_mean": evals,
        "eval_se": se,
        "test_mean": test.pop("test"),
        "test_sd": scores.resamples.std(axis=1, ddof=1),
        "eval_se_naive": data.repeats.standard_error(data.scores, corrected=False)[0],
        "eval_low": np.clip(evals - half, *metric.bounds),
        "eval_high": np.clip(evals + half, *metric.bounds),
        **test,
        "test_mean_resampled": scores.resamples.mean(axis=1),
        "test_single": mean(evidence.scores[TEST]),
        **{
            part: mean(evidence.scores[part])
            for part in (ROW_HOLDOUT, DAY_HOLDOUT)
            if part in evidence.scores
        },
        "p_vs_selected": p,
        "tied_with_selected": pd.arrays.BooleanArray(p >= ALPHA, np.isnan(p)),
        "seconds": evidence.seconds.mean(axis=1),
    }
    names = {"name": [trial.name for trial in evidence.trials]} if evidence.trials[0].name else {}
    parameters: dict[str, Any] = {}
    for name in dict.fromkeys(name for trial in evidence.trials for name in trial.params):
        values = [trial.params.get(name) for trial in evidence.trials]
        column = _own_column(name, [*front, *columns, *RANKS, "name", *parameters], "param_")
        parameters[column] = pd.Series(values, dtype=object if None in values else None)
    for name, means in _diagnostics(evidence).items():
        columns[_own_column(name, [*front, *columns, *RANKS, "name", *parameters], "mean_")] = means

    no_interval = next(filter(None, (interval(row, units).reason for row in scores.bagged)), "")
    why = {
        "eval_mean": NO_EVAL,
        "test_mean": NO_TEST,
        **dict.fromkeys(("eval_se", "eval_se_naive", "eval_low", "eval_high"), data.repeats.why_no_spread),
        **dict.fromkeys(
            ("test_sd", "test_mean_resampled"), "A test resample has no score, as with one class for AUC."
        ),
        **dict.fromkeys(("test_low", "test_high"), no_interval),
        "p_vs_selected": p_values.reason if isinstance(p_values, Missing) else data.repeats.why_no_spread,
    }
    reasons = {column: reason for column, reason in why.items() if np.isnan(columns[column]).any()}
    return pd.DataFrame(front | parameters | columns | names), list(parameters), reasons


def _own_column(name: str, taken: Iterable[str], prefix: str) -> str:
    """`name`, with a prefix for as long as another column has it."""
    taken = set(taken)
    while name in taken:
        name = prefix + name
    return name


def _diagnostics(evidence: Evidence) -> dict[str, np.ndarray]:
    """The mean over repeats of each diagnostic that is a plain number."""
    found: dict[str, np.ndarray] = {}
    for trial, cells in enumerate(evidence.diagnostics):
        for repeat, cell in enumerate(cells):
            for name, value in cell.items():
                if isinstance(value, int | float) and not isinstance(value, bool):
                    if name not in found:
                        found[name] = np.full(evidence.seconds.shape, np.nan)
                    found[name][trial, repeat] = value
    return {name: mean(values) for name, values in found.items()}
