"""What the learners of tables share."""

import numpy as np

FAR = 10_000  # spreads from zero, where float32 starts to blur the differences between labels


def label_offset(labels: np.ndarray) -> float:
    """What to take off labels before a fit: their middle if that is far from zero, and otherwise 0."""
    values = np.unique(labels)
    middle = np.median(values)
    return float(middle) if abs(middle) > FAR * np.median(np.abs(values - middle)) else 0.0


def as_output(predictions: np.ndarray, binary: bool) -> np.ndarray:
    return predictions.astype(np.float32 if binary else np.float64).reshape(-1, 1)
