"""A trial's learning curves over its repeats, in basis points a bar.

Intervals cover the luck of the bars for the agents that were trained. Seeds on one window are averaged first.
"""

import base64
import zlib
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from lab.analysis.evidence import Evidence, Fold
from lab.market.trading import TradingPool
from lab.stats.estimate import Student

Curve = Literal["train", "validation", "reward"]
Checkpoint = int | np.ndarray  # one for all repeats, or one for each


@dataclass(frozen=True, eq=False)
class Curves:
    """A repeat that stopped early stays at its last checkpoint."""

    recorded: list[dict[str, Any]]  # each repeat's, as the learner gave it
    window: np.ndarray  # each repeat's, from 0

    @classmethod
    def of(cls, fold: Fold, trial: int) -> "Curves":
        recorded = [cell["curves"] for cell in fold.diagnostics[trial]]
        return cls(recorded, fold.splits.observation[: len(recorded)])

    @property
    def steps(self) -> list[int]:
        return max((repeat["steps"] for repeat in self.recorded), key=len)

    @property
    def kept(self) -> np.ndarray:
        """The checkpoint that each repeat's agent comes from."""
        return np.array([repeat["kept"] for repeat in self.recorded])

    def segments(self, curve: Curve, at: Checkpoint) -> np.ndarray:
        """Repeats x consecutive stretches of bars, which count as independent (batch means)."""
        return _pick([repeat[curve] for repeat in self.recorded], at)

    def rate(self, curve: Curve, at: Checkpoint, less: np.ndarray | float = 0.0) -> Student:
        """The curve at a checkpoint. With `less`, other segments of the same bars, a paired difference."""
        segments = self.segments(curve, at) - less
        windows = [
            Student.of_sample(segments[self.window == window].mean(axis=0))
            * float(np.mean(self.window == window))
            for window in np.unique(self.window)
        ]
        total = sum(windows[1:], windows[0])
        if curve == "validation":
            return total
        # Stop blocks share no bar, but fit blocks share most of theirs: their errors add up as one.
        return Student(total.value, sum(window.se for window in windows), windows[0].df)

    def gap(self, at: Checkpoint) -> Student:
        return self.rate("train", at) - self.rate("validation", at)

    def profit(self, curve: Literal["train", "validation"], at: Checkpoint) -> float:
        """In money, for display: the mean of the repeats."""
        return float(_pick([repeat["profit"][curve] for repeat in self.recorded], at).mean())

    def on_test(self, pool: TradingPool) -> np.ndarray | None:
        """Each checkpoint's mean net return and growth on the test period, if its tables were recorded."""
        if "test_tables" not in self.recorded[0]:
            return None
        paths = []
        for repeat in self.recorded:
            packed = zlib.decompress(base64.b64decode(repeat["test_tables"]))
            tables = np.frombuffer(packed, np.int8).reshape(-1, *pool.shape)
            paths.append([(r.mean(), np.prod(1 + r) - 1) for r in map(pool.returns, tables)])
        return np.array([_pick(paths, at).mean(axis=0) for at in range(len(self.steps))])


def has_curves(evidence: Evidence) -> bool:
    return "curves" in evidence.folds[0].diagnostics[0][0]


def _pick(paths: list[list[Any]], at: Checkpoint) -> np.ndarray:
    places = np.broadcast_to(at, len(paths))
    return np.array([path[min(place, len(path) - 1)] for path, place in zip(paths, places, strict=True)])
