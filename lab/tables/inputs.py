"""What a learner of tables sees."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lab.data.table import Column, Objective


@dataclass(frozen=True, eq=False)
class TableInputs:
    """Features and labels are coded as in `Table`. The output is as `TablePool` describes it."""

    columns: tuple[Column, ...]
    objective: Objective
    x_fit: np.ndarray
    y_fit: np.ndarray
    x_stop: np.ndarray
    y_stop: np.ndarray
    weight_fit: np.ndarray | None = None
    weight_stop: np.ndarray | None = None
    classes: tuple[Any, ...] = ()  # all that the table has; the fit rows may lack some
    loss: str = ""  # as in `Metric`: what to train on, unless the trial's parameters say otherwise
    quantile: float | None = None

    def merged(self) -> Self:
        """With the stop rows among the fit rows, for a fit that needs no stopping."""
        weight = None if self.weight_fit is None else np.r_[self.weight_fit, self.weight_stop]
        return replace(
            self,
            x_fit=np.concatenate([self.x_fit, self.x_stop]),
            y_fit=np.concatenate([self.y_fit, self.y_stop]),
            weight_fit=weight,
            x_stop=self.x_stop[:0],
            y_stop=self.y_stop[:0],
            weight_stop=None if weight is None else weight[:0],
        )
