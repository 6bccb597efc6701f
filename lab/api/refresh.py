"""Keeps report.html fresh while a run goes on."""

import contextlib
import threading
import time
from pathlib import Path

from lab.api.results import Results

MIN_PAUSE_SECONDS = 30
MIN_SECONDS_LEFT = 15  # any nearer the end, it would only hold up the final report
PAUSE_FACTOR = 100  # reports take at most a hundredth of one core


class Refresher:
    """Works in a thread, so that the driver goes on feeding workers and storing their cells."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._thread: threading.Thread | None = None
        self._due = 0.0

    def poke(self, seconds_left: float) -> None:
        if seconds_left >= MIN_SECONDS_LEFT and time.monotonic() >= self._due:
            self._due = float("inf")
            self._thread = threading.Thread(target=self._write, daemon=True)
            self._thread.start()

    def _write(self) -> None:
        start = time.thread_time()
        # Whatever fails here fails again in the final report, which does not hide it.
        with contextlib.suppress(Exception):
            Results(self._folder).write_report(interim=True)
        self._due = time.monotonic() + max(MIN_PAUSE_SECONDS, PAUSE_FACTOR * (time.thread_time() - start))

    def wait(self) -> None:
        if self._thread:
            self._thread.join()
