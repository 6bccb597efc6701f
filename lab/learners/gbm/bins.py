"""The fit rows as LightGBM's `Dataset`, binned once for the trials that share them.

Binning a continuous column takes as long as some forty trees do on it.
"""

import threading
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lab.core.keys import digest
from lab.core.settings import Params
from lab.learners.gbm.library import lightgbm
from lab.learners.gbm.params import GbmParams
from lab.tables.inputs import TableInputs

KEPT = 16  # splits, since the cells of several folds take turns
MOST_VALUES = 200_000_000  # of all that are kept, at about a byte each
SORTED_ROWS = 50_000  # fewer fit in the processor's cache in any order
SORT_KEYS, SURVEYED_ROWS = 3, 2_000


class _Binned(NamedTuple):
    dataset: Any
    values: int
    leaf_sizes: range  # the values of `min_data_in_leaf` that would give the same


_kept: dict[str, _Binned] = {}  # the oldest first
_keeping = threading.Lock()


def in_training_order(inputs: TableInputs) -> TableInputs:
    """With many fit rows sorted by the columns that have the most values, which trees split most often.

    A leaf's rows then lie close together in memory, and deep trees grow in about a tenth less time.
    """
    x, weight = inputs.x_fit, inputs.weight_fit
    if len(x) < SORTED_ROWS:
        return inputs
    values = [len(np.unique(column)) for column in x[:: len(x) // SURVEYED_ROWS].T]
    order = np.lexsort(x[:, np.argsort(values, kind="stable")[-SORT_KEYS:]].T)
    return replace(
        inputs,
        x_fit=x[order],
        y_fit=inputs.y_fit[order],
        weight_fit=None if weight is None else weight[order],
    )


def binned(inputs: TableInputs, settings: Params) -> Any:
    """What `Dataset` makes of the fit rows under `settings`, which go by their main names."""
    rows, columns = inputs.x_fit.shape
    categorical = [index for index, column in enumerate(inputs.columns) if column.categories is not None]
    fresh = lightgbm().Dataset(
        inputs.x_fit, inputs.y_fit, weight=inputs.weight_fit, categorical_feature=categorical, params=settings
    )
    leaf_size, sampled = (
        settings.get(name, GbmParams.model_fields[name].default)
        for name in ("min_data_in_leaf", "bin_construct_sample_cnt")
    )
    if rows > sampled:  # the seed then decides which rows set the bins
        return fresh
    key = digest(inputs.x_fit, inputs.y_fit, inputs.weight_fit, categorical, fresh.get_params())
    found = _kept.get(key)
    if found is None or leaf_size not in found.leaf_sizes:
        # LightGBM drops a column that cannot fill two leaves. If it keeps all, it would for smaller leaves.
        whole = all(map(fresh.construct().feature_num_bin, range(columns)))
        found = _Binned(fresh, rows * columns, range(0 if whole else leaf_size, leaf_size + 1))
        _keep(key, found)
    return found.dataset.subset(range(rows), settings)  # a copy, since training writes its settings there


def _keep(key: str, found: _Binned) -> None:
    with _keeping:
        _kept.pop(key, None)
        _kept[key] = found
        while len(_kept) > KEPT or sum(each.values for each in _kept.values()) > MOST_VALUES:
            del _kept[next(iter(_kept))]
