"""The results store of one output folder: runs, cells, their scores and their pools. See docs/store.md."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from lab.core.metric import Metric
from lab.core.task import Pool
from lab.errors import InputError
from lab.store.codec import pack_output, pack_pool, to_json, unpack_output, unpack_pool
from lab.store.database import Address, DamagedError, Database, Row

FILE_NAME = "store.sqlite"
FILE = "file "  # before the name of a model's file, as the kind of its blob
BYTES_PER_OUTPUT = 4.1  # a float32, and SQLite's share

Record = dict[str, Any]


@dataclass
class CellResult:
    seconds: float = 0.0
    diagnostics: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, np.ndarray] = field(default_factory=dict)  # by part
    scores: dict[str, float] = field(default_factory=dict)  # by part
    tuned: dict[str, Any] = field(default_factory=dict)  # what the scores rest on, such as a threshold
    files: dict[str, bytes] = field(default_factory=dict)  # of the model, if it is one to keep
    error: str = ""  # if the cell raised; the next run tries it again


class Store:
    """A read gives what was written, or None if nothing was, or raises DamagedError."""

    def __init__(self, folder: Path, *, write: bool = False) -> None:
        self.path = folder / FILE_NAME
        if not write and not self.path.is_file():
            raise InputError(f"There is no {FILE_NAME} in {folder}. Name the folder that `lab run` wrote.")
        self.database = Database(self.path, write=write)
        self._sound_pools: set[str] = set()
        if write:
            try:
                for key in self.runs():
                    self.run(key)
            except DamagedError:
                self.database.rebuild(self.database.addresses())

    def runs(self) -> list[str]:
        """Their keys, oldest first."""
        return self.database.keys("run")

    def run(self, key: str) -> Record:
        return self._found(self.database.record("run", key))

    def scores(self, key: str, required: bool = False) -> Record | None:
        """The `cell` that was scored, its `pools`, its `scores` and anything `tuned`; or else its `error`."""
        return self._found(self.database.record("scores", key), required)

    def cell(self, key: str, required: bool = False) -> Record | None:
        """Its `seconds`, its `diagnostics` the names of its `files` and the form of its `outputs`."""
        return self._found(self.database.record("cell", key), required)

    def output(self, key: str, cell: Record, part: str) -> np.ndarray:
        return unpack_output(cell["outputs"][part], self._found(self.database.get(("blobs", part, key))))

    def files(self, key: str, cell: Record) -> dict[str, bytes]:
        """Of a saved model, by name."""
        return {name: self._found(self.database.get(("blobs", FILE + name, key))) for name in cell["files"]}

    def pool(self, key: str, metric: Metric) -> Pool:
        record, arrays = self.database.record("pool", key), self.database.get(("blobs", "pool", key))
        return unpack_pool(self._found(record), self._found(arrays), metric)

    def _found(self, found: Any, required: bool = True) -> Any:
        if found is None and required:
            raise self.database.damage("a part of it is missing")
        return found

    def save_run(self, identity: str, record: Record) -> None:
        """Make this the latest run, in place of any earlier one of that identity."""
        keys = self.runs()
        same = [key for key in keys if key.endswith(identity)]
        number = max((int(key.split()[0]) for key in keys if key not in same), default=0) + 1
        row = ("records", "run", f"{number:09} {identity}"), to_json(record)
        self.database.put([row], [("records", "run", key) for key in same])

    def drop_run(self, identity: str) -> None:
        self.database.put([], [("records", "run", key) for key in self.runs() if key.endswith(identity)])

    def save_cell(
        self, key: str, scores_key: str, result: CellResult, task: str, pools: dict[str, Pool]
    ) -> None:
        """A cell is stored whole or not at all."""
        if result.error:
            self.database.put([(("records", "scores", scores_key), to_json({"error": result.error}))])
            return
        packed = {part: pack_output(output) for part, output in result.outputs.items()}
        cell = {"seconds": result.seconds, "diagnostics": result.diagnostics, "files": list(result.files)}
        cell["outputs"] = {part: form for part, (form, _) in packed.items()}
        rows: list[Row] = [(("records", "cell", key), to_json(cell))]
        rows += [(("blobs", part, key), data) for part, (_, data) in packed.items()]
        rows += [(("blobs", FILE + name, key), data) for name, data in result.files.items()]
        self.save_scores(key, scores_key, result, task, pools, rows)

    def save_scores(
        self,
        cell: str,
        key: str,
        result: CellResult,
        task: str,
        pools: dict[str, Pool],
        more: Iterable[Row] = (),
    ) -> None:
        self.save_pools(task, pools.values())
        record: Record = {"cell": cell, "pools": {part: pool.key for part, pool in pools.items()}}
        record |= {"scores": result.scores} | ({"tuned": result.tuned} if result.tuned else {})
        self.database.put([(("records", "scores", key), to_json(record)), *more])

    def save_pools(self, task: str, pools: Iterable[Pool]) -> None:
        """Those that are absent or damaged."""
        for pool in (pool for pool in pools if pool.key not in self._sound_pools):
            addresses, sound = _pool_addresses(pool.key), False
            with suppress(DamagedError):
                sound = all(map(self.database.get, addresses))
            if not sound:
                record, arrays = pack_pool(task, pool)
                self.database.put([(addresses[0], to_json(record)), (addresses[1], arrays)])
            self._sound_pools.add(pool.key)

    def keep_only(self, runs: list[str]) -> None:
        """Remove the other runs, and all that only they need."""
        kept: list[Address] = [("records", "run", key) for key in runs]
        for key in dict.fromkeys(key for run in runs for key in cell_keys(self.run(run))):
            with suppress(DamagedError):  # the next run fits it again
                scores = self.scores(key) or {}
                kept.append(("records", "scores", key))
                if "cell" in scores and (cell := self.cell(scores["cell"])):
                    kept += [("records", "cell", scores["cell"])]
                    kept += [("blobs", part, scores["cell"]) for part in cell["outputs"]]
                    kept += [("blobs", FILE + name, scores["cell"]) for name in cell["files"]]
                    kept += [
                        address for pool in scores["pools"].values() for address in _pool_addresses(pool)
                    ]
        self.database.rebuild(dict.fromkeys(kept))


def cell_keys(run: Record) -> list[str]:
    """The key of the scores of each cell that a run has asked for."""
    entries = (entry for sample in run["samples"] for role in sample["roles"].values() for entry in role)
    return [key for entry in entries for key in entry["cells"]]


def _pool_addresses(key: str) -> tuple[Address, Address]:
    return ("records", "pool", key), ("blobs", "pool", key)


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """The folder's store, for this process alone. The system frees the lock if the process dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it to end, or choose another folder with --out."
        ) from None
    except (FileExistsError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot use {folder} as the output folder: {error.strerror}.") from error
    with lock, closing((store := Store(folder, write=True)).database):
        try:
            yield store
        finally:
            store.database.checkpoint()
