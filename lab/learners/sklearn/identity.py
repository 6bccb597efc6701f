"""A fingerprint of an estimator that follows its settings and the user's own code inside it.

A hash of its pickle would miss an edit to a function, which pickles by name, and would differ
between processes.
"""

import copyreg
import functools
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lab.core.keys import digest

# What Python itself keeps on a class.
BOOKKEEPING = {"__dict__", "__doc__", "__firstlineno__", "__slotnames__", "__weakref__", "_abc_impl"}


def fingerprint(value: Any) -> str:
    return digest(_Describer().describe(value))


def _is_installed(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    if package in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(package), "__file__", None)
    return file is not None and _holds_distributions(Path(file).parents[Path(file).stem == "__init__"])


@functools.cache
def _holds_distributions(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or any(folder.glob("*.dist-info"))


def _release(module: str | None) -> str:
    return str(getattr(sys.modules.get((module or "").partition(".")[0]), "__version__", ""))


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


class _Describer:
    """Installed code is known by its name and version, and the user's code by what it does."""

    def __init__(self) -> None:
        self.seen: dict[int, tuple[int, Any]] = {}  # holds each object, so that no id is used twice

    def describe(self, value: Any) -> Any:
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, bytes | bytearray):
            return digest(np.frombuffer(value, np.uint8))
        if isinstance(value, np.ndarray):
            return self.describe(value.tolist()) if value.dtype.hasobject else digest(value)
        if isinstance(value, np.generic | np.dtype):
            return repr(value)
        if isinstance(value, list | tuple):
            return [type(value).__name__, *map(self.describe, value)]
        if isinstance(value, set | frozenset):
            return sorted(map(fingerprint, value))
        if isinstance(value, dict):
            return ["dict", *map(self.describe, value.items())]
        if id(value) in self.seen:
            return {"again": self.seen[id(value)][0]}
        self.seen[id(value)] = len(self.seen), value
        return self.describe(self._parts(value))

    def _parts(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            return value.__name__, _release(value.__name__)
        if isinstance(value, types.CodeType):
            return value.co_code, value.co_consts, value.co_names
        if isinstance(value, types.FunctionType):
            return self._function_parts(value)
        if isinstance(value, type):
            if _is_installed(value.__module__):
                return value.__module__, value.__qualname__, _release(value.__module__)
            members = [(name, vars(value)[name]) for name in sorted(vars(value).keys() - BOOKKEEPING)]
            return value.__qualname__, value.__bases__, members
        if isinstance(value, property):
            return value.fget
        if isinstance(value, types.MethodType):
            return value.__func__, value.__self__
        if wrapped := getattr(value, "__wrapped__", None):
            return wrapped  # of a static method, or of a cached or compiled function
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:  # what cannot be pickled, such as a lock or an open file, has no settings
            return type(value), getattr(value, "__name__", "")
        if isinstance(reduced, str):
            return type(value), reduced
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _function_parts(self, function: types.FunctionType) -> Any:
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        module = function.__globals__.get("__name__")  # unlike __module__, a decorator cannot copy this
        if _is_installed(module):
            return module, function.__qualname__, _release(module), captured
        names = sorted(set(_names(function.__code__)))
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        modules = [*used.values(), *captured]
        for owner in modules:  # grows, to follow `package.module.function`
            if isinstance(owner, types.ModuleType) and not _is_installed(owner.__name__):
                members = {name: vars(owner)[name] for name in names if name in vars(owner)}
                modules += [
                    value for name, value in members.items() if f"{owner.__name__}.{name}" not in used
                ]
                used |= {f"{owner.__name__}.{name}": value for name, value in members.items()}
        return function.__code__, function.__defaults__, function.__kwdefaults__, captured, used
