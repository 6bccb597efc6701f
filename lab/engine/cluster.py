"""Runs cells on a Dask cluster. Workers need no shared disk: results return to the driver."""

import contextlib
import pickle
import time
import uuid
from concurrent.futures import Future
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from lab.core.keys import digest
from lab.engine.plan import Cell
from lab.engine.worker import Job
from lab.engine.workers import Workers
from lab.errors import InputError, LabError
from lab.store.records import CellRecord, CellResult

CONNECT_SECONDS = 4
WORKER_SECONDS = 30  # how long a cluster may be without any worker


class _Shipment(WorkerPlugin):
    """As a plugin, the job also reaches workers that join or restart during the run."""

    def __init__(self, job: Job) -> None:
        self.packed = cloudpickle.dumps(job)
        self.identity = digest(job.learner.identity())
        self.job: Job | None = None

    def unpacked(self) -> Job:
        if self.job is None:
            job = pickle.loads(self.packed)
            if digest(job.learner.identity()) != self.identity:
                raise LabError(
                    "A worker has other library versions than this machine; install the same ones."
                )
            self.job = job
        return self.job


def _run(shipment: str, cell: Cell) -> CellResult:
    plugin: Any = get_worker().plugins[shipment]
    return plugin.unpacked().run(cell, 1)


class Cluster(Workers):
    backlog = 2

    def __init__(self, job: Job, address: str) -> None:
        self._address, self._name = address, f"lab-{uuid.uuid4().hex}"
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address} ({error}). Start one with `dask scheduler`."
            ) from error
        self._executor = self._client.get_executor(pure=False)
        self._last_seen = time.monotonic()
        try:
            self._client.register_plugin(_Shipment(job), name=self._name)
        except Exception as error:
            self.close()
            raise LabError(
                f"The workers at {address} could not take the job ({error}); each needs overfit-lab."
            ) from error

    def slots(self) -> int:
        try:
            threads = sum(self._client.nthreads().values()) if self._client.status == "running" else None
        except OSError:
            threads = None
        if threads is None:
            raise self._lost("the connection closed")
        if threads:
            self._last_seen = time.monotonic()
        elif time.monotonic() - self._last_seen > WORKER_SECONDS:
            raise LabError(f"The scheduler has no workers. Start some with `dask worker {self._address}`.")
        return max(threads, 1)

    def submit(self, cell: Cell) -> Future[CellResult]:
        return self._executor.submit(_run, self._name, cell)

    def result(self, future: Future[CellResult]) -> CellResult:
        try:
            return future.result()
        except KilledWorker:
            return CellResult(CellRecord(0.0, error="The cell killed every worker that tried it."))
        except LabError:
            raise
        except Exception as error:
            raise self._lost(repr(error)) from error

    def close(self) -> None:
        with contextlib.suppress(Exception):  # the scheduler may be gone, and its workers with it
            self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def _lost(self, cause: str) -> LabError:
        return LabError(
            f"The cluster at {self._address} failed ({cause}). Finished cells are safe; "
            "run the same command again."
        )
