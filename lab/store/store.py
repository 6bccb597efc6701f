"""The results store of one output folder. Any number may read it while one run writes."""

import json
import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from lab.core.keys import digest
from lab.core.metric import Metric
from lab.core.task import Pool
from lab.errors import InputError
from lab.store.codec import pack_output, pack_pool, to_json, unpack_output, unpack_pool
from lab.store.database import connect, explained
from lab.store.records import CellRecord, CellResult

FILE_NAME = "store.sqlite"


class Store:
    def __init__(self, folder: Path, *, write: bool = False) -> None:
        self.path = folder / FILE_NAME
        self._db = connect(self.path, write=write)
        self.close = weakref.finalize(self, self._db.close)

    def _rows(self, query: str, *values: Any) -> list[Any]:
        with explained(self.path):
            return self._db.execute(query, values).fetchall()

    def latest_run(self) -> dict[str, Any]:
        rows = self._rows("SELECT record FROM runs ORDER BY id DESC LIMIT 1")
        if not rows:
            raise InputError(f"{self.path} holds no run yet.")
        return json.loads(rows[0][0])

    def cells(self, keys: Iterable[str]) -> dict[str, CellRecord]:
        """The records of those keys that have one, failed cells included."""
        rows = self._rows(
            "SELECT key, seconds, scores, diagnostics, error FROM cells "
            "WHERE key IN (SELECT value FROM json_each(?))",
            to_json(list(keys)),
        )
        return {
            key: CellRecord(seconds, json.loads(scores), json.loads(diagnostics), error)
            for key, seconds, scores, diagnostics, error in rows
        }

    def output(self, cell: str, part: str) -> np.ndarray:
        [(width, data)] = self._rows(
            "SELECT width, data FROM outputs WHERE cell = ? AND part = ?", cell, part
        )
        return unpack_output(width, data)

    def pool_key(self, cell: str, part: str) -> str:
        return self._rows("SELECT pool FROM outputs WHERE cell = ? AND part = ?", cell, part)[0][0]

    def pool(self, key: str, metric: Metric) -> Pool:
        return unpack_pool(
            *self._rows("SELECT task, fields, arrays FROM pools WHERE key = ?", key)[0], metric
        )

    def add_run(self, record: dict[str, Any]) -> None:
        """Make this the run that a report describes. Earlier runs and their cells stay."""
        text = to_json(record)
        with explained(self.path), self._db:
            self._db.execute("INSERT OR REPLACE INTO runs (key, record) VALUES (?, ?)", (digest(text), text))

    def add_cell(self, key: str, result: CellResult, task: str, pools: dict[str, Pool]) -> None:
        """One transaction, so a cell is stored whole or not at all."""
        record = result.record
        with explained(self.path), self._db:
            self._db.execute(
                "INSERT OR REPLACE INTO cells VALUES (?, ?, ?, ?, ?)",
                (key, record.seconds, to_json(record.scores), to_json(record.diagnostics), record.error),
            )
            for part, output in result.outputs.items():
                pool = pools[part]
                if not self._rows("SELECT 1 FROM pools WHERE key = ?", pool.key):
                    self._db.execute(
                        "INSERT INTO pools VALUES (?, ?, ?, ?)", (pool.key, task, *pack_pool(pool))
                    )
                self._db.execute(
                    "INSERT INTO outputs VALUES (?, ?, ?, ?, ?)",
                    (key, part, pool.key, *pack_output(output)),
                )

    def checkpoint(self) -> None:
        """Move the write-ahead log into the file, which is then whole even while readers stay open."""
        with suppress(sqlite3.OperationalError):  # on a full disk the log keeps the cells
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """The folder's store, for this process alone. The system frees the lock if the process dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot use {folder} as the output folder: {error.strerror}.") from error
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it to end, or choose another folder with --out."
        ) from None
    with lock, closing(Store(folder, write=True)) as store:
        try:
            yield store
        finally:
            store.checkpoint()
