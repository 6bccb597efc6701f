"""Loads LightGBM, and holds every use of its private names."""

import ctypes
import functools
from typing import Any

import numpy as np

from lab.errors import LabError
from lab.lazy import load

NO_OPENMP = """LightGBM could not load. It needs the OpenMP runtime:
  macOS: brew install libomp
  Debian, Ubuntu: sudo apt install libgomp1
  Fedora, RHEL, Alpine: install the package libgomp
  Windows: install the Microsoft Visual C++ Redistributable (vcomp140.dll)
The system said: {error}"""

# Left alone, LightGBM picks its histogram layout by timing both, and its sums depend on the thread count.
REPEATABLE = {"num_threads": 1, "force_row_wise": True, "deterministic": True, "verbosity": -1}


def lightgbm() -> Any:
    try:
        return load("lightgbm")
    except OSError as error:
        raise LabError(NO_OPENMP.format(error=error)) from error


@functools.cache
def main_names() -> dict[str, str]:
    """Every spelling of every LightGBM parameter, with its main name."""
    aliases = lightgbm().basic._ConfigAliases._get_all_param_aliases()
    return {alias: name for name, spellings in aliases.items() for alias in spellings}


def read_booster(text: str) -> Any:
    """With the parameters that it was trained under, and all of its trees in use."""
    booster = lightgbm().Booster(model_str=text)
    booster.params, booster.best_iteration = booster._get_loaded_param(), 0
    return booster


def model_text(booster: Any, first: int, trees: int, expected_bytes: int = 1 << 26) -> bytes:
    """Up to `trees` trees as text, from tree `first`.

    `Booster.model_to_string` writes any model above 1 MB twice, first to learn its length.
    A generous buffer costs nothing, since its pages are mapped only when written.
    """
    basic = lightgbm().basic
    buffer, length = np.empty(expected_bytes, np.uint8), ctypes.c_int64()
    basic._safe_call(
        basic._LIB.LGBM_BoosterSaveModelToString(
            booster._handle,
            ctypes.c_int(first),
            ctypes.c_int(trees),
            ctypes.c_int(0),  # importance by splits
            ctypes.c_int64(expected_bytes),
            ctypes.byref(length),
            ctypes.c_void_p(buffer.ctypes.data),
        )
    )
    if length.value > expected_bytes:
        return model_text(booster, first, trees, length.value)
    return buffer[: length.value - 1].tobytes()
