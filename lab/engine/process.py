"""The life of a local worker process. It imports little, so that it is deaf to Ctrl-C from its start."""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from typing import Any

_state: dict[str, Any] = {}


def start(job: bytes) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver decides when to stop
    threading.Thread(target=_die_with, args=(os.getppid(),), daemon=True).start()
    _state["packed"] = job


def run(cell: Any, threads: int) -> Any:
    if "job" not in _state:
        _state["job"] = pickle.loads(_state["packed"])
    return _state["job"].run(cell, threads)


def _die_with(driver: int) -> None:
    if sys.platform == "win32" and (parent := multiprocessing.parent_process()):
        parent.join()  # there an orphan keeps its parent's id
    else:
        while os.getppid() == driver:
            time.sleep(0.5)
    os._exit(1)
