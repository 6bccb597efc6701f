"""The label: classes, or a number to predict. The train period decides which.

- Two values are two classes. The positive one is `positive`, or else yes, true, the larger number, the one
  that does not start with "no" or "not", or the rarer.
- More than two words are classes, up to 100. A class of under five rows stops the run as a likely slip, and
  so do two classes that hold 98% of the rows. `objective = "multiclass"` says that all are real.
- Up to 20 whole numbers stop the run, since they may be classes, counts or ratings. So do up to 100 that
  run on from 0 or 1 with five rows each. `objective` settles it, and so does a `--metric` that suits only
  one kind.
- Other numbers are a regression, with a warning if there are 20 values or fewer.

`positive` sets one class against the rest. A class that only the test period has stops the run. A cell
stores a number for each row and class, so beyond five classes the default `task.test_rows` and
`task.holdout_rows` fall in proportion: with 100 classes, the test pool has at most 10,000 rows.

`Y`, `yes ` and `TRUE` are one class, so the two files may spell it differently. Rows without a label are
counted and left out: an empty cell, `NA`, `?` or `unknown`. `none` is missing beside numbers or yes and no,
and a class beside other words.
"""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lab.data.labelled.levels import Levels, find_levels, level_keys
from lab.data.labelled.remarks import Remarks, as_word, quoted
from lab.data.labelled.sentinels import find_sentinel
from lab.data.labelled.settings import TableData
from lab.data.read.names import place
from lab.data.read.numbers import ALWAYS_MISSING, MISSING, TEXT, not_a_number, parse_numbers, try_numbers
from lab.data.table import Objective
from lab.errors import InputError, unknown

MIN_CLASS_ROWS = 5
MAX_CLASSES = 100
FEW_VALUES = 20  # so few whole numbers may as well be the codes of classes
EITHER = (
    "To predict it as classes, use --set data.objective=multiclass; as a number, "
    "--set data.objective=regression."
)
YES = {"1", "y", "yes", "t", "true", "+", "pos", "positive"}
NO = {"0", "n", "no", "f", "false", "-", "neg", "negative"}


class FewNumbersError(InputError):
    """The label may be classes or amounts."""


class Label(NamedTuple):
    objective: Objective
    train: np.ndarray
    test: np.ndarray
    classes: tuple[Any, ...] = ()


def has_label(column: pd.Series, data: TableData) -> np.ndarray:
    codes = pd.to_numeric(pd.Series(data.missing, dtype=object), errors="coerce").dropna()
    if codes.empty or column.dtype.kind in "mM":
        return _is_filled(column)
    # The reader matches data.missing as text, but -200 is also meant where the file has -200.0.
    return _is_filled(column) & ~np.isin(try_numbers(column, data)[0], codes)


def _is_filled(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "biuf":
        return column.notna().to_numpy()
    levels = find_levels(column)
    missing = levels.keys.isin(MISSING)
    others = levels.keys[~missing]
    if len(others) < 2:  # then 'none' or '-' is one of the two classes
        missing = levels.keys.isin(ALWAYS_MISSING)
    elif not (others.isin(YES | NO) | others.str.contains(r"\d")).all():  # as beside 'mild' and 'severe'
        missing &= levels.keys != "none"
    return np.append(~missing, False)[levels.codes]


def code_label(train: pd.Series, test: pd.Series, data: TableData, remarks: Remarks) -> Label:
    name = train.name
    if train.dtype.kind in "mM":
        raise InputError(f"The label '{name}' holds times. A label is classes, or a number.")
    # A number with many values among its first rows needs no list of them.
    may_be_number = data.positive is None and data.objective in (None, "regression")
    many = may_be_number and train.iloc[:1000].nunique() > MAX_CLASSES
    if not many:
        levels = find_levels(train)
        classes = _classes(levels.keys)
        if classes.nunique() < 2:
            raise InputError(
                f"The label '{name}' has one class only in the train period: '{levels.names[0]}'. "
                "A model needs two classes, or a number that varies."
            )
        if data.objective != "regression" and (classes.nunique() == 2 or data.positive is not None):
            return _binary(train, test, levels, data, remarks)
    values, stray = try_numbers(train, data)
    if data.objective == "regression" and stray.sum() > np.isfinite(values).sum():
        raise InputError(
            f"{place(train, int(stray.argmax()))}, but data.objective = 'regression' needs a number. "
            "Remove that setting to predict classes, or write the label as numbers."
        )
    if data.objective == "binary":
        raise _not_two_classes(train)
    if data.objective == "multiclass" or stray.sum() > np.isfinite(values).sum():
        return _multiclass(train, test, data, remarks)
    if stray.any():
        raise not_a_number(train, stray)
    if not many and data.objective is None:
        _check_is_amount(train, values, remarks)
    later = parse_numbers(test, data)
    for column, numbers in ((train, values), (test, later)):
        if (wild := ~(np.abs(numbers) < 1e30)).any():
            raise InputError(f"{place(column, int(wild.argmax()))}, but a label must be a number below 1e30.")
    every = np.concatenate([values, later])
    if name not in data.keep:
        _check_sentinel(str(name), every)
    remarks.notes.append(f"The label '{name}' is a number to predict, with mean {every.mean():,.4g}.")
    return Label("regression", values, later)


def _check_is_amount(column: pd.Series, values: np.ndarray, remarks: Remarks) -> None:
    """Nothing in a few whole numbers tells the codes of classes from counts or ratings."""
    distinct, counts = np.unique(values, return_counts=True)
    few = len(distinct) <= FEW_VALUES
    if few and _is_mostly_two(counts):
        raise _not_two_classes(column, f" {EITHER}")
    numbered = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all() and counts.min() >= MIN_CLASS_ROWS
    if (few and not (distinct % 1).any()) or (numbered and len(distinct) <= MAX_CLASSES):
        raise FewNumbersError(
            f"The label '{column.name}' holds {len(distinct)} whole numbers, from {distinct[0]:.15g} to "
            f"{distinct[-1]:.15g}, which may be classes or amounts such as counts and ratings. {EITHER}"
        )
    if few:
        remarks.warnings.append(
            f"The label '{column.name}' has only {len(distinct)} values and is predicted as a number. "
            "If they are classes, say so with --set data.objective=multiclass."
        )


def _is_mostly_two(counts: np.ndarray) -> bool:
    """Then the other values are more likely slips, or codes for a missing label, than classes."""
    return bool(np.sort(counts)[-2:].sum() >= 0.98 * counts.sum())


def _check_sentinel(name: str, values: np.ndarray) -> None:
    if (code := find_sentinel(values)) is None:
        return
    others = values[values != code]
    raise InputError(
        f"The label '{name}' is {code:.15g} in {len(values) - len(others):,} rows, far from its other values "
        f"({others.min():.6g} to {others.max():.6g}), so that probably stands for a missing one. Leave those "
        f"rows out with --set data.missing={code:.15g}. If the value is real, keep it with "
        f"--set data.keep={as_word(name)}."
    )


def _classes(keys: pd.Index) -> pd.Index:
    """One class for Y and yes, for 1 and 1.00, and for '>50K' and '>50K.'."""
    keys = keys.str.replace(r"^\+?(-?\d+)(?:[.,]0{1,2}|\.0{4,})?$", r"\1", regex=True)
    keys = keys.str.replace(r"(.)\.$", r"\1", regex=True)
    if keys.isin(YES | NO).all():
        return pd.Index(np.where(keys.isin(YES), "1", "0"))
    return keys


def _not_two_classes(column: pd.Series, otherwise: str = "") -> InputError:
    levels = find_levels(column)
    order = np.argsort(-levels.counts, kind="stable")
    rarest = int(np.argmax(levels.codes == order[-1]))
    return InputError(
        f"The label has {len(order):,} values, not two: {quoted([levels.names[at] for at in order], 6)}. "
        f"{place(column, rarest)}. Mend such cells, leave their rows out with --set data.missing=TEXT, "
        f"or set one class against the rest with --set data.positive=VALUE.{otherwise}"
    )


def _class_of(levels: Levels, key: str) -> str:
    return _classes(levels.keys.append(pd.Index([key])))[-1]


def _later_classes(test: pd.Series, levels: Levels, *, closed: bool) -> tuple[Levels, pd.Index]:
    """The test period's values, and the class of each. If `closed`, the train period must have them all."""
    later = find_levels(test)
    classes = pd.Index([_class_of(levels, key) for key in later.keys[:1000]]).append(later.keys[1000:])
    if closed and (foreign := ~classes.isin(_classes(levels.keys))[later.codes]).any():
        raise InputError(
            f"{place(test, int(foreign.argmax()))}, but the train period's labels are "
            f"{quoted(levels.names)}. Spell them alike, or leave such rows out with --set data.missing=TEXT."
        )
    return later, classes


def _multiclass(train: pd.Series, test: pd.Series, data: TableData, remarks: Remarks) -> Label:
    levels = find_levels(train)
    classes = _classes(levels.keys)
    if (count := classes.nunique()) > MAX_CLASSES:
        raise InputError(
            f"The label '{train.name}' has {count:,} classes, and the limit is {MAX_CLASSES}. Merge the rare "
            "ones, or set one against the rest with --set data.positive=VALUE."
        )
    names, order = _names(train, levels, classes), classes.unique().sort_values()
    if not np.isnan(numbers := pd.to_numeric(order, errors="coerce")).any():
        order = order[np.argsort(numbers)]
    y = order.get_indexer(classes)[levels.codes]
    counts = np.bincount(y)
    rarest, settle = int(counts.argmin()), " If all are classes, say so with --set data.objective=multiclass."
    if data.objective is None and _is_mostly_two(counts):
        raise _not_two_classes(train, settle)
    if data.objective is None and counts[rarest] < MIN_CLASS_ROWS:
        raise InputError(
            f"{place(train, int(np.argmax(y == rarest)))}, a class with only {counts[rarest]} of the train "
            f"period's rows. Mend such cells, or leave their rows out with --set data.missing=TEXT.{settle}"
        )
    later, later_classes = _later_classes(test, levels, closed=True)
    y_test = order.get_indexer(later_classes)[later.codes]
    words = tuple(names[key] for key in order)
    shares = np.bincount(np.r_[y, y_test]) / (len(y) + len(y_test))
    remarks.notes.append(
        f"The label '{train.name}' has {count} classes: {quoted(list(map(str, words)), 12)}. "
        f"The commonest is {shares.max():.1%} of the rows, and the rarest {shares.min():.1%}."
    )
    return Label("multiclass", y.astype(np.float64), y_test.astype(np.float64), words)


def _binary(train: pd.Series, test: pd.Series, levels: Levels, data: TableData, remarks: Remarks) -> Label:
    classes = _classes(levels.keys)
    counts = pd.Series(levels.counts).groupby(classes.to_numpy()).sum()

    if data.positive is None:
        positive = _positive(counts)
    else:
        positive = _class_of(levels, level_keys(pd.Series([data.positive], dtype=TEXT))[0])
        if positive not in classes:
            raise unknown("data.positive", data.positive, levels.names)
    later, later_classes = _later_classes(test, levels, closed=len(counts) == 2)
    ours = np.asarray(classes == positive)
    y, y_test = ours[levels.codes], np.asarray(later_classes == positive)[later.codes]
    shown = levels.names[int(np.argmax(ours * levels.counts))]
    if (fewer := min(y.sum(), (~y).sum())) < MIN_CLASS_ROWS:
        held = f"only {fewer} of the rarer class" if fewer else "one class only"
        raise InputError(
            f"The train period has {held}: '{train.name}' is '{shown}' in {y.sum():,} of its {len(y):,} "
            f"rows. It needs at least {MIN_CLASS_ROWS} of each class."
        )
    remarks.notes.append(
        f"The label is '{train.name}', and the positive one is '{shown}': "
        f"{np.r_[y, y_test].mean():.1%} of the rows."
    )
    names = _names(train, levels, classes)
    other = names[counts.index[counts.index != positive][0]] if len(counts) == 2 else f"not {shown}"
    pair = (other, names[positive] if len(counts) == 2 else shown)
    return Label("binary", y.astype(np.float64), y_test.astype(np.float64), pair)


def _names(column: pd.Series, levels: Levels, classes: pd.Index) -> dict[str, Any]:
    """Each class as the user has it: a number or a truth value as such, or else its commonest spelling."""
    words: list[Any] = list(levels.names)
    if column.dtype.kind in "biuf":
        words = column.iloc[np.unique(levels.codes, return_index=True)[1]].tolist()
        if column.dtype.kind == "f" and all(word.is_integer() for word in words):
            words = [int(word) for word in words]
    return {classes[at]: words[at] for at in np.argsort(levels.counts, kind="stable")}


def _positive(counts: pd.Series) -> str:
    """The larger number, the one that is not a denial, or else the rarer."""
    numbers = pd.to_numeric(counts.index, errors="coerce")
    if not np.isnan(numbers).any():
        return counts.index[np.argmax(numbers)]
    affirmed = [key for key in counts.index if not re.match(r"(no|not|non|none)([\s_-]|$)", key)]
    return affirmed[0] if len(affirmed) == 1 else counts.iloc[::-1].idxmin()
