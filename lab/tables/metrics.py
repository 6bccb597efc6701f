"""A table's metrics by name: plain, and under weights for the units that the rows belong to."""

import numpy as np

from lab.stats.auc import auc, weighted_auc

# Outputs are stored as float32, where a probability closer to 1 than this is 1.
CLIP = float(np.finfo(np.float32).eps)


def score(metric: str, labels: np.ndarray, predictions: np.ndarray) -> float:
    """NaN where the score is undefined."""
    if metric == "auc":
        return auc(labels, predictions)
    losses = _losses(metric, labels, predictions)
    return float(_from_means(metric, losses.sum(keepdims=True), np.array([len(losses)]))[0])


def weighted_score(
    metric: str, labels: np.ndarray, predictions: np.ndarray, unit: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The score under each row of `weights` (weightings x units)."""
    if metric == "auc":
        return weighted_auc(labels, predictions, unit, weights)
    units = weights.shape[1]
    sums = np.bincount(unit, _losses(metric, labels, predictions), units)
    totals = weights @ np.column_stack([sums, np.bincount(unit, minlength=units)])
    return _from_means(metric, totals[:, 0], totals[:, 1])


def best_constant(metric: str, labels: np.ndarray) -> float:
    """The one prediction that scores best on `labels`."""
    return float(np.median(labels) if metric == "mae" else np.mean(labels))


def _losses(metric: str, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    predictions = np.where(np.isfinite(predictions), predictions, np.nan).astype(np.float64, copy=False)
    if metric == "logloss":
        return -np.log(np.clip(np.where(labels, predictions, 1 - predictions), CLIP, 1 - CLIP))
    errors = predictions - labels
    return np.abs(errors) if metric == "mae" else errors**2


def _from_means(metric: str, losses: np.ndarray, rows: np.ndarray) -> np.ndarray:
    means = np.divide(losses, rows, out=np.full(len(rows), np.nan), where=rows > 0)
    return np.sqrt(means) if metric == "rmse" else means
