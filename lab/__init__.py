"""Overfit Lab: how much of my tuned score is real?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lab.errors import InputError, LabError

if TYPE_CHECKING:
    from lab.api.audit import audit
    from lab.api.check import check
    from lab.api.history import prune, runs
    from lab.api.predict import predict
    from lab.api.results import load
    from lab.api.run import run
    from lab.api.studies import init, studies

__all__ = [
    "InputError",
    "LabError",
    "audit",
    "check",
    "init",
    "load",
    "predict",
    "prune",
    "run",
    "runs",
    "studies",
]

# Loaded on first use, so that `import lab` and `lab --help` are quick.
_HOMES = {
    "audit": "audit",
    "check": "check",
    "init": "studies",
    "load": "results",
    "predict": "predict",
    "prune": "history",
    "run": "run",
    "runs": "history",
    "studies": "studies",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lab' has no attribute '{name}'")
    return getattr(import_module(f"lab.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
