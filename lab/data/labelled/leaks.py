"""Columns that predict the label by themselves, judged on train rows only.

Each column is cross-validated alone against the label, on up to 100,000 train rows. An AUC from 0.99, or an
R-squared from 0.98, stops the run and names the column. Use `--drop`, or `keep` if the column is known
before the label. An AUC or an R-squared from 0.90 is a warning.

A column that ranks a regression's label almost exactly, such as its logarithm, also stops the run. A leak
that takes several columns together is not found. With more than two classes, the AUC is the mean of each
class against the rest, and a column that reaches 0.99 for one class alone is a warning.
"""

import numpy as np
import pandas as pd

from lab.data.labelled.remarks import Remarks, as_word, quoted
from lab.data.table import Column, Period
from lab.errors import InputError
from lab.stats.auc import auc

STOP = {"binary": 0.99, "multiclass": 0.99, "regression": 0.98}
WARN = 0.90
FOLDS = 5
MAX_BINS = 128
MAX_ROWS = 100_000
MAX_CELLS = 10_000_000


def check_leaks(
    columns: tuple[Column, ...], train: Period, objective: str, keep: list[str], remarks: Remarks
) -> None:
    by_class = solo_scores(columns, train, objective)
    scores = by_class.mean(axis=1)
    measure = "R-squared" if objective == "regression" else "AUC"
    suspects = [
        (columns[at].name, scores[at]) for at in np.argsort(-scores, kind="stable") if scores[at] >= WARN
    ]
    leaks = [(name, score) for name, score in suspects if score >= STOP[objective] and name not in keep]
    if leaks:
        name, score = leaks[0]
        others = f" So do: {quoted([other for other, _ in leaks[1:]])}." if leaks[1:] else ""
        word = as_word(name)
        raise InputError(
            f"The column '{name}' alone predicts the label almost perfectly ({measure} {score:.3f}, "
            f"cross-validated on train rows), so it probably leaks the answer.{others} Leave it out with "
            f"--drop {word}. If it is really known before the label, keep it with --set data.keep={word}."
        )
    for name, score in suspects[:5]:
        remarks.warnings.append(
            f"The column '{name}' alone predicts the label with {measure} {score:.3f} on train rows. "
            "Make sure that it is known before the label is."
        )
    # A column that is filled for one outcome alone hardly moves the mean over classes.
    if partly := np.flatnonzero((by_class.max(axis=1) >= STOP[objective]) & (scores < WARN)).tolist():
        remarks.warnings.append(
            "Each of these alone tells one class from the rest almost perfectly: "
            f"{quoted([columns[at].name for at in partly])}. "
            "Make sure that they are known before the label is."
        )
    if suspects[5:]:
        remarks.warnings.append(f"These reach {WARN:.2f} too: {quoted([name for name, _ in suspects[5:]])}.")


def solo_scores(columns: tuple[Column, ...], train: Period, objective: str) -> np.ndarray:
    """Each column's cross-validated AUC or R-squared: the better of a mean for each bin and a line.

    The result has a row for each column.
    With more than two classes, that holds each one's AUC against the rest.
    """
    rng = np.random.default_rng(0)
    most = min(MAX_ROWS, max(2_000, MAX_CELLS // len(columns)))
    classes = objective != "regression"
    # AUC does not depend on the classes' shares, so a rare class is taken whole.
    values = np.unique(train.y) if classes else ()
    strata = [np.flatnonzero(train.y == value) for value in values] or [np.arange(len(train.y))]
    most = min(most, max(2_000, MAX_CELLS // len(columns) // len(strata) * 2))
    rows = np.concatenate(
        [rng.choice(part, min(len(part), most // len(strata)), replace=False) for part in strata]
    )
    units = np.arange(len(rows)) if train.together is None else pd.factorize(train.together[rows])[0]
    fold, y = units % FOLDS, train.y[rows]
    # A class of a row or two cannot be learnt across folds, and would hide a leak of all the others.
    learnable = [value for value in values if len(np.unique(fold[y == value])) > 2] or values
    targets = [(y == value) * 1.0 for value in learnable] if len(values) > 2 else [y]
    score = auc if classes else _r_squared
    scores = np.empty((len(columns), len(targets)))
    for at, column in enumerate(columns):
        x = train.x[rows, at]
        known = ~np.isnan(x)
        if column.categories is not None or not known.any():
            bins = np.where(known, x + 1, 0).astype(np.int64)
            scores[at] = [score(each, _bin_means(bins, each, fold)) for each in targets]
            continue
        ranks = np.where(known, pd.Series(x).rank(pct=True), 0)
        bins = np.ceil(ranks * min(MAX_BINS, len(rows) // 10)).astype(np.int64)
        along = ranks if classes else np.where(known, x, x[known].mean())
        scores[at] = [
            max(score(each, _bin_means(bins, each, fold)), score(each, _line(along, each, fold)))
            for each in targets
        ]
        if not classes:
            # The label on another scale, such as its logarithm, escapes both when its tail is long.
            y_ranks = pd.Series(y).rank(pct=True).to_numpy()
            if (monotone := _r_squared(y_ranks, _line(ranks, y_ranks, fold))) > 0.999:
                scores[at] = np.maximum(scores[at], monotone)
    return scores


def _bin_means(bins: np.ndarray, y: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """For each row, the mean label of its bin in the other folds."""
    cell = bins * FOLDS + fold
    size = (bins.max() + 1) * FOLDS
    sums, counts = (np.bincount(cell, weights, size).reshape(-1, FOLDS) for weights in (y, None))
    sums, counts = (table.sum(1, keepdims=True) - table for table in (sums, counts))
    return np.where(counts > 0, sums / np.maximum(counts, 1), y.mean()).ravel()[cell]


def _line(x: np.ndarray, y: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """For each row, the least-squares line through the other folds."""
    x = x / (np.abs(x).max() or 1)
    x = x - x.mean()
    totals = np.array([np.bincount(fold, weights, FOLDS) for weights in (None, x, y, x * x, x * y)])
    count, *sums = totals.sum(1, keepdims=True) - totals
    mean_x, mean_y, mean_xx, mean_xy = np.array(sums) / np.maximum(count, 1)
    spread = mean_xx - mean_x**2
    slope = np.divide(mean_xy - mean_x * mean_y, spread, out=np.zeros(FOLDS), where=spread > 1e-24)
    return mean_y[fold] + slope[fold] * (x - mean_x[fold])


def _r_squared(y: np.ndarray, predicted: np.ndarray) -> float:
    return 1 - np.mean((y - predicted) ** 2) / y.var() if y.var() else 0.0
