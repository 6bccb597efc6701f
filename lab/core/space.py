"""The dimensions of a search space."""

import math
from typing import Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from lab.core.keys import digest
from lab.core.settings import Settings
from lab.errors import InputError


class Dimension(Settings):
    """Weighted `choices`, or a range from `low` to `high` (whole numbers if both ends are)."""

    choices: list[Any] | None = Field(None, min_length=1)
    weights: list[NonNegativeFloat] | None = None
    low: int | float | None = None
    high: int | float | None = None
    log: bool = False

    @model_validator(mode="before")
    @classmethod
    def _bare_list(cls, value: Any) -> Any:
        if not isinstance(value, list | tuple | range | np.ndarray | dict | Dimension):
            raise ValueError("give a list of choices, or a range with the keys low, high and log.")
        return value if isinstance(value, dict | Dimension) else {"choices": value}

    @field_validator("choices")
    @classmethod
    def _plain(cls, choices: list[Any] | None) -> list[Any] | None:
        try:
            digest(choices)
        except TypeError:
            raise ValueError("a choice is a number, a text, true, false, None, a list or a dict.") from None
        return choices and [choice.item() if isinstance(choice, np.generic) else choice for choice in choices]

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if self.choices is not None:
            if self.low is not None or self.high is not None or self.log:
                raise ValueError("give choices or a range (low, high, log), not both.")
            if self.weights is not None and (len(self.weights) != len(self.choices) or not any(self.weights)):
                raise ValueError("give one weight for each choice, not all zero.")
        elif self.low is None or self.high is None or self.weights is not None:
            raise ValueError("give a list of choices (with optional weights), or both low and high.")
        elif self.low > self.high:
            raise ValueError("low is above high.")
        elif self.log and self.low <= 0:
            raise ValueError("a log range must start above zero.")
        return self

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def at(self, quantile: float) -> Any:
        """The value at a quantile in [0, 1)."""
        if self.choices is not None:
            weights = self.weights or [1.0] * len(self.choices)
            remaining = quantile * sum(weights)
            for choice, weight in zip(self.choices, weights, strict=True):
                remaining -= weight
                if remaining < 0:
                    return choice
            return self.values()[-1]
        assert self.low is not None and self.high is not None
        low, high = self.low, self.high + self.whole
        value = low * (high / low) ** quantile if self.log else low + (high - low) * quantile
        # Six digits print well and hide last-bit differences between maths libraries.
        return min(max(math.floor(value) if self.whole else float(f"{value:.6g}"), self.low), self.high)

    def values(self) -> list[Any] | range:
        """Every value, for a grid."""
        if self.choices is not None:
            weights = self.weights or [1.0] * len(self.choices)
            return [choice for choice, weight in zip(self.choices, weights, strict=True) if weight]
        if isinstance(self.low, int) and isinstance(self.high, int):
            return range(self.low, self.high + 1)
        raise InputError("A grid needs choices or whole-number ranges, but the space holds a float range.")

    def holds(self, value: Any) -> bool:
        if self.choices is not None:
            return value in self.values()
        return isinstance(value, int | float) and self.low <= value <= self.high  # type: ignore[operator]
