"""Each trial's score on each fold: where a table holds them, and what they say of the winner.

The folds are found in columns such as `fold_0` or `split0_test_score`, in a column of lists, and in an
Optuna study's user attributes or intermediate values. They count only if they average to the eval score,
which tells them from train scores and learning curves. In a table with one set of such columns and no eval
column, their mean is the eval score.

The method is BBC-F (Paraschakis, Castellani, Borboudakis and Tsamardinos 2024): resample the folds, select
on those drawn, and score that trial on the rest. The interval is Student's t, from the spread of those
winners' scores over the folds.

- The interval needs three folds. It is null for a `ShuffleSplit`, and for a table with more than ten folds,
  which may be repeats. A fitted search tells its repeats, and each is corrected by itself. A table of two
  repeats of five folds is taken for ten folds, and its interval is then too narrow.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import auto
from typing import NamedTuple

import numpy as np
import pandas as pd

from lab.core.keys import derive_rng
from lab.core.task import RESAMPLES
from lab.report.reasons import SENTENCES
from lab.stats.estimate import Estimate, Missing, Student
from lab.stats.reasons import Code, Why

FOLD = re.compile(r"(.*(?:fold|split|cv)[\W_]?)(\d+)((?:[\W_].*)?)", re.IGNORECASE)
LIST = re.compile(r"[\[(].*[\])]", re.DOTALL)
NUMBER = re.compile(r"(?<![\w.])-?\d+\.?\d*(?:e[-+]?\d+)?")
# How far the folds' mean may lie from the eval score, in standard deviations between folds. It leaves room
# for rounding, and for folds that are weighted by their size.
TOLERANCE = 0.25
FEWEST_FOLDS = 3  # for an interval
MOST_FOLDS = 10  # beyond this, folds of an unknown splitter are often repeats on the same rows
OVERLAPPING = 0  # in place of a number of repeats: the folds share their rows at random


class NoFolds(Code):
    ABSENT = auto()
    OTHER_MEAN = auto()  # columns
    FEW = auto()  # found
    MANY = auto()  # found
    SHARED = auto()


SENTENCES.update(
    {
        NoFolds.ABSENT: "This needs each trial's score on each fold, as in columns fold_0, fold_1 and so on.",
        NoFolds.OTHER_MEAN: "The columns {} are not used, since they do not average to the eval score.",
        NoFolds.FEW: f"An interval needs at least {FEWEST_FOLDS} folds, and there are {{}}.",
        NoFolds.MANY: "The {} folds may be repeats on the same rows, so an interval would be too narrow.",
        NoFolds.SHARED: "The splits share their eval rows, so an interval would be too narrow.",
    }
)


class Folds(NamedTuple):
    name: str  # such as fold_*
    columns: list[str]
    scores: pd.DataFrame  # trials x folds


def fold_columns(table: pd.DataFrame) -> dict[str, list[str]]:
    """Sets of columns of numbers whose names differ only in a fold's number, by a name such as fold_*."""
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for name in table.select_dtypes("number"):
        if parts := FOLD.fullmatch(str(name)):
            found[f"{parts[1]}*{parts[3]}"][int(parts[2])] = str(name)
    return {name: [each[at] for at in sorted(each)] for name, each in found.items() if len(each) > 1}


def find_folds(table: pd.DataFrame, evals: pd.Series) -> Folds | Missing:
    """The scores that average to `evals`, which tells them from those of train rows or other metrics."""
    named = [
        Folds(name, columns, table[columns].astype(float)) for name, columns in fold_columns(table).items()
    ]
    misses = {}
    for at, folds in enumerate(found := [*named, *_lists(table)]):
        miss = (folds.scores.mean(axis=1, skipna=False) - evals).abs().max(skipna=False)
        if miss <= TOLERANCE * folds.scores.std(axis=1).median() + 1e-12:
            misses[at] = miss
    if misses:
        return found[min(misses, key=misses.__getitem__)]
    return Missing(NoFolds.OTHER_MEAN.given(", ".join(f.name for f in named)) if named else NoFolds.ABSENT)


def _lists(table: pd.DataFrame) -> Iterator[Folds]:
    """Columns with a list of numbers in each cell."""
    for name, column in table.items():
        if all(isinstance(cell, str) and LIST.fullmatch(cell) for cell in column):
            scores = pd.DataFrame([NUMBER.findall(cell) for cell in column], table.index).astype(float)
            if scores.shape[1] > 1:
                yield Folds(str(name), [str(name)], scores)


def corrected_by_folds(scores: np.ndarray, repeats: int | None) -> Estimate:
    """The winner's score without the luck of winning. `scores` is trials x folds, and higher is better.

    Each of `repeats` goes through the same rows, so it is corrected by itself and narrows no interval.
    """
    if len(scores) < 2:
        return Estimate.null(Why.ONE_TRIAL)
    parts = np.hsplit(scores, repeats or 1)
    found, folds = Estimate.mean([bbc_f(part) for part in parts]), parts[0].shape[1]
    if repeats == OVERLAPPING:
        return Estimate(found.value, reason=NoFolds.SHARED)
    if folds < FEWEST_FOLDS:
        return Estimate(found.value, reason=NoFolds.FEW.given(folds))
    if repeats is None and folds > MOST_FOLDS:
        return Estimate(found.value, reason=NoFolds.MANY.given(folds))
    return found


def bbc_f(scores: np.ndarray) -> Estimate:
    """Select on a resample of the folds, and score on the folds left out (Paraschakis et al. 2024)."""
    folds = scores.shape[1]
    drawn = derive_rng("bias correction").multinomial(folds, np.full(folds, 1 / folds), RESAMPLES)
    drawn = drawn[(drawn == 0).any(axis=1)]
    winners = (drawn @ scores.T).argmax(axis=1)
    left_out = np.average(scores[winners], axis=1, weights=drawn == 0)
    # The paper takes percentiles of `left_out`, which are too narrow on three folds and too wide on ten.
    variance = scores.var(axis=1, ddof=1)[winners].mean()
    return Student(float(left_out.mean()), float(np.sqrt(variance / folds)), folds - 1).estimate()
