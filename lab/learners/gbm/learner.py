"""Fits LightGBM with early stopping.

The loss on the stop rows is log loss for classes, and the objective's loss for a numeric label. Each cell
records `trees` (with many classes, the rounds), `train_seconds` (the time in LightGBM's training call) and
`learnt`, which is false when stopping kept a single tree or no tree has a split.

- The loss on the stop rows weighs the two classes as training does, under `is_unbalance`,
  `scale_pos_weight`, `pos_bagging_fraction` and `neg_bagging_fraction`. The scores take row weights alone.
- LightGBM holds labels as float32. A label whose middle lies more than 10,000 spreads from zero, such as a
  time stamp, is therefore centred for the fit. The middle and the spread are the median and the median
  absolute deviation of its distinct values. `mape`, `poisson`, `gamma` and `tweedie` depend on the label's
  level, and refuse such a label.
- Bins come from the split's fit rows alone. Trials on one split share them where their own would be the same.
- From 50,000 fit rows on, they are sorted for speed. That changes only which rows a seed puts in each bag.
- A category that the fit rows lack is treated as a missing one.
- Training uses one thread, because LightGBM's sums depend on the thread count. Spare cores go to the
  scorer.
- A cell keeps at most 1 GB of histograms (`histogram_pool_size`), so that a wide table with many leaves
  fits in memory. Past that, LightGBM builds some again, and its deepest splits can differ from an uncapped
  run's.
- `num_leaves` is lowered to what the fit rows can fill, because LightGBM scans every unused leaf at each
  split. The model is the same. If a tree does reach the lower limit, the cell is fitted again without it.
"""

import re
import time
import weakref
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np
from pydantic import PositiveInt

from lab.core.learner import Learner, Model
from lab.core.settings import Params, Settings
from lab.errors import InputError
from lab.learners.gbm import params as parameters
from lab.learners.gbm.bins import binned, in_training_order
from lab.learners.gbm.library import REPEATABLE, lightgbm, model_text, read_booster
from lab.learners.gbm.scorer import LOG_LINKS, Scorer
from lab.learners.tables import Stopped, as_output, label_offset, mean_stop
from lab.tables.inputs import TableInputs

VERSION = 4

# Left alone, LightGBM sets aside a histogram of every column for every leaf: 40 GB for 2,000 x 5,000.
HISTOGRAM_MB = 1024
LIGHT_VALUES = 1_000_000  # rows x columns; on more, starting a process is little beside the fits
FEW_ROWS = 200
FILE = "lightgbm.txt"

# The order of rows that scores an array soonest, by its id and while it lives: cells share their test rows.
_ORDERS: dict[int, np.ndarray] = {}


class GbmOptions(Settings):
    """When LightGBM stops.

    Attributes:
        max_rounds: The most trees that a model may have.
        patience: How many rounds without a gain in the loss on the stop rows end a fit.
    """

    max_rounds: PositiveInt = 10_000
    patience: PositiveInt = 10


@dataclass(eq=False)
class GbmModel(Model):
    scorer: Scorer
    offset: float = 0.0  # taken off the labels before the fit
    diagnostics: dict[str, Any] = field(default_factory=dict)

    def predict(self, features: np.ndarray, threads: int = 1) -> np.ndarray:
        if 0 < len(features) <= FEW_ROWS:
            predictions = self.scorer.predict_few(features)
        else:
            predictions = self.scorer.predict(features, self._order(features), threads)
        classifies = self.scorer.booster.params["objective"] in ("binary", "multiclass")
        return as_output(predictions + self.offset, classifies)

    def _order(self, features: np.ndarray) -> np.ndarray:
        if id(features) not in _ORDERS:
            _ORDERS[id(features)] = self.scorer.arrange(features)
            weakref.finalize(features, _ORDERS.pop, id(features), None)
        return _ORDERS[id(features)]

    def save(self) -> dict[str, bytes]:
        text = model_text(self.scorer.booster, 0, self.scorer.trees).decode()
        return {FILE: (_with_offset(text, self.offset) if self.offset else text).encode()}


class GbmLearner(Learner):
    task = "table"
    Options = GbmOptions

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = GbmOptions.parse(options, "learner")

    def identity(self) -> Any:
        return [VERSION, self.options.model_dump(), version("lightgbm")]

    def effective(self, params: Params) -> Params:
        return parameters.effective(params)

    def fit(self, inputs: TableInputs, params: Params, seed: int, threads: int) -> GbmModel:
        return self._fit(inputs, params, seed)

    def is_light(self, inputs: TableInputs) -> bool:
        trees = len(inputs.classes) if inputs.objective == "multiclass" else 1
        return (inputs.x_fit.size + inputs.x_stop.size) * trees <= LIGHT_VALUES

    def lesson(self, diagnostics: Sequence[dict[str, Any]]) -> Any:
        return mean_stop(diagnostics)

    def refit(self, inputs: TableInputs, params: Params, lesson: Any, seed: int, threads: int) -> GbmModel:
        """On the fit and stop rows together, more slowly and for a set number of rounds."""
        whole = inputs.merged().counted()
        if lesson is None or not Stopped(**lesson).carries_to(len(whole.y_fit)):
            lesson = self.lesson([self._fit(inputs, params, seed).diagnostics])
        trees, slowdown = Stopped(**lesson).refit(len(whole.y_fit), self.options.max_rounds)
        rate = parameters.GbmParams.parse(params).learning_rate / slowdown
        return self._fit(whole, params | {"learning_rate": rate}, seed, trees)

    def _fit(self, inputs: TableInputs, params: Params, seed: int, rounds: int | None = None) -> GbmModel:
        lightgbm()  # not part of the training time
        inputs = in_training_order(inputs.counted())
        offset = _offset(inputs, parameters.for_table(params, inputs))
        inputs = replace(inputs, y_fit=inputs.y_fit - offset, y_stop=inputs.y_stop - offset)
        train_seconds = 0.0
        for attempt in (_with_reachable_leaves(params, len(inputs.y_fit)), params):
            start = time.perf_counter()
            booster = self.train(inputs, attempt, seed, rounds)
            train_seconds += time.perf_counter() - start
            scorer = Scorer(booster)
            if attempt == params or scorer.most_leaves() < attempt["num_leaves"]:
                break

        splits = bool(booster.feature_importance(iteration=scorer.trees).any())
        stalled = rounds is None and scorer.trees == 1 < self.options.max_rounds
        diagnostics = {
            "trees": scorer.trees,
            "train_seconds": train_seconds,
            "learnt": splits and not stalled,
        }
        stopped = Stopped(scorer.trees, len(inputs.y_fit)).diagnostics if rounds is None else {}
        return GbmModel(scorer, offset, diagnostics | stopped)

    @classmethod
    def load(cls, files: dict[str, bytes], trust: Collection[str] = ()) -> GbmModel:
        return GbmModel(Scorer(read_booster(files[FILE].decode())))

    def train(self, inputs: TableInputs, params: Params, seed: int, rounds: int | None = None) -> Any:
        """The booster, stopped early unless `rounds` is given. It gets columns by position, not by name."""
        lgb = lightgbm()
        settings = {**parameters.for_table(params, inputs), **REPEATABLE, "seed": seed}
        settings["histogram_pool_size"] = HISTOGRAM_MB
        fit = binned(inputs, settings)
        train = partial(lgb.train, keep_training_booster=True)  # or it is written out as text and read back
        if rounds is not None:
            return train(settings, fit, rounds, callbacks=[self._heed_interrupt])
        # Under other weights than training's, the loss on the stop rows rises as the model learns.
        positive, weights = parameters.positive_weight(params, inputs.y_fit), inputs.weight_stop
        if positive != 1:
            weights = np.where(inputs.y_stop == 1, positive, 1.0) * (1 if weights is None else weights)
        return train(
            settings,
            fit,
            self.options.max_rounds,
            valid_sets=[fit.create_valid(inputs.x_stop, inputs.y_stop, weights)],
            callbacks=[lgb.early_stopping(self.options.patience, verbose=False), self._heed_interrupt],
        )

    def _heed_interrupt(self, _: object) -> None:
        if self.interrupted:
            raise InterruptedError


def _offset(inputs: TableInputs, params: Params) -> float:
    """LightGBM holds labels as float32, so those far from zero are centred."""
    offset = label_offset(inputs.y_fit) if inputs.objective == "regression" else 0.0
    if offset and params.get("objective") in (*LOG_LINKS, "mape"):
        raise InputError(
            f"The label varies too little around {offset:,.6g} for the objective {params['objective']}, "
            "which cannot take centred labels. Use --set objective=l2 or l1."
        )
    return offset


def _with_offset(text: str, offset: float) -> str:
    """The model with `offset` added to each leaf of its last tree, or of all trees if it averages them."""

    def shifted(line: re.Match[str]) -> str:
        return line[1] + " ".join(repr(float(value) + offset) for value in line[2].split())

    text = re.sub(r"(?m)^tree_sizes=.*\n", "", text)  # lengths of text, which LightGBM can do without
    start = 0 if "\naverage_output\n" in text else text.rindex("\nTree=")
    return text[:start] + re.sub(r"(?m)^(leaf_value=|leaf_const=)(.*)", shifted, text[start:])


def _with_reachable_leaves(params: Params, rows: int) -> Params:
    """`params` with `num_leaves` lowered to what the rows can fill.

    LightGBM scans all `num_leaves` places at every split, used or not. The model is the same as long
    as no tree reaches the lower limit. One can, since leaf sizes are estimated, so `fit` checks.
    """
    full = parameters.GbmParams.parse(params)
    bagged = rows * (full.bagging_fraction if full.bagging_freq else 1)
    reachable = int(bagged / max(full.min_data_in_leaf, 1)) + 32
    return {**params, "num_leaves": reachable} if reachable < full.num_leaves else params
