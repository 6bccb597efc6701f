"""Fits and scores a candidate on a split exactly as scikit-learn's own searches do."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.model_selection._validation import _fit_and_score
from sklearn.utils.metaestimators import _safe_split

from lab.core.learner import Learner, Model
from lab.core.metric import Metric
from lab.core.settings import Params, Settings
from lab.core.task import EVAL
from lab.errors import LabError
from lab.searchcv.sample import ROWS, Indices, ScorePool

NOT_STORED = "A search's candidates are scored and not kept."


@dataclass(frozen=True, eq=False)
class Problem:
    """What `SearchCV.fit` was given, checked and routed."""

    estimator: Any
    candidates: Sequence[Params]
    x: Any
    y: Any
    splits: Sequence[Indices]
    scorer: Any
    lead: Any  # the name of the score that selects, where the scorer gives several
    fit_params: dict[str, Any]
    score_params: dict[str, Any]
    train_scores: bool
    verbose: int
    classes: np.ndarray | None  # sorted, if there is one label for each row and it is a class
    metric: Metric | None  # ours, if it seems to be what the scorer computes
    config: dict[str, Any] = field(default_factory=sklearn.get_config)  # a worker would not inherit it


@dataclass(eq=False)
class Scored(Model):
    outputs: dict[str, np.ndarray]
    diagnostics: dict[str, Any]

    def predict(self, features: str, threads: int = 1) -> np.ndarray:
        return self.outputs[features]

    def save(self) -> dict[str, bytes]:
        raise LabError(NOT_STORED)


class CandidateLearner(Learner):
    """A trial names its candidate by number, so that a parameter can be any object."""

    task = "splits"
    Options = Settings

    def __init__(self, options: dict[str, Any]) -> None:
        self.problem: Problem = options["problem"]

    def identity(self) -> Any:
        return None  # its store lasts for one search

    def effective(self, params: Params) -> Params:
        return params

    def fit(self, inputs: int, params: Params, seed: int, threads: int) -> Scored:
        problem, (train, test) = self.problem, self.problem.splits[inputs]
        with sklearn.config_context(**problem.config):
            found = _fit_and_score(
                clone(problem.estimator),
                problem.x,
                problem.y,
                scorer=problem.scorer,
                train=train,
                test=test,
                verbose=problem.verbose,
                parameters=problem.candidates[params["candidate"]],
                fit_params=problem.fit_params,
                score_params=problem.score_params,
                return_train_score=problem.train_scores,
                return_times=True,
                return_estimator=True,
                split_progress=(inputs, len(problem.splits)),
                error_score="raise",
            )
            estimator, scores = found.pop("estimator"), found["test_scores"]
            lead = scores.get(problem.lead, np.nan) if isinstance(scores, dict) else scores
            outputs = {EVAL: ScorePool.output(float(lead))}
            if problem.metric:
                outputs[ROWS] = _said(estimator, problem, train, test)
        return Scored(outputs, found | getattr(estimator, "diagnostics_", {}))

    @classmethod
    def load(cls, files: dict[str, bytes], trust: Collection[str] = ()) -> Model:
        raise LabError(NOT_STORED)


def _said(estimator: Any, problem: Problem, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The estimator's output as a table's pool takes it.

    An estimator with a `score` of its own need not predict. Zeros then stand in, and since they do not give
    the scorer's number, they are never used.
    """
    assert problem.metric
    classes, x = problem.classes, _safe_split(estimator, problem.x, None, test, train)[0]
    output = np.zeros((len(test), 1 if classes is None else len(classes)))
    with suppress(AttributeError, ValueError, TypeError):
        if classes is None:
            output[:, 0] = np.ravel(estimator.predict(x))
        elif problem.metric.decides:
            output[:] = np.reshape(estimator.predict(x), (-1, 1)) == classes
        elif (
            len(classes) == 2 and problem.metric.higher_is_better and hasattr(estimator, "decision_function")
        ):
            output[:, 1] = estimator.decision_function(x)  # AUC and average precision only rank
        else:
            output[:, np.searchsorted(classes, estimator.classes_)] = estimator.predict_proba(x)
    return np.nan_to_num(output[:, 1:] if output.shape[1] == 2 else output, posinf=0, neginf=0)
