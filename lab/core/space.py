"""The dimensions of a search space."""

import math
from typing import Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from lab.core.keys import digest
from lab.core.settings import Settings
from lab.errors import InputError
from lab.lazy import load


class Dimension(Settings):
    """A searched parameter: choices, a range or a distribution. A plain list stands for equal choices.

    Attributes:
        choices: The values to choose from.
        weights: How likely each choice is.
        low: The low end of a range. The range holds whole numbers if both ends are whole.
        high: The high end of a range.
        log: Whether to draw on the log scale.
        step: The distance between neighbouring values of a range.
        rows: The sample size that `high` is meant for.
        growth: With `rows`, `high` is multiplied by (size / rows) to this power.
        distribution: The name of a distribution of scipy.stats, in place of a range.
        arguments: That distribution's arguments, by name.
    """

    choices: list[Any] | None = Field(None, min_length=1)
    weights: list[NonNegativeFloat] | None = None
    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    step: PositiveFloat | None = None
    rows: PositiveInt | None = None
    growth: float | None = Field(None, ge=-1, le=1)
    distribution: str | None = None
    arguments: dict[str, float] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_other_forms(cls, value: Any) -> Any:
        if type(value).__module__ == "optuna.distributions":
            given = {name: getattr(value, name, None) for name in ("choices", "low", "high", "log", "step")}
            return {name: each for name, each in given.items() if each is not None}
        if hasattr(value, "dist") and hasattr(value, "ppf"):  # frozen, from scipy.stats
            names = [*(value.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
            return {
                "distribution": value.dist.name,
                "arguments": dict(zip(names, value.args, strict=False)) | value.kwds,
            }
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
        if (self.rows is None) != (self.growth is None) or (self.rows and self.high is None):
            raise ValueError("rows and growth go together, and with a range from low to high.")
        if self.distribution is not None:
            if self.choices is not None or self.low is not None or self.high is not None:
                raise ValueError("give a distribution, choices or a range, not several.")
            try:
                self.at(0.5)
            except (AttributeError, TypeError, ValueError):
                raise ValueError(f"scipy.stats has no '{self.distribution}' with these arguments.") from None
        elif self.choices is not None:
            if self.low is not None or self.high is not None or self.log or self.step:
                raise ValueError("give choices or a range (low, high, log), not both.")
            if self.weights is not None and (len(self.weights) != len(self.choices) or not any(self.weights)):
                raise ValueError("give one weight for each choice, not all zero.")
        elif self.low is None or self.high is None or self.weights is not None:
            raise ValueError("give a list of choices (with optional weights), or both low and high.")
        elif self.low > self.high:
            raise ValueError("low is above high.")
        elif self.log and self.low <= 0:
            raise ValueError("a log range must start above zero.")
        elif self.log and self.step not in (None, 1):
            raise ValueError("a log range cannot have a step.")
        return self

    @property
    def is_ordered(self) -> bool:
        numbers = all(
            isinstance(choice, int | float) and not isinstance(choice, bool) for choice in self.choices or ()
        )
        return self.choices is None or (numbers and self.choices == sorted(self.choices))

    @property
    def is_countable(self) -> bool:
        return self.choices is not None or self.whole or bool(self.step)

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int) and not (self.step or 0) % 1

    def for_size(self, size: int) -> Self:
        """The plain range that this one stands for in a sample of that size."""
        if self.rows is None or self.growth is None or self.low is None or self.high is None:
            return self
        high = max(self.high * (size / self.rows) ** self.growth, self.low)
        high = round(high) if self.whole else float(f"{high:.3g}")
        return self.model_copy(update={"high": max(high, self.low), "rows": None, "growth": None})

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
        if self.distribution is not None:
            family = load(f"scipy.stats:{self.distribution}")
            drawn = family.ppf(max(quantile, 1e-12), **self.arguments)
            if math.isnan(drawn):
                raise ValueError(self.distribution)
            return int(drawn) if hasattr(family, "pmf") else float(f"{drawn:.6g}")
        if self.step and not self.log:
            values = self.values()
            return values[int(quantile * len(values))]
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
        if isinstance(self.low, int) and isinstance(self.high, int) and self.whole:
            return range(self.low, self.high + 1, int(self.step or 1))
        if self.step and self.low is not None and self.high is not None:
            count = math.floor((self.high - self.low) / self.step + 1e-9) + 1
            return [float(f"{self.low + at * self.step:.12g}") for at in range(count)]
        raise InputError("A grid needs choices or whole-number ranges, but the space holds a float range.")

    def holds(self, value: Any) -> bool:
        if self.choices is not None:
            return value in self.values()
        if self.distribution is not None:
            return True
        return isinstance(value, int | float) and self.low <= value <= self.high  # type: ignore[operator]
