"""The metrics of a table, each under weights on the units that the rows belong to."""

import math
from typing import TYPE_CHECKING

import numpy as np

from lab.core.metric import Metric
from lab.stats.auc import weighted_auc

if TYPE_CHECKING:
    from lab.tables.pool import TablePool

# Outputs are stored as float32, where a probability closer to 1 than this is 1.
CLIP = float(np.finfo(np.float32).eps)


def _auc(pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weighted_auc(pool.labels, output[:, 0], pool.unit, weights)


def _log_loss(pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    chance = _predictions(output)
    return pool.mean(-np.log(np.clip(np.where(pool.labels, chance, 1 - chance), CLIP, 1 - CLIP)), weights)


def _squared_error(pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return pool.mean((_predictions(output) - pool.labels) ** 2, weights)


def _root_squared_error(pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.sqrt(_squared_error(pool, output, weights))


def _absolute_error(pool: "TablePool", output: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return pool.mean(np.abs(_predictions(output) - pool.labels), weights)


def _predictions(output: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(output[:, 0]), output[:, 0], np.nan).astype(np.float64, copy=False)


AUC = Metric("auc", "AUC", True, _auc, ("binary",), (0, 1))
LOG_LOSS = Metric("logloss", "log loss", False, _log_loss, ("binary",), (0, math.inf))
BRIER = Metric("brier", "Brier score", False, _squared_error, ("binary",), (0, 1))
RMSE = Metric("rmse", "RMSE", False, _root_squared_error, ("regression",), (0, math.inf))
MAE = Metric("mae", "MAE", False, _absolute_error, ("regression",), (0, math.inf), loss="absolute_error")
DEFAULTS = {"binary": "auc", "regression": "rmse"}
