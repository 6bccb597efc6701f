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
    from lab.searchcv.estimator import SearchCV

__all__ = [
    "InputError",
    "LabError",
    "SearchCV",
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
    "SearchCV": "searchcv.estimator",
    "audit": "api.audit",
    "check": "api.check",
    "init": "api.studies",
    "load": "api.results",
    "predict": "api.predict",
    "prune": "api.history",
    "run": "api.run",
    "runs": "api.history",
    "studies": "api.studies",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lab' has no attribute '{name}'")
    return getattr(import_module(f"lab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
