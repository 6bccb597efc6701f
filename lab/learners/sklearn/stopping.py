"""Fits an estimator. A booster stops early on the stop rows, or runs for the rounds that a search found.

- `HistGradientBoosting` stops early unless `early_stopping = false`.
- XGBoost stops after `early_stopping_rounds`, which is 10 unless you set it; 0 switches it off. Its random
  forests do not stop early.
- `LGBMClassifier` and `LGBMRegressor` stop early if they were built with `early_stopping_rounds`.
- CatBoost stops after 10 rounds without a gain, unless it has a rule of its own.
- For a classifier without `predict_proba`, a logistic regression on the stop rows turns its scores into
  probabilities. The fit rows stand in if the stop rows lack a class.
- Any other estimator does not use the stop rows.

The loss on the stop rows weighs the classes as training does, under `class_weight`, `scale_pos_weight` and
LightGBM's other class weights.

A refit takes the fit and stop rows together. An estimator that stopped early follows LightGBM's recipe,
with its own number of rounds as the cap. A classifier without `predict_proba` keeps the logistic regression
of a fit without the stop rows.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import has_fit_parameter

from lab.errors import InputError
from lab.lazy import load
from lab.learners.gbm.library import main_names
from lab.learners.gbm.params import positive_weight
from lab.learners.sklearn.features import library_of
from lab.learners.tables import Stopped

PATIENCE = 10
CATBOOST_ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees")


class Rows(NamedTuple):
    x: Any
    y: np.ndarray
    weight: np.ndarray | None = None


@dataclass(frozen=True)
class Rounds:
    trees: int | None = None  # that the model predicts with
    early: bool = False  # the stop rows decided that number
    stalled: bool = False  # no round after the first gained on the stop rows
    rate: float = 0.0  # as in `Stopped`


def fit_and_stop(model: Any, fit: Rows, stop: Rows | None, stopped: Stopped | None = None) -> Rounds:
    """Without `stop` rows, a booster's rounds follow from where it `stopped` before, or else are its own."""
    if type(model) is Pipeline:
        if len(model) > 1:
            head = model[:-1]
            fit = fit._replace(x=head.fit_transform(fit.x, fit.y))
            stop = stop and stop._replace(x=head.transform(stop.x))
            model.steps[:-1] = head.steps  # a pipeline with a cache fits copies
        return fit_and_stop(model[-1], fit, stop, stopped)
    for telltale, fit_booster in BOOSTERS.items():
        if has_fit_parameter(model, telltale):
            return fit_booster(model, fit, stop, stopped)
    _fit(model, fit)
    return Rounds()


def _fit(model: Any, rows: Rows, **more: Any) -> None:
    if rows.weight is not None:
        # scikit-learn's wrappers hand any keyword on, and fail if it finds no taker. Others may ignore it.
        hands_on = library_of(model) == "sklearn" and inspect.getfullargspec(inspect.unwrap(model.fit)).varkw
        if not (has_fit_parameter(model, "sample_weight") or hands_on):
            raise InputError(
                f"The rows have weights, and {type(model).__name__} takes no sample_weight. "
                "Choose another estimator, or remove --weight."
            )
        more["sample_weight"] = rows.weight
    model.fit(rows.x, rows.y, **more)


def _fit_histogram(model: Any, fit: Rows, stop: Rows | None, stopped: Stopped | None) -> Rounds:
    if stopped and hasattr(model, "max_iter") and hasattr(model, "learning_rate"):
        trees, slowdown = stopped.refit(len(fit.y), model.max_iter)
        model.set_params(max_iter=trees, learning_rate=model.learning_rate / slowdown)
    early = stop is not None and bool(getattr(model, "early_stopping", True))
    if hasattr(model, "early_stopping"):  # "auto" would ignore the stop rows below 10,000 rows
        model.set_params(early_stopping=early)
    if stop and early:
        weights = _stop_weights(model, fit, stop)
        _fit(
            model,
            fit,
            X_val=stop.x,
            y_val=stop.y,
            **({} if weights is None else {"sample_weight_val": weights}),
        )
    else:
        _fit(model, fit)
    scores = getattr(model, "validation_score_", ())  # the first is from before any tree
    grown = getattr(model, "n_iter_", None)
    return Rounds(grown, early and grown is not None, len(scores) > 2 and bool(np.argmax(scores) <= 1))


def _fit_xgboost(model: Any, fit: Rows, stop: Rows | None, stopped: Stopped | None) -> Rounds:
    weights = stop and _stop_weights(model, fit, stop, model.scale_pos_weight or 1.0)
    if hasattr(model, "predict_proba"):  # it wants the classes numbered without gaps
        seen, codes = np.unique(fit.y, return_inverse=True)
        fit, stop = fit._replace(y=codes), stop and stop._replace(y=np.searchsorted(seen, stop.y))
    if stopped:
        trees, slowdown = stopped.refit(len(fit.y), model.get_num_boosting_rounds())
        model.set_params(n_estimators=trees, learning_rate=(model.learning_rate or 0.3) / slowdown)
    if stop is None or model.get_num_boosting_rounds() == 1:  # a random forest has one round
        _fit(model.set_params(early_stopping_rounds=None), fit)
        return Rounds(model.n_estimators if stopped else None)
    if model.early_stopping_rounds is None:
        model.set_params(early_stopping_rounds=PATIENCE)
    _fit(model, fit, eval_set=[(stop.x, stop.y)], sample_weight_eval_set=[weights], verbose=False)
    if model.booster == "gblinear" or not hasattr(model, "best_iteration"):  # both keep their last round
        return Rounds()
    return Rounds(model.best_iteration + 1, True, model.best_iteration == 0)


def _fit_lightgbm(model: Any, fit: Rows, stop: Rows | None, stopped: Stopped | None) -> Rounds:
    names = main_names()
    given = {names.get(name, name): value for name, value in model.get_params().items() if value is not None}
    if stop is None or given.get("early_stopping_round", 0) <= 0:
        changes = {"early_stopping_round": 0}
        if stopped:
            trees, slowdown = stopped.refit(len(fit.y), given["num_iterations"])
            changes |= {"num_iterations": trees, "learning_rate": given["learning_rate"] / slowdown}
        model.set_params(
            **{name: changes[names[name]] for name in model.get_params() if names.get(name) in changes}
        )
        _fit(model, fit)
        return Rounds(model.n_estimators_ if stopped else None)
    weights = _stop_weights(
        model, fit, stop, positive_weight(given, fit.y) if hasattr(model, "predict_proba") else 1
    )
    rows = (
        {"eval_X": (stop.x,), "eval_y": (stop.y,)}
        if has_fit_parameter(model, "eval_X")  # it replaces eval_set from LightGBM 4.7
        else {"eval_set": [(stop.x, stop.y)]}
    )
    _fit(model, fit, eval_sample_weight=[weights], **rows)
    return Rounds(model.best_iteration_ or None, bool(model.best_iteration_), model.best_iteration_ == 1)


def _fit_catboost(model: Any, fit: Rows, stop: Rows | None, stopped: Stopped | None) -> Rounds:
    given = model.get_params()
    if stop is None:
        if stopped:
            name = next((name for name in CATBOOST_ROUNDS if name in given), "iterations")
            trees, slowdown = stopped.refit(len(fit.y), given.get(name, 1000))
            rate = "eta" if "eta" in given else "learning_rate"
            model.set_params(**{name: trees, rate: stopped.rate / slowdown})
        _fit(model, fit, use_best_model=False)
        return Rounds(model.tree_count_)
    pool = load("catboost").Pool(stop.x, stop.y, weight=stop.weight, cat_features=given.get("cat_features"))
    own_rule = given.keys() & {"early_stopping_rounds", "od_type", "od_wait", "od_pval"}
    _fit(model, fit, eval_set=pool, early_stopping_rounds=None if own_rule else PATIENCE)
    return Rounds(model.tree_count_, True, model.tree_count_ == 1, model.learning_rate_)


# By an argument of `fit` that only this kind of booster has.
BOOSTERS: dict[str, Callable[[Any, Rows, Rows | None, Stopped | None], Rounds]] = {
    "X_val": _fit_histogram,
    "sample_weight_eval_set": _fit_xgboost,
    "eval_sample_weight": _fit_lightgbm,
    "use_best_model": _fit_catboost,
}


def _stop_weights(model: Any, fit: Rows, stop: Rows, positive: float = 1) -> np.ndarray | None:
    """The weights that training would give these rows. Without them, the loss rises as the model learns."""
    weights = np.where(stop.y == 1, positive, 1.0) * (1 if stop.weight is None else stop.weight)
    if (class_weight := getattr(model, "class_weight", None)) is not None:
        seen = np.unique(fit.y)
        weights *= compute_class_weight(class_weight, classes=seen, y=fit.y)[np.searchsorted(seen, stop.y)]
    return None if (weights == 1).all() else weights
