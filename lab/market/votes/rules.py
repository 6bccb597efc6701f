"""Votes among agents, and the four-day rule. Each makes a table of target holdings, as an agent does.

`tables` is members x bars x holdings. A vote is taken for every holding, so that in a replay each member
answers for the holding that the vote really has.
"""

import numpy as np

from lab.market.actions import ActionScheme
from lab.market.ledger import rounded_move

STREAK = 4


def moves(tables: np.ndarray, scheme: ActionScheme) -> np.ndarray:
    """The change of holding that each entry asks for, in whole lots."""
    return rounded_move(np, tables - scheme.holdings)


def plurality(tables: np.ndarray, scheme: ActionScheme, weights: np.ndarray | None = None) -> np.ndarray:
    """The move with the most votes; a tie keeps the holding. `weights` is members, or members x bars."""
    wishes = moves(tables, scheme)
    weights = np.ones(len(tables)) if weights is None else weights
    options = np.unique(wishes)
    votes = np.stack(
        [((wishes == move) * weights.reshape(len(tables), -1, 1)).sum(axis=0) for move in options]
    )
    alone = np.isclose(votes, votes.max(axis=0), rtol=1e-9, atol=0).sum(axis=0) == 1
    return scheme.holdings + np.where(alone, options[votes.argmax(axis=0)], 0)


def thresholded(tables: np.ndarray, scheme: ActionScheme, threshold: int = 1) -> np.ndarray:
    """Buy when buyers outnumber sellers by more than `threshold`, and sell likewise.

    Where members on the winning side differ in how far they would go, the smallest move is made.
    """
    wishes = moves(tables, scheme)
    sides = np.sign(wishes)
    if not scheme.stepwise:
        # To stay all in or all out is to take that side, or a minority could flip the vote on every bar.
        ends = 1.0 * (scheme.holdings == scheme.highest) - (scheme.holdings == scheme.lowest)
        sides = np.where(wishes == 0, ends, sides)
    lead = sides.sum(axis=0)
    smallest = np.where(sides * lead > 0, np.abs(wishes), len(scheme.holdings)).min(axis=0)
    return scheme.holdings + np.where(np.abs(lead) > threshold, np.sign(lead) * smallest, 0)


def performance_weights(scores: np.ndarray) -> np.ndarray:
    """Along the first axis: in proportion to each score above cash (0), and equal where none is above."""
    gains = np.maximum(scores, 0)
    gains = np.where(gains.any(axis=0), gains, 1.0)
    return gains / gains.sum(axis=0)


def trailing_weights(returns: np.ndarray, memory: int) -> np.ndarray:
    """For each bar, from members' returns (members x bars) over the `memory` bars that ended by its close."""
    kernel = np.r_[0.0, np.ones(memory)]
    return performance_weights(np.stack([np.convolve(row, kernel)[: len(row)] for row in returns]))


def four_day_rule(price: np.ndarray, scheme: ActionScheme, buy_falls: bool = True) -> np.ndarray:
    """Buy a lot after four falls in a row and sell one after four rises, or the other way round."""
    direction = np.sign(np.diff(price[:-1], prepend=price[0]))
    streak = np.trunc(np.convolve(direction, np.ones(STREAK))[: len(direction)] / STREAK)
    move = -streak if buy_falls else streak
    return np.clip(scheme.holdings + move[:, None], scheme.lowest, scheme.highest)
