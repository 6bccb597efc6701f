"""The rule that judges a claim by an interval, and what an open claim would need."""

import math
from dataclasses import dataclass

from lab.stats.estimate import Estimate

HOLDS, FAILS, NEGLIGIBLE, OPEN = VERDICTS = "holds", "does not hold", "no effect that matters", "cannot tell"


@dataclass(frozen=True)
class Claim:
    """That the true value lies above one bound, or below one. An effect within `margin` does not matter.

    `clear` is false where a stricter test than the interval's own has failed to tell the side.
    """

    estimate: Estimate
    above: float | None = None
    below: float | None = None
    margin: float = 0.0
    clear: bool = True

    @property
    def verdict(self) -> str:
        low, high = self.estimate.low, self.estimate.high
        if low is None or high is None or low == high:
            return OPEN
        if -self.margin < low and high < self.margin:
            return NEGLIGIBLE
        if not self.clear or low <= self._bound <= high:
            return OPEN
        return HOLDS if (low > self._bound) == (self.above is not None) else FAILS

    @property
    def times_the_data(self) -> float | None:
        """How much more independent evidence would close it, if the value stayed where it is."""
        value, low, high = self.estimate.number, self.estimate.low, self.estimate.high
        if low is None or high is None or low == high:
            return None
        reach = value - low if value > self._bound else high - value
        # The interval must shrink until it leaves the bound, or until both of its ends are within the margin.
        factors = [reach / abs(value - self._bound)] if value != self._bound else []
        if abs(value) < self.margin:
            factors.append(max((high - value) / (self.margin - value), (value - low) / (self.margin + value)))
        return min(factors, default=math.inf) ** 2

    @property
    def _bound(self) -> float:
        bound = self.below if self.above is None else self.above
        assert bound is not None
        return bound
