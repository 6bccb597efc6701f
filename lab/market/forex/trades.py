"""Trades of a fixed length within a day: what each earns alone, and the position that they add up to.

Arrays have the minutes last, and the horizons first where they have any. A horizon counts steps of that
last axis.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

HORIZONS = (5, 10, 15, 20, 30, 45, 60, 90, 120)  # minutes
LOSS_CAP = 0.5


class Outcomes(NamedTuple):
    """Of an unleveraged long trade of full size; zero where none may open."""

    moves: np.ndarray
    costs: np.ndarray
    allowed: np.ndarray


def may_open(tradable: np.ndarray, horizons: Sequence[int]) -> np.ndarray:
    """A trade opens on a tradable bar, and only if it is due to close on the same day."""
    length = tradable.shape[-1]
    return np.stack([tradable & (np.arange(length) + horizon < length) for horizon in horizons])


def outcomes(
    level: np.ndarray, half_spread: np.ndarray, tradable: np.ndarray, horizons: Sequence[int]
) -> Outcomes:
    """`level` is the log of the mid price at which an order fills, `half_spread` the share that it pays."""
    length = level.shape[-1]
    exits = [np.minimum(np.arange(length) + horizon, length - 1) for horizon in horizons]
    allowed = may_open(tradable, horizons)
    moves = np.expm1(np.stack([level[..., at] for at in exits]) - level)
    costs = half_spread + np.stack([half_spread[..., at] for at in exits]) * (1 + moves)
    return Outcomes(moves * allowed, costs * allowed, allowed)


def profits(sizes: Any, moves: Any, costs: Any) -> Any:
    """For numpy and JAX arrays alike."""
    return sizes * moves - abs(sizes) * costs


def mean_growth_loss(sizes: np.ndarray, results: Outcomes) -> float:
    """The training loss of the mean trade: -ln(1 + profit), with losses capped. Cash scores 0."""
    capped = np.maximum(profits(sizes, results.moves, results.costs), -LOSS_CAP)
    return float(-np.log1p(capped).sum(dtype=np.float64) / max(results.allowed.sum(), 1))


def net_position(sizes: np.ndarray, horizons: Sequence[int]) -> np.ndarray:
    """The position after each step, in [-1, 1], when all trades share one account.

    Each horizon has an equal part of the account, split evenly between the trades that it can have open.
    """
    position = np.zeros(sizes.shape[1:])
    for opened, horizon in zip(sizes, horizons, strict=True):
        total = np.cumsum(opened, -1, dtype=np.float64) / horizon
        position += total
        position[..., horizon:] -= total[..., :-horizon]
    return position / len(horizons)
