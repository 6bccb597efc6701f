"""Rows that stand more than once, beyond what chance gives. A model can score on them by memory.

Rows that are equal in features and label count as copies when all of this holds:

- They make up at least 1% of a class's rows, or of all rows in a regression.
- There are clearly fewer distinct rows than when each column is shuffled by itself. Few values make equal
  rows too.
- Rows with equal features share their label far more often than rows that are merely alike, or always.
  Relatives on one ticket do not.

Rows with equal features then stay on one side of every random split: the test period, the sample and its
holdouts, and the fit, stop and eval rows. Intervals resample them as one unit. No row is removed. A set
that dwarfs the others (over 5% of the rows and ten times the usual set), such as rows of zeros, is split as
usual. Groups that share a copy are taken as one group. `group_copies = false` says that equal rows are
different cases.

A cut in time and a test file are never rearranged. Copies of train rows are a warning there, from 1% of the
test rows. The built-in sources are not checked for copies or blends.
"""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.stats import binom

from lab.data.table import Column

LEAST_SHARE = 0.01  # of a class's rows
MOST_SETS = 500  # whose labels are compared
MOST_CELLS = 500_000  # among which their neighbours are sought
CLEAR_SETS = 20  # this many without one differing label need no comparison


def find_copies(columns: tuple[Column, ...], x: np.ndarray, y: np.ndarray, coded: bool) -> np.ndarray | None:
    """A code for each row that its copies share, or None where chance explains the equal rows.

    `coded` says that `y` holds classes.

    A set also takes in rows that differ from it in the label alone. Parting those would teach a model the
    wrong label for exactly the rows that it is scored on.
    """
    sets = _equal_rows(x)
    repeated = pd.DataFrame({"set": sets, "label": y}).duplicated().to_numpy()
    classes = [y == code for code in np.unique(y)] if coded else [np.ones(len(y), bool)]
    if all(repeated[rows].mean() < LEAST_SHARE for rows in classes):
        return None
    rng = np.random.default_rng(0)
    expected = _distinct_by_chance(x, sets.max() + 1, rng)
    if expected - (sets.max() + 1) <= 3 * np.sqrt(min(expected, len(y) - expected) + 1):
        return None
    if not _labels_follow(columns, x, y, sets, rng):
        return None
    # A set that dwarfs the others, such as the rows of zeros, is a common kind of row and no copy.
    sizes = np.bincount(sets)
    common = (sizes > max(len(y) / 20, 10 * np.median(sizes[sizes > 1])))[sets]
    return pd.factorize(np.where(common, -1 - np.arange(len(y)), sets))[0]


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Codes for the rows that either of two codings links, directly or through other rows."""
    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first), bool), (first, offset + second)), shape=(size, size))
    return connected_components(links, directed=False)[1][first]


def _equal_rows(x: np.ndarray) -> np.ndarray:
    return pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(x, copy=False), index=False))[0]


def _distinct_by_chance(x: np.ndarray, distinct: int, rng: np.random.Generator) -> int:
    """The number of distinct rows once each column is shuffled by itself: few values make equal rows too.

    Neighbouring columns that spell one category, as one-hot columns do, are shuffled as one.
    """

    def paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return pd.factorize(first * (second.max() + 1) + second)[0]

    shuffled = category = np.zeros(len(x), np.int64)
    for column in x.T:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        both = paired(category, codes)
        if both.max() <= min(category.max() + codes.max(), distinct / 10):
            category = both
        else:
            shuffled, category = paired(shuffled, rng.permutation(category)), codes
    return int(paired(shuffled, rng.permutation(category)).max()) + 1


def _labels_follow(
    columns: tuple[Column, ...], x: np.ndarray, y: np.ndarray, sets: np.ndarray, rng: np.random.Generator
) -> bool:
    """Whether equal rows share their label far more often than rows that are merely alike.

    Relatives on one ticket agree in every feature too, but their labels agree no more than neighbours' do.
    """
    order = rng.permutation(len(y))
    rank = pd.Series(sets[order]).groupby(sets[order]).cumcount().to_numpy()
    firsts, seconds = (order[rank == place] for place in (0, 1))
    seconds = rng.permutation(seconds)[:MOST_SETS]
    first_of = firsts[np.argsort(sets[firsts])]
    differ = np.count_nonzero(y[seconds] != y[first_of[sets[seconds]]])
    if not differ and len(seconds) >= CLEAR_SETS:
        return True
    others = firsts[: max(50, MOST_CELLS // len(columns))]
    numeric = np.array([column.categories is None for column in columns])
    ranks = pd.DataFrame(x[np.r_[seconds, others]]).rank(pct=True).fillna(-1).to_numpy(np.float32)
    usual = 0.0
    for row, own in zip(seconds, ranks, strict=False):
        steps = np.abs(ranks[len(seconds) :] - own)
        distance = np.where(numeric, steps, steps > 0).sum(1)
        distance[sets[others] == sets[row]] = np.inf
        usual += (y[others[distance.argmin()]] != y[row]) / len(seconds)
    return bool(
        differ < 2 / 3 * usual * len(seconds) and binom.cdf(differ, len(seconds), min(usual, 1)) < 1e-3
    )
