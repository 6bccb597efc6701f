"""Fits a scikit-learn estimator, with the stop rows where it can use them."""

import json
import warnings
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from lab.core.identity import Fingerprint
from lab.core.learner import Learner, Model
from lab.core.settings import Params, Settings
from lab.errors import InputError
from lab.learners.sklearn import saving
from lab.learners.sklearn.estimators import configure, make_repeatable, resolve, seeded_globals
from lab.learners.sklearn.features import Preparation, preparation, select_categories_as_text
from lab.learners.sklearn.stopping import fit_and_stop
from lab.learners.tables import as_output, label_offset
from lab.tables.inputs import TableInputs

VERSION = 2
FILE = "model.skops"
CHUNK = 50_000  # rows scored at once, which bounds the memory that dummy columns take


class SklearnOptions(Settings):
    estimator: Any
    regressor: Any = None  # stands in for `estimator` when the label is a number
    encode: bool = True  # add the encoding and filling that the estimator lacks


@dataclass(eq=False)
class SklearnModel(Model):
    prepare: Preparation
    estimator: Any
    binary: bool
    offset: float  # taken off the labels before the fit
    seed: int
    sigmoid: Any = None  # from score to probability, for a classifier that gives none
    diagnostics: dict[str, Any] = field(default_factory=dict)

    def predict(self, features: np.ndarray, threads: int = 1) -> np.ndarray:
        with seeded_globals(self.seed), threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            chunks = [
                self._predict(self.prepare(features[start : start + CHUNK]))
                for start in range(0, len(features), CHUNK)
            ]
        return as_output(self.offset + np.concatenate(chunks, dtype=np.float64), self.binary)

    def _predict(self, x: pd.DataFrame) -> np.ndarray:
        if self.sigmoid is not None:
            return self.sigmoid.predict_proba(_score(self.estimator, x))[:, 1]
        return self.estimator.predict_proba(x)[:, 1] if self.binary else self.estimator.predict(x)

    def save(self) -> dict[str, bytes]:
        return {FILE: saving.dumps(replace(self, diagnostics={}))}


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

    def fit(self, inputs: TableInputs, params: Params, seed: int, threads: int) -> SklearnModel:
        if inputs.objective == "regression" and (offset := label_offset(inputs.y_fit)):
            # Not every estimator takes centred labels: a logarithm fails, and a fixed rule ignores them.
            with suppress(Exception), seeded_globals(seed):
                model = self._fit(inputs, params, seed, offset)
                if abs(np.median(model.predict(inputs.x_stop)) - offset) < abs(offset) / 2:
                    return model
        with seeded_globals(seed):
            return self._fit(inputs, params, seed, 0.0)

    @classmethod
    def load(cls, files: dict[str, bytes], trust: Collection[str] = ()) -> SklearnModel:
        return saving.loads(files[FILE], trust)

    def _fit(self, inputs: TableInputs, params: Params, seed: int, offset: float) -> SklearnModel:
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
                else Preparation(inputs.columns)
            )
            x_fit, x_stop = prepare(inputs.x_fit), prepare(inputs.x_stop)
            rounds = fit_and_stop(model, x_fit, y_fit, x_stop, y_stop)
            fitted = SklearnModel(prepare, model, binary, offset, seed)
            if binary and not hasattr(model, "predict_proba"):
                # A sigmoid needs both classes, and the stop rows may lack a rare one.
                x, y = (x_stop, y_stop) if np.ptp(y_stop) else (x_fit, y_fit)
                fitted.sigmoid = make_pipeline(StandardScaler(), LogisticRegression()).fit(
                    _score(model, x), y
                )
        unconverged = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
        trees = {} if rounds.trees is None else {"trees": int(rounds.trees)}
        learnt = not rounds.stalled and bool(np.ptp(fitted.predict(inputs.x_stop)))
        fitted.diagnostics = trees | {"unconverged": int(unconverged), "learnt": learnt}
        return fitted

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


def _score(model: Any, x: pd.DataFrame) -> np.ndarray:
    return getattr(model, "decision_function", model.predict)(x).reshape(-1, 1)
