"""Imports at the moment of need, and the command that installs an extra when one is missing."""

import atexit
import gc
import importlib
import re
import sys
from collections import defaultdict
from typing import Any

from lab.errors import InputError
from lab.shell import shell_line

EXTRA = re.compile(r"""(\S+); extra == ['"](trading|cluster)['"]""")


def load(path: str) -> Any:
    """Import `module` or `module:name`."""
    module, _, name = path.partition(":")
    try:
        loaded = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if explained := missing_extra(error.name or ""):
            raise explained from error
        raise
    return getattr(loaded, name) if name else loaded


def spare_imports() -> None:
    """For a process of our own: search the libraries' objects for garbage seldom, and not at the end.

    Left alone, those searches take a fifth of a short run.
    """
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    atexit.register(gc.freeze)


def missing_extra(package: str) -> InputError | None:
    """The error that says how to install `package`, if one of our extras brings it.

    The command names the extra's packages, so it works whether we came from a clone, a wheel or a URL.
    """
    for extra, requirements in _extras().items():
        if any(requirement.partition(">=")[0] == package.partition(".")[0] for requirement in requirements):
            python, quoted = shell_line([sys.executable]), " ".join(f'"{each}"' for each in requirements)
            return InputError(
                f"This needs the package {package}, from the '{extra}' extra. To add the extra, run:\n"
                f"{python} -m pip install {quoted}"
            )
    return None


def _extras() -> dict[str, list[str]]:
    from importlib import metadata  # `lab --help` would wait for it

    extras = defaultdict(list)
    for project in metadata.distributions(name="overfit-lab"):
        for found in filter(None, map(EXTRA.fullmatch, project.requires or [])):
            extras[found[2]].append(found[1])
    return extras
