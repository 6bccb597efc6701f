"""The order in which a table's trials ran. Tools list the newest first, and people sort by score.

Trials keep the numbers in a column named `number` or `trial`, and are put in that order. Otherwise they
count from 0 in the order of a start time, a `fit_order` or a saved row index, or else of the rows. The
order decides ties and `overtuning_in_order`. That is null where the order is unknown: the start times
cannot be read, or the table has none of these columns and is sorted by a score.

A sampler such as TPE chooses each trial from earlier scores, so its trials cannot be shuffled, and the
sweep over trials follows the order of the run. That holds for an Optuna study unless its sampler is random,
grid, quasi-Monte Carlo or brute force. It holds for Optuna's exported table, which does not name its
sampler, and for any table whose eval scores improve with run order (Kendall's tau, one-sided at 10%).
`adaptive` in `summary.json` says so.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from lab.audits.trial_columns import is_saved_index
from lab.data.read import ReadOptions, name_key
from lab.data.read.times import try_times
from lab.errors import InputError
from lab.lazy import load

# By name_key, after any prefix such as MLflow's "attributes.". The first that a table has is taken.
ORDERS = (r"(?:fit|run|trial)order",)
STARTS = (r"start(?:time|edat|ed)|(?:date)?timestart", r"created(?:at)?|creationtime", r"timestamp|datetime")
FEWEST_SORTED = 4  # fewer trials are often in order of score by chance
TREND = 0.1  # the level of the one-sided test for scores that improve as a search goes on


class Order(NamedTuple):
    trials: pd.Series  # each row's number in its sample
    column: str | None  # what gave the order; None for the rows themselves
    known: bool  # whether that is the order of the run


def run_order(
    table: pd.DataFrame, samples: pd.DataFrame, scores: pd.DataFrame, options: ReadOptions
) -> Order:
    """Numbers the rows of a table without trial numbers. `scores` has only the rows that finished."""
    name, ranks = _ordering_column(table, options) or (None, pd.Series(table.index, table.index))
    ran = samples.loc[ranks.sort_values(kind="stable").index]
    trials = ran.groupby(["size", "draw"], dropna=False).cumcount()
    trials = trials[trials.index.isin(scores.index)]
    # Rows, and an index saved with them, may have been put in order of score.
    recorded = name is not None and not is_saved_index(table[name])
    known = ranks[trials.index].notna().all() and (recorded or not _sorted_by_score(scores.loc[trials.index]))
    return Order(trials, name if ranks.notna().any() else None, bool(known))


def _ordering_column(table: pd.DataFrame, options: ReadOptions) -> tuple[str, pd.Series] | None:
    """A column that tells when each row ran, and the rows' ranks by it: NaN where it cannot be read."""
    for pattern in (*ORDERS, *STARTS):
        for name, column in table.items():
            key = name_key(str(name).removeprefix("attributes."))
            if re.fullmatch(pattern, key) and column.nunique() > 1:
                return str(name), _ranks(column, options)
    first = table.iloc[:, :1].items()
    return next(((str(name), column) for name, column in first if is_saved_index(column)), None)


def _sorted_by_score(scores: pd.DataFrame) -> bool:
    """Whether the rows of some sample stand in order of a score, and so hardly in the order of the run."""
    return any(
        column.nunique() >= FEWEST_SORTED
        and (column.is_monotonic_increasing or column.is_monotonic_decreasing)
        for _, rows in scores.groupby(["size", "draw"], dropna=False)
        for column in (rows["eval_mean"], rows["test_mean"])
    )


def seems_adaptive(evals: np.ndarray, columns: list[str]) -> bool:
    """Whether earlier scores may have steered later trials. `evals` are in run order; higher is better.

    It errs towards yes: run order is noisy for a random search, but other orders are wrong for a steered one.
    """
    if {"datetime_start", "state"} <= {*columns}:  # Optuna's export, and its default sampler is TPE
        return True
    if len(evals) < FEWEST_SORTED or np.ptp(evals) == 0:
        return False
    trend = load("scipy.stats:kendalltau")(np.arange(len(evals)), evals, alternative="greater")
    return bool(trend.pvalue < TREND)


def _ranks(column: pd.Series, options: ReadOptions) -> pd.Series:
    if column.dtype.kind in "iuf":
        return _rank(column)
    # 01/02/2024 needs no setting where both readings give one order.
    readings = []
    for day_first in (True, False) if options.day_first is None else (options.day_first,):
        try:
            times, stray = try_times(column, options.model_copy(update={"day_first": day_first}))
        except InputError:
            continue
        readings.append((stray.sum(), _rank(pd.Series(times, column.index))))
    best = [ranks for strays, ranks in readings if strays == min(count for count, _ in readings)]
    return best[0] if best and best[0].equals(best[-1]) else pd.Series(np.nan, column.index)


def _rank(times: pd.Series) -> pd.Series:
    """In a list with the newest first, runs that share a stamp stand newest first too."""
    backwards = times.dropna().is_monotonic_decreasing
    return times.iloc[:: -1 if backwards else 1].rank(method="first").reindex(times.index)
