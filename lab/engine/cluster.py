"""Runs cells on a Dask cluster. Workers need no shared disk: results return to the driver."""

import contextlib
import pickle
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import cloudpickle
from distributed import Client, KilledWorker, WorkerPlugin, get_worker

from lab.engine.plan import Cell
from lab.engine.process import claim_jax
from lab.engine.worker import Job
from lab.engine.workers import Workers
from lab.errors import InputError, LabError
from lab.store.store import CellResult

CONNECT_SECONDS = 4
WORKER_SECONDS = 30  # how long a cluster may be without any worker
SILENT_SECONDS = 30  # how long the scheduler may take to answer

_UNPACKING = threading.Lock()  # a worker may have several threads


class _Shipment(WorkerPlugin):
    """As a plugin, the job also reaches workers that join or restart during the run."""

    def __init__(self, job: Job) -> None:
        self.packed = cloudpickle.dumps(job)
        self.identity = job.identity()
        self.uses_jax = job.uses_jax
        self.job: Job | None = None

    def unpacked(self) -> Job:
        if self.job is None:
            if self.uses_jax:
                claim_jax()
            job = pickle.loads(self.packed)
            if job.identity() != self.identity:
                raise LabError(
                    "A worker has other library versions or other code for the model than this machine. "
                    "Install the same ones everywhere, and restart the workers."
                )
            self.job = job
        return self.job


def _run(shipment: str, cell: Cell) -> CellResult:
    plugin: Any = get_worker().plugins[shipment]
    with _UNPACKING:
        job = plugin.unpacked()
    return job.run(cell, 1)


def _begin(call: Callable[[], Any]) -> Future[Any]:
    """Dask's calls wait for ever on a frozen scheduler, so each gets a thread that can be abandoned."""
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


class Cluster(Workers):
    backlog = 2

    def __init__(self, job: Job, address: str) -> None:
        self._address, self._name = address, f"lab-{uuid.uuid4().hex}"
        connecting = _begin(lambda: Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
        if not wait([connecting], SILENT_SECONDS).done:
            raise self._silent()
        try:
            self._client = connecting.result()
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address} ({error}). Start one with `dask scheduler`."
            ) from error
        self._executor = self._client.get_executor(pure=False)
        self._last_seen = time.monotonic()
        try:
            self._ship(job)
        except BaseException:
            self.close()
            raise

    def _ship(self, job: Job) -> None:
        shipping = _begin(lambda: self._client.register_plugin(_Shipment(job), name=self._name))
        while not wait([shipping], 1).done:  # large samples may take long, so long as the scheduler answers
            self._threads()
        if error := shipping.exception():
            raise LabError(
                f"The workers at {self._address} could not take the job ({error}); each needs overfit-lab."
            ) from error

    def _threads(self) -> int:
        if self._client.status == "running":
            answer = _begin(self._client.nthreads)
            if not wait([answer], SILENT_SECONDS).done:
                raise self._silent()
            with contextlib.suppress(OSError):
                return sum(answer.result().values())
        raise self._lost("the connection closed")

    def slots(self) -> int:
        threads = self._threads()
        if threads:
            self._last_seen = time.monotonic()
        elif time.monotonic() - self._last_seen > WORKER_SECONDS:
            raise LabError(f"The scheduler has no workers. Run `dask worker {self._address} --nthreads 1`.")
        return max(threads, 1)

    def submit(self, cell: Cell) -> Future[CellResult]:
        return self._executor.submit(_run, self._name, cell)

    def result(self, future: Future[CellResult]) -> CellResult:
        try:
            return future.result()
        except KilledWorker:
            return CellResult(error="The cell killed every worker that tried it.")
        except LabError:
            raise
        except Exception as error:
            raise self._lost(repr(error)) from error

    def close(self) -> None:
        # Either step may fail or hang, since the scheduler may be gone or frozen.
        for step in (lambda: self._client.unregister_worker_plugin(self._name), self._client.close):
            wait([_begin(step)], CONNECT_SECONDS)

    def _silent(self) -> LabError:
        return self._lost(f"the scheduler gave no answer for {SILENT_SECONDS} s")

    def _lost(self, cause: str) -> LabError:
        return LabError(
            f"The cluster at {self._address} failed ({cause}). Finished cells are safe; "
            "run the same command again."
        )
