"""From a study's `estimator` to an unfitted one with a trial's parameters and seeds."""

import importlib
import inspect
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from lab.core.keys import derive_seed
from lab.core.settings import Params
from lab.errors import InputError, unknown
from lab.learners.gbm.library import REPEATABLE
from lab.learners.sklearn.features import is_estimator, library_of, parts_of

SET_BY_THE_LAB = {
    "random_state": "every seed derives from the study's seed",
    "random_seed": "every seed derives from the study's seed",
    "thread_count": "--jobs sets how many cores a run uses",
    "n_jobs": "--jobs sets how many cores a run uses",
}
THREADS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads")
_GLOBAL_GENERATORS = threading.RLock()


def resolve(given: Any) -> Any:
    """An unfitted copy of an estimator, given as itself, as its class or by a dotted name."""
    found = _by_name(given) if isinstance(given, str) else given
    # Nothing else is ever called: a study file must not be able to run `os.system`.
    if isinstance(found, type) and is_estimator(found):
        try:
            found = found()
        except TypeError as error:
            raise InputError(
                f"{given} needs arguments. Build it in a module, and name that object."
            ) from error
    if not is_estimator(type(found)):
        raise InputError(f"{given!r} is not a scikit-learn estimator or pipeline.")
    try:
        return clone(found)
    except (RuntimeError, TypeError, AttributeError) as error:
        raise InputError(f"scikit-learn cannot copy the estimator: {error}") from error


def _by_name(path: str) -> Any:
    module_name, _, name = path.replace(":", ".").rpartition(".")
    if not all(word.isidentifier() for word in (*module_name.split("."), name)):
        raise InputError(f"Name the estimator with its module, as in sklearn.svm.SVC; '{path}' has none.")
    try:
        module = importlib.import_module(module_name)
    except ImportError as error:
        raise InputError(
            f"Cannot import {module_name} ({error}). Install it, or put it on PYTHONPATH."
        ) from error
    if not hasattr(module, name):
        raise unknown(
            f"name in {module_name}:", name, (item for item in dir(module) if not item.startswith("_"))
        )
    return getattr(module, name)


def last_step(model: Any) -> Any:
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


def configure(estimator: Any, params: Params) -> Any:
    """A copy with `params`, checked."""
    model = clone(estimator)
    names = set(model.get_params())
    if library_of(step := last_step(model)) == "catboost":  # which lists only those that were set
        prefix = next((f"{name}__" for name, part in model.get_params().items() if part is step), "")
        names |= {prefix + name for name in inspect.signature(type(step)).parameters}
    for name in params:
        if name not in names:  # XGBoost, for one, takes any name in silence
            raise unknown(f"{type(model).__name__} parameter", name, names)
        if reason := SET_BY_THE_LAB.get(name.rpartition("__")[2]):
            raise InputError(f"A study cannot set {name}: {reason}.")
    try:
        model.set_params(**params)
        for part in parts_of(model):
            if hasattr(part, "_parameter_constraints"):
                part._validate_params()
    except (ValueError, AttributeError) as error:
        raise InputError(str(error)) from error
    return model


def make_repeatable(model: Any, seed: int) -> None:
    """Seed every part, and keep each to one thread, since the order of a sum can change its last bits."""
    for name, value in model.get_params().items():
        setting = name.rpartition("__")[2]
        if setting == "random_state":
            model.set_params(**{name: derive_seed(seed, name)})
        elif hasattr(value, "split") and hasattr(value, "random_state"):  # a cross-validation splitter
            value.random_state = derive_seed(seed, name)
    for part in parts_of(model):
        given = part.get_params(deep=False)
        # To scikit-learn an unset count means one thread; to others it can mean every core.
        unset = None if library_of(part) == "sklearn" else 1
        if threads := {name: 1 for name in THREADS if name in given and (given[name] or unset)}:
            part.set_params(**threads)
        if library_of(part) == "lightgbm" and not given.get("force_col_wise"):
            part.set_params(**REPEATABLE)
        if library_of(part) == "catboost":
            seeded = {} if "random_state" in given else {"random_seed": derive_seed(seed, "catboost")}
            quiet = {} if given.keys() & {"verbose", "silent", "logging_level"} else {"silent": True}
            part.set_params(thread_count=1, allow_writing_files=False, **seeded, **quiet)


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed NumPy's and Python's global generators, and put them back. Threads share them, so take turns."""
    with _GLOBAL_GENERATORS:
        numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()  # noqa: NPY002
        np.random.seed(derive_seed(seed, "numpy"))  # noqa: NPY002
        random.seed(derive_seed(seed, "python"))
        try:
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)
