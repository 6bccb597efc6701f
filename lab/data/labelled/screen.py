"""A user's table, screened for what would let a model score without learning: copies, blends and leaks."""

from copy import deepcopy

import numpy as np
import pandas as pd

from lab.data.labelled.blends import check_blends
from lab.data.labelled.build import build_table
from lab.data.labelled.copies import LEAST_SHARE, find_copies, joined
from lab.data.labelled.leaks import check_leaks
from lab.data.labelled.remarks import Remarks
from lab.data.labelled.settings import TableData
from lab.data.read import Reading
from lab.data.table import Table
from lab.errors import InputError


def screened_table(
    reading: Reading, test_frame: pd.DataFrame | None, data: TableData, seed: int, remarks: Remarks
) -> Table:
    """As `build_table`, with copies kept together. It stops at a leak or an oversampled class."""
    before = deepcopy(remarks)
    table = build_table(reading, test_frame, data, seed, remarks)
    given = len(reading.frame)

    def positions(table: Table) -> list[np.ndarray]:
        return [
            np.asarray(table.train.row),
            np.asarray(table.test.row) + (0 if test_frame is None else given),
        ]

    # Both periods' rows, in the order of the input.
    at = np.concatenate(positions(table))
    order = np.argsort(at, kind="stable")
    columns, classes = table.columns, table.objective != "regression"
    x = np.empty((len(at), len(columns)), order="F")
    for index in range(len(columns)):
        x[:, index] = np.concatenate([table.train.x[:, index], table.test.x[:, index]])[order]
    y = np.concatenate([table.train.y, table.test.y])[order]

    if (copies := find_copies(columns, x, y, classes)) is not None:
        copies = copies[np.argsort(order)]  # train rows first, like `at`
        together = _with_groups(copies, table, data) if data.group_copies else None
        if together is not None:
            # Only a coded table shows its copies, and the train period decides the coding: so cut again.
            every_row = np.full(given + (0 if test_frame is None else len(test_frame)), -1)
            every_row[at] = together
            remarks.notes[:], remarks.warnings[:] = before.notes, before.warnings
            table = build_table(reading, test_frame, data, seed, remarks, every_row)
            remarks.notes.append(
                f"{len(copies) - copies.max() - 1:,} of the {len(copies):,} rows repeat another, beyond what "
                "chance gives. Copies stay on one side of every random split, and count once in intervals."
            )
        code = pd.Series(copies, at)
        train, test = (code.reindex(rows) for rows in positions(table))
        if (share := test.isin(train).mean()) >= LEAST_SHARE:
            remarks.warnings.append(
                f"{share:.0%} of the test rows equal a train row, beyond what chance gives, so the test "
                "score rewards memory. Unless rows will recur like this in use, remove the copies."
            )
    check_leaks(table.columns, table.train, table.objective, data.keep, remarks)
    if classes:
        check_blends(columns, x, y, data.allow_blends, remarks, table.classes)
    return table


def _with_groups(copies: np.ndarray, table: Table, data: TableData) -> np.ndarray | None:
    """The codes of the rows that stay together, or None where the groups already hold all copies."""
    if table.train.group is None or table.test.group is None:
        return copies
    group = np.concatenate([table.train.group, table.test.group])
    together = joined(group, copies)
    if len(np.unique(together)) == len(np.unique(group)):
        return None
    if np.bincount(together).max() > max(len(group) / 2, np.bincount(group).max()):
        raise InputError(
            f"Copies of a row stand under several values of '{data.group}', and link most of the table into "
            "one group that cannot be split. Remove the copies. If they are different cases, say so with "
            "--set data.group_copies=false."
        )
    return together
