"""The metrics of a table, each under weights on the units that the rows belong to.

Each equals scikit-learn's, with and without row weights. These cases need a convention:

- Ties count a half in the AUC.
- With more than two classes, AUC is the plain mean of each class against the rest. The Brier score is
  summed over classes, so it runs from 0 to 2; `summary.json` calls it `brier_multiclass`.
- A mean over classes leaves out a class that the scored rows lack. Macro F1 keeps it if it was predicted.
- There is no score for AUC on one class, for average precision without a positive, for R² on a constant
  label, for Poisson deviance with a prediction of zero or less, or for a prediction that is not finite.
- Log loss clips probabilities at 1.2e-7 from 0 and 1, the precision at which they are stored.
- A negative label stops a study of Poisson deviance.

Chance is the best constant prediction for the scored rows themselves. It is 0.5 for AUC, 0 for MCC and R²,
the share of positives for average precision, and one over the number of classes for balanced accuracy. It
predicts each class's share for log loss and the Brier score, the largest class for accuracy and macro F1,
and the positive class for F1. For a number it predicts the mean, or the median for MAE and that quantile
for the pinball loss.

Row weights count in every score, in chance, and in the effective number of units behind an interval (Kish's
formula). A fit leaves out the rows of weight 0 and scales the others to a mean of 1, so the weights' unit
does not change what a penalty means. The checks for leaks, copies and oversampling do not use them.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lab.core.metric import Metric, MetricFamily
from lab.errors import InputError
from lab.stats import confusion
from lab.stats.auc import weighted_auc, weighted_average_precision

if TYPE_CHECKING:
    from lab.tables.pool import TablePool

# Outputs are stored as float32, where a probability closer to 1 than this is 1.
CLIP = float(np.finfo(np.float32).eps)
BINARY, MULTICLASS, REGRESSION = ("binary",), ("multiclass",), ("regression",)
CLASSES = BINARY + MULTICLASS


def decisions(output: np.ndarray) -> np.ndarray:
    """The code of the likeliest class. Another threshold is a shift of the output: see `threshold`."""
    return output.argmax(axis=1) if output.shape[1] > 1 else (output[:, 0] > 0.5).astype(np.intp)


@dataclass(frozen=True)
class FromCounts:
    """The function of a metric that depends on the confusion matrix alone."""

    formula: confusion.Formula

    def __call__(self, pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
        classes = max(output.shape[1], 2)
        counts = confusion.count(pool.labels, decisions(output), classes, pool.unit, weights, pool.weight)
        return np.where(counts.true.any(axis=1) & np.isfinite(output).all(), self.formula(counts), np.nan)


def _auc(pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if output.shape[1] == 1:
        return weighted_auc(pool.labels, output[:, 0], pool.unit, weights, pool.weight)
    each = [
        weighted_auc(pool.labels == code, column, pool.unit, weights, pool.weight)
        for code, column in enumerate(output.T)
    ]
    # Over the classes that occur, or one rare class would leave most resamples without a score.
    defined = np.isfinite(each).sum(axis=0) * np.isfinite(output).all()
    return np.nansum(each, axis=0) / np.where(defined, defined, np.nan)


def _average_precision(pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weighted_average_precision(pool.labels, output[:, 0], pool.unit, weights, pool.weight)


def _log_loss(pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if output.shape[1] == 1:
        chance = _finite(output[:, 0])
        given = np.where(pool.labels, chance, 1 - chance)
    else:
        given = output[np.arange(len(output)), pool.labels].astype(np.float64)
        given = given if np.isfinite(output).all() else given * np.nan
    return pool.mean(-np.log(np.clip(given, CLIP, 1 - CLIP)), weights)


def _squared_error(pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return pool.mean(((_finite(output) - pool.ideal()[0]) ** 2).sum(axis=1), weights)


def _root_squared_error(pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.sqrt(_squared_error(pool, output, weights))


def _r2(pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = pool.labels - (np.median(pool.labels) if len(output) else 0.0)
    square = pool.mean(centred**2, weights)
    variance = square - pool.mean(centred, weights) ** 2
    return 1 - _squared_error(pool, output, weights) / np.where(variance > 1e-12 * square, variance, np.nan)


def _absolute_error(pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return pool.mean(np.abs(_finite(output[:, 0]) - pool.labels), weights)


def _poisson_deviance(pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    rate = np.where(output[:, 0] > 0, _finite(output[:, 0]), np.nan)
    counts = np.where(pool.labels >= 0, pool.labels, np.nan)
    return pool.mean(2 * (counts * np.log(np.where(counts > 0, counts / rate, 1)) - counts + rate), weights)


def _pinball(pool: "TablePool", output: np.ndarray, weights: np.ndarray, level: float) -> np.ndarray:
    short = pool.labels - _finite(output[:, 0])
    return pool.mean(np.maximum(level * short, (level - 1) * short), weights)


def check_labels(metric: Metric, *labels: np.ndarray) -> None:
    if metric.loss == "poisson" and (least := min(each.min(initial=0) for each in labels)) < 0:
        raise InputError(
            f"The {metric.label} needs labels of zero or more, and the smallest is {least:g}. "
            "Choose another --metric."
        )


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan).astype(np.float64, copy=False)


def _make_pinball(request: Any, answers: str, classes: Sequence[Any]) -> Metric | None:
    found = isinstance(request, str) and re.fullmatch(r"pinball(?:[\s_]*loss)?[\s_]*(.*)", request.lower())
    if not found:
        return None
    level = float(found[1]) if re.fullmatch(r"\d*\.?\d+(e-\d+)?", found[1]) else math.nan
    if not 0 < level < 1:
        raise InputError(f"The metric {request} needs a quantile between 0 and 1, as in pinball_0.9.")
    name, label = f"pinball_{level}", f"pinball loss at {level}"
    return _error(name, label, partial(_pinball, level=level), loss="quantile", quantile=level)


def _error(name: str, label: str, function: Any, *aliases: str, loss: str, **fields: Any) -> Metric:
    return Metric(name, label, False, function, REGRESSION, (0, math.inf), loss, aliases=aliases, **fields)


def _of_decisions(
    name: str, label: str, formula: confusion.Formula, *aliases: str, suits: Any = CLASSES, least: float = 0
) -> Metric:
    function = FromCounts(formula)
    return Metric(name, label, True, function, suits, (least, 1), "log_loss", decides=True, aliases=aliases)


_of_probabilities = partial(Metric, bounds=(0, 1), loss="log_loss")
_BRIER_NAMES = ("brier", "neg_brier_score", "brier_score_loss")

# The aliases are scikit-learn's names for the scorer and for the function.
AUC = _of_probabilities(
    "auc", "AUC", True, _auc, CLASSES, aliases=("roc_auc", "roc_auc_ovr", "roc_auc_score")
)
LOG_LOSS = _of_probabilities(
    "logloss",
    "log loss",
    False,
    _log_loss,
    CLASSES,
    bounds=(0, math.inf),
    aliases=("neg_log_loss", "log_loss"),
)
BRIER = _of_probabilities("brier", "Brier score", False, _squared_error, BINARY, aliases=_BRIER_NAMES)
BRIER_MULTICLASS = _of_probabilities(
    "brier_multiclass", "Brier score", False, _squared_error, MULTICLASS, bounds=(0, 2), aliases=_BRIER_NAMES
)
AVERAGE_PRECISION = _of_probabilities(
    "average_precision",
    "average precision",
    True,
    _average_precision,
    BINARY,
    aliases=("pr_auc", "average_precision_score"),
)
ACCURACY = _of_decisions("accuracy", "accuracy", confusion.accuracy, "accuracy_score", "f1_micro")
BALANCED_ACCURACY = _of_decisions(
    "balanced_accuracy", "balanced accuracy", confusion.balanced_accuracy, "balanced_accuracy_score"
)
F1 = _of_decisions("f1", "F1", confusion.f1, "f1_score", suits=BINARY)
F1_MACRO = _of_decisions("f1_macro", "macro F1", confusion.macro_f1, "macro_f1")
MCC = _of_decisions("mcc", "MCC", confusion.mcc, "matthews_corrcoef", least=-1)
RMSE = _error(
    "rmse",
    "RMSE",
    _root_squared_error,
    "neg_root_mean_squared_error",
    "root_mean_squared_error",
    loss="squared_error",
)
MSE = _error(
    "mse", "MSE", _squared_error, "neg_mean_squared_error", "mean_squared_error", loss="squared_error"
)
MAE = _error(
    "mae", "MAE", _absolute_error, "neg_mean_absolute_error", "mean_absolute_error", loss="absolute_error"
)
R2 = Metric("r2", "R²", True, _r2, REGRESSION, (-math.inf, 1), "squared_error", aliases=("r2_score", "r²"))
POISSON_DEVIANCE = _error(
    "poisson_deviance",
    "Poisson deviance",
    _poisson_deviance,
    "poisson",
    "neg_mean_poisson_deviance",
    "mean_poisson_deviance",
    loss="poisson",
)
PINBALL = MetricFamily(_make_pinball, REGRESSION)
DEFAULTS = {"binary": "auc", "multiclass": "logloss", "regression": "rmse"}
