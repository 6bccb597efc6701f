"""Fits an estimator, and lets a booster stop early on the stop rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import has_fit_parameter

from lab.learners.gbm.library import main_names
from lab.learners.gbm.params import positive_weight

PATIENCE = 10


@dataclass(frozen=True)
class Rounds:
    trees: int | None = None  # that the model predicts with
    stalled: bool = False  # no round after the first gained on the stop rows


def fit_and_stop(
    model: Any, x: pd.DataFrame, y: np.ndarray, x_stop: pd.DataFrame, y_stop: np.ndarray
) -> Rounds:
    if type(model) is Pipeline:
        if len(model) > 1:
            head = model[:-1]
            x, x_stop = head.fit_transform(x, y), head.transform(x_stop)
            model.steps[:-1] = head.steps  # a pipeline with a cache fits copies
        return fit_and_stop(model[-1], x, y, x_stop, y_stop)
    for telltale, fit in (
        ("X_val", _fit_histogram),
        ("sample_weight_eval_set", _fit_xgboost),
        ("eval_sample_weight", _fit_lightgbm),
    ):
        if has_fit_parameter(model, telltale):
            return fit(model, x, y, x_stop, y_stop)
    model.fit(x, y)
    return Rounds()


def _fit_histogram(model: Any, x: Any, y: np.ndarray, x_stop: Any, y_stop: np.ndarray) -> Rounds:
    if not getattr(model, "early_stopping", True):
        model.fit(x, y)
    else:
        if getattr(model, "early_stopping", None) == "auto":  # which would ignore them below 10,000 rows
            model.set_params(early_stopping=True)
        weights = _stop_weights(model, y, y_stop)
        model.fit(
            x, y, X_val=x_stop, y_val=y_stop, **({} if weights is None else {"sample_weight_val": weights})
        )
    scores = getattr(model, "validation_score_", ())  # the first is from before any tree
    return Rounds(getattr(model, "n_iter_", None), len(scores) > 2 and bool(np.argmax(scores) <= 1))


def _fit_xgboost(model: Any, x: Any, y: np.ndarray, x_stop: Any, y_stop: np.ndarray) -> Rounds:
    if model.get_num_boosting_rounds() == 1:  # a random forest grows all its trees in one round
        model.fit(x, y)
        return Rounds()
    if model.early_stopping_rounds is None:
        model.set_params(early_stopping_rounds=PATIENCE)
    weights = _stop_weights(
        model, y, y_stop, 1.0 if model.scale_pos_weight is None else model.scale_pos_weight
    )
    model.fit(x, y, eval_set=[(x_stop, y_stop)], sample_weight_eval_set=[weights], verbose=False)
    if model.booster == "gblinear" or not hasattr(model, "best_iteration"):  # both keep their last round
        return Rounds()
    return Rounds(model.best_iteration + 1, model.best_iteration == 0)


def _fit_lightgbm(model: Any, x: Any, y: np.ndarray, x_stop: Any, y_stop: np.ndarray) -> Rounds:
    names = main_names()
    given = {names.get(name, name): value for name, value in model.get_params().items() if value is not None}
    if given.get("early_stopping_round", 0) <= 0:
        model.fit(x, y)
        return Rounds()
    weights = _stop_weights(
        model, y, y_stop, positive_weight(given, y) if hasattr(model, "predict_proba") else 1
    )
    rows = (
        {"eval_X": (x_stop,), "eval_y": (y_stop,)}
        if has_fit_parameter(model, "eval_X")  # it replaces eval_set from LightGBM 4.7
        else {"eval_set": [(x_stop, y_stop)]}
    )
    model.fit(x, y, eval_sample_weight=[weights], **rows)
    return Rounds(model.best_iteration_ or None, model.best_iteration_ == 1)


def _stop_weights(model: Any, y: np.ndarray, y_stop: np.ndarray, positive: float = 1) -> np.ndarray | None:
    """The weights that training gives the two classes. Without them, the loss rises as the model learns."""
    negative = 1.0
    if (class_weight := getattr(model, "class_weight", None)) is not None:
        negative, weight = compute_class_weight(class_weight, classes=np.array([0, 1]), y=y)
        positive *= weight
    return None if positive == negative else np.where(y_stop == 1, positive, negative)
