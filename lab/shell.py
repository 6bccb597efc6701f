"""Commands as a user can paste them."""

import shlex
import subprocess
import sys


def shell_line(words: list[str]) -> str:
    """Windows' command prompt knows only double quotes."""
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
