"""Linear models for every kind of label under one parameter, so that one search space serves them all."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

REWEIGHTINGS = 30


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression on standardised columns; `alpha` is the L2 penalty a row."""

    def __init__(self, alpha: float = 1e-3) -> None:
        self.alpha = alpha

    def fit(self, x: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        model, penalty = LogisticRegression(max_iter=1_000), self.alpha * _mass(y, sample_weight)
        if "alpha" in model.get_params():  # it replaces C from scikit-learn 1.10
            model.set_params(alpha=penalty)
        else:
            model.set_params(C=1 / penalty if penalty else np.inf)
        self.model_ = make_pipeline(StandardScaler(), model)
        self.model_.fit(x, y, logisticregression__sample_weight=sample_weight)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, x: Any) -> np.ndarray:
        return self.model_.predict_proba(x)


class LinearRegressor(RegressorMixin, BaseEstimator):
    """Ridge regression on standardised columns; `alpha` is the L2 penalty a row.

    `loss` may also be absolute_error, poisson (with a log link), or quantile at the level `quantile`.
    """

    LOSSES: ClassVar = ("squared_error", "absolute_error", "poisson", "quantile")

    def __init__(self, alpha: float = 1e-3, loss: str = "squared_error", quantile: float = 0.5) -> None:
        self.alpha, self.loss, self.quantile = alpha, loss, quantile

    def fit(self, x: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        if self.loss not in self.LOSSES:
            raise ValueError(f"The loss must be one of {', '.join(self.LOSSES)}.")
        scaler = StandardScaler().fit(x)
        x = scaler.transform(x)
        if self.loss == "poisson":
            model = PoissonRegressor(alpha=self.alpha, max_iter=1_000).fit(x, y, sample_weight)
        else:
            model = Ridge(self.alpha * _mass(y, sample_weight)).fit(x, y, sample_weight)
        if self.loss in ("absolute_error", "quantile"):
            weight = np.ones(len(y)) if sample_weight is None else sample_weight
            _move_to_quantile(model, x, y, weight, self.quantile if self.loss == "quantile" else 0.5)
        self.model_ = make_pipeline(scaler, model)
        return self

    def predict(self, x: Any) -> np.ndarray:
        return self.model_.predict(x)


def _mass(y: np.ndarray, weight: np.ndarray | None) -> float:
    return len(y) if weight is None else float(np.sum(weight))


def _move_to_quantile(model: Ridge, x: np.ndarray, y: np.ndarray, weight: np.ndarray, level: float) -> None:
    """By reweighted least squares: the linear program of `QuantileRegressor` is too slow for many rows."""
    if not (scale := np.average(np.abs(y - model.predict(x)), weights=weight)):
        return
    for _ in range(REWEIGHTINGS):
        short = y - model.predict(x)
        tilt = np.where(short > 0, level, 1 - level)
        model.fit(x, y, weight * tilt * scale / np.maximum(np.abs(short), 1e-3 * scale))
    model.intercept_ += np.quantile(y - model.predict(x), level, weights=weight, method="inverted_cdf")
