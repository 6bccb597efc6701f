"""Cheap learners that can overfit. They reach the lab through the registry, as an outside package's do."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from lab.core.learner import Learner, Model
from lab.core.registry import LEARNERS
from lab.core.settings import Params, Settings
from lab.errors import LabError
from lab.learners.gbm.learner import GbmLearner
from lab.learners.sklearn import SklearnLearner
from lab.market.actions import ActionScheme
from lab.market.agents.recorder import Recorder
from lab.market.inputs import Block, MarketInputs, Scaler
from lab.tables.inputs import TableInputs

CELLS = 4096  # of the stand-in's memory
KEPT: list[tuple[Model, list[str]]] = []  # the models of the study in hand, each with its columns


def register() -> None:
    for learner in (Memoriser, Contrarian, KeptGbm, KeptSklearn, Forecaster):
        LEARNERS.paths[learner.__name__] = f"{__name__}:{learner.__name__}"


def keep(model: Any, inputs: TableInputs) -> Any:
    """The store has a model's outputs only. Its true score needs the model, to predict fresh rows."""
    model.diagnostics = model.diagnostics | {"kept": len(KEPT)}
    KEPT.append((model, [column.name for column in inputs.columns]))
    return model


class Keeps(Learner):
    def fit(self, inputs: Any, *rest: Any) -> Any:  # type: ignore[override]
        return keep(super().fit(inputs, *rest), inputs)  # type: ignore[safe-super]

    def refit(self, inputs: Any, *rest: Any) -> Any:  # type: ignore[override]
        return keep(super().refit(inputs, *rest), inputs)


class KeptGbm(Keeps, GbmLearner):  # type: ignore[misc]
    pass


class KeptSklearn(Keeps, SklearnLearner):  # type: ignore[misc]
    pass


class Unsaved(Model):
    def save(self) -> dict[str, bytes]:
        raise LabError("A stand-in is not saved.")


class StandIn(Learner):
    Options = Settings
    defaults: Params

    def __init__(self, options: dict[str, Any]) -> None:
        pass

    def identity(self) -> Any:
        return type(self).__name__

    def effective(self, params: Params) -> Params:
        return self.defaults | params

    @classmethod
    def load(cls, files: dict[str, bytes], trust: Collection[str] = ()) -> Model:
        raise LabError("A stand-in is not saved.")


@dataclass
class Memory(Unsaved):
    objective: str
    weights: np.ndarray  # columns x width
    level: np.ndarray
    grid: np.ndarray  # columns x 3: the directions along which rows fall into cells
    memory: np.ndarray  # cells x width
    least: float
    diagnostics: dict[str, Any] = field(default_factory=dict)

    def cells(self, x: np.ndarray) -> np.ndarray:
        return np.floor(x @ self.grid).astype(int) @ [1, 16, 256] % CELLS

    def predict(self, features: np.ndarray, threads: int = 1) -> np.ndarray:
        raw = features @ self.weights + self.level + self.memory[self.cells(features)]
        if self.objective == "regression":
            return np.maximum(raw, self.least)
        return expit(raw) if self.objective == "binary" else softmax(raw, axis=1)


class Memoriser(StandIn):
    """Ridge regression, plus the mean residual in each cell of a random grid.

    Like a tree, it depends on its seed, and remembers the labels of rows that resemble each other.
    """

    task = "table"
    defaults = {"shrink": 0.1, "memory": 0.3, "bins": 1.5}  # noqa: RUF012

    def fit(self, inputs: TableInputs, params: Params, seed: int, threads: int) -> Model:
        x, y, rows = inputs.x_fit.astype(np.float64), inputs.y_fit[:, None], len(inputs.y_fit)
        y = (y == np.arange(len(inputs.classes))) * 1.0 if inputs.objective == "multiclass" else y
        centre, mean = np.ones(rows) @ x / rows, y.mean(axis=0)
        centred = x - centre
        covariance = centred.T @ centred / rows
        variance = np.diag(covariance) + 1e-9
        weights = np.linalg.solve(covariance + params["shrink"] * np.diag(variance), centred.T @ y / rows)
        rest, level, slope = y - mean - centred @ weights, mean, np.ones(len(mean))
        if inputs.objective != "regression":  # one Newton step on the log odds
            share = np.clip(mean, 1e-3, 1 - 1e-3)
            others = 1 - share if inputs.objective == "binary" else 1
            level, slope = np.log(share / others), 1 / (share * others)
        directions = np.random.default_rng(seed).normal(size=(len(centre), 3))
        grid = params["bins"] * directions / np.sqrt(len(centre) * variance)[:, None]
        weights *= slope
        least = 0.1 * mean[0] if y.min() >= 0 else -np.inf
        model = Memory(inputs.objective, weights, level - centre @ weights, grid, np.empty(0), least)
        cell = model.cells(x)
        sums = np.column_stack([np.bincount(cell, each, CELLS) for each in rest.T])
        model.memory = params["memory"] * slope * sums / (np.bincount(cell, minlength=CELLS) + 5)[:, None]
        return keep(model, inputs)


class Contrarian(Memoriser):
    """Bets against the longest momentum, whatever the labels say."""

    def fit(self, inputs: TableInputs, params: Params, seed: int, threads: int) -> Model:
        model: Any = super().fit(inputs, params | {"memory": 0}, seed, threads)
        model.level[:], model.weights[:] = 0, 0
        model.weights[[column.name for column in inputs.columns].index("x_momentum_60")] = -0.1
        return model


@dataclass
class Forecast(Unsaved):
    scaler: Scaler
    scheme: ActionScheme
    weights: np.ndarray
    diagnostics: dict[str, Any] = field(default_factory=dict)

    def table(self, x: np.ndarray) -> np.ndarray:
        return self.scheme.table((x @ self.weights > 0)[:, None] * (self.scheme.actions - 1))

    def predict(self, features: Block, threads: int = 1) -> np.ndarray:
        return self.table(self.scaler(features))


class Forecaster(StandIn):
    """An agent that trades the sign of a linear forecast, whose weights its seed disturbs."""

    task = "market"
    defaults = {"features": 8, "fit_rows": None, "noise": 1.0}  # noqa: RUF012

    def fit(self, inputs: MarketInputs, params: Params, seed: int, threads: int) -> Model:
        view = inputs.view(params["features"], 1, params["fit_rows"])
        slopes = view.fit.x.T @ np.diff(np.log(view.fit.price))
        noise = params["noise"] * slopes.std() * np.random.default_rng(seed).normal(size=len(slopes))
        model, curves = Forecast(view.scaler, inputs.scheme, slopes + noise), Recorder(view, "net")
        curves.record(1, model.table)
        model.diagnostics = {
            "train_rows": len(view.fit.x),
            "weights": len(slopes),
            "curves": curves.as_json(0),
        }
        return model


def follow_trend(bars: pd.DataFrame, window: int = 40) -> pd.Series:
    """A rule: long above the moving average, and short below it."""
    return np.sign(bars["close"] - bars["close"].rolling(window).mean())
