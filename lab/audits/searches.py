"""Searches as Python holds them, an Optuna study or a fitted scikit-learn search, as tables of trials."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from lab.audits.fold_scores import OVERLAPPING
from lab.core.settings import Params
from lab.data.read import Source, source_name
from lab.errors import InputError
from lab.lazy import load

BLIND_SAMPLERS = ("RandomSampler", "GridSampler", "QMCSampler", "BruteForceSampler")  # they heed no score


@dataclass(frozen=True, eq=False)
class Search:
    """A table of trials, with what its source knows beyond it. None stands for not known."""

    table: Source
    name: str
    eval: str | None = None  # the column that it selected by
    minimize: bool | None = None  # in that column
    adaptive: bool | None = None
    repeats: int | None = None  # how often its folds go through the rows, or OVERLAPPING
    winner: int | None = None  # its own choice, by trial number
    params: dict[int, Params] = field(default_factory=dict)  # by trial number, with their own types


def as_search(source: Any) -> Search:
    if isinstance(source, str | PathLike | pd.DataFrame):
        return Search(source, source_name(source))
    if isinstance(source, Mapping):
        return _from_results(source, "the DataFrame")
    study = getattr(source, "study_", source)  # OptunaSearchCV holds one
    if hasattr(study, "trials_dataframe"):
        return _from_optuna(study)
    if hasattr(source, "cv_results_"):
        return _from_sklearn(source)
    kind = type(source).__name__
    if hasattr(source, "fit") and hasattr(source, "cv"):
        raise InputError(f"This {kind} has no cv_results_. Fit the search before the audit.")
    raise InputError(
        f"A {kind} cannot be audited. Give files, DataFrames, an Optuna study or a fitted search."
    )


def _from_optuna(study: Any) -> Search:
    if len(study.directions) > 1:
        raise InputError(
            f"This Optuna study has {len(study.directions)} objectives, so it has no one winner. To audit "
            "one of them, pass study.trials_dataframe(), name its column with --eval COL, and add --minimize "
            "or --maximize."
        )
    trials = study.get_trials(deepcopy=False)
    complete = [trial for trial in trials if trial.state.name == "COMPLETE"]
    if not complete:
        raise InputError("This Optuna study has no complete trial.")
    table = study.trials_dataframe(("number", "params", "user_attrs", "duration", "state"))
    table.insert(1, "value", [trial.value for trial in trials])
    steps = pd.DataFrame([trial.intermediate_values for trial in complete], [t.number for t in complete])
    # Intermediate values may as well be a learning curve. Those of folds average to the trial's value.
    if steps.shape[1] > 1 and np.allclose(
        steps.mean(axis=1, skipna=False), [t.value for t in complete], 1e-6, 0
    ):
        table = table.join(steps.add_prefix("fold_"), on="number")
    return Search(
        table,
        "the Optuna study",
        eval="value",
        minimize=study.direction.name == "MINIMIZE",
        # A study that is loaded from its storage has the default sampler, TPE, which errs on the safe side.
        adaptive=type(study.sampler).__name__ not in BLIND_SAMPLERS,
        winner=study.best_trial.number,
        params={trial.number: trial.params for trial in complete},
    )


def _from_results(results: Mapping[str, Any], name: str, **known: Any) -> Search:
    table = pd.DataFrame(results)
    listed = "params" in table and all(isinstance(params, dict) for params in table["params"])
    by_row = listed and any(column.startswith("rank_test_") for column in map(str, table))
    return Search(table, name, params=dict(enumerate(table["params"])) if by_row else {}, **known)


def _from_sklearn(search: Any) -> Search:
    refit, results = getattr(search, "refit", True), search.cv_results_
    scores = ("mean_test_score", f"mean_test_{refit}")
    blind = type(search).__module__.startswith("sklearn.")  # its searches draw their candidates beforehand
    return _from_results(
        {"number": np.arange(len(results["params"]))} | dict(results),
        f"the {type(search).__name__}",
        eval=next((name for name in reversed(scores) if name in results), None),
        minimize=False,
        adaptive=False if blind else None,
        repeats=_repeats(getattr(search, "cv", ())),
        winner=getattr(search, "best_index_", None),
    )


def _repeats(splitter: Any) -> int | None:
    if hasattr(splitter, "n_repeats"):
        return int(splitter.n_repeats)
    if "ShuffleSplit" in type(splitter).__name__ or type(splitter).__name__.startswith("LeaveP"):
        return OVERLAPPING
    disjoint = isinstance(splitter, int | load("sklearn.model_selection:BaseCrossValidator"))
    return 1 if splitter is None or disjoint else None
