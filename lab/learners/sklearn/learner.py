"""Fits a scikit-learn estimator, with the stop rows where it can use them.

A classifier gets each class as its number from 0: in sorted order, or with the positive one last if there
are two. A class that the fit rows lack gets a probability of 0.

A label far from zero is centred for the fit, as for LightGBM, and the predictions are moved back. An
estimator that fails on centred labels, or ignores them, is fitted on the labels as they are.

Row weights reach the estimator, or the last step of a pipeline, as `sample_weight`. One that takes none
stops the study.

Every `random_state`, nested ones included, derives from the study's seed. So do NumPy's and Python's global
generators during a fit, which are put back afterwards. Threads share those generators, so a process fits
one estimator at a time: give Dask workers one thread each.

Each fit uses one thread: the lab limits OpenMP and BLAS, and sets `n_jobs` to 1 in the estimator and its
parts. A model that your own `fit` method builds is out of its reach, so pass that one `n_jobs=1`.

The column `unconverged` is the share of a trial's fits that raised a `ConvergenceWarning`. Each cell also
records `learnt`, which is false when no round after the first gained on the stop rows, or the output on
those rows is constant.
"""

import json
import warnings
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from lab.core.identity import Fingerprint
from lab.core.learner import Learner, Model
from lab.core.settings import Params, Settings
from lab.errors import InputError
from lab.learners.sklearn import saving
from lab.learners.sklearn.estimators import configure, last_step, make_repeatable, resolve, seeded_globals
from lab.learners.sklearn.features import Preparation, preparation, select_categories_as_text
from lab.learners.sklearn.losses import choose_loss
from lab.learners.sklearn.stopping import Rows, fit_and_stop
from lab.learners.tables import Stopped, as_output, label_offset, mean_stop
from lab.tables.inputs import TableInputs

VERSION = 3
FILE = "model.skops"
CHUNK = 50_000  # rows scored at once, which bounds the memory that dummy columns take


class SklearnOptions(Settings):
    """Which scikit-learn estimator to tune.

    Attributes:
        estimator: The dotted name of an estimator class, or of an estimator or pipeline built in your module,
            such as `my_models.pipeline`. The module must be installed or on `PYTHONPATH`.
        regressor: It stands in for `estimator` when the label is a number.
        encode: Whether to add the encoding and filling that the estimator lacks. False hands over the
            DataFrame as it is.
    """

    estimator: Any
    regressor: Any = None
    encode: bool = True


@dataclass(eq=False)
class SklearnModel(Model):
    prepare: Preparation
    estimator: Any
    classes: int  # that the table has; 0 in a regression
    seen: list[int]  # the codes of those that the fit rows had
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
        return as_output(self.offset + np.concatenate(chunks, dtype=np.float64), bool(self.classes))

    def _predict(self, x: pd.DataFrame) -> np.ndarray:
        if not self.classes:
            return np.ravel(self.estimator.predict(x))
        chances = np.zeros((len(x), self.classes))
        chances[:, self.seen] = (
            self.estimator.predict_proba(x)
            if self.sigmoid is None
            else self.sigmoid.predict_proba(_score(self.estimator, x))
        )
        return chances if self.classes > 2 else chances[:, 1]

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
            if not any(hasattr(type(last_step(estimator)), name) for name in ("predict", "predict_proba")):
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
        return self._centred_fit(inputs, params, seed, None)

    def lesson(self, diagnostics: Sequence[dict[str, Any]]) -> Any:
        return mean_stop(diagnostics)

    def refit(
        self, inputs: TableInputs, params: Params, lesson: Any, seed: int, threads: int
    ) -> SklearnModel:
        """On the fit and stop rows together. A booster goes more slowly, for a set number of rounds."""
        whole = inputs.merged().counted()
        estimator = configure(self._estimator_for(inputs.objective), params)
        if inputs.objective != "regression" and not hasattr(estimator, "predict_proba"):
            # Its sigmoid needs rows that were not fitted, so it comes from a fit without the stop rows.
            return self._centred_fit(whole, params, seed, None, self.fit(inputs, params, seed, threads))
        if lesson is not None and not Stopped(**lesson).carries_to(len(whole.y_fit)):
            lesson = self.lesson([self.fit(inputs, params, seed, threads).diagnostics])
        return self._centred_fit(whole, params, seed, lesson and Stopped(**lesson))

    @classmethod
    def load(cls, files: dict[str, bytes], trust: Collection[str] = ()) -> SklearnModel:
        return saving.loads(files[FILE], trust)

    def _centred_fit(
        self,
        inputs: TableInputs,
        params: Params,
        seed: int,
        stopped: Stopped | None,
        calibrated: SklearnModel | None = None,
    ) -> SklearnModel:
        inputs = inputs.counted()
        fit = partial(self._fit, inputs, params, seed, stopped, calibrated)
        if inputs.objective == "regression" and (offset := label_offset(inputs.y_fit)):
            # Not every estimator takes centred labels: a logarithm fails, and a fixed rule ignores them.
            with suppress(Exception), seeded_globals(seed):
                model = fit(offset)
                if abs(np.median(model.predict(_probe(inputs))) - offset) < abs(offset) / 2:
                    return model
        with seeded_globals(seed):
            return fit(0.0)

    def _fit(
        self,
        inputs: TableInputs,
        params: Params,
        seed: int,
        stopped: Stopped | None,
        calibrated: SklearnModel | None,
        offset: float,
    ) -> SklearnModel:
        model = configure(self._estimator_for(inputs.objective), params)
        choose_loss(last_step(model), params, inputs)
        make_repeatable(model, seed)
        select_categories_as_text(model)
        classes = 0 if inputs.objective == "regression" else max(len(inputs.classes), 2)
        if classes and not np.ptp(inputs.y_fit):
            model, calibrated = DummyClassifier(), None  # most classifiers refuse a single class
        with threadpool_limits(1), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            prepare = (
                preparation(model, inputs.columns, inputs.x_fit)
                if self.encode
                else Preparation(inputs.columns)
            )
            fit, stop = _rows(inputs, prepare, offset)
            rounds = fit_and_stop(model, fit, stop, stopped)
            seen = np.unique(fit.y).tolist() if classes else []
            fitted = SklearnModel(prepare, model, classes, seen, offset, seed)
            if calibrated and calibrated.sigmoid is not None and calibrated.seen == seen:
                fitted.sigmoid = calibrated.sigmoid
            elif classes and not hasattr(model, "predict_proba"):
                # A sigmoid needs every class, and the stop rows may lack a rare one.
                x, y, weight = stop if stop and len(np.unique(stop.y)) == len(seen) else fit
                fitted.sigmoid = make_pipeline(StandardScaler(), LogisticRegression()).fit(
                    _score(model, x), y, logisticregression__sample_weight=weight
                )
        unconverged = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
        trees: dict[str, Any] = {} if rounds.trees is None else {"trees": int(rounds.trees)}
        if rounds.early:
            trees |= Stopped(trees["trees"], len(fit.y), rounds.rate).diagnostics
        learnt = not rounds.stalled and bool(np.ptp(fitted.predict(_probe(inputs)), axis=0).any())
        fitted.diagnostics = trees | {"unconverged": int(unconverged), "learnt": learnt}
        return fitted

    def _estimator_for(self, objective: str) -> Any:
        if objective == "regression":
            estimator, misfit, needed = (
                self.estimators[-1],
                is_classifier,
                "many values, so it needs a regressor",
            )
        else:
            values = "two values" if objective == "binary" else "classes"
            estimator, misfit, needed = (
                self.estimators[0],
                is_regressor,
                f"{values}, so it needs a classifier",
            )
        if misfit(estimator):
            raise InputError(f"The label has {needed}, and {_title(estimator)} is not one.")
        return estimator


def _rows(inputs: TableInputs, prepare: Preparation, offset: float) -> tuple[Rows, Rows | None]:
    """The fit rows, and any stop rows. A booster cannot stop on a class that it was not fitted on."""
    if inputs.objective == "regression":
        y_fit, y_stop, known = (
            inputs.y_fit - offset,
            inputs.y_stop - offset,
            np.ones(len(inputs.y_stop), bool),
        )
    else:
        y_fit, y_stop = inputs.y_fit.astype(int), inputs.y_stop.astype(int)
        known = np.isin(y_stop, y_fit)
    fit = Rows(prepare(inputs.x_fit), y_fit, inputs.weight_fit)
    weight = None if inputs.weight_stop is None else inputs.weight_stop[known]
    return fit, Rows(prepare(inputs.x_stop[known]), y_stop[known], weight) if known.any() else None


def _probe(inputs: TableInputs) -> np.ndarray:
    """Rows on which to see whether a model tells any apart."""
    return inputs.x_stop if len(inputs.x_stop) else inputs.x_fit[:: len(inputs.x_fit) // 1000 + 1]


def _title(model: Any) -> str:
    return type(last_step(model)).__name__


def _score(model: Any, x: pd.DataFrame) -> np.ndarray:
    return getattr(model, "decision_function", model.predict)(x).reshape(len(x), -1)
