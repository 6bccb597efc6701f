"""The rule that judges a claim by an interval, and what an open claim would need."""

import math
from dataclasses import dataclass

from lab.stats.estimate import Estimate

HOLDS, FAILS, NEGLIGIBLE, OPEN = VERDICTS = "holds", "does not hold", "no effect that matters", "cannot tell"


@dataclass(frozen=True)
class Claim:
    """That the true value lies above one bound, or below one. An effect within `margin` does not matter.

    `strict` is a wider interval that must tell the side, where the claim is one of many comparisons.
    """

    estimate: Estimate
    above: float | None = None
    below: float | None = None
    margin: float = 0.0
    strict: Estimate | None = None

    @property
    def verdict(self) -> str:
        if (times := self.times_the_data) is None or times >= 1:
            return OPEN
        if self._to_margin < 1:
            return NEGLIGIBLE
        return HOLDS if (self.estimate.number > self._bound) == (self.above is not None) else FAILS

    @property
    def times_the_data(self) -> float | None:
        """How much independent evidence would close it, if the value stayed where it is."""
        if None in (self.estimate.low, self.estimate.high) or self.estimate.low == self.estimate.high:
            return None
        return min(self._to_margin, self._to_side) ** 2

    @property
    def _to_margin(self) -> float:
        """The factor by which the interval must shrink for both of its ends to lie within the margin."""
        value, low, high = self.estimate.value, self.estimate.low, self.estimate.high
        if abs(value) >= self.margin:
            return math.inf
        return max((high - value) / (self.margin - value), (value - low) / (self.margin + value))

    @property
    def _to_side(self) -> float:
        """Likewise, for it to leave the bound."""
        judged = self.strict or self.estimate
        end = judged.low if judged.value > self._bound else judged.high
        return (
            math.inf if judged.value == self._bound else (end - judged.value) / (self._bound - judged.value)
        )

    @property
    def _bound(self) -> float:
        bound = self.below if self.above is None else self.above
        assert bound is not None
        return bound
