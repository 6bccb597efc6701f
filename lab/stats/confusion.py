"""Scores of hard decisions, from the weight of each class, and the threshold at which one is best.

They follow scikit-learn: a mean over classes leaves out those that do not occur, and F1 or MCC is 0 where
its denominator is.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Counts(NamedTuple):
    """The margins and the diagonal of confusion matrices. Each is cases x classes."""

    true: np.ndarray
    chosen: np.ndarray
    right: np.ndarray


Formula = Callable[[Counts], np.ndarray]


def count(
    labels: np.ndarray,
    decisions: np.ndarray,
    classes: int,
    unit: np.ndarray,
    weights: np.ndarray,
    weight: np.ndarray | None = None,
) -> Counts:
    """The counts under each row of `weights` (weightings x units), times each row's own `weight`."""
    units, first = weights.shape[1], unit.astype(np.intp) * classes
    weights, right = np.asarray(weights, np.float64), labels == decisions

    def total(codes: np.ndarray, mass: np.ndarray | None) -> np.ndarray:
        return weights @ np.bincount(first + codes, mass, units * classes).reshape(units, classes)

    return Counts(
        total(labels, weight),
        total(decisions, weight),
        total(labels, right if weight is None else right * weight),
    )


def accuracy(counts: Counts) -> np.ndarray:
    return _ratio(counts.right.sum(1), counts.true.sum(1))


def balanced_accuracy(counts: Counts) -> np.ndarray:
    return _ratio(_ratio(counts.right, counts.true).sum(1), (counts.true > 0).sum(1))


def f1(counts: Counts) -> np.ndarray:
    """Of class 1."""
    return _ratio(2 * counts.right[:, 1], counts.true[:, 1] + counts.chosen[:, 1])


def macro_f1(counts: Counts) -> np.ndarray:
    both = counts.true + counts.chosen
    return _ratio(_ratio(2 * counts.right, both).sum(1), (both > 0).sum(1))


def mcc(counts: Counts) -> np.ndarray:
    # Each margin over its own sum, so that a single class has a spread of exactly zero.
    true, chosen = (_ratio(margin, margin.sum(1, keepdims=True)) for margin in counts[:2])
    spread = (true * (1 - true)).sum(1) * (chosen * (1 - chosen)).sum(1)
    return _ratio(accuracy(counts) - (true * chosen).sum(1), np.sqrt(spread))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)


def best_threshold(
    formula: Formula, labels: np.ndarray, probabilities: np.ndarray, weight: np.ndarray | None = None
) -> float:
    """The threshold t at which choosing class 1 where `probabilities > t` gives the highest score."""
    weight = np.ones(len(labels)) if weight is None else weight
    labels, probabilities, weight = (each[weight > 0] for each in (labels, probabilities, weight))
    values, place = np.unique(probabilities, return_inverse=True)
    by_value = np.bincount(2 * place + labels, weight, 2 * len(values)).reshape(-1, 2)
    nothing = np.zeros((1, 2))
    below = np.vstack([nothing, by_value.cumsum(0)])
    above = np.vstack([by_value[::-1].cumsum(0)[::-1], nothing])
    chosen, right = np.column_stack([below.sum(1), above.sum(1)]), np.column_stack([below[:, 0], above[:, 1]])
    return best_of(cuts_between(values), formula(Counts(below + above, chosen, right)))


def cuts_between(values: np.ndarray) -> np.ndarray:
    """A threshold below, between and above ascending probabilities: each half way across its gap."""
    edges = np.concatenate([[-1e-9], values, [1.0]])  # the first lies below a probability of zero
    return (edges[:-1] + edges[1:]) / 2


def best_of(thresholds: np.ndarray, scores: np.ndarray) -> float:
    """Of the thresholds with the highest score, the nearest to a half. A half, if none has a score."""
    if np.isnan(scores).all():
        return 0.5
    best = thresholds[np.isclose(scores, np.nanmax(scores), rtol=1e-12, atol=0)]
    return float(best[np.argmin(np.abs(best - 0.5))])
