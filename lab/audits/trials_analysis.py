"""The findings for a search that was run elsewhere, as far as a table of its trials allows."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lab.analysis.conclude import NO_SHARED_TRIALS, conclude
from lab.analysis.draws import compare_draws, split_variance
from lab.analysis.findings import DrawFindings, Findings, Lever, SampleFindings
from lab.analysis.search import describe_search
from lab.core.metric import Metric
from lab.stats.estimate import Estimate, Missing

NEEDS_OUTPUTS = "This needs each model's outputs row by row, which a table of trials does not hold."
NO_ORDER = "The table does not tell in which order the trials ran; a column of trial numbers would."
SCORES = ["eval_mean", "eval_se", "test_mean", "test_sd"]


def analyse_trials(
    table: pd.DataFrame,
    parameters: list[str],
    metric: Metric,
    study: str,
    warnings: Iterable[str] = (),
    in_order: bool = True,
) -> Findings:
    """`table` has eval_mean, test_mean and `parameters`, and may have eval_se, test_sd, size, draw and trial.

    `in_order` says that its rows are in the order in which the trials ran. Draws are matched by parameters,
    or else by trial.
    """
    absent = {"size": None, "draw": 0, "eval_se": np.nan, "test_sd": np.nan}
    reasons = {column: "The table has no such error bars." for column in SCORES if column not in table}
    table = table.assign(**{column: value for column, value in absent.items() if column not in table})
    if "trial" not in table:
        table["trial"] = table.groupby(["size", "draw"], dropna=False).cumcount()
    front = ["size", "draw", "trial", *parameters, *SCORES]
    table = table[front + [column for column in table if column not in front]]
    samples, draws = [], []
    for size, of_size in table.groupby("size", dropna=False):
        found = [
            describe_search(
                rows.reset_index(drop=True),
                parameters,
                metric.sign,
                _plain(size),
                _plain(draw),
                NEEDS_OUTPUTS,
            )
            for draw, rows in of_size.groupby("draw", dropna=False)
        ]
        if not in_order:
            found = [replace(sample, overtuning_in_order=Estimate.null(NO_ORDER)) for sample in found]
        samples += [replace(sample, reasons=reasons) for sample in found]
        if len(found) > 1:
            draws.append(_draws(found, metric.sign))
    return conclude(
        study=study,
        metric=metric,
        samples=samples,
        draws=[found for found in draws if found]
        or Missing(NO_SHARED_TRIALS if draws else "The table holds one draw."),
        data=Lever("data", Estimate.null(NEEDS_OUTPUTS), ""),
        warnings=list(warnings),
        facts={},
    )


def _plain(value: Any) -> Any:
    if pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _draws(samples: list[SampleFindings], sign: int) -> DrawFindings | None:
    tables = {}
    for sample in samples:
        rows = sample.trials[sample.parameters or ["trial"]].itertuples(index=False)
        key = pd.Series([json.dumps(row, default=str) for row in rows])
        # Where a draw tried the same parameters twice, its second try meets the other draws' second.
        tables[sample.draw] = sample.trials.set_index(key + key.groupby(key).cumcount().astype(str))
    evals, tests = (
        pd.concat({draw: table[column] for draw, table in tables.items()}, axis=1, join="inner")
        for column in ("eval_mean", "test_mean")
    )
    if tests.empty:
        return None
    evals.index = tests.index = pd.Index(tables[samples[0].draw]["trial"].loc[tests.index])
    variances = split_variance(tests.to_numpy().T[:, :, None], "The table has no scores for single repeats.")
    spreads = pd.concat([sample.trials["test_sd"] for sample in samples]).dropna()
    variances["test sampling"] = (
        Estimate(float((spreads**2).mean()))
        if len(spreads)
        else Estimate.null("The table has no test error bars.")
    )
    return compare_draws(samples[0].size, evals, tests, variances, sign)
