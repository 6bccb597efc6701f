"""Scores, shared by workers and analysis."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    name: str  # as in a study file and summary.json
    label: str  # as in a sentence or on an axis
    higher_is_better: bool

    @property
    def sign(self) -> int:
        """Times a score, this makes higher better."""
        return 1 if self.higher_is_better else -1

    @property
    def bounds(self) -> tuple[float, float]:
        """The values that a score can take."""
        return BOUNDS.get(self.name, (-math.inf, math.inf))


# The metrics of a table.
METRICS = {
    metric.name: metric
    for metric in (
        Metric("auc", "AUC", True),
        Metric("logloss", "log loss", False),
        Metric("brier", "Brier score", False),
        Metric("rmse", "RMSE", False),
        Metric("mae", "MAE", False),
    )
}
# The metrics that suit each objective; the first is its default.
OBJECTIVE_METRICS = {"binary": ("auc", "logloss", "brier"), "regression": ("rmse", "mae")}
BOUNDS = dict.fromkeys(METRICS, (0.0, math.inf)) | dict.fromkeys(("auc", "brier"), (0.0, 1.0))
