"""Which rows are the train period, and which the test period.

- The time column holds dates, or numbers that order the rows, such as a year. It is no feature. Rows
  without a time are counted and left out. Stamps with offsets keep their local clock, or become UTC if they
  come from several zones.
- With both `--time` and `--test-data`, an overlap in time is a warning.
- With `new_groups` and a time column, a group with rows in both periods is dealt to one of them at random:
  to the test period with the chance `test_share`. Its rows in the other period are counted and left out.
- Several `--data` files need the first file's columns, in any order. Further columns are left out, with a
  note.
- A study needs one feature, 50 train rows beside the day holdout with 5 of each class, and 10 test rows
  with 1 of each class.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lab.core.keys import derive_rng
from lab.data.labelled.levels import find_levels
from lab.data.labelled.remarks import Remarks
from lab.data.labelled.settings import TableData
from lab.data.read.numbers import ALWAYS_MISSING, not_a_number, try_numbers
from lab.data.read.times import OFFSET, not_a_time, parse_times, try_times
from lab.errors import InputError

MIN_TRAIN_ROWS = 50
MIN_TEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Rows:
    """What is known of every row, those of a test file last."""

    labelled: np.ndarray
    given: np.ndarray | None  # True for the rows of a test file
    time: np.ndarray | None
    group: np.ndarray | None
    together: np.ndarray | None  # as in `Period`


def read_time(column: pd.Series, data: TableData) -> np.ndarray:
    """datetime64 (local time, or UTC for several zones), or plain numbers such as years."""
    if column.dtype.kind == "m":
        return (column / pd.Timedelta(days=1)).to_numpy(np.float64)
    times, stray = try_times(column, data)
    if stray.any() and not data.date_format:
        numbers, words = try_numbers(column, data)
        # One bad cell among dates such as 20240131 is a bad date; weeks or seconds from 0 are numbers.
        compact = stray.mean() < 0.1 and pd.Series(numbers).median() > 1e7
        if words.sum() < stray.sum() / 2 and not compact:
            if words.any():
                raise not_a_number(column, words)
            return np.where(np.isfinite(numbers), numbers, np.nan)
    if stray.any():
        raise not_a_time(column, stray)
    if times.tz is None:
        return times.to_numpy()
    # One shift keeps the order. The summer offset leaves a midnight of either season on its own date.
    offsets = try_times(column, data, wall_clock=True)[0] - times.tz_localize(None)
    one_zone = offsets.max() - offsets.min() <= pd.Timedelta(hours=1)
    return (times.tz_localize(None) + (offsets.max() if one_zone else pd.Timedelta(0))).to_numpy()


def read_group(column: pd.Series, data: TableData) -> np.ndarray:
    """Codes in the order of the groups' names. A row without a group is a group of its own."""
    levels = find_levels(column, data.match_case)
    alone = np.append(levels.keys.isin(ALWAYS_MISSING - {"na"}), True)[levels.codes]
    return np.where(alone, len(levels.keys) + np.cumsum(alone) - 1, levels.codes)


def cut(rows: Rows, data: TableData, seed: int, remarks: Remarks) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the train rows and of the test rows."""
    usable = rows.labelled
    remarks.left_out((~usable).sum(), "without a label")
    if rows.time is not None:
        remarks.left_out((usable & pd.isna(rows.time)).sum(), "without a time")
        usable = usable & pd.notna(rows.time)
    if usable.sum() < MIN_TRAIN_ROWS + MIN_TEST_ROWS:
        needs = "a label" if rows.time is None else "a label and a time"
        raise InputError(
            f"Too few rows: {usable.sum():,} of {len(usable):,} have {needs}, and a study needs at least "
            f"{MIN_TRAIN_ROWS} in the train period and {MIN_TEST_ROWS} in the test period."
        )
    if rows.given is not None:
        later = rows.given
    elif rows.time is not None:
        later = rows.time >= _start(rows.time[usable], data)
    else:
        units = np.arange(len(usable)) if rows.together is None else rows.together
        later = np.isin(units, _deal(np.unique(units[usable]), data.test_share, seed))
        dealt = "rows" if rows.group is None else "groups"
        remarks.warnings.append(
            f"The test data are a random share of the {dealt}, so they cannot show drift. "
            "Name a time column with --time, or a later file with --test-data."
        )
    train, test = usable & ~later, usable & later
    if rows.time is not None and train.any() and test.any():
        overlap = (rows.time[test] <= rows.time[train].max()).sum()
        if overlap and not (data.gap or data.horizon):
            remarks.warnings.append(
                f"{overlap:,} of the test file's {test.sum():,} rows are no later than the train period, so "
                "its score may understate drift, and gain from labels that neighbouring rows share. "
                "--set data.gap=1 ends the train period before the test period."
            )
    if rows.group is not None and (rows.time is None or data.new_groups):
        train, test = _part_groups(rows.group, train, test, data, seed, remarks)
    for name, period, least in (("train", train, MIN_TRAIN_ROWS), ("test", test, MIN_TEST_ROWS)):
        if period.sum() < least:
            raise InputError(
                f"Too few rows: the {name} period has {period.sum():,} of the {usable.sum():,} usable rows, "
                f"and needs at least {least}. Bring more rows, or move the cut (data.test_share, "
                "data.test_start, data.group)."
            )
    return np.flatnonzero(train), np.flatnonzero(test)


def latest_share(time: np.ndarray, share: float) -> np.generic:
    """The time from which the rows come nearest to `share` of all."""
    counts = pd.Series(time).value_counts(sort=False).sort_index()
    if len(counts) < 2:
        raise InputError(
            f"Every row has the same time, {_show(time[0])}, so none is later. Leave --time out."
        )
    from_here = counts.to_numpy()[::-1].cumsum()[::-1]
    return counts.index.to_numpy()[1 + np.abs(from_here[1:] - share * len(time)).argmin()]


def _start(time: np.ndarray, data: TableData) -> np.generic:
    if data.test_start is None:
        return latest_share(time, data.test_share)
    dated = time.dtype.kind == "M"
    if dated and re.search(OFFSET, data.test_start) and ":" in data.test_start:
        raise InputError("data.test_start is read on the clock of the time column; leave its UTC offset out.")
    try:
        if dated:
            text = data.test_start + ("-01" if len(data.test_start) == 4 else "")
            options = TableData(day_first=data.day_first)
            start = parse_times(pd.Series([text]), options, wall_clock=True).to_numpy()[0]
        else:
            start = np.float64(data.test_start)
    except ValueError:
        form = "a date such as 2024-01-31" if dated else "a number, as the time column holds"
        raise InputError(f"data.test_start = '{data.test_start}': give {form}.") from None
    if not time.min() < start <= time.max():
        raise InputError(
            f"data.test_start = {data.test_start} leaves a period empty: the rows run {show_span(time)}."
        )
    return start


def _deal(units: np.ndarray, share: float, seed: int) -> np.ndarray:
    """The units that go to the test period."""
    count = max(1, min(round(share * len(units)), len(units) - 1))
    return derive_rng(seed, "test period").permutation(units)[:count]


def _part_groups(
    group: np.ndarray, train: np.ndarray, test: np.ndarray, data: TableData, seed: int, remarks: Remarks
) -> tuple[np.ndarray, np.ndarray]:
    both = np.intersect1d(group[train], group[test])
    if not len(both):
        return train, test
    to_test = np.isin(group, _deal(both, data.test_share, seed))
    to_train = np.isin(group, both) & ~to_test
    remarks.notes.append(
        f"{len(both):,} groups of '{data.group}' have rows in both periods. Each was dealt to one at random, "
        f"which left out {(train & to_test).sum():,} train rows and {(test & to_train).sum():,} test rows."
    )
    return train & ~to_test, test & ~to_train


def first_times(time: np.ndarray, unit: np.ndarray) -> list[str | float]:
    """The earliest time of each unit, as ISO text or a number."""
    firsts = pd.Series(time).groupby(unit).min().to_numpy()
    return [_show(first).replace(" ", "T") for first in firsts] if time.dtype.kind == "M" else firsts.tolist()


def _show(time: np.generic) -> str:
    if isinstance(time, np.datetime64):
        return str(pd.Timestamp(time).floor("s")).removesuffix(" 00:00:00")
    return f"{time:.15g}"


def show_span(time: np.ndarray) -> str:
    return f"from {_show(time.min())} to {_show(time.max())}"
