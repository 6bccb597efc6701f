"""The model of a study on a table."""

import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from lab.core.task import Predictions, Predictor
from lab.data.labelled.coding import Coding
from lab.data.labelled.new_rows import code_rows
from lab.errors import InputError

CHUNK = 2**17  # rows scored at once, which bounds the memory beside the table


class TablePredictor(Predictor):
    """The mean of the members, behind the training's coding.

    Each call takes a DataFrame or a path, and `settings` that say how a file is spelt, as `decimal=","`.
    """

    @cached_property
    def _coding(self) -> Coding:
        return Coding.model_validate(self.coding)

    def __repr__(self) -> str:
        columns, members = len(self._coding.columns), len(self.members)
        return f"<Model of a {self._coding.objective} label: columns {columns}, members {members}>"

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba`. With two, the positive one is last."""
        if not self._coding.classes:
            raise AttributeError("The label is a number, so the model has no classes.")
        return pd.Series(self._coding.classes).to_numpy()

    def predict(self, data: Any, **settings: Any) -> np.ndarray:
        """A label or a number for each row."""
        output = self._output(self.transform(data, **settings))
        return self.classes_[self._decide(output)] if self._coding.classes else output[:, 0]

    def predict_proba(self, data: Any, **settings: Any) -> np.ndarray:
        """Rows x classes."""
        if not self._coding.classes:
            raise InputError("The label is a number, so the model gives no probabilities. Use predict.")
        output = self._output(self.transform(data, **settings))
        return output if output.shape[1] > 1 else np.hstack([1 - output, output])

    def transform(self, data: Any, **settings: Any) -> np.ndarray:
        """The rows as the members take them: numbers and category codes, NaN where missing."""
        rows = code_rows(self._coding, data, settings)
        for doubt in rows.warnings:
            warnings.warn(doubt, stacklevel=2)
        return rows.x

    def apply(self, data: Any, settings: Mapping[str, Any], ids: Sequence[str]) -> Predictions:
        rows, classes = code_rows(self._coding, data, settings, ids), self._coding.classes
        output = self._output(rows.x)
        columns: dict[str, Any] = {"prediction": output[:, 0]}
        if classes:
            names = ["probability"] if output.shape[1] == 1 else [f"p_{name}" for name in classes]
            columns = {"prediction": pd.Index(classes).take(self._decide(output))}
            columns |= dict(zip(names, output.T, strict=True))
        if taken := columns.keys() & set(rows.ids):
            raise InputError(f"The output has a column '{min(taken)}' of its own. Rename yours to copy it.")
        return Predictions(rows.ids.assign(**columns), rows.warnings)

    def _output(self, x: np.ndarray) -> np.ndarray:
        classes = len(self._coding.classes)
        total = np.zeros((len(x), classes if classes > 2 else 1))
        for start in range(0, len(x), CHUNK):
            rows = np.ascontiguousarray(x[start : start + CHUNK])
            for member in self.members:
                total[start : start + CHUNK] += member.model.predict(rows, pa.cpu_count())
        # The members' probabilities are float32, so those of several classes are made to add up again.
        total /= total.sum(axis=1, keepdims=True) if classes > 2 else len(self.members)
        return total

    def _decide(self, output: np.ndarray) -> np.ndarray:
        cut = 0.5 if self.threshold is None else self.threshold
        return output.argmax(axis=1) if output.shape[1] > 1 else (output[:, 0] > cut).astype(np.intp)
