"""What the learners of tables share.

A selected trial is refitted on the fit and stop rows together, at half its learning rate. It gets three
times the mean number of trees of its cells if the rows are a quarter more, and that number grows with the
square root of the rows. Where `max_rounds` would cut it short, the rate is lowered less. If the rows are
more than three times the search's, or fewer than a third, an early-stopped fit on them first finds the
number of trees anew.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

FAR = 10_000  # spreads from zero, where float32 starts to blur the differences between labels

# A refit takes half the learning rate and twice the trees, and half as many again: it has a quarter more
# rows, and a fit that stops on few rows stops too soon (docs/performance.md).
SLOWDOWN = 2.0
MORE_TREES, MORE_ROWS = 1.5, 1.25
MOST_GROWTH = 3.0  # in rows, either way; beyond it a search says too little about the number of trees


def label_offset(labels: np.ndarray) -> float:
    """What to take off labels before a fit: their middle if that is far from zero, and otherwise 0."""
    values = np.unique(labels)
    middle = np.median(values)
    return float(middle) if abs(middle) > FAR * np.median(np.abs(values - middle)) else 0.0


def as_output(predictions: np.ndarray, probabilities: bool) -> np.ndarray:
    output = predictions.astype(np.float32 if probabilities else np.float64)
    return output[:, None] if output.ndim == 1 else output


@dataclass(frozen=True)
class Stopped:
    """Where early stopping ended a booster, and on how many fit rows."""

    trees: float
    rows: float
    rate: float = 0.0  # the learning rate, where the booster picks its own from the number of rounds

    @property
    def diagnostics(self) -> dict[str, Any]:
        return {"stopped": asdict(self)}

    def carries_to(self, rows: int) -> bool:
        return 1 / MOST_GROWTH <= rows / self.rows <= MOST_GROWTH

    def refit(self, rows: int, most_trees: int, slowdown: float = SLOWDOWN) -> tuple[int, float]:
        """The trees of a refit on `rows`, and what to divide its rate by: less where the cap is near."""
        trees = min(self.trees * MORE_TREES * (rows / self.rows / MORE_ROWS) ** 0.5, most_trees)
        slowdown = min(slowdown, most_trees / trees)
        return max(round(trees * slowdown), 1), slowdown


def mean_stop(diagnostics: Sequence[dict[str, Any]]) -> dict[str, float] | None:
    """The fields of a `Stopped` for a trial's cells together; None if they did not stop early."""
    stops = [cell["stopped"] for cell in diagnostics if "stopped" in cell]
    return {name: float(np.mean([stop[name] for stop in stops])) for name in stops[0]} if stops else None
