"""The SQLite file: JSON records and blobs, each with a checksum. Any number may read it while one writes.

`PRAGMA user_version` gives the format, which is 2. The tables `records` (JSON, with `NaN` allowed) and
`blobs` have the columns `kind`, `key`, `checksum` and `data`. The checksum is the CRC-32 of the table's
name, the kind and the key, joined by spaces, and then the data.

- A `run` record holds the resolved study, what was understood of the data, the command, the library
  versions, each fold's trials with the keys of their `scores`, and the results of an outside metric. The
  highest key is the latest run.
- A `scores` record holds a cell's key, its pools' keys and its score on each under one metric, with any
  threshold. A failed cell has its error instead.
- A `cell` record holds the seconds, the diagnostics, the width and type of each output, and the names of a
  saved model's files.
- A `pool` is a set of scored rows. Its record holds its task and plain fields, and its blob its arrays as a
  compressed NumPy `.npz`.
- A blob named after a part, such as `test`, is the output of the cell with that key: rows x width,
  little-endian. It is float32, or float64 where float32 would blur the predictions. An output that seldom
  changes, such as a rule's positions, is stored as runs: their lengths as uint32, then their values.
- A blob `file NAME` is a file of the model that the cell with that key saved.
"""

import json
import os
import sqlite3
import weakref
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from lab.errors import InputError, LabError
from lab.store.format1 import present_as_format_2

FORMAT = 2
APPLICATION_ID = 0x4F564C42  # "OVLB"
SCHEMA = f"""
BEGIN;
CREATE TABLE records (kind TEXT, key TEXT, checksum INTEGER, data TEXT, PRIMARY KEY (kind, key));
CREATE TABLE blobs (kind TEXT, key TEXT, checksum INTEGER, data BLOB, PRIMARY KEY (kind, key));
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""

SCAN = " NOT INDEXED"

Address = tuple[str, str, str]  # table, kind and key
Row = tuple[Address, str | bytes]


class DamagedError(InputError):
    """What the store holds is not what was written."""


class Database:
    def __init__(self, path: Path, *, write: bool) -> None:
        self.path = path
        self._damaged = False
        self._db, self._format = _connect(path, write)
        self.close = weakref.finalize(self, self._db.close)
        if self._format < FORMAT:
            with _explained(path):
                present_as_format_2(self._db)
            if write:
                self.rebuild(self.addresses())

    def keys(self, kind: str) -> list[str]:
        """Of one kind of record, in order. No checksum covers an absence, so a scan confirms the index."""
        query = "SELECT key FROM records{} WHERE kind = :kind"
        with self._watched():
            both = f"{query.format('')} UNION ALL {query.format(SCAN)}"
            found = Counter(key for (key,) in self._db.execute(both, {"kind": kind}))
        if set(found.values()) - {2}:
            raise self.damage("its index does not match its rows")
        return sorted(found)

    def addresses(self) -> list[Address]:
        """Of all that can still be found."""
        found = []
        for table in ("records", "blobs"):
            for way in self._ways:
                with suppress(sqlite3.DatabaseError):
                    for kind, key in self._db.execute(f"SELECT kind, key FROM {table}{way}"):
                        found.append((table, kind, key))
        return list(dict.fromkeys(found))

    def get(self, address: Address, way: str = "") -> bytes | None:
        table, kind, key = address
        with self._watched():
            if (
                self._format < FORMAT and _format(self._db, self.path) == FORMAT
            ):  # a run has migrated it since
                self._drop_views()
            query = f"SELECT checksum, CAST(data AS BLOB) FROM {table}{way} WHERE kind = ? AND key = ?"
            checksum, data = self._db.execute(query, (kind, key)).fetchone() or (None, None)
        if self._format < FORMAT:  # which has no checksums
            return data
        if checksum != (None if data is None else _checksum(address, data)):
            raise self.damage("a checksum does not match")
        return data

    def record(self, kind: str, key: str) -> Any:
        data = self.get(("records", kind, key))
        return data and json.loads(data)

    def damage(self, cause: str) -> DamagedError:
        """The error to raise. The file is rebuilt before anything more is written to it."""
        self._damaged = True
        return DamagedError(f"{self.path} is damaged: {cause}.")

    def put(self, rows: list[Row], remove: Iterable[Address] = ()) -> None:
        """One transaction, so the rows are stored together or not at all."""
        if not self._damaged:
            with suppress(DamagedError), self._watched():
                return _write(self._db, rows, remove)
        self.rebuild(self.addresses())
        with self._watched():
            return _write(self._db, rows, remove)

    def rebuild(self, kept: Iterable[Address]) -> None:
        """Keep only the sound rows among `kept`, in today's format. This migrates, repairs and prunes.

        They are copied to a draft, which then replaces the contents in one transaction: a kill loses nothing.
        """
        path = self.path.with_name(f".{self.path.name}.draft")
        path.unlink(missing_ok=True)
        try:
            with _explained(self.path), closing(sqlite3.connect(path)) as draft:
                size = self._db.execute("PRAGMA main.page_size").fetchone()[0]
                draft.executescript(f"PRAGMA page_size = {size}; PRAGMA journal_mode = OFF; {SCHEMA}")
                _write(draft, self._sound(kept), ())
                draft.backup(self._db)
        finally:
            path.unlink(missing_ok=True)
        self._drop_views()
        self._damaged = False
        self.checkpoint()

    def checkpoint(self) -> None:
        """Move the write-ahead log into the file, which is then whole even while readers stay open."""
        with suppress(sqlite3.DatabaseError):  # on a full disk the log keeps the cells
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _drop_views(self) -> None:
        self._db.executescript("DROP TABLE IF EXISTS temp.records; DROP VIEW IF EXISTS temp.blobs")
        self._format = FORMAT

    def _sound(self, addresses: Iterable[Address]) -> Iterator[Row]:
        for address in addresses:
            for way in self._ways:
                with suppress(DamagedError):
                    if (data := self.get(address, way)) is not None:
                        yield address, data.decode() if address[0] == "records" else data
                        break

    @property
    def _ways(self) -> tuple[str, ...]:
        """In a damaged file, a row may be within reach of the index or of a scan."""
        return ("", SCAN) if self._damaged else ("",)

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            with _explained(self.path):
                yield
        except DamagedError:
            self._damaged = True
            raise


def _checksum(address: Address, data: str | bytes) -> int:
    start = zlib.crc32(" ".join(address).encode())
    return zlib.crc32(data.encode() if isinstance(data, str) else data, start)


def _write(db: sqlite3.Connection, rows: Iterable[Row], remove: Iterable[Address]) -> None:
    with db:
        for table, kind, key in remove:
            db.execute(f"DELETE FROM {table} WHERE kind = ? AND key = ?", (kind, key))
        for address, data in rows:
            values = (*address[1:], _checksum(address, data), data)
            db.execute(f"INSERT OR REPLACE INTO {address[0]} VALUES (?, ?, ?, ?)", values)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise LabError(
                f"Could not write to {path}: the disk is full or failing ({error}). Finished cells are "
                "safe; free some space and run the same command again."
            ) from error
        if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            raise DamagedError(f"{path} is damaged or is not a results store ({error}).") from error
        raise LabError(f"Could not use the store {path}: {error}.") from error


def _connect(path: Path, write: bool) -> tuple[sqlite3.Connection, int]:
    """The connection, and the file's format."""
    # WAL needs side files even to read, which a read-only folder cannot take.
    frozen = not write and not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    options = "mode=rwc" if write else "immutable=1" if frozen else "mode=rw"
    with _explained(path):
        db = sqlite3.connect(
            f"{path.resolve().as_uri()}?{options}", timeout=30, uri=True, check_same_thread=False
        )
        try:
            db.execute("PRAGMA temp_store = MEMORY")
            if write and not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                db.executescript(f"PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; {SCHEMA}")
            db.execute("PRAGMA synchronous = NORMAL")
            return db, _format(db, path)
        except BaseException:
            db.close()
            raise


def _format(db: sqlite3.Connection, path: Path) -> int:
    if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path} is not a results store of Overfit Lab.")
    found = db.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise InputError(
            f"{path} has store format {found}, and this release reads formats up to {FORMAT}. "
            "Upgrade Overfit Lab to open it."
        )
    return found
