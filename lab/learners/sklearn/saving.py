"""Fitted estimators as skops files, which load only the types that are trusted."""

from collections.abc import Collection
from pkgutil import resolve_name
from typing import Any

from lab.errors import InputError, LabError
from lab.lazy import load

# skops itself trusts NumPy's and SciPy's arrays and ufuncs. Whole libraries are not trusted, since
# each has functions that write files or run code, and a pipeline can call any function.
CLASSES = (
    *("sklearn", "lightgbm.sklearn", "lightgbm.basic", "xgboost.sklearn", "xgboost.core", "catboost.core"),
    *("numpy.random", "numpy.dtypes", "scipy.interpolate", "lab.learners.sklearn"),
)
FUNCTIONS = ("sklearn.feature_selection", "sklearn.metrics", "sklearn.utils.validation")
NAMES = (
    *("numpy.dtype", "builtins.object", "functools.partial", "lab.data.table.Column"),
    *("collections.OrderedDict", "collections.defaultdict"),
)


def dumps(model: Any) -> bytes:
    skops = load("skops.io")
    try:
        data = skops.dumps(model)
        # A function is saved by name, so only reading it back shows that a lambda was lost.
        skops.loads(data, trusted=skops.get_untrusted_types(data=data))
    except Exception as error:
        raise LabError(
            f"The model cannot be saved without a pickle ({type(error).__name__}: {error}). "
            "Every class and function in the estimator must have a name in a module that can be imported."
        ) from error
    return data


def loads(data: bytes, trust: Collection[str]) -> Any:
    skops = load("skops.io")
    names = skops.get_untrusted_types(data=data)
    if refused := [name for name in names if not (_within(name, trust) or _is_model_type(name))]:
        modules = sorted({name.rpartition(".")[0] for name in refused})
        raise InputError(
            f"Loading this model would run {', '.join(refused)}. "
            f"If you trust that code, name it as trusted: {', '.join(modules)}."
        )
    return skops.loads(data, trusted=names)


def _within(name: str, modules: Collection[str]) -> bool:
    return any(f"{name}.".startswith(f"{module}.") for module in modules)


def _is_model_type(name: str) -> bool:
    if not _within(name, CLASSES):
        return name in NAMES
    try:
        found = resolve_name(name)
    except (ImportError, AttributeError, ValueError):
        return False
    # By where it is defined: a trusted module also holds whatever it has imported.
    return _within(getattr(found, "__module__", ""), CLASSES if isinstance(found, type) else FUNCTIONS)
