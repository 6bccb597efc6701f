"""A labelled table, cut into its two periods and coded as numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

import numpy as np

Objective = Literal["binary", "multiclass", "regression"]

UNSEEN = -1.0  # the code of a category that the table does not have, in new rows


@dataclass(frozen=True)
class Column:
    name: str
    categories: tuple[str, ...] | None = None  # the train period's, then the test's; None for numbers


@dataclass(frozen=True, eq=False)
class Period:
    x: np.ndarray  # float64, rows x columns: numbers or category codes, NaN where missing
    y: np.ndarray  # float64: the code of a class, from 0, or the value to predict
    time: np.ndarray | None = None  # datetime64, or numbers that order the rows (a year, a week number)
    group: np.ndarray | None = None  # integer codes
    row: np.ndarray | None = None  # each row's position, from 0, among the data rows of its input
    # Integer codes of the rows that stay together in every random split, and are one unit of an interval:
    # the groups, joined by any copies. None where each row stands alone.
    together: np.ndarray | None = None
    weight: np.ndarray | None = None  # float64, finite and not negative

    def __post_init__(self) -> None:
        if self.together is None:
            object.__setattr__(self, "together", self.group)

    def _columns(self) -> dict[str, np.ndarray]:
        return {
            item.name: values for item in fields(self) if (values := getattr(self, item.name)) is not None
        }

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(**{name: values[rows] for name, values in self._columns().items()})

    @classmethod
    def join(cls, periods: Sequence[Self]) -> Self:
        """End to end. They must share one numbering of groups."""
        if len(periods) == 1:
            return periods[0]
        names = periods[0]._columns()
        return cls(**{name: np.concatenate([getattr(each, name) for each in periods]) for name in names})


@dataclass(frozen=True, eq=False)
class Table:
    columns: tuple[Column, ...]
    objective: Objective
    train: Period
    test: Period
    notes: list[str] = field(default_factory=list)  # what was understood, in sentences
    warnings: list[str] = field(default_factory=list)
    label: str = ""  # "synthetic data" where it is
    classes: tuple[Any, ...] = ()  # the name of each code in the user's words; with two, the positive is last
    coding: dict[str, Any] = field(default_factory=dict)  # how cells became `x`, for `Coding.of`
