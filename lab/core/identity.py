"""A fingerprint of an estimator or a function that follows its settings and the user's own code inside it.

A hash of its pickle would miss an edit to a function, which pickles by name, and would differ
between processes. Where the user's code reaches for something that cannot be seen before it runs, the
fingerprint is a new one each time, so that no cell is reused.

For an installed package, the fingerprint follows its version and that of each package that it always
requires. It also follows its Python files as installed, if it came from a folder or a repository. For your
own code, editable installs included, it follows the functions and classes, the globals that they use, and
the whole of each module of yours that they name.

Where the lab cannot be sure that your code is unchanged, every run fits all cells again. That is so when
the code:

- imports a module of yours inside a function (move the import to the top of the file to keep your cells);
- uses `importlib`, `pkgutil`, `runpy`, `__import__`, `eval`, `exec`, `globals` or `open`;
- holds something that cannot be read, such as a connection or your own compiled function.

The key does not follow data files that a library reads for your code, as in `pd.read_csv`, nor edits made
by hand inside an installed package. After such a change, use a new output folder.
"""

import copyreg
import dis
import functools
import importlib
import sys
import types
import uuid
from collections.abc import Iterator
from typing import Any

import numpy as np

from lab.core.keys import digest
from lab.core.releases import BUILT_IN, distribution_of, releases

# What Python itself keeps on a class.
BOOKKEEPING = {"__dict__", "__doc__", "__firstlineno__", "__slotnames__", "__weakref__", "_abc_impl"}
# The functions and packages with which Python loads code or files while a program runs.
LOADERS = {"__import__", "eval", "exec", "globals", "open", "importlib", "pkgutil", "runpy"}


class Fingerprint:
    """Settings and own code are read once, by the caller. Releases are read wherever `current` is called."""

    def __init__(self, value: Any) -> None:
        describer = _Describer()
        try:
            self.code = digest(describer.describe(value))
        except RecursionError:
            describer.sure = False
        if not describer.sure:
            self.code = uuid.uuid4().hex  # it travels with the learner, so every worker has the same
        self.packages = sorted(describer.packages)
        self.distributions = sorted(describer.distributions | {"scikit-learn"})

    def current(self) -> Any:
        # A process keeps the code that it has imported, even after an upgrade on disk.
        loaded = {
            name: str(getattr(importlib.import_module(name), "__version__", "")) for name in self.packages
        }
        return [self.code, loaded, releases(self.distributions)]


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


class _Describer:
    """Installed code is known by its name and release, and the user's code by what it does."""

    def __init__(self) -> None:
        self.seen: dict[int, tuple[int, Any]] = {}  # holds each object, so that no id is used twice
        self.sure = True
        self.packages: set[str] = set()
        self.distributions: set[str] = set()
        self._distribution_of = functools.cache(distribution_of)

    def _is_installed(self, module: str | None, held: bool = True) -> bool:
        """Also notes the release. A module that is not `held` is imported only when the code runs."""
        package = (module or "").partition(".")[0]
        self.sure &= package not in LOADERS
        has_file = getattr(sys.modules.get(package), "__file__", None)  # a namespace package has none
        distribution = self._distribution_of(package if has_file else module or "")
        if distribution is not None and distribution != BUILT_IN:
            self.distributions.add(distribution)
            self.packages |= {package} if held else set()
        return distribution is not None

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
            return [self.describe(item) for item in sorted(value, key=repr)]
        if isinstance(value, dict | types.MappingProxyType):
            return ["dict", *map(self.describe, value.items())]
        if id(value) in self.seen:
            return {"again": self.seen[id(value)][0]}
        self.seen[id(value)] = len(self.seen), value
        return self.describe(self._parts(value))

    def _parts(self, value: Any) -> Any:
        if isinstance(value, types.ModuleType):
            if self._is_installed(value.__name__):
                return value.__name__
            return sorted(item for item in vars(value).items() if not _is_module_bookkeeping(item[0]))
        if isinstance(value, types.CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        if isinstance(value, types.FunctionType):
            return self._function_parts(value)
        if isinstance(value, type):
            if self._is_installed(value.__module__):
                return value.__module__, value.__qualname__
            members = [(name, vars(value)[name]) for name in sorted(vars(value).keys() - BOOKKEEPING)]
            return value.__qualname__, value.__bases__, members
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, types.MethodType):
            return value.__func__, value.__self__
        if wrapped := getattr(value, "__wrapped__", None):
            return type(value), wrapped  # of a static method, or of a cached or compiled function
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:  # such as a connection or an open file
            self.sure = False
            return None
        if isinstance(reduced, str):  # a compiled function, which has only its name to show
            module = getattr(value, "__module__", None) or type(value).__module__
            if not self._is_installed(module):
                self.sure = False
            return module, reduced
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]

    def _function_parts(self, function: types.FunctionType) -> Any:
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        module = function.__globals__.get("__name__")  # unlike __module__, a decorator cannot copy this
        if self._is_installed(module):
            return module, function.__qualname__, captured
        steps = list(_instructions(function.__code__))
        names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        # An import takes its level from two steps back, and a relative one stays in the user's package.
        steps = [step for step in steps if step.opname != "EXTENDED_ARG"]
        imports = [
            not level.argval and self._is_installed(step.argval, held=False)
            for level, step in zip(steps, steps[2:], strict=False)
            if step.opname == "IMPORT_NAME"
        ]
        if names & LOADERS or not all(imports):
            self.sure = False
        used = {name: function.__globals__[name] for name in sorted(names & function.__globals__.keys())}
        return function.__code__, function.__defaults__, function.__kwdefaults__, captured, used


def _is_module_bookkeeping(name: str) -> bool:
    return name.startswith("__") and name != "__getattr__"
