"""The labels of one part of a table, and the units in which its rows are resampled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from lab.core.keys import derive_rng
from lab.core.task import EVAL, TEST_RESAMPLES, THRESHOLD, Pool
from lab.tables import threshold


@dataclass(frozen=True, eq=False)
class TablePool(Pool):
    """With three or more classes, an output has a probability for each. Otherwise it has one column:
    the predicted value, or the probability of class 1."""

    labels: np.ndarray  # values, or the codes of classes from 0
    unit: np.ndarray  # each row's, from 0 to unit_count - 1
    unit_count: int
    unit_label: str
    row: np.ndarray  # each row's position in the user's input
    classes: tuple[Any, ...] = ()  # the name of each code in the user's words; with two, the positive is last
    weight: np.ndarray | None = None  # of each row
    worth: int | None = None  # how many independent units its blocks of time amount to; 0: too few

    independent = True

    def __post_init__(self) -> None:
        # Compact, because a study with reshuffled splits stores an eval pool for each cell.
        binary = ((self.labels == 0) | (self.labels == 1)).all()
        coded = len(self.classes) or binary
        label_type = np.min_scalar_type(len(self.classes)) if coded else np.dtype(np.float64)
        object.__setattr__(self, "labels", np.require(self.labels, label_type, ["C", "W"]))
        object.__setattr__(
            self, "unit", np.require(self.unit, np.min_scalar_type(self.unit_count - 1), ["C", "W"])
        )
        object.__setattr__(self, "row", self.row.astype(np.int32, copy=False))
        names = (name.item() if isinstance(name, np.generic) else name for name in self.classes)
        object.__setattr__(self, "classes", tuple(names))
        if self.weight is not None:
            weight = np.require(self.weight, np.float64, ["C", "W"])
            if weight.shape != self.labels.shape or not (np.isfinite(weight) & (weight >= 0)).all():
                raise ValueError("A pool needs one finite weight of zero or more for each row.")
            object.__setattr__(self, "weight", weight)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.labels), len(self.classes) if len(self.classes) > 2 else 1

    @property
    def units(self) -> int:
        return self.unit_count

    @property
    def unit_name(self) -> str:
        return self.unit_label

    @property
    def independent_units(self) -> int:
        """Kish's effective number: a few large units among many small ones count as few."""
        mass = np.bincount(self.unit, self.weight).astype(np.float64)
        count = round(mass.sum() ** 2 / (mass @ mass)) if mass.any() else 0
        return count if self.worth is None else min(count, self.worth)

    @property
    def in_time(self) -> bool:
        return self.worth is not None

    @property
    def cases(self) -> int | None:
        if not self.classes and "binary" not in self.metric.suits:
            return None
        counts = np.bincount(self.labels)
        by_class = self.metric.name in ("auc", "average_precision", "f1") and len(counts) == 2
        return int(counts.min() if by_class else counts.sum())

    def mean(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The mean of a value for each row, under each row of `weights`."""
        values = values if self.weight is None else values * self.weight
        sums = [np.bincount(self.unit, each, self.units) for each in (values, self.weight)]
        total, rows = (weights @ np.column_stack(sums)).T
        return total / np.where(rows > 0, rows, np.nan)

    def tune(self, output: np.ndarray) -> dict[str, Any]:
        if (found := threshold.tune(self, output)) is None:
            return {}
        return {
            THRESHOLD: found.threshold,
            "threshold_optimism": found.optimism,
            "eval_thresholds": found.crossed,
        }

    def adjusted(self, output: np.ndarray, tuned: dict[str, Any], part: str) -> np.ndarray:
        if part == EVAL:
            return threshold.cross_fitted(self, output, tuned["eval_thresholds"])
        return threshold.shifted(output, tuned[THRESHOLD])

    def draw_weights(self, count: int, rng: np.random.Generator) -> np.ndarray:
        drawn = rng.integers(self.units, size=(count, self.units)) + self.units * np.arange(count)[:, None]
        return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)

    def test_resamples(self, output: np.ndarray) -> np.ndarray:
        """By row and with replacement, for the paper's `test_sd`. Intervals never use these."""
        return self._by_row.weighted(output, _row_weights(len(self.labels)))

    @cached_property
    def _by_row(self) -> Self:
        return replace(self, unit=np.arange(len(self.labels)), unit_count=len(self.labels))

    def state(self) -> dict[str, Any]:
        """Without the fields that it does not use."""
        unused = {"classes": not self.classes, "weight": self.weight is None, "worth": self.worth is None}
        return {name: value for name, value in super().state().items() if not unused.get(name)}

    def _columns(self) -> dict[str, Any]:
        return {name: value for name, value in self.state().items() if isinstance(value, np.ndarray)}

    def take(self, rows: np.ndarray) -> Self:
        """The pool of some of the rows, with the same numbering of units."""
        columns: dict[str, Any] = {name: values[rows] for name, values in self._columns().items()}
        return replace(self, **columns)

    @classmethod
    def join(cls, pools: Sequence[Self]) -> Self:
        """The folds of a table share one numbering of units."""
        if len(pools) == 1:
            return pools[0]
        by_row = pools[0]._columns()
        columns: dict[str, Any] = {name: np.concatenate([getattr(p, name) for p in pools]) for name in by_row}
        return replace(pools[0], **columns)

    def baselines(self) -> dict[str, np.ndarray]:
        # The pool's own best constant. Against the train period's, a model that knows nothing wins
        # whenever its level happens to err in the direction in which the labels have moved.
        outputs = [np.broadcast_to(constant, self.shape) for constant in self._constants()]
        scores = [self.metric.sign * self.score(output) for output in outputs] if len(outputs) > 1 else [0.0]
        return {
            "chance": outputs[np.argmax(np.nan_to_num(scores, nan=-np.inf))].astype(np.float64, order="C")
        }

    def _constants(self) -> list[Any]:
        """The best constant for the metric's loss, and its rivals if the metric may favour another."""
        metric, width = self.metric, self.shape[1]
        weight = self.weight if self.weight is not None and self.weight.any() else None
        if width > 1:
            mass = np.bincount(self.labels, weight, width)
            return [mass / mass.sum(), *(np.eye(width) if metric.external and metric.decides else ())]

        def quantile(level: Any) -> Any:
            return np.quantile(self.labels.astype(np.float64), level, weights=weight, method="inverted_cdf")

        if metric.loss == "absolute_error":
            return [np.median(self.labels) if weight is None else quantile(0.5)]
        if metric.loss == "quantile":
            return [quantile(metric.quantile)]
        mean = np.mean(self.labels) if weight is None else np.average(self.labels, weights=weight)
        if metric.decides:
            return [mean, 0.0, 1.0]
        if metric.external and metric.loss == "squared_error":
            return [mean, *np.unique(quantile(np.linspace(0, 1, 101)))]
        return [mean]

    def ideal(self) -> tuple[np.ndarray, np.ndarray]:
        labels, width = self.labels[:, None], self.shape[1]
        return (labels == np.arange(width) if width > 1 else labels).astype(np.float64), self.unit

    def describe(self) -> dict[str, np.ndarray]:
        columns = {"row": self.row, "label": self.labels}
        if self.shape[1] > 1:
            columns["label"] = np.array(self.classes)[self.labels]
        return columns if self.weight is None else columns | {"weight": self.weight}


@lru_cache(maxsize=1)
def _row_weights(rows: int) -> np.ndarray:
    """Balanced: each row is drawn as often as there are resamples, so their mean score is the pool's."""
    rng = derive_rng("test resamples")
    weights, every_row = np.zeros((rows, TEST_RESAMPLES), np.uint8), np.arange(rows)
    for _ in range(TEST_RESAMPLES):
        weights[every_row, rng.integers(TEST_RESAMPLES, size=rows)] += 1
    return weights.T
