"""The column of row weights."""

import numpy as np
import pandas as pd

from lab.data.labelled.settings import TableData
from lab.data.read.names import place
from lab.data.read.numbers import parse_numbers
from lab.errors import InputError


def read_weights(column: pd.Series, period: str, data: TableData) -> np.ndarray:
    if column.dtype.kind in "mM":
        raise InputError(f"The weight column '{column.name}' holds times. A weight is a number.")
    weight = parse_numbers(column, data)
    if (bad := ~((weight >= 0) & (weight < 1e30))).any():
        raise InputError(
            f"{place(column, int(bad.argmax()))}, but each row needs a weight from 0 to 1e30. "
            "A weight of 0 makes a row count for nothing."
        )
    if not weight.any():
        raise InputError(f"The weight '{column.name}' is 0 throughout the {period} period.")
    return weight
