"""Any scikit-learn scorer, or a function `f(y_true, y_pred)`, as a metric of tables.

A scorer gets probabilities if its `response_method` allows, and log odds if it asks for `decision_function`
alone. Its direction is its `greater_is_better`. A function gets probabilities if its second parameter has
`prob` or `score` in its name. Its direction is found by scoring perfect and poor predictions on made-up
rows; if that does not tell, the study stops and asks for a scorer. In all other cases, both get decisions
or predicted numbers.

Probabilities are laid out as in scikit-learn. With more than two classes there is a column for each, in
sorted order. With two there is one value a row: the probability of `pos_label` if the function has that
parameter, and otherwise of the class that sorts last. A `pos_label` that you have not set is the study's
positive class.

A resample reaches the function as `sample_weight` if it has that parameter, and as repeated rows if not.
With row weights it must have it. If it raises `ValueError` or divides by zero on rows that lack a class,
those rows have no score; any other error stops the study.

Its loss to train on is log loss or squared error. Its threshold is the best of about 32, and its chance in
a regression is the best of the label's mean and percentiles. A change to its code scores the stored
predictions again. Where you pass scikit-learn's own function or ready-made scorer for a built-in metric,
such as `mean_absolute_error`, the built-in is used.

A folder does not hold the function, because opening a folder runs no code. When a run ends, it stores each
score that its report needs, and `lab.load` and `lab report` read those. That has three limits:

- Only the selected trial, the model, chance and the references are resampled. Other test scores have no
  interval, and the corrected score and the optimism of the best on test are null.
- A run that has not ended has no report.
- A score that the run did not store is null, as when a later release asks for another. Run the study again
  to store it; that fits nothing.
"""

import inspect
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from lab.core.identity import Fingerprint
from lab.core.keys import digest
from lab.core.metric import Metric, MetricFamily, find_metric
from lab.core.registry import METRICS
from lab.errors import InputError
from lab.tables.metrics import CLASSES, CLIP, REGRESSION, decisions
from lab.tables.pool import TablePool

RESPONSES = ("predict_proba", "predict_log_proba", "decision_function", "predict")  # the first asked is given
SCORER = type(make_scorer(max))


@dataclass(frozen=True)
class _Call:
    """A metric's function, which calls the user's once for each row of weights."""

    name: str
    function: Callable[..., Any]
    options: dict[str, Any]
    response: str  # one of RESPONSES, or "" in a regression

    def __call__(self, pool: TablePool, output: np.ndarray, weights: np.ndarray) -> np.ndarray:
        weighs = "sample_weight" in inspect.signature(self.function).parameters
        if not weighs and (pool.weight is not None or (weights % 1).any()):
            raise InputError(f"The rows have weights, so the metric {self.name} must take sample_weight.")
        scores = np.full(len(weights), np.nan)
        if not np.isfinite(output).all():
            return scores
        truth, said, options = self._arguments(pool, output.astype(np.float64))
        for index, of_units in enumerate(weights):
            mass = of_units[pool.unit] * (1.0 if pool.weight is None else pool.weight)
            rows = np.flatnonzero(mass) if weighs else np.repeat(np.arange(len(mass)), mass.astype(np.intp))
            if not len(rows):
                continue
            weighting = {"sample_weight": mass[rows]} if weighs and (mass[rows] != 1).any() else {}
            try:
                with warnings.catch_warnings(action="ignore"):  # or each resample would repeat them
                    scores[index] = float(self.function(truth[rows], said[rows], **options | weighting))
            except Exception as error:
                lacks_a_class = self.response and len(np.unique(pool.labels[rows])) < max(pool.shape[1], 2)
                if not (lacks_a_class and isinstance(error, ValueError | ZeroDivisionError)):
                    raise InputError(
                        f"The metric {self.name} failed. {type(error).__name__}: {error}"
                    ) from error
        return np.where(np.isfinite(scores), scores, np.nan)

    def _arguments(
        self, pool: TablePool, output: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
        if not self.response:
            return pool.labels.astype(np.float64), output[:, 0], self.options
        classes = pool.classes or (0, 1)
        names, options = np.array(classes), dict(self.options)
        parameters, order = inspect.signature(self.function).parameters, np.argsort(names)
        if len(names) == 2 and "pos_label" in parameters:
            default = parameters["pos_label"].default
            chosen = default in classes and not _is_sklearn(self.function)  # by the user
            options.setdefault("pos_label", default if chosen else classes[1])
        if self.response == "predict":
            return names[pool.labels], names[decisions(output)], options
        if len(names) > 2:
            said = output[:, order]
            if "labels" in parameters:  # some rows may lack a class
                options.setdefault("labels", names[order])
        else:
            positive = classes[order[-1]] if options.get("pos_label") is None else options["pos_label"]
            if positive not in classes:
                raise InputError(
                    f"The pos_label of {self.name} is {positive!r}, but the classes are {classes}."
                )
            said = output[:, 0] if positive == classes[1] else 1 - output[:, 0]
        if self.response != "predict_proba":
            said = said.clip(CLIP, 1 - CLIP)
            said = np.log(
                said / (1 - said) if self.response == "decision_function" and said.ndim == 1 else said
            )
        return names[pool.labels], said, options


def _make(request: Any, answers: str, classes: Sequence[Any]) -> Metric | None:
    if answers not in SCORERS.suits:
        return None
    if isinstance(request, str):
        name = re.sub(r"[\s-]+", "_", request.strip().lower())
        if name not in get_scorer_names():
            return None
        name, request = name.removeprefix("neg_"), get_scorer(name)
    elif own := _own_twin(request, answers):
        return own
    else:
        named = getattr(request, "_score_func", request)
        named = getattr(named, "func", named)  # of a partial
        name = getattr(named, "__name__", type(named).__name__).strip("<>")

    function, options, asked, sign = _parts(request, name)
    response = next(each for each in RESPONSES if each in asked) if answers in CLASSES else ""
    if not response and isinstance(request, SCORER) and "predict" not in asked:
        raise InputError(f"The metric {name} scores the probabilities of classes, and this is a regression.")
    metric = Metric(
        name,
        name.replace("_", " "),
        True,
        _Call(name, function, options, response),
        (answers,),
        loss="log_loss" if response else "squared_error",
        version=digest(Fingerprint((function, options, response)).current(), list(map(str, classes))),
        decides=response == "predict",
        external=True,
    )
    gains = _gains(metric, answers, classes)  # also stops now for a scorer that cannot score such answers
    if not sign and (gains > 0).any() == (gains < 0).any():
        raise InputError(
            f"It is not clear whether higher is better for the metric {name}: perfect predictions do not "
            "score on one side of poor ones. Use scikit-learn's make_scorer(function, greater_is_better=...)."
        )
    return replace(metric, higher_is_better=bool(sign > 0 if sign else (gains > 0).any()))


def _parts(request: Any, name: str) -> tuple[Callable[..., Any], dict[str, Any], Sequence[str], int]:
    """The function, its options, the responses that it accepts, and its sign (0 if unknown)."""
    if isinstance(request, SCORER):  # scikit-learn has no public names for these
        asked = request._response_method
        return (
            request._score_func,
            request._kwargs,
            [asked] if isinstance(asked, str) else asked,
            request._sign,
        )
    try:
        second = list(inspect.signature(request).bind(None, None).arguments)[-1]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The metric {name} must be a name, a scorer from make_scorer, or a function f(y_true, y_pred). "
            "Scores come from stored predictions, so it cannot be given an estimator."
        ) from error
    return request, {}, ["predict_proba" if re.search("prob|score", second) else "predict"], 0


def _own_twin(request: Any, answers: str) -> Metric | None:
    """Our own metric for a function or ready-made scorer of scikit-learn: it is fast, and has a loss."""
    if isinstance(request, SCORER):
        parts = _parts(request, "")
        names = [name for name in get_scorer_names() if _parts(get_scorer(name), "") == parts]
        return find_metric(names[0], answers) if names and _is_own(names[0]) else None
    own = _is_sklearn(request) and _is_own(getattr(request, "__name__", ""))
    return find_metric(request.__name__, answers) if own else None


def _is_own(name: str) -> bool:
    entries = (METRICS[known] for known in METRICS.paths)
    return any(isinstance(entry, Metric) and name in (entry.name, *entry.aliases) for entry in entries)


def _is_sklearn(function: Any) -> bool:
    return getattr(function, "__module__", "").startswith("sklearn.")


def _gains(metric: Metric, answers: str, classes: Sequence[Any]) -> np.ndarray:
    """The score of perfect predictions on made-up rows, less that of each of several poor ones."""
    if answers == "regression":
        labels: np.ndarray = np.linspace(0.5, 20, 40)
        perfect = labels[:, None]
        poor = [perfect[::-1], perfect * 2, perfect / 2]
    else:
        classes = tuple(classes) or tuple(range(2 if answers == "binary" else 3))
        labels = np.repeat(np.arange(len(classes)), 10)
        sure = 0.98 * np.eye(len(classes))[:, int(answers == "binary") :] + 0.02 / len(classes)
        perfect, wrong = sure[labels], sure[(labels + 1) % len(classes)]
        poor = [wrong, sure[np.zeros_like(labels)], sure[np.full_like(labels, -1)]]
    rows = np.arange(len(labels))
    pool = TablePool(metric, labels, rows, len(rows), "rows", rows, tuple(classes))
    return pool.score(perfect) - np.array([pool.score(output) for output in poor])


SCORERS = MetricFamily(_make, CLASSES + REGRESSION, external=True)
