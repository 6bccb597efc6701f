"""A table's folds: its own train and test period, random folds, or periods that walk forward.

With `folds = "auto"`, a table gets five folds when it has under 5,000 rows, or its test period would hold
under ten blocks.

- Without a time column, the folds test every row once. They are stratified by label, and keep groups and
  copies whole. They have no holdouts, so a fold of 600 rows fits and selects on 480.
- With a time column, they walk forward. The later half of the rows is cut into N periods, and each fold
  trains on all rows before its own, less the horizon. They have holdouts if the first trains on 1,000 rows.

`--test-data`, `test_start`, `test_share`, `--size`, `--draws`, and `new_groups` with a time column each ask
for one test period, so `--folds N` beside them stops the run. Types and categories come from four fifths of
the rows.
"""

from dataclasses import dataclass, replace

import numpy as np

from lab.core.keys import derive_rng
from lab.core.study import Study
from lab.data.labelled.periods import MIN_TRAIN_ROWS, show_span
from lab.data.labelled.remarks import Remarks
from lab.data.labelled.settings import TableData
from lab.data.table import Period, Table
from lab.errors import InputError
from lab.tables.splits import ROLES, deal
from lab.tables.timing import Timing, clock
from lab.tables.units import pool_units

AUTO_FOLDS = 5
SMALL_TABLE = 5_000  # rows
FEW_BLOCKS = 10  # in the test period


@dataclass(frozen=True, eq=False)
class Fold:
    train: Period
    test: Period | None  # None for the last search, on all rows
    purged: Period | None = None  # the rows left out between the two


def make_folds(table: Table, data: TableData, study: Study, timing: Timing, remarks: Remarks) -> list[Fold]:
    """One fold, or several and then all rows. `remarks` is told what they are."""
    settles = _one_period(data, study, table.train.time is not None)
    if study.folds not in (1, "auto") and settles:
        raise InputError(
            f"--folds {study.folds} tests on periods of its own, so it cannot go with {settles}."
        )
    if study.folds == "auto" and not settles and data.source is None and _tests_little(table, timing):
        try:
            return _several(table, AUTO_FOLDS, study, timing, remarks)
        except InputError:
            pass  # too few rows, groups or times to share out; one fold may still do
    elif isinstance(study.folds, int) and study.folds > 1:
        return _several(table, study.folds, study, timing, remarks)
    if table.classes and np.ptp(table.test.y) == 0:
        raise InputError(
            f"The test period has one class only, '{table.classes[int(table.test.y[0])]}', so nothing can be "
            "scored on it. Make it longer, or test every row with --folds 5."
        )
    fold = _purged(table.train, table.test, timing)
    remarks.left_out(len(table.train.y) - len(fold.train.y), "within the horizon before the test period")
    remarks.notes += [
        f"The train period has {_describe(fold.train)}.",
        f"The test period has {_describe(table.test)}.",
    ]
    if data.source is None and table.objective != "multiclass":
        what, form = ("positive share", ".1%") if table.objective == "binary" else ("mean", ",.4g")
        remarks.notes.append(
            f"The label's {what} is {fold.train.y.mean():{form}} in the train period and "
            f"{table.test.y.mean():{form}} in the test period."
        )
    return [fold]


def _one_period(data: TableData, study: Study, timed: bool) -> str:
    """The setting that asks for one train and one test period, if there is any."""
    asked = {
        "--test-data": data.test_file is not None,
        "data.test_start": data.test_start is not None,
        "data.test_share": data.changed("test_share"),
        "data.new_groups and a time column": data.new_groups and timed,
        "a size (--set size=none removes a study's own)": bool(study.size),
        "--draws": study.draws > 1,
    }
    return next((name for name, given in asked.items() if given), "")


def _tests_little(table: Table, timing: Timing) -> bool:
    if len(table.train.y) + len(table.test.y) < SMALL_TABLE:
        return True
    return pool_units(table.test, timing, np.random.default_rng(0)).count < FEW_BLOCKS


def _several(table: Table, count: int, study: Study, timing: Timing, remarks: Remarks) -> list[Fold]:
    rows = Period.join([table.train, table.test])
    assert rows.row is not None
    rows = rows.take(np.argsort(rows.row, kind="stable"))
    if study.control == "shuffled":  # across the two periods too, which the folds mix
        rows = replace(rows, y=derive_rng(study.seed, "shuffled").permutation(rows.y))
    if rows.time is None:
        part = deal(count, derive_rng(study.seed, "folds"), len(rows.y), rows.together, rows.y)
        trains = [part != at for at in range(count)]
    else:
        # The first half only trains. A day, or a time stamp, goes where most of its rows fall.
        _, step, sizes = np.unique(timing.steps(rows.time), return_inverse=True, return_counts=True)
        part = np.floor(((np.cumsum(sizes) - sizes / 2) / len(step) * 2 - 1) * count)[step]
        trains = [part < at for at in range(count)]
    if not all((part == at).any() and train.any() for at, train in enumerate(trains)):
        what = "rows or groups" if rows.time is None else "different times"
        raise InputError(f"The table has too few {what} for {count} folds. Use fewer --folds.")
    folds = [_purged(rows.take(train), rows.take(part == at), timing) for at, train in enumerate(trains)]
    for fold in folds:
        sets = fold.train.together if rows.time is None else None
        if len(fold.train.y) < MIN_TRAIN_ROWS or (sets is not None and len(np.unique(sets)) < len(ROLES)):
            raise InputError(
                f"With {count} folds, one would train on {_describe(fold.train)}. Each needs "
                f"{MIN_TRAIN_ROWS} rows, and {len(ROLES)} groups if there are groups. Use --folds 1."
            )
        if np.ptp(fold.train.y) == 0:
            raise InputError(f"With {count} folds, one would train on one value of the label. Use --folds 1.")
    if rows.time is None:
        whole = " Groups and copies stay whole." * (rows.together is not None)
        how = f"The {_describe(rows)} are dealt into {count} folds, so that every row is tested once.{whole}"
    else:
        how = (
            f"{count} folds walk forward through the later half of the table "
            f"({_describe(rows.take(part >= 0))}), and each trains on the rows before it."
        )
    remarks.notes.append(
        f"{how} Each fold runs its own search, and a last search on all {len(rows.y):,} rows picks the "
        "winner. For a single test period, use --folds 1."
    )
    return [*folds, Fold(rows, None)]


def _purged(train: Period, test: Period, timing: Timing) -> Fold:
    if train.time is None or test.time is None:
        return Fold(train, test)
    time, start = clock(train.time), clock(test.time).min()
    near = (time >= start - timing.asked - 1e-9) & (timing.asked > 0)
    # A test file from among the train period's own times has no boundary to purge, and is warned of.
    if timing.dependent and not time.min() <= np.median(clock(test.time)) < time.max():
        near |= timing.near(train.time, test.time, timing.purge(np.ptp(time) / 4))
    if not near.any():
        return Fold(train, test)
    if (~near).sum() < MIN_TRAIN_ROWS:
        raise InputError(
            f"Too few rows: {(~near).sum():,} of the train period's {len(near):,} lie more than the horizon "
            f"before the test period, and it needs at least {MIN_TRAIN_ROWS}. Bring more rows, or shorten "
            "--horizon or data.gap."
        )
    return Fold(train.take(~near), test, train.take(near))


def _describe(rows: Period) -> str:
    groups = "" if rows.group is None else f" in {len(np.unique(rows.group)):,} groups"
    return f"{len(rows.y):,} rows{groups}{'' if rows.time is None else f', {show_span(rows.time)}'}"
