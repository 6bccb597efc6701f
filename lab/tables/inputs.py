"""What a learner of tables sees."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from lab.data.table import Column, Objective
from lab.errors import InputError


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

    def counted(self) -> Self:
        """Without the rows of weight 0, and with a mean weight of 1 in the fit rows, as penalties assume."""
        if self.weight_fit is None or self.weight_stop is None:
            return self
        if not self.weight_fit.any():
            raise InputError("All the fit rows have a weight of 0. Use a larger --size, or remove such rows.")
        fit = self.weight_fit > 0
        unit = self.weight_fit[fit].mean()
        weight_stop = self.weight_stop / unit if self.weight_stop.any() else np.ones(len(self.y_stop))
        stop = weight_stop > 0
        return replace(
            self,
            x_fit=self.x_fit[fit],
            y_fit=self.y_fit[fit],
            weight_fit=self.weight_fit[fit] / unit,
            x_stop=self.x_stop[stop],
            y_stop=self.y_stop[stop],
            weight_stop=weight_stop[stop],
        )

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
