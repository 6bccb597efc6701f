"""The labels of one part of a table, and the units in which its rows are resampled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from lab.core.keys import derive_rng
from lab.core.task import TEST_RESAMPLES, Pool


@dataclass(frozen=True, eq=False)
class TablePool(Pool):
    labels: np.ndarray
    unit: np.ndarray  # each row's, from 0 to unit_count - 1
    unit_count: int
    unit_label: str
    row: np.ndarray  # each row's position in the user's input

    def __post_init__(self) -> None:
        # Compact, because a study with reshuffled splits stores an eval pool for each cell.
        label_type = np.uint8 if ((self.labels == 0) | (self.labels == 1)).all() else np.float64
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

    def mean(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The mean of a value for each row, under each row of `weights`."""
        sums = [np.bincount(self.unit, each, self.units) for each in (values, None)]
        total, rows = (weights @ np.column_stack(sums)).T
        return total / np.where(rows > 0, rows, np.nan)

    def draw_weights(self, count: int, rng: np.random.Generator) -> np.ndarray:
        drawn = rng.integers(self.units, size=(count, self.units)) + self.units * np.arange(count)[:, None]
        return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)

    def test_resamples(self, output: np.ndarray) -> np.ndarray:
        """By row and with replacement, for the paper's `test_sd`. Intervals never use these."""
        return self._by_row.weighted(output, _row_weights(len(self.labels)))

    @cached_property
    def _by_row(self) -> Self:
        return replace(self, unit=np.arange(len(self.labels)), unit_count=len(self.labels))

    @classmethod
    def join(cls, pools: Sequence[Self]) -> Self:
        """The folds of a table share one numbering of units."""
        if len(pools) == 1:
            return pools[0]
        by_row = [name for name, value in pools[0].state().items() if isinstance(value, np.ndarray)]
        return replace(
            pools[0], **{name: np.concatenate([getattr(p, name) for p in pools]) for name in by_row}
        )

    def baselines(self) -> dict[str, np.ndarray]:
        # The pool's own best constant. Against the train period's, a model that knows nothing wins
        # whenever its level happens to err in the direction in which the labels have moved.
        centre = np.median if self.metric.loss == "absolute_error" else np.mean
        return {"chance": np.full(self.shape, float(centre(self.labels)))}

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
