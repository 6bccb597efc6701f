"""A class that was oversampled, as by SMOTE: its new rows lie on the lines between its old ones.

SMOTE and its relatives add rows on the lines between neighbouring rows of one class. A later split puts
these blends and their sources on both sides, and noise then beats chance. So the run stops when at least 5%
of a class's rows lie between two of their neighbours, and four times as often as the other class's rows do.
Give the table as it was before oversampling. `allow_blends = true` turns the stop into a warning.

The check tries 400 rows of each class, on up to 32 numeric columns that have more than 20 values and no
gaps, and allows for rounding. It misses a table without two or three finely measured columns (small whole
numbers only, say), one in which all classes were oversampled, and a regression. Of many classes, it tries
the ten largest.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import fisher_exact

from lab.data.labelled.remarks import Remarks
from lab.data.table import Column
from lab.errors import InputError

LEAST_SHARE = 0.05  # of a class's rows
TIMES_USUAL = 4
TRIED = 400  # rows of each class
MOST_ROWS = 200_000  # of each class, among which neighbours are sought
MOST_COLUMNS = 32
TREE_COLUMNS = 8  # with more, a k-d tree is no quicker than comparing all rows
MOST_CLASSES = 10
FEW_VALUES = 20  # a column with no more may hold codes, which are not blended
NEAR, FAR = 6, 40  # one end of a line is among a row's NEAR nearest rows, and the other among its FAR nearest
EVIDENCE = 6.0  # minus the logarithm of the chance that a row between two others is so near their line


def check_blends(
    columns: tuple[Column, ...],
    x: np.ndarray,
    y: np.ndarray,
    allowed: bool,
    remarks: Remarks,
    classes: Sequence[Any] = (),
) -> None:
    """`y` has the codes of `classes`, and the rows are in the order of their input."""
    names = [f"'{name}'" for name in classes] if len(classes) > 2 else ["negative", "positive"]
    # Oversampling leaves the largest class as it is, so somewhere along these a blended one meets a real one.
    largest = np.argsort(-np.bincount(y.astype(np.intp)), kind="stable")[:MOST_CLASSES]
    for pair in pairwise(sorted(largest)):
        rows = np.isin(y, pair) if len(classes) > 2 else slice(None)
        if found := find_blends(columns, x[rows], y[rows] == pair[1]):
            break
    else:
        return
    name, share = names[pair[found[0]]], found[1]
    finding = (
        f"At least {share:.0%} of the {name} rows tried are blends of two "
        "other rows of their class, as oversampling (SMOTE, ADASYN) makes them."
    )
    if not allowed:
        raise InputError(
            f"{finding} A split puts blends and their sources on both sides, so even noise would beat "
            "chance. Give the table as it was before oversampling. If the rows are real, keep them with "
            "--set data.allow_blends=true."
        )
    remarks.warnings.append(f"{finding} If they were made so, every score here is too good.")


def find_blends(columns: tuple[Column, ...], x: np.ndarray, y: np.ndarray) -> tuple[int, float] | None:
    """The class whose rows are blends, with the share of them that was found."""
    rng = np.random.default_rng(0)
    peek = np.sort(rng.choice(len(y), min(len(y), 5_000), replace=False))
    counts = {
        at: len(np.unique(x[peek, at]))
        for at, column in enumerate(columns)
        if column.categories is None and not np.isnan(x[:, at]).any()
    }
    chosen = sorted((at for at in counts if counts[at] > FEW_VALUES), key=lambda at: -counts[at])
    if len(chosen) < 2:
        return None
    x = x[:, chosen[:MOST_COLUMNS]]
    x = x / np.abs(x).max()  # so that no square overflows
    step = np.array([np.diff(np.unique(column)).min() for column in x[peek].T])
    distinct = ~pd.util.hash_pandas_object(pd.DataFrame(x, copy=False), index=False).duplicated().to_numpy()
    classes = [np.flatnonzero(distinct & (y == label)) for label in (0, 1)]
    if min(map(len, classes)) < 3:
        return None
    # The oversampler chose its pairs by distance, on the columns as they are or standardised.
    for scale in (np.maximum(x[peek].std(0), 1e-100), 1.0):
        points = (x - np.median(x[peek], axis=0)) / scale
        pools = [_central(points, rows) for rows in classes]
        tried = [rng.choice(rows, min(len(rows), TRIED), replace=False) for rows in pools]
        own = [
            _are_blends(x, step, rows, _nearest(points, rows, pool))
            for rows, pool in zip(tried, pools, strict=True)
        ]
        for label, other in ((1, 0), (0, 1)):
            if own[label].mean() < LEAST_SHARE:
                continue
            # Columns that depend on each other put rows on lines too, but whatever their class.
            across = _are_blends(x, step, tried[other], _nearest(points, tried[other], pools[label]))
            if _exceeds(own[label], own[other]) and _exceeds(own[label], across):
                return label, float(own[label].mean())
    return None


def _exceeds(found: np.ndarray, usual: np.ndarray) -> bool:
    counts = [[part.sum(), (~part).sum()] for part in (found, usual)]
    return bool(found.mean() > TIMES_USUAL * usual.mean() and fisher_exact(counts, "greater").pvalue < 1e-5)


def _central(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows nearest the middle. Unlike a random part of a large class, they keep their neighbours."""
    if len(rows) <= MOST_ROWS:
        return rows
    return rows[np.argpartition(np.einsum("ij,ij->i", points, points)[rows], MOST_ROWS)[:MOST_ROWS]]


def _nearest(points: np.ndarray, rows: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """For each of `rows` its nearest others in `pool`, the nearest first."""
    among, count = points[pool], min(FAR, len(pool) - 1)
    if points.shape[1] <= TREE_COLUMNS:
        near = pool[KDTree(among, balanced_tree=False).query(points[rows], count + 1)[1]]
        return np.take_along_axis(near, np.argsort(near == rows[:, None], kind="stable")[:, :count], 1)
    squares, found = np.einsum("ij,ij->i", among, among), []
    for some in np.array_split(rows, -(-len(rows) // 20)):
        distance = squares - 2 * points[some] @ among.T
        distance[pool == some[:, None]] = np.inf
        near = np.argpartition(distance, count)[:, :count]
        found.append(pool[np.take_along_axis(near, np.take_along_axis(distance, near, 1).argsort(), 1)])
    return np.concatenate(found)


def _are_blends(x: np.ndarray, step: np.ndarray, rows: np.ndarray, near: np.ndarray) -> np.ndarray:
    """Whether each row lies between two of its `near` rows, to within each column's rounding `step`."""
    row, one, two = _pairs_around(x, step, rows, near)
    offset, span = x[rows[row]] - x[one], x[two] - x[one]  # pairs x columns
    slack = _slack(step, x[rows[row]], span)
    sharpest = (np.abs(span) / slack).argmax(1)[:, None]
    length, covered, blur = (np.take_along_axis(part, sharpest, 1)[:, 0] for part in (span, offset, slack))
    along = np.divide(covered, length, out=np.zeros_like(length), where=length != 0)
    on_line = np.abs(offset - along[:, None] * span) <= slack
    # A row that all but equals one end is on every line from it, so the distance to the nearer end counts.
    room = np.minimum(along, 1 - along)[:, None] * np.abs(span) / slack
    told = np.log(np.maximum(room, 1)) * on_line
    between = (along > 0) & (along < 1) & (4 * (~on_line).sum(1) <= (told > 0).sum(1))  # a few may be codes
    blend = between & (told.sum(1) - told.max(1) >= EVIDENCE)
    # A smooth series is straight over a few steps too. Its rows lie halfway between their nearest two, or
    # follow each other in the input.
    halfway = np.abs(2 * covered - length) <= 0.1 * np.abs(length) + blur
    smooth = between & np.isin((one - rows[row]) * (two - rows[row]), range(-9, 0))
    by_length = np.lexsort((np.abs(span / step).sum(1), ~between, row))
    tightest = by_length[np.unique(row[by_length], return_index=True)[1]]
    smooth[tightest] |= halfway[tightest]
    return np.isin(np.arange(len(rows)), np.setdiff1d(row[blend], row[smooth]))


def _slack(step: np.ndarray, values: np.ndarray, span: np.ndarray) -> np.ndarray:
    return 1.5 * step + 1e-5 * (np.abs(values) + np.abs(span))  # or to six significant digits


def _pairs_around(
    x: np.ndarray, step: np.ndarray, rows: np.ndarray, near: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Places in `rows`, each with two of its `near` rows that enclose it in four fifths of the columns."""
    first, second = np.triu_indices(min(NEAR, near.shape[1]), 1, near.shape[1])
    apart = x[near] - x[rows, None]
    slack = _slack(step, x[rows, None], np.ptp(apart, axis=1, keepdims=True))
    sides = np.concatenate([apart > slack, apart < -slack], axis=2).astype(np.float32)
    outside = (sides[:, :NEAR] @ sides.transpose(0, 2, 1))[:, first, second]
    row, pair = np.nonzero(5 * outside <= x.shape[1])
    return row, near[row, first[pair]], near[row, second[pair]]
