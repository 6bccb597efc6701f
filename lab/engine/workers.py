"""Where cells run on this machine: in the calling process, its threads, or joblib's worker processes."""

import multiprocessing
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import ExitStack

import cloudpickle
import joblib
from joblib.externals.loky import ProcessPoolExecutor

from lab.engine import process
from lab.engine.plan import Cell
from lab.engine.worker import Job, one_thread
from lab.errors import LabError
from lab.store.store import CellResult

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
WORKER_LOST = (
    "A worker process was killed, perhaps for lack of memory. Finished cells are safe; "
    "run the same command again, with fewer --jobs if memory is short."
)


class Workers(ABC):
    backlog = 0  # cells to queue beyond the running ones

    @abstractmethod
    def slots(self) -> int:
        """How many cells can run at once, now."""

    @abstractmethod
    def submit(self, cell: Cell) -> Future[CellResult]: ...

    def result(self, future: Future[CellResult]) -> CellResult:
        return future.result()

    @abstractmethod
    def close(self) -> None:
        """Stop at once, and give up the running cells."""


class InProcess(Workers):
    def __init__(self, job: Job, threads: int) -> None:
        self._job, self._threads = job, threads

    def slots(self) -> int:
        return 1

    def submit(self, cell: Cell) -> Future[CellResult]:
        future: Future[CellResult] = Future()
        future.set_result(self._job.run(cell, self._threads))
        return future

    def close(self) -> None:
        pass


class Threads(InProcess):
    """For a run so short that starting processes would be a good part of it.

    Only the `light` learners' cells go to threads. The others, such as a reference's, run in the caller's.
    """

    backlog = 1

    def __init__(self, job: Job, count: int, light: Collection[str]) -> None:
        super().__init__(job, 1)
        self._count, self._light = count, light
        self._cleanup = ExitStack()
        self._cleanup.enter_context(one_thread())  # the limit is the whole process's
        self._executor = ThreadPoolExecutor(count)
        self._cleanup.callback(self._end_threads)

    def _end_threads(self) -> None:
        """A thread cannot be killed, so its learner is asked to give up."""
        for name in self._light:
            self._job.learners[name].interrupted = True
        self._executor.shutdown(cancel_futures=True)
        for name in self._light:
            self._job.learners[name].interrupted = False

    def slots(self) -> int:
        return self._count

    def submit(self, cell: Cell) -> Future[CellResult]:
        if cell.learner not in self._light:
            return super().submit(cell)
        return self._executor.submit(self._job.attempt, cell, 1)

    def close(self) -> None:
        self._cleanup.close()


class Processes(Workers):
    backlog = 1  # a free worker need not wait for the driver

    def __init__(self, job: Job, count: int, threads: int) -> None:
        self._count, self._threads = count, threads
        self._executor = ProcessPoolExecutor(
            count,
            initializer=process.start,
            # As bytes, so that workers import their libraries side by side and not while the driver waits.
            initargs=(cloudpickle.dumps(job), job.uses_jax),
            env=dict.fromkeys(THREAD_VARIABLES, "1"),
        )
        self._cleanup = ExitStack()
        self._cleanup.enter_context(warnings.catch_warnings())
        # loky replaces a worker that has grown, which is wanted, and warns that it did.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        # A pool's worker may have no children, lest it orphan them. These end with their driver.
        if (driver := multiprocessing.current_process()).daemon:
            driver.daemon = False
            self._cleanup.callback(setattr, driver, "daemon", True)
        self._cleanup.callback(self._executor.shutdown, kill_workers=True)
        # Submitting starts the workers. It has its own thread, where Ctrl-C cannot leave one half started.
        self._submitter = self._cleanup.enter_context(ThreadPoolExecutor(1, initializer=process.hold_stops))

    def slots(self) -> int:
        return self._count

    def submit(self, cell: Cell) -> Future[CellResult]:
        try:
            return self._submitter.submit(self._executor.submit, process.run, cell, self._threads).result()
        except BrokenExecutor as error:
            raise LabError(WORKER_LOST) from error

    def result(self, future: Future[CellResult]) -> CellResult:
        try:
            return future.result()
        except BrokenExecutor as error:
            raise LabError(WORKER_LOST) from error

    def close(self) -> None:
        self._cleanup.close()


def usable_cores(jobs: int | None) -> int:
    """`jobs`, or the cores that affinity and container limits leave to this process."""
    return jobs or joblib.cpu_count()


def local_workers(job: Job, cells: int, jobs: int | None, light: Collection[str] = ()) -> Workers:
    cores = usable_cores(jobs)
    count = min(cores, cells)
    threads = max(min(cores, joblib.cpu_count()) // count, 1)
    if count == 1 and not job.uses_jax:
        return InProcess(job, threads)
    if light:
        return Threads(job, count, light)
    return Processes(job, count, threads)
