"""An audit's best trials, in the shapes in which a study takes a list of them."""

import ast
import json
import tomllib
from typing import Any

import pandas as pd

from lab.core.settings import Params


def typed_params(table: pd.DataFrame) -> list[Params]:
    """Each row's parameters, with the types that a file has lost. An empty cell is a parameter not set."""
    columns = {str(name): _typed(column) for name, column in table.items()}
    return [{name: values[row] for name, values in columns.items() if row in values} for row in table.index]


def _typed(column: pd.Series) -> dict[Any, Any]:
    values = column.dropna()
    # A gap makes floats of a column of whole numbers. Without one, 1.0 may mean a share and stays a float.
    if column.dtype.kind == "f" and column.hasnans and (values % 1 == 0).all():
        values = values.map(int)
    return {row: _literal(value) for row, value in zip(values.index, values.tolist(), strict=True)}


def _literal(value: Any) -> Any:
    try:
        return ast.literal_eval(value) if isinstance(value, str) else value
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return value


def study_fragment(trials: dict[int, Params]) -> str:
    """The trials as sections of a study file, or "" if TOML has no spelling for some value."""
    try:
        text = "\n\n".join(
            f"[named.trial-{number}]"
            + "".join(f"\n{json.dumps(name)} = {json.dumps(value)}" for name, value in params.items())
            for number, params in trials.items()
        )
        tomllib.loads(text)
    except (TypeError, ValueError):
        return ""
    return text
