"""The user's own files or DataFrames."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lab.data.labelled.dates import find_time
from lab.data.labelled.remarks import Remarks, as_word, quoted
from lab.data.labelled.screen import screened_table
from lab.data.labelled.settings import TableData
from lab.data.read import (
    Reading,
    Source,
    as_written,
    find_column,
    match_column,
    name_key,
    read_table,
    source_name,
)
from lab.data.read.frame import check_distinct
from lab.data.read.names import find_columns, is_made_up
from lab.data.read.reading import join
from lab.data.table import Table
from lab.errors import InputError

ROLES = ("target", "time", "group", "weight")
LISTS = ("features", "drop", "keep", "categorical")


def load_files(data: TableData, seed: int) -> Table:
    if not data.files or data.target is None:
        raise InputError("Name your table and the column to predict, with --data and --target.")
    check_distinct([*data.files, data.test_file])
    remarks = Remarks()

    known: set[str] = set()
    readings: list[Reading] = []

    def needed(names: list[str]) -> list[str]:
        nonlocal data
        known.update(map(name_key, names))
        data = _spelt_as(names, data, source_name(data.files[0]))
        roles = [getattr(data, role) for role in ROLES]
        features = set(data.features or names) - set(data.drop)
        return [name for name in names if name in roles or name in features]

    def read(source: Source, columns: Any) -> pd.DataFrame:
        readings.append(found := read_table(source, data, columns, compact=True))
        remarks.notes += [f"Read {len(found.frame):,} rows from {found.source}.", *found.notes]
        return found.frame

    def shared(names: list[str]) -> list[str]:
        """A test file may lack a column that turns out to be no feature."""
        for role in filter(None, (getattr(data, role) for role in ROLES)):
            find_column(names, role, f"column of {source_name(data.test_file)}")
        exact = set(names)
        return [found for name in first if (found := name if name in exact else match_column(names, name))]

    def read_like_first(source: Source) -> pd.DataFrame:
        spelt: list[str] = []

        def pick(names: list[str]) -> list[str]:
            extra = [name for name in names if name_key(name) not in known and not is_made_up(name)]
            if extra:
                remarks.notes.append(f"Left out as missing from the first file: {quoted(extra, 40)}.")
            spelt.extend(find_columns(names, list(first), source_name(source)))
            return spelt

        return read(source, pick).reindex(columns=spelt).set_axis(first.columns, axis=1)

    first = read(data.files[0], needed)
    others = [read_like_first(source) for source in data.files[1:]]
    test_frame = None if data.test_file is None else read(data.test_file, shared)
    whole = replace(readings[0], frame=join([first, *others]))
    data, unscreened = as_written(data, *readings), deepcopy(remarks)
    table = screened_table(whole, test_frame, data, seed, remarks)
    if data.time is None and data.find_time:
        dated = [name for name in first if test_frame is None or match_column(list(test_frame), name)]
        if (time := find_time(whole.frame[dated], table, data)) is not None:
            data, remarks = data.model_copy(update={"time": time}), unscreened
            remarks.warnings.append(
                f"The labels depend on each other along '{time}', so a random split would leak, and it is "
                f"taken as the time column. Confirm that with --time {as_word(time)}. If new rows will come "
                "from these same dates, use --set data.find_time=false."
            )
            table = screened_table(whole, test_frame, data, seed, remarks)
    at = _positions(data.files, [first, *others])
    test_at = at if test_frame is None else _positions([data.test_file], [test_frame])
    train, test = (
        replace(table.train, row=at[table.train.row]),
        replace(table.test, row=test_at[table.test.row]),
    )
    if data.drop:
        remarks.notes.append(f"Left out as asked: {quoted(data.drop, 40)}.")
    if data.time is not None:
        remarks.notes.append(f"'{data.time}' orders the rows, and is no feature.")
    if data.group is not None and data.time is not None and not data.new_groups:
        remarks.notes.append(
            f"'{data.group}' names the groups, and is no feature. A group that a model has met is scored "
            "again at later times; to score only new ones, use --set data.new_groups=true."
        )
    elif data.group is not None:
        remarks.notes.append(
            f"The rows of one '{data.group}' stay on one side of every split; it is no feature."
        )
    return replace(table, train=train, test=test)


def _positions(sources: list[Source], frames: list[pd.DataFrame]) -> np.ndarray:
    """Each row's position in the sources laid end to end. A DataFrame's blank rows count; a file's do not."""
    parts, start = [], 0
    for source, frame in zip(sources, frames, strict=True):
        given = isinstance(source, pd.DataFrame)
        parts.append(start + (frame.index.to_numpy() if given else np.arange(len(frame))))
        start += len(source) if isinstance(source, pd.DataFrame) else len(frame)
    return np.concatenate(parts)


def _spelt_as(names: list[str], data: TableData, source: str) -> TableData:
    """`data` with its column names as the file spells them."""

    def find(name: str) -> str:
        return find_column(names, name, f"column of {source}")

    def find_all(name: str) -> list[str]:
        if name in names:  # even one of two alike, so that it can be dropped
            return [name]
        return [find(part.strip()) for part in ([name] if match_column(names, name) else name.split(","))]

    roles = {role: find(name) for role in ROLES if (name := getattr(data, role)) is not None}
    lists = {key: [found for name in getattr(data, key) for found in find_all(name)] for key in LISTS}
    target = roles["target"]
    if target in (
        roles.get("time"),
        roles.get("group"),
        roles.get("weight"),
        *lists["drop"],
        *lists["features"],
    ):
        raise InputError(
            f"'{target}' is the label, so it cannot also be the time, the group, the weight, a feature "
            "or dropped."
        )
    if both := set(lists["drop"]) & set(lists["keep"]):
        raise InputError(f"'{min(both)}' stands in both data.drop and data.keep; remove one.")
    return data.model_copy(update=roles | lists)
