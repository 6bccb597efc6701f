"""A frame, and perhaps a test frame, as a `Table`."""

from typing import Any

import numpy as np
import pandas as pd

from lab.data.labelled.coding import ColumnCoding
from lab.data.labelled.features import Feature, make_feature, table_coding
from lab.data.labelled.label import code_label, has_label
from lab.data.labelled.periods import Rows, cut, read_group, read_time
from lab.data.labelled.remarks import Remarks, quoted
from lab.data.labelled.settings import TableData
from lab.data.labelled.weights import read_weights
from lab.data.read import Reading, find_column
from lab.data.read.reading import join
from lab.data.table import Period, Table
from lab.errors import InputError


def build_table(
    reading: Reading,
    test_frame: pd.DataFrame | None,
    data: TableData,
    seed: int,
    remarks: Remarks,
    together: np.ndarray | None = None,
) -> Table:
    """`data` spells column names as `reading` does. Every column without another role may be a feature.

    `together` has a code for each row of the two frames, as in `Period`. By default it is the group's.
    """
    assert data.target is not None
    frame = reading.frame
    frames = [frame] if test_frame is None else [frame, test_frame]

    def in_each(name: str) -> list[pd.Series]:
        return [part[find_column(part, name, "column of the test file")].rename(name) for part in frames]

    def whole(name: str) -> pd.Series:
        parts = in_each(name)
        if all(part.dtype == parts[0].dtype and part.dtype.kind == "M" for part in parts):
            return pd.concat(parts, ignore_index=True)  # no message will need their lines
        return join([part.to_frame() for part in parts])[name]

    labels = in_each(data.target)
    group = None if data.group is None else read_group(whole(data.group), data)
    rows = Rows(
        labelled=np.concatenate([has_label(column, data) for column in labels]),
        given=None if test_frame is None else np.repeat([False, True], [len(frame), len(test_frame)]),
        time=None if data.time is None else read_time(whole(data.time), data),
        group=group,
        together=group if together is None else together,
    )
    train, test = cut(rows, data, seed, remarks)
    test_rows = test - (0 if test_frame is None else len(frame))
    label = code_label(labels[0].iloc[train], labels[-1].iloc[test_rows], data, remarks)
    weight = weight_test = None
    if data.weight is not None:
        given = in_each(data.weight)
        weight = read_weights(given[0].iloc[train], "train", data)
        weight_test = read_weights(given[-1].iloc[test_rows], "test", data)
        remarks.notes.append(f"'{data.weight}' weights the rows in every fit and score, and is no feature.")

    names = [name for name in frame if name not in (data.target, data.time, data.group, data.weight)]
    x, x_test = np.empty((len(train), len(names)), order="F"), np.empty((len(test), len(names)), order="F")
    columns: list[ColumnCoding] = []
    left_out: dict[str, list[str]] = {}
    for name in names:
        feature = make_feature(frame[name].iloc[train], reading, data, remarks)
        if isinstance(feature, Feature):
            x[:, len(columns)] = feature.train
            later = frames[-1][name] if name in frames[-1] else in_each(name)[-1]
            coding, x_test[:, len(columns)] = feature.code(later.iloc[test_rows], data, remarks)
            columns.append(coding)
        else:
            left_out.setdefault(feature, []).append(name)
    reasons = [f"Left out {reason}: {quoted(found, 40)}." for reason, found in left_out.items()]
    if not columns:
        raise InputError(" ".join(["No column is left to predict the label from.", *reasons]))

    def period(x: np.ndarray, y: np.ndarray, at: np.ndarray, row: np.ndarray, weight: Any) -> Period:
        known = rows.time, rows.group, rows.together
        time, group, together = (None if values is None else values[at] for values in known)
        return Period(x[:, : len(columns)], y, time, group, row, together, weight)

    periods = (
        period(x, label.train, train, train, weight),
        period(x_test, label.test, test, test_rows, weight_test),
    )
    table = Table(
        tuple(coding.column for coding in columns),
        label.objective,
        *periods,
        remarks.notes,
        remarks.warnings,
        classes=label.classes,
        coding=table_coding(columns, reading, data),
    )
    remarks.notes += describe_columns(table) + reasons
    return table


def describe_columns(table: Table) -> list[str]:
    notes = []
    numeric = [column.name for column in table.columns if column.categories is None]
    counted = [
        f"'{column.name}' ({len(column.categories):,})" for column in table.columns if column.categories
    ]
    if numeric:
        notes.append(f"Numeric columns: {quoted(numeric, 40)}.")
    if counted:
        more = f" and {len(counted) - 40:,} more" if counted[40:] else ""
        notes.append(
            f"Categorical columns, with their numbers of categories: {', '.join(counted[:40])}{more}."
        )
    gaps, later_gaps = (np.isnan(period.x).mean(0) for period in (table.train, table.test))
    if gaps.any():
        notes.append(
            f"Missing values stay missing: {np.count_nonzero(gaps):,} of the columns have some in the train "
            f"period, most of all '{table.columns[gaps.argmax()].name}' ({gaps.max():.1%})."
        )
    if lost := [column.name for column, gap in zip(table.columns, later_gaps, strict=True) if gap == 1]:
        table.warnings.append(
            f"Empty throughout the test period, but not in the train period: {quoted(lost)}."
        )
    return notes
