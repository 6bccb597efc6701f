"""The life of a worker process. It imports little, so that it is set up before any library loads."""

import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from functools import cache
from multiprocessing import resource_tracker
from typing import Any

from lab.errors import LabError
from lab.lazy import spare_imports

STOPS = {signal.SIGINT, signal.SIGTERM}
# These say where JAX works. Any other, such as JAX_ENABLE_X64, may change numbers, and no cell key holds it.
JAX_PLACES = ("JAX_PLATFORMS", "JAX_COMPILATION_CACHE_DIR")

_state: dict[str, Any] = {}


def hold_stops() -> None:
    """Processes that this thread starts will hear no signal to stop until they reach `start`.

    loky waits for ever on a worker that dies before it has read its job.
    """
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # its own start would lift the mask
        signal.pthread_sigmask(signal.SIG_BLOCK, STOPS)


@cache
def claim_jax() -> None:
    """Make JAX load with its default settings in this process."""
    if "jax" in sys.modules:
        raise LabError(
            "Other code has loaded JAX in a worker process, and its settings could change the scores. "
            "Start fresh workers, each in a process of its own."
        )
    for name in list(os.environ):
        if name.startswith(("JAX_", "XLA_FLAGS")) and name not in JAX_PLACES:
            del os.environ[name]


def start(job: bytes, uses_jax: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver decides when to stop
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPS)
    if uses_jax:
        claim_jax()
    threading.Thread(target=_die_with, args=(os.getppid(),), daemon=True).start()
    spare_imports()
    _state["packed"] = job


def run(cell: Any, threads: int) -> Any:
    if "job" in _state:
        return _state["job"].run(cell, threads)
    _state["job"] = pickle.loads(_state["packed"])
    result = _state["job"].run(cell, threads)
    gc.freeze()  # without psutil, loky collects garbage every second, and would search all the libraries
    return result


def _die_with(driver: int) -> None:
    if sys.platform == "win32" and (parent := multiprocessing.parent_process()):
        parent.join()  # there an orphan keeps its parent's id
    else:
        while os.getppid() == driver:
            time.sleep(0.5)
    os._exit(1)
