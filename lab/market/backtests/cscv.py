"""The probability of backtest overfitting, by combinatorially symmetric cross-validation.

Bailey, Borwein, López de Prado and Zhu (2017): cut the periods into blocks, and for every way to take half
of them, pick the best Sharpe ratio there and see where that strategy ranks on the other half.

It uses all 12,870 halves of 16 blocks of time, with fewer blocks below 32 periods. A strategy holds cash
outside its life, and a winner exactly at the median counts half.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

BLOCKS = 16
CHUNK = 50_000  # ratios at a time, to stay in the cache


@dataclass(frozen=True, eq=False)
class Overfitting:
    """The winner of each split. Ratios are per period."""

    blocks: int
    rank: np.ndarray  # on the other half, in (0, 1); higher is better, and ties share their mean rank
    inside: np.ndarray  # its Sharpe ratio on the half that picked it
    outside: np.ndarray  # and on the other half

    @property
    def probability(self) -> float:
        """How often the winner ranks below the median. The median itself counts half, so noise gives .5."""
        return float(np.mean(self.rank < 0.5) + np.mean(self.rank == 0.5) / 2)

    @property
    def loss(self) -> float:
        return float(np.mean(self.outside < 0))


def batch_sums(returns: np.ndarray, count: int) -> np.ndarray:
    """Sums over `count` consecutive stretches whose lengths differ by at most one period."""
    edges = np.arange(count + 1) * len(returns) // count
    return np.array([returns[start:end].sum(axis=0) for start, end in itertools.pairwise(edges)])


def cscv(returns: np.ndarray, blocks: int = BLOCKS) -> Overfitting:
    """`blocks` is even, and `returns` has no NaN and at least two periods a block."""
    lengths, sums, squares = (batch_sums(v, blocks) for v in (np.ones(len(returns)), returns, returns**2))
    # The splits that hold block 0; their complements are all the others.
    rest = np.array(list(itertools.combinations(range(1, blocks), blocks // 2 - 1)), dtype=np.intp)
    halves = np.zeros((len(rest), blocks))
    halves[:, 0] = 1
    np.put_along_axis(halves, rest, 1, axis=1)

    def sharpe(half: np.ndarray) -> np.ndarray:
        periods = (half @ lengths)[:, None]
        total, power = half @ sums, half @ squares
        spread = power - total * total / periods
        spread[spread <= 1e-12 * power] = np.inf  # a strategy that stands still scores 0
        # Rounding keeps equal strategies tied, whichever way the matrix product added them up.
        return np.round(total / periods / np.sqrt(spread / (periods - 1)), 12)

    winners = []
    step = max(1, CHUNK // returns.shape[1])
    with threadpool_limits(1, "blas"):  # on a busy machine, threads wait longer than these products take
        for start in range(0, len(halves), step):
            first, second = sharpe(halves[start : start + step]), sharpe(1 - halves[start : start + step])
            winners += [_winners(first, second), _winners(second, first)]
    return Overfitting(blocks, *np.concatenate(winners, axis=1))


def _winners(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    best = inside.argmax(axis=1)[:, None]
    later = np.take_along_axis(outside, best, axis=1)
    rank = np.count_nonzero(outside < later, axis=1) + (np.count_nonzero(outside == later, axis=1) + 1) / 2
    return np.array([rank / (inside.shape[1] + 1), inside.max(axis=1), later[:, 0]])
