"""What a learner of tables sees."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from lab.data.table import Column


@dataclass(frozen=True, eq=False)
class TableInputs:
    """Features are coded as in `Table`. The output is rows x 1: a probability, or the predicted value."""

    columns: tuple[Column, ...]
    objective: Literal["binary", "regression"]
    x_fit: np.ndarray
    y_fit: np.ndarray
    x_stop: np.ndarray
    y_stop: np.ndarray
