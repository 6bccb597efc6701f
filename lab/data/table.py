"""A labelled table, cut into its two periods and coded as numbers."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

UNSEEN = -1.0  # the code of a category that the train period does not have


@dataclass(frozen=True)
class Column:
    name: str
    categories: tuple[str, ...] | None = None  # of the train period, sorted; None for a numeric column


@dataclass(frozen=True, eq=False)
class Period:
    x: np.ndarray  # float64, rows x columns: numbers or category codes, NaN where missing
    y: np.ndarray  # float64: 0 or 1, or the value to predict
    time: np.ndarray | None = None  # datetime64, or numbers that order the rows (a year, a week number)
    group: np.ndarray | None = None  # integer codes; no group stands in both periods
    row: np.ndarray | None = None  # each row's position, from 0, among the data rows of its input
    # Integer codes of the rows that stay together in every random split, and are one unit of an interval:
    # the groups, joined by any copies. None where each row stands alone.
    together: np.ndarray | None = None

    def __post_init__(self) -> None:
        if self.together is None:
            object.__setattr__(self, "together", self.group)


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    objective: Literal["binary", "regression"]
    train: Period
    test: Period
    notes: list[str] = field(default_factory=list)  # what was understood, in sentences
    warnings: list[str] = field(default_factory=list)
    label: str = ""  # "synthetic data" where it is
