"""Linear models for both kinds of label under one parameter, so that one search space serves both."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression on standardised columns; `alpha` is the L2 penalty a row."""

    def __init__(self, alpha: float = 1e-3) -> None:
        self.alpha = alpha

    def fit(self, x: Any, y: np.ndarray) -> Self:
        model, penalty = LogisticRegression(max_iter=1_000), self.alpha * len(y)
        if "alpha" in model.get_params():  # it replaces C from scikit-learn 1.10
            model.set_params(alpha=penalty)
        else:
            model.set_params(C=1 / penalty if penalty else np.inf)
        self.model_ = make_pipeline(StandardScaler(), model).fit(x, y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, x: Any) -> np.ndarray:
        return self.model_.predict_proba(x)


class LinearRegressor(RegressorMixin, BaseEstimator):
    """Ridge regression on standardised columns; `alpha` is the L2 penalty a row."""

    def __init__(self, alpha: float = 1e-3) -> None:
        self.alpha = alpha

    def fit(self, x: Any, y: np.ndarray) -> Self:
        self.model_ = make_pipeline(StandardScaler(), Ridge(self.alpha * len(y))).fit(x, y)
        return self

    def predict(self, x: Any) -> np.ndarray:
        return self.model_.predict(x)
