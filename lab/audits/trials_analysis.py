"""The findings for a search that was run elsewhere, as far as a table of its trials allows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from lab.analysis.findings import Findings
from lab.analysis.search import SearchFindings
from lab.core.metric import Metric

SCORES = ["eval_mean", "eval_se", "test_mean", "test_sd"]


def analyse_trials(
    table: pd.DataFrame,
    parameters: list[str],
    metric: Metric,
    study: str,
    warnings: Iterable[str] = (),
    in_order: bool = True,
) -> Findings[SearchFindings]:
    """`table` has eval_mean, test_mean and `parameters`, and may have eval_se, test_sd, size, draw and trial.

    `in_order` says that its rows are in the order in which the trials ran. Draws are matched by parameters,
    or else by trial.
    """
    absent = {"size": None, "draw": 0, "eval_se": np.nan, "test_sd": np.nan}
    table = table.assign(**{column: value for column, value in absent.items() if column not in table})
    if "trial" not in table:
        table["trial"] = table.groupby(["size", "draw"], dropna=False).cumcount()
    front = ["size", "draw", "trial", *parameters, *SCORES]
    table = table[front + [column for column in table if column not in front]]
    samples = [
        SearchFindings(rows.reset_index(drop=True), parameters, metric, _plain(size), _plain(draw), in_order)
        for (size, draw), rows in table.groupby(["size", "draw"], dropna=False)
    ]
    return Findings(study, metric, samples, list(warnings))


def _plain(value: Any) -> Any:
    if pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    return int(value) if isinstance(value, float) and value.is_integer() else value
