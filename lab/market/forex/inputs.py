"""What a learner of minute bars sees."""

from dataclasses import dataclass

from lab.market.forex.days import Days


@dataclass(frozen=True, eq=False)
class ForexInputs:
    """An output has a column for each horizon, and a row for each day, pair and decision, in that order.

    It holds trade sizes in [-1, 1]. A decision falls on the last minute of each `every`.
    A part's features are those of its `Days`.
    """

    fit: Days
    stop: Days
    horizons: tuple[int, ...]
    leverage: float
    every: int
