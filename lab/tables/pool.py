"""The labels of one part of a table, and the units in which its rows are resampled."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lab.core.keys import derive_rng
from lab.core.metric import OBJECTIVE_METRICS
from lab.core.task import TEST_RESAMPLES, Pool
from lab.tables.metrics import best_constant, score, weighted_score


@dataclass(frozen=True, eq=False)
class TablePool(Pool):
    metric: str
    labels: np.ndarray
    unit: np.ndarray  # each row's, from 0 to unit_count - 1
    unit_count: int
    unit_label: str
    row: np.ndarray  # each row's position in the user's input

    def __post_init__(self) -> None:
        # Compact, because a study with reshuffled splits stores an eval pool for each cell.
        label_type = np.uint8 if self.metric in OBJECTIVE_METRICS["binary"] else np.float64
        object.__setattr__(self, "labels", np.require(self.labels, label_type, ["C", "W"]))
        object.__setattr__(
            self, "unit", np.require(self.unit, np.min_scalar_type(self.unit_count - 1), ["C", "W"])
        )
        object.__setattr__(self, "row", self.row.astype(np.int32, copy=False))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.labels), 1

    @property
    def units(self) -> int:
        return self.unit_count

    @property
    def unit_name(self) -> str:
        return self.unit_label

    @property
    def independent_units(self) -> int:
        """Kish's effective number: a few large units among many small ones count as few."""
        rows = np.bincount(self.unit).astype(np.float64)
        return round(rows.sum() ** 2 / (rows @ rows)) if len(rows) else 0

    def score(self, output: np.ndarray) -> float:
        return score(self.metric, self.labels, output[:, 0])

    def weighted(self, output: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return weighted_score(self.metric, self.labels, output[:, 0], self.unit, weights)

    def draw_weights(self, count: int, rng: np.random.Generator) -> np.ndarray:
        drawn = rng.integers(self.units, size=(count, self.units)) + self.units * np.arange(count)[:, None]
        return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)

    def test_resamples(self, output: np.ndarray) -> np.ndarray:
        """By row and with replacement, for the paper's `test_sd`. Intervals never use these."""
        rows = len(self.labels)
        return weighted_score(self.metric, self.labels, output[:, 0], np.arange(rows), _row_weights(rows))

    def baselines(self) -> dict[str, np.ndarray]:
        # The pool's own best constant. Against the train period's, a model that knows nothing wins
        # whenever its level happens to err in the direction in which the labels have moved.
        return {"chance": np.full(self.shape, best_constant(self.metric, self.labels))}

    def ideal(self) -> tuple[np.ndarray, np.ndarray]:
        return self.labels.astype(np.float64)[:, None], self.unit

    def describe(self) -> dict[str, np.ndarray]:
        return {"row": self.row, "label": self.labels}


@lru_cache(maxsize=1)
def _row_weights(rows: int) -> np.ndarray:
    """Balanced: each row is drawn as often as there are resamples, so their mean score is the pool's."""
    rng = derive_rng("test resamples")
    weights, every_row = np.zeros((rows, TEST_RESAMPLES), np.uint8), np.arange(rows)
    for _ in range(TEST_RESAMPLES):
        weights[every_row, rng.integers(TEST_RESAMPLES, size=rows)] += 1
    return weights.T
