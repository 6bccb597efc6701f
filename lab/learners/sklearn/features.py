"""Gives an estimator its rows in a form that it can take, adding only the steps that it lacks.

The rows come as a DataFrame with your column names. Categorical columns are pandas categories, which a
`make_column_selector` of `object` or string columns is made to select too; all others are float64. Missing
values are NaN, and so is a category that the train period lacks. The lab adds only what the estimator
cannot do without, fitted on the fit rows. It never scales.

- An estimator that holds a `ColumnTransformer`, a `FunctionTransformer`, an encoder or your own transformer
  gets nothing added.
- For `HistGradientBoosting`, categories beyond the commonest `max_bins` become missing.
- XGBoost gets `enable_categorical=True` and plain column names. Its `gblinear` and `exact` methods take no
  categories, and count as any other estimator.
- CatBoost gets categories as their codes, named in `cat_features`.
- Any other gets a 0/1 column for each category, at most 100 for a column. If it takes no NaN and has no
  imputer, it also gets the median for a missing number, and a column that marks it.
"""

from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils import get_tags

from lab.data.table import Column

MOST_DUMMIES = 100  # a column's rarer categories share the last one
READ_COLUMNS = (ColumnTransformer, FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)
TEXT_TYPES = (object, str, "object", "O", "str", "string")


def to_frame(x: np.ndarray, columns: tuple[Column, ...]) -> pd.DataFrame:
    """Real names and pandas categories. A category that the table lacks is missing."""
    return pd.DataFrame(
        {
            column.name: values
            if column.categories is None
            else pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(np.int64), column.categories)
            for column, values in zip(columns, x.T, strict=True)
        }
    )


@dataclass(eq=False)
class Preparation:
    """Turns coded rows into an estimator's input."""

    columns: tuple[Column, ...]  # those that come out
    kept: dict[str, list[str]] = field(default_factory=dict)  # a column's other categories count as missing
    encoder: ColumnTransformer | None = None
    coded: bool = False  # categories come as their codes, and -1 where they are missing

    def __call__(self, x: np.ndarray) -> pd.DataFrame:
        if self.encoder is not None:
            names = [column.name for column in self.columns]
            return pd.DataFrame(self.encoder.transform(x), columns=names, copy=False)
        frame = to_frame(x, self.columns)
        for name, categories in self.kept.items():
            frame[name] = frame[name].cat.set_categories(categories)
        if self.coded:
            for name in frame.select_dtypes("category"):
                frame[name] = frame[name].cat.codes
        return frame


def is_estimator(kind: type) -> bool:
    """CatBoost, for one, keeps scikit-learn's contract without its base class."""
    methods = ("fit", "get_params", "set_params")
    return issubclass(kind, BaseEstimator) or all(hasattr(kind, name) for name in methods)


def parts_of(estimator: Any) -> list[Any]:
    """The estimator and all those inside it."""
    return [estimator, *(part for part in estimator.get_params().values() if is_estimator(type(part)))]


def library_of(estimator: Any) -> str:
    return type(estimator).__module__.partition(".")[0]


def select_categories_as_text(estimator: Any) -> None:
    """Text columns arrive as categories, which a selector of text would pass over in silence."""
    selectors = [
        columns
        for part in parts_of(estimator)
        if isinstance(part, ColumnTransformer)
        for *_, columns in part.transformers
        if isinstance(columns, make_column_selector)
    ]
    for selector, side in product(selectors, ("dtype_include", "dtype_exclude")):
        given = getattr(selector, side)
        kinds = list(given) if pd.api.types.is_list_like(given) else [given]
        if any(kind in TEXT_TYPES for kind in kinds):
            setattr(selector, side, [*kinds, "category"])


def preparation(estimator: Any, columns: tuple[Column, ...], x_fit: np.ndarray) -> Preparation:
    """What turns coded rows into the estimator's input. All that it learns comes from `x_fit`."""
    parts = parts_of(estimator)
    if any(map(_reads_columns, parts)):
        return Preparation(columns)
    if any(library_of(part) in ("xgboost", "lightgbm") for part in parts):  # both refuse some characters
        columns = tuple(Column(f"x{index}", column.categories) for index, column in enumerate(columns))

    steps = [part for part in parts if not isinstance(part, Pipeline)]
    if len(steps) == 1:
        settings = steps[0].get_params()
        if library_of(steps[0]) == "catboost":
            steps[0].set_params(cat_features=np.flatnonzero(_categorical(columns)).tolist())
            return Preparation(columns, coded=True)
        splits_categories = settings.get("booster") != "gblinear" and settings.get("tree_method") != "exact"
        if "enable_categorical" in settings and splits_categories:
            steps[0].set_params(enable_categorical=True)
            return Preparation(columns)
        if settings.get("categorical_features") is not None:
            return _commonest_categories(columns, x_fit, settings.get("max_bins", 255))
    imputes = any(type(step).__name__.endswith("Imputer") for step in steps)
    return _dummies(
        columns, x_fit, fill=not imputes and not all(get_tags(step).input_tags.allow_nan for step in steps)
    )


def _reads_columns(part: Any) -> bool:
    own_transformer = library_of(part) != "sklearn" and hasattr(part, "transform")
    return own_transformer or isinstance(part, READ_COLUMNS)


def _categorical(columns: tuple[Column, ...]) -> np.ndarray:
    return np.array([column.categories is not None for column in columns])


def _commonest_categories(columns: tuple[Column, ...], x_fit: np.ndarray, limit: int) -> Preparation:
    """Pandas categories, for a model that takes only `limit` a column: the rarest count as missing."""
    fit = to_frame(x_fit, columns).select_dtypes("category")
    kept = {
        name: sorted(values.value_counts(sort=False).nlargest(limit).index) for name, values in fit.items()
    }
    return Preparation(columns, kept)


def _dummies(columns: tuple[Column, ...], x_fit: np.ndarray, fill: bool) -> Preparation:
    """A 0/1 column for each category. With `fill`, a missing number becomes the median, and is marked."""
    categorical = _categorical(columns)
    names = np.array([column.name for column in columns], object)
    steps = {
        "numbers": (
            SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
            if fill
            else "passthrough",
            ~categorical,
        ),
        "dummies": (
            OneHotEncoder(
                handle_unknown="infrequent_if_exist", max_categories=MOST_DUMMIES, sparse_output=False
            ),
            categorical,
        ),
    }
    encoder = ColumnTransformer([(name, *step) for name, step in steps.items()]).fit(x_fit)
    plain = list(names[~categorical])
    added = list(encoder.get_feature_names_out()[len(plain) :])
    return Preparation(tuple(map(Column, plain + added)), encoder=encoder)
