"""A splitter's splits as the repeats of one sample, which has no test period."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lab.core.keys import derive_rng
from lab.core.metric import Metric
from lab.core.task import EVAL, Pool, Sample, Split
from lab.tables.pool import TablePool

# A cell's parts are EVAL, the scorer's own number, and ROWS, the predictions if one of our metrics fits.
ROWS = "rows"
SCORE = Metric("score", "score", higher_is_better=True)
MOST_UNITS = 1_000  # rows are resampled in bundles beyond this, which bounds the correction's time and memory
LARGEST = float(np.finfo(np.float32).max)

Indices = tuple[np.ndarray, np.ndarray]  # of a split's train rows and test rows


@dataclass(frozen=True, eq=False)
class ScorePool(Pool):
    """One split's score by any scorer. The units are the splits, so a resample has it or lacks it."""

    split: int
    splits: int

    @staticmethod
    def output(score: float) -> np.ndarray:
        """An output is finite float32, so it holds the rounded score, the rest, and if there is a score."""
        bounded = float(np.clip(np.nan_to_num(score), -LARGEST, LARGEST))
        rounded = float(np.float32(bounded))
        return np.array([[rounded, bounded - rounded, not math.isnan(score)]])

    @property
    def shape(self) -> tuple[int, int]:
        return 1, 3

    @property
    def units(self) -> int:
        return self.splits

    @property
    def unit_name(self) -> str:
        return f"{self.splits} splits"

    def weighted(self, output: np.ndarray, weights: np.ndarray) -> np.ndarray:
        rounded, rest, defined = output[0].tolist()
        return np.where(weights[:, self.split] * defined > 0, rounded + rest, np.nan)

    def draw_weights(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return rng.multinomial(self.splits, np.full(self.splits, 1 / self.splits), count).astype(np.float64)

    def baselines(self) -> dict[str, np.ndarray]:
        return {}


class SplitsSample(Sample):
    """The learner holds the rows, in whatever form its estimator takes, so a split is only its number."""

    draw = 0
    fingerprint = "splits"  # its store lasts for one search

    def __init__(self, splits: Sequence[Indices], whole: TablePool | None) -> None:
        train, test = (sum(map(len, rows)) for rows in zip(*splits, strict=True))
        self.size, self.eval_to_fit = (train + test) // len(splits), test / max(train, 1)
        self._pools: list[dict[str, Pool]] = [
            {EVAL: ScorePool(SCORE, at, len(splits))} | ({ROWS: whole.take(rows)} if whole else {})
            for at, (_, rows) in enumerate(splits)
        ]

    def inputs(self, split: Split) -> int:
        return split.repeat

    def features(self, split: Split) -> dict[str, str]:
        return {part: part for part in self.pools(split)}

    def pools(self, split: Split) -> dict[str, Pool]:
        return self._pools[split.repeat]


def is_in_time(splits: Sequence[Indices]) -> bool:
    """Whether several splits each test on rows that follow their train rows."""
    return len(splits) > 1 and all(len(a) and len(b) and a.max() < b.min() for a, b in splits)


def row_pool(
    metric: Metric, y: np.ndarray, classes: Any, weight: Any, groups: Any, in_time: bool
) -> TablePool:
    """Of all rows. A unit is a group, a block of neighbours in time, or a row."""
    rows = np.arange(len(y))
    if groups is not None:
        unit = np.unique(np.asarray(groups), return_inverse=True)[1].ravel()
    else:
        unit = rows // math.isqrt(len(y)) if in_time else rows
    unit = derive_rng("bundles").permutation(unit.max() + 1)[unit] % MOST_UNITS
    labels = y if classes is None else np.searchsorted(classes, y)
    codes = () if classes is None else tuple(range(len(classes)))
    return TablePool(metric, labels, unit, int(unit.max()) + 1, "units", rows, codes, weight)
