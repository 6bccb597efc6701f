"""The runs that an output folder holds: listing them, finding one, and removing old ones."""

from pathlib import Path

import pandas as pd

from lab.analysis.evidence import Run
from lab.api.public import public
from lab.api.stored import NothingFinishedError, UnansweredError, count_finished, read_run
from lab.errors import InputError
from lab.store.database import DamagedError
from lab.store.store import FILE_NAME, Store, cell_keys, writing


def folder_of(path: str | Path) -> Path:
    path = Path(path).expanduser()
    return path.parent if path.name == FILE_NAME else path


def find_run(store: Store, number: int | None) -> Run:
    """The run of that number, counted from 1, or else the latest."""
    keys = store.runs()
    if not keys:
        raise InputError(f"{store.path} holds no run yet.")
    if number is not None and number not in range(1, len(keys) + 1):
        raise InputError(f"There is no run {number}: {store.path.parent} holds runs 1 to {len(keys)}.")
    try:
        return read_run(store, store.run(keys[-1 if number is None else number - 1]))
    except NothingFinishedError as error:
        if whole := [
            at for at, key in enumerate(keys, 1) if _has_results(store, key) and at != (number or len(keys))
        ]:
            raise NothingFinishedError(
                f"{error} Run {whole[-1]} has results: report it with --run {whole[-1]}."
            ) from None
        raise


@public
def runs(folder: str | Path) -> pd.DataFrame:
    """A row for each run in an output folder, oldest first. Running a study again makes it the latest.

    Args:
        folder: An output folder of `lab.run`.
    """
    store = Store(folder_of(folder))
    return pd.DataFrame({"run": number} | _describe(store, key) for number, key in enumerate(store.runs(), 1))


@public
def prune(folder: str | Path, keep: int) -> pd.DataFrame:
    """Remove an output folder's older runs and the cells that only they need. Returns the runs that are left.

    Args:
        folder: An output folder of `lab.run`.
        keep: How many of the latest runs to keep. A run without results does not count, and goes.
    """
    if keep < 1:
        raise InputError("--keep must be 1 or more. To remove every run, delete the folder.")
    Store(folder := folder_of(folder))  # refuses a folder without a store, before a writer would make one
    with writing(folder) as store:
        store.keep_only([key for key in store.runs() if _has_results(store, key)][-keep:])
    return runs(folder)


def _has_results(store: Store, key: str) -> bool:
    try:
        read_run(store, store.run(key))
    except (DamagedError, UnansweredError):  # the next run mends or finishes it
        return True
    except NothingFinishedError:
        return False
    return True


def _describe(store: Store, key: str) -> dict[str, str]:
    try:
        record = store.run(key)
        cells = f"{count_finished(store, record):,} of {len(cell_keys(record)):,}"
    except DamagedError:
        return {"started": "", "study": "(damaged)", "metric": "", "budget": "", "cells": "", "command": ""}
    return {
        "started": (record["started"] or "")[:16],
        "study": record["study"]["name"],
        "metric": record["understanding"]["metric"]["name"],
        "budget": f"{record['trials']} x {record['repeats']}",
        "cells": cells,
        "command": record["command"],
    }
