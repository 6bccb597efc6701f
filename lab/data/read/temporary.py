"""A temporary folder for users' data, which is removed even when the process is told to end."""

import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

ENDINGS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with _unwinding_first(), tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@contextmanager
def _unwinding_first() -> Iterator[None]:
    """A signal that would end the process at once leaves the block first, and then ends it."""
    received = []

    def unwind(number: int, frame: object) -> NoReturn:
        received.append(number)
        raise SystemExit(128 + number)

    in_main = threading.current_thread() is threading.main_thread()  # no other thread may set a handler
    taken = [each for each in ENDINGS if in_main and signal.getsignal(each) == signal.SIG_DFL]
    for each in taken:
        signal.signal(each, unwind)
    try:
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
