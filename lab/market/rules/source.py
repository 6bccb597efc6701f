"""Finds a strategy by its name, and carries it to the workers."""

import functools
import importlib
import sys
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle

from lab.core.releases import distribution_of
from lab.errors import InputError, unknown


def find_strategy(request: Any) -> Callable[..., Any]:
    """A function as it is, or that of `MODULE:FUNCTION`. MODULE may be a file, here or at a path."""
    if callable(request):
        return request
    module, _, name = str(request).rpartition(":")
    if not (module and name):
        raise InputError(
            f"--strategy is a function or MODULE:FUNCTION, such as my_rules:breakout, not '{request}'."
        )
    loaded = find_module(module)
    try:
        function: Any = functools.reduce(getattr, name.split("."), loaded)
    except AttributeError:
        own = [key for key, value in vars(loaded).items() if callable(value) and not key.startswith("_")]
        raise unknown(f"function in {module}", name, own) from None
    if not callable(function):
        raise InputError(f"{request} is not a function.")
    return function


def module_name(module: str) -> str:
    return Path(module).stem if module.endswith(".py") else module


def find_module(module: str) -> types.ModuleType:
    path = Path(module if module.endswith(".py") else f"{module}.py").expanduser().resolve()
    if module.endswith(".py") and not path.is_file():
        raise InputError(f"There is no strategy file at {path}.")
    # Last on the path, where it shadows nothing. It stays there for what the function imports later.
    if (folder := str(path.parent)) not in sys.path:
        sys.path.append(folder)
    try:
        return _run(path) if path.is_file() and module != "__main__" else importlib.import_module(module)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot import {module}: {type(error).__name__}: {error}.") from error


def _run(path: Path) -> types.ModuleType:
    """From its source and afresh, since Python's caches can miss an edit."""
    module = types.ModuleType(path.stem)
    module.__file__ = str(path)
    if distribution_of(path.stem) is not None:
        module.__name__ = f"{path.stem} (own)"  # it must neither replace an installed module nor pass for it
    sys.modules[module.__name__] = module
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def pickled(function: Callable[..., Any]) -> bytes:
    """With the code of the user's module, so that a worker runs what was fingerprinted, not a later edit."""
    name = getattr(function, "__module__", None) or "__main__"
    own = name != "__main__" and name in sys.modules and distribution_of(name) is None
    if not own or name in cloudpickle.list_registry_pickle_by_value():
        return cloudpickle.dumps(function)
    cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        return cloudpickle.dumps(function)
    finally:
        cloudpickle.unregister_pickle_by_value(sys.modules[name])
