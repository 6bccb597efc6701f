"""What the learners of tables share."""

from typing import Any

import numpy as np

from lab.core.learner import Fitted

FAR = 10_000  # spreads from zero, where float32 starts to blur the differences between labels


def label_offset(labels: np.ndarray) -> float:
    """What to take off labels before a fit: their middle if that is far from zero, and otherwise 0."""
    values = np.unique(labels)
    middle = np.median(values)
    return float(middle) if abs(middle) > FAR * np.median(np.abs(values - middle)) else 0.0


def fitted(
    predictions: dict[str, np.ndarray], objective: str, diagnostics: dict[str, Any], stalled: bool
) -> Fitted:
    """`stalled` says that early stopping found no gain after the first round."""
    precision = np.float32 if objective == "binary" else np.float64
    outputs = {part: values.astype(precision).reshape(-1, 1) for part, values in predictions.items()}
    varies = any((output != output[:1]).any() for output in outputs.values())
    return Fitted(outputs, diagnostics | {"learnt": varies and not stalled})
