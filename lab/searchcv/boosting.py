"""The fast path: a LightGBM estimator is searched by the lab's own learner, which stops early."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.utils.class_weight import compute_sample_weight

from lab.core.keys import derive_rng, derive_seed, digest
from lab.core.settings import Params
from lab.core.study import Budget, Study
from lab.core.study_files import find_study, read_study
from lab.data.table import Column, Objective
from lab.errors import InputError
from lab.learners.gbm.learner import GbmLearner, GbmOptions
from lab.learners.gbm.library import lightgbm, main_names
from lab.learners.gbm.params import GbmParams, effective
from lab.learners.sklearn.features import library_of
from lab.learners.tables import SLOWDOWN, Stopped, mean_stop
from lab.search.trials import make_trials
from lab.searchcv.learner import Problem
from lab.searchcv.portfolio import portfolio
from lab.searchcv.sample import is_in_time
from lab.tables import splits
from lab.tables.inputs import TableInputs

FEWEST_ROWS = 50  # in each train split, so that a tenth of them can stop a fit
FEWEST_SCORED_ROWS = 1_000  # below it, LightGBM predicts in less time than our scorer takes to read the trees
REFIT_RATE, MOST_SLOWDOWN = 0.04, 5.0  # a refit lowers a high learning rate this far
# A long fit ends on a flat curve, where stopping comes too soon; a short one overfits quickly. So the trees
# of a refit are multiplied by a small power of trees x rate, over its usual value.
USUAL_LENGTH, STRETCH = 16.0, 0.15
# Arguments that the lab's learner does without, by their main names. The refits keep them.
BESIDE = {"num_iterations", "class_weight", "importance_type", "num_threads", "seed", "verbosity", "metric"}
BESIDE |= {"force_col_wise", "force_row_wise", "deterministic", "num_class"}


@cache
def table_study() -> Study:
    """The shipped study whose space, stopping rule and recipe a LightGBM estimator gets."""
    return Study.parse(read_study(find_study("table")))


def is_lightgbm(estimator: Any) -> bool:
    kinds = ("LGBMClassifier", "LGBMRegressor")
    return library_of(estimator) == "lightgbm" and type(estimator).__name__ in kinds


def default_candidates(estimator: Any, rows: int, count: int, seed: int) -> list[Params]:
    """The portfolio and then draws, in `table`'s space less what the estimator sets, as its arguments."""
    study, fixed = table_study().for_size(rows), set(map(_main, _changed(estimator.get_params())))
    space = {name: dimension for name, dimension in study.space.items() if name not in fixed}
    bagging = {"bagging_freq": 1} if "bagging_fraction" in space and "bagging_freq" not in fixed else {}
    study = study.model_copy(update={"space": space, "params": bagging, "seed": seed})
    drawn = [trial.params for trial in make_trials(study, Budget(trials=count, repeats=1))]
    distinct = {digest(params): params for params in [bagging | each for each in portfolio(space)] + drawn}
    return [_as_arguments(params) for params in distinct.values()][:count]


def on_fast_path(problem: Problem, groups: Any, seed: int) -> Problem | None:
    """The same problem for the lab's learner, unless it holds something that the learner cannot do."""
    estimator, x = problem.estimator, problem.x
    if (
        not is_lightgbm(estimator)
        or problem.config["enable_metadata_routing"]
        or problem.fit_params.keys() - {"sample_weight"}
        or (problem.classes is None if is_classifier(estimator) else np.ndim(problem.y) != 1)
        or min(len(train) for train, _ in problem.splits) < FEWEST_ROWS
        or any(_main(name) in BESIDE - {"class_weight"} for each in problem.candidates for name in each)
    ):
        return None
    try:
        candidates = [_for_learner(estimator.get_params() | each) for each in problem.candidates]
        kinds = x.dtypes if isinstance(x, pd.DataFrame) else ()
        levels = [kind if isinstance(kind, pd.CategoricalDtype) else None for kind in kinds]
        coded = _coded(x, levels)
    except (InputError, TypeError, ValueError):
        return None
    kind = StoppingClassifier if is_classifier(estimator) else StoppingRegressor
    return replace(
        problem,
        estimator=kind(levels=levels, in_time=is_in_time(problem.splits), seed=seed),
        candidates=candidates,
        # A scorer that is a plain function may look at the columns.
        x=coded if type(problem.scorer).__module__.startswith("sklearn.") else x,
        fit_params=problem.fit_params | {"groups": groups},
    )


def refit_arguments(problem: Problem, at: int, cells: Sequence[dict[str, Any]], seed: int) -> Params:
    """A candidate with the learner's recipe for a refit on all rows, as arguments of the estimator."""
    given = problem.estimator.get_params() | problem.candidates[at]
    own = _for_learner(given)
    changes: Params = {} if given["random_state"] is not None else {"seed": derive_seed(seed, at)}
    if stop := mean_stop(cells):
        most = GbmOptions.parse(own["options"]).max_rounds
        rate = GbmParams.parse(own["params"]).learning_rate
        wanted = min(max(rate / REFIT_RATE, SLOWDOWN), MOST_SLOWDOWN)
        trees = stop["trees"] * (stop["trees"] * rate / USUAL_LENGTH) ** STRETCH
        changes["num_iterations"], slowdown = Stopped(trees, stop["rows"]).refit(len(problem.y), most, wanted)
        changes["learning_rate"] = rate / slowdown
    spelling = {_main(name): name for name in [*_defaults(), *_changed(given)]}
    changes |= {} if "verbosity" in spelling else {"verbosity": -1}
    changes |= {"early_stopping_round": None} if "early_stopping_round" in spelling else {}
    return problem.candidates[at] | {spelling.get(name, name): value for name, value in changes.items()}


@cache
def _defaults() -> Params:
    return lightgbm().LGBMModel().get_params()


def _main(name: str) -> str:
    return main_names().get(name, name)


def _changed(arguments: Params) -> Params:
    plain = {name: each.item() if isinstance(each, np.generic) else each for name, each in arguments.items()}
    return {name: each for name, each in plain.items() if each not in (None, _defaults().get(name))}


def _as_arguments(params: Params) -> Params:
    spelling = {_main(name): name for name in _defaults()}
    return {spelling.get(name, name): value for name, value in params.items()}


def _for_learner(arguments: Params) -> Params:
    """The parameters of `Stopping` that stand for an estimator's arguments."""
    changed = {_main(name): value for name, value in _changed(arguments).items()}
    if len(changed) < len(_changed(arguments)):
        raise InputError("One parameter has two spellings.")
    params = {name: value for name, value in changed.items() if name not in BESIDE}
    if params.get("objective") in ("binary", "multiclass", "regression"):
        del params["objective"]
    if not params.get("bagging_freq") or not any(name.endswith("bagging_fraction") for name in params):
        # In the estimator, neither does anything without the other.
        params = {name: value for name, value in params.items() if "bagging_" not in name}
    options = table_study().settings("learner")
    options |= {"max_rounds": changed["num_iterations"]} if "num_iterations" in changed else {}
    options |= {"patience": params.pop("early_stopping_round")} if "early_stopping_round" in params else {}
    return {"params": effective(params), "options": options, "class_weight": changed.get("class_weight")}


def _coded(x: Any, levels: Sequence[pd.CategoricalDtype | None]) -> np.ndarray:
    """As floats, with a category as its position among the column's `levels`."""
    if isinstance(x, pd.DataFrame):
        if not all(
            known is not None or pd.api.types.is_numeric_dtype(kind)
            for kind, known in zip(x.dtypes, levels, strict=True)
        ):
            raise TypeError("LightGBM takes numbers and categories.")
        columns = [
            column if known is None else pd.Series(known.categories.get_indexer(column)).replace(-1, np.nan)
            for (_, column), known in zip(x.items(), levels, strict=True)
        ]
        return np.column_stack([column.to_numpy(np.float64, na_value=np.nan) for column in columns])
    if not isinstance(x, np.ndarray | list) or np.ndim(x) != 2:
        raise TypeError("The lab's learner takes a dense table.")
    return np.asarray(x, np.float64)


class Stopping(BaseEstimator):
    """The lab's LightGBM learner as an estimator. It sets a tenth of its rows aside to stop on."""

    def __init__(
        self,
        params: Any = None,
        options: Any = None,
        class_weight: Any = None,
        levels: Any = (),
        in_time: bool = False,
        seed: int = 0,
    ) -> None:
        self.params, self.options, self.class_weight = params, options, class_weight
        self.levels, self.in_time, self.seed = levels, in_time, seed

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params(deep=False))  # nothing changes them, so they need no copy

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        x, labels = _coded(X, self.levels), np.asarray(y)
        weight = None if sample_weight is None else np.asarray(sample_weight, np.float64)
        objective: Objective = "regression"
        if is_classifier(self):
            if self.class_weight is not None:
                weight = compute_sample_weight(self.class_weight, labels) * (1 if weight is None else weight)
            self.classes_, labels = np.unique(labels, return_inverse=True)
            objective = "multiclass" if len(self.classes_) > 2 else "binary"
        labels = labels.astype(np.float64)
        stop = self._stop_rows(labels, groups)
        columns = tuple(  # to LightGBM's estimators, an ordered category is a number
            Column(str(at), None if known is None or known.ordered else tuple(map(str, known.categories)))
            for at, known in enumerate(self.levels or [None] * x.shape[1])
        )
        classes = tuple(range(len(self.classes_))) if is_classifier(self) else ()
        inputs = TableInputs(
            columns, objective, x[~stop], labels[~stop], x[stop], labels[stop], classes=classes
        )
        if weight is not None:
            inputs = replace(inputs, weight_fit=weight[~stop], weight_stop=weight[stop])
        self.model_ = GbmLearner(self.options).fit(
            inputs, self.params, derive_seed(self.seed, self.params), 1
        )
        self.diagnostics_ = self.model_.diagnostics
        return self

    def _stop_rows(self, labels: np.ndarray, groups: Any) -> np.ndarray:
        rng, stop = derive_rng(self.seed, "stop rows"), np.zeros(len(labels), bool)
        if groups is not None and not self.in_time:
            stop = splits.group_roles(np.unique(groups, return_inverse=True)[1].ravel(), rng) == splits.STOP
        if not stop.any() or stop.all():
            latest = np.arange(len(labels)) >= 0.9 * len(labels)
            stop = latest if self.in_time else splits.random_roles(len(labels), rng, labels) == splits.STOP
        return stop

    def _output(self, X: Any) -> np.ndarray:
        x, model = _coded(X, self.levels), self.model_
        if len(x) >= FEWEST_SCORED_ROWS:
            return model.predict(x).astype(np.float64)
        return model.scorer.predict_few(x).reshape(len(x), -1) + model.offset


class StoppingRegressor(RegressorMixin, Stopping):
    def predict(self, X: Any) -> np.ndarray:
        return self._output(X)[:, 0]


class _Probabilities(ClassifierMixin):
    """What follows from `predict_proba`."""

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return np.log(self.predict_proba(X))


class StoppingClassifier(_Probabilities, Stopping):
    def predict_proba(self, X: Any) -> np.ndarray:
        output = self._output(X)
        return (
            np.hstack([1 - output, output]) if output.shape[1] == 1 else output / output.sum(axis=1)[:, None]
        )


class Average(BaseEstimator):
    """The weighted mean of fitted LightGBM estimators, the leading trial's first."""

    def __init__(self, members: Sequence[Any], weights: Sequence[float]) -> None:
        self.members, self.weights = members, weights

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        self.members_ = [clone(member).fit(X, y, **params) for member in self.members]
        return self


class AverageRegressor(RegressorMixin, Average):
    def predict(self, X: Any) -> np.ndarray:
        return np.average([member.predict(X) for member in self.members_], 0, self.weights)


class AverageClassifier(_Probabilities, Average):
    @property
    def classes_(self) -> np.ndarray:
        return self.members_[0].classes_

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.average([member.predict_proba(X) for member in self.members_], 0, self.weights)

    def decision_function(self, X: Any) -> np.ndarray:
        chances = self.predict_proba(X).clip(1e-15, 1 - 1e-15)
        return logit(chances[:, 1]) if chances.shape[1] == 2 else np.log(chances)
