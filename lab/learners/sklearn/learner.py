"""Fits a scikit-learn estimator, with the stop rows where it can use them, and scores every part."""

import json
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from lab.core.learner import Fitted, Learner
from lab.core.settings import Params, Settings
from lab.core.task import EVAL
from lab.errors import InputError
from lab.learners.sklearn.estimators import configure, make_repeatable, resolve, seeded_globals
from lab.learners.sklearn.features import preparation, select_categories_as_text, to_frame
from lab.learners.sklearn.identity import Fingerprint
from lab.learners.sklearn.stopping import fit_and_stop
from lab.learners.tables import fitted, label_offset
from lab.tables.inputs import TableInputs

VERSION = 2
CHUNK = 50_000  # rows scored at once, which bounds the memory that dummy columns take


class SklearnOptions(Settings):
    estimator: Any
    regressor: Any = None  # stands in for `estimator` when the label is a number
    encode: bool = True  # add the encoding and filling that the estimator lacks


class SklearnLearner(Learner):
    task = "table"
    Options = SklearnOptions

    def __init__(self, options: dict[str, Any]) -> None:
        parsed = SklearnOptions.parse(options, "learner")
        self.encode = parsed.encode
        self.estimators = [
            resolve(given) for given in (parsed.estimator, parsed.regressor) if given is not None
        ]
        if not self.estimators:
            raise InputError("The setting learner.estimator is missing.")
        for estimator in self.estimators:
            if not any(hasattr(type(_last_step(estimator)), name) for name in ("predict", "predict_proba")):
                raise InputError(f"The estimator {_title(estimator)} makes no predictions.")
        self.fingerprint = Fingerprint(self.estimators)

    def identity(self) -> Any:
        return [VERSION, self.encode, self.fingerprint.current()]

    def effective(self, params: Params) -> Params:
        try:
            json.dumps(params, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"A parameter must be a number, a text, true, false or a list ({error})."
            ) from error
        errors = []
        for estimator in self.estimators:  # the label, and so the one that runs, is not known yet
            try:
                configure(estimator, params)
                return params  # as given: JSON would spoil tuples, and the keys of class_weight
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def fit(self, inputs: TableInputs, params: Params, seed: int, threads: int) -> Fitted:
        if inputs.objective == "regression" and (offset := label_offset(inputs.y_fit)):
            # Not every estimator takes centred labels: a logarithm fails, and a fixed rule ignores them.
            with suppress(Exception), seeded_globals(seed):
                result = self._fit(inputs, params, seed, offset)
                if abs(np.median(result.outputs[EVAL]) - offset) < abs(offset) / 2:
                    return result
        with seeded_globals(seed):
            return self._fit(inputs, params, seed, 0.0)

    def _fit(self, inputs: TableInputs, params: Params, seed: int, offset: float) -> Fitted:
        model = configure(self._estimator_for(inputs.objective), params)
        make_repeatable(model, seed)
        select_categories_as_text(model)
        binary = inputs.objective == "binary"
        y_fit, y_stop = (y.astype(int) if binary else y - offset for y in (inputs.y_fit, inputs.y_stop))
        with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            prepare = (
                preparation(model, inputs.columns, inputs.x_fit)
                if self.encode
                else partial(to_frame, columns=inputs.columns)
            )
            x_fit, x_stop = prepare(inputs.x_fit), prepare(inputs.x_stop)
            rounds = fit_and_stop(model, x_fit, y_fit, x_stop, y_stop)
            # A sigmoid needs both classes, and the stop rows may lack a rare one.
            calibration = (x_stop, y_stop) if np.ptp(y_stop) else (x_fit, y_fit)
            predict = _probability(model, *calibration) if binary else model.predict
            predictions = {
                part: offset
                + np.concatenate(
                    [predict(prepare(x[start : start + CHUNK])) for start in range(0, len(x), CHUNK)],
                    dtype=np.float64,
                )
                for part, x in {EVAL: inputs.x_eval, **inputs.x_pools}.items()
            }
        unconverged = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
        trees = {} if rounds.trees is None else {"trees": int(rounds.trees)}
        return fitted(
            predictions, inputs.objective, trees | {"unconverged": int(unconverged)}, rounds.stalled
        )

    def _estimator_for(self, objective: str) -> Any:
        if objective == "binary":
            estimator, misfit, needed = (
                self.estimators[0],
                is_regressor,
                "two values, so it needs a classifier",
            )
        else:
            estimator, misfit, needed = (
                self.estimators[-1],
                is_classifier,
                "many values, so it needs a regressor",
            )
        if misfit(estimator):
            raise InputError(f"The label has {needed}, and {_title(estimator)} is not one.")
        return estimator


def _last_step(model: Any) -> Any:
    return model[-1] if isinstance(model, Pipeline) else model


def _title(model: Any) -> str:
    return type(_last_step(model)).__name__


def _probability(
    model: Any, x_stop: pd.DataFrame, y_stop: np.ndarray
) -> Callable[[pd.DataFrame], np.ndarray]:
    """The model's own probability, or else its score through a sigmoid fitted on the stop rows."""
    if hasattr(model, "predict_proba"):
        return lambda x: model.predict_proba(x)[:, 1]
    score = getattr(model, "decision_function", model.predict)
    sigmoid = make_pipeline(StandardScaler(), LogisticRegression()).fit(score(x_stop).reshape(-1, 1), y_stop)
    return lambda x: sigmoid.predict_proba(score(x).reshape(-1, 1))[:, 1]
