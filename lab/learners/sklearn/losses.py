"""Makes a regressor train on the metric's loss, if it has such a setting and was not given one.

A regressor trains on the metric's loss if its `loss`, `criterion`, `objective` or `loss_function` offers
it. It keeps a loss that the study's parameters name, or that differs from its default.

`HistGradientBoosting` takes monotone constraints by column name: `monotonic_cst = { age = 1, price = -1 }`.
It cannot keep them under the absolute or the quantile loss, so a metric that would pick one stops the study.
"""

import inspect
from contextlib import suppress
from typing import Any

from sklearn.base import clone

from lab.core.settings import Params
from lab.errors import InputError
from lab.learners.gbm.params import OBJECTIVES
from lab.learners.sklearn.features import library_of
from lab.learners.sklearn.linear import LinearRegressor
from lab.tables.inputs import TableInputs

XGBOOST = {"absolute_error": "reg:absoluteerror", "poisson": "count:poisson", "quantile": "reg:quantileerror"}
CATBOOST = {"absolute_error": "MAE", "poisson": "Poisson", "quantile": "Quantile:alpha={}"}
LOSS_NAMES = ("loss", "criterion", "objective", "loss_function")
MONOTONE = ("monotonic_cst", "monotone_constraints")


def choose_loss(model: Any, params: Params, inputs: TableInputs) -> None:
    """A setting counts as given if the trial names it, or if it differs from the estimator's default."""
    if inputs.loss not in OBJECTIVES:
        return  # log loss and squared error are the defaults
    settings, named = model.get_params(deep=False), {name.rpartition("__")[2] for name in params}
    defaults = {name: each.default for name, each in inspect.signature(type(model)).parameters.items()}

    def given(name: str) -> bool:
        return name in named or settings.get(name) not in (None, defaults.get(name))

    if any(map(given, LOSS_NAMES)):
        return
    wanted = _settings(model, inputs.loss, inputs.quantile)
    if wanted and inputs.loss != "poisson" and any(settings.get(name) is not None for name in MONOTONE):
        # Each leaf is moved to its median or quantile after the tree is grown, out of order.
        raise InputError(
            f"{type(model).__name__} cannot keep monotone constraints while it trains on this metric's loss. "
            "Name another loss among its parameters, as in --set loss=squared_error."
        )
    model.set_params(**{name: value for name, value in wanted.items() if not given(name)})


def _settings(model: Any, loss: str, quantile: float | None) -> dict[str, Any]:
    def level(name: str) -> dict[str, Any]:
        return {name: quantile} if loss == "quantile" else {}

    library, known = library_of(model), model.get_params(deep=False)
    if library == "lightgbm":
        return {"objective": OBJECTIVES[loss], **level("alpha")}
    if library == "xgboost":
        return {"objective": XGBOOST[loss], **level("quantile_alpha")}
    if library == "catboost":
        return {"loss_function": CATBOOST[loss].format(quantile)}
    if isinstance(model, LinearRegressor):
        return {"loss": loss, **level("quantile")}
    if hasattr(model, "_parameter_constraints"):  # scikit-learn's own say which losses they take
        for name in known.keys() & {"loss", "criterion"} & model._parameter_constraints.keys():
            with suppress(ValueError):
                clone(model).set_params(**{name: loss})._validate_params()
                return {name: loss, **level("quantile" if "quantile" in known else "alpha")}
    return level("quantile") if "quantile" in known else {}
