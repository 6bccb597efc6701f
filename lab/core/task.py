"""The contract between a kind of problem and the engine, the store and the analysis.

An output is an array of floats, rows x width. It is stored as float32 unless that would blur its errors.
Every task gives its outputs a meaning under which their weighted mean is the ensemble of the models that
made them, so bagging and top-k need no task code.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from lab.core.keys import digest
from lab.core.learner import Model
from lab.core.metric import Metric
from lab.core.settings import Params, Settings
from lab.core.study import Study
from lab.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# The parts that a cell may score. Every task has EVAL and TEST, and may add parts of its own.
EVAL, ROW_HOLDOUT, DAY_HOLDOUT, TEST = "eval", "row_holdout", "day_holdout", "test"

# The roles of cells: the search; the references, which are the learner as it comes and a plain linear
# model; the selected recipe refitted on a fold's train period, its leader on half of that, and the recipe
# on all rows; and a refit that only lets the learner check a fold's winner.
SEARCH, UNTUNED, LINEAR = "search", "untuned", "linear"
MODEL, HALF_MODEL, FINAL_MODEL, CHECK = "model", "half model", "final model", "check"
Refit = Literal["", "train", "half", "all"]

THRESHOLD = "threshold"  # among the diagnostics of a cell whose metric scores decisions

RESAMPLES = 1_000
TEST_RESAMPLES = 20


@dataclass(frozen=True, eq=False)
class Pool(ABC):
    """The rows of one part, with all that it takes to score an output on them.

    Fields are arrays or JSON values: the store keeps them, so a report needs no data file.
    Rows belong to units, which resamples keep whole (weeks, customers, blocks of bars). The eval
    pools of one sample share one numbering of units, so a row has one weight in every repeat.
    """

    metric: Metric  # what it scores by; no part of its state, so one stored pool serves every metric
    # Whether its units are unrelated. Intervals then leave out one at a time, and else use `draw_weights`.
    independent: ClassVar[bool] = False

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """Rows and width of an output."""

    @property
    @abstractmethod
    def units(self) -> int:
        """The length of a vector of weights. Units that follow each other in time are numbered in order."""

    @property
    @abstractmethod
    def unit_name(self) -> str:
        """What is resampled, to end the phrase "intervals resample ...": "26 blocks of 7 days"."""

    @property
    def independent_units(self) -> int:
        """Roughly how many independent pieces a resample draws; sets the degrees of freedom."""
        return self.units

    @property
    def in_time(self) -> bool:
        """Whether `independent` units are blocks of time, where outputs may follow earlier answers."""
        return False

    @property
    def cases(self) -> int | None:
        """For a label with classes, the rows that the score rests on, such as the rarer class for an AUC."""
        return None

    def weighted(self, output: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The score under each row of `weights` (resamples x units); NaN where it is undefined."""
        assert self.metric.function
        return self.metric.function(self, output, weights)

    @abstractmethod
    def draw_weights(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """How often each unit is drawn, in each of `count` bootstrap resamples."""

    @abstractmethod
    def baselines(self) -> dict[str, np.ndarray]:
        """The outputs that a model must beat, by name: chance, or cash and buy-and-hold."""

    def score(self, output: np.ndarray) -> float:
        return float(self.weighted(output, np.ones((1, self.units)))[0])

    def tune(self, output: np.ndarray) -> dict[str, Any]:
        """What the metric needs picked on these eval rows, such as a threshold, as JSON.

        It joins the cell's diagnostics. A refit, which has no eval rows, takes the mean of its trial's
        `threshold`.
        """
        return {}

    def adjusted(self, output: np.ndarray, tuned: dict[str, Any], part: str) -> np.ndarray:
        """The output as it is scored under what `tune` picked. The store keeps the model's own."""
        return output

    @classmethod
    def join(cls, pools: Sequence[Self]) -> Self:
        """The folds' pools of one part as one pool, which scores their outputs put end to end."""
        if len(pools) > 1:
            raise NotImplementedError(f"A {cls.__name__} cannot be pooled over folds.")
        return pools[0]

    def test_resamples(self, output: np.ndarray) -> np.ndarray:
        """The scores on TEST_RESAMPLES resamples, the same for every output, behind `test_sd`."""
        return self.weighted(output, self.draw_weights(TEST_RESAMPLES, np.random.default_rng(0)))

    def ideal(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The perfect output and each row's unit, where stacking can regress on them."""
        return None

    def describe(self) -> dict[str, np.ndarray]:
        """Columns that tell a user which row is which, beside its outputs."""
        return {}

    def state(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self) if item.name != "metric"}

    @cached_property
    def key(self) -> str:
        """Equal for equal pools. Repeats with one eval pool differ by seed only: they are one observation."""
        return digest(self.state())


@dataclass(frozen=True)
class Split:
    repeat: int
    seed: int  # for a task that splits at random; the same for all trials unless splits are reshuffled
    # A refit has no eval rows or holdouts. Its fit and stop rows are all of the fold's train period, half of
    # it, or all rows. The first two are scored on the test part alone; the last has no part, and is saved.
    refit: Refit = ""


class Sample(ABC):
    """`size` rows of one fold's train period with their pools. It is pickled once for each worker."""

    size: int
    draw: int
    fold: int = 0
    final: bool = False  # after several folds, a last search on all rows, which has no test part
    # The roles of a fold's refits, if the study makes a model. Without MODEL, the model is made as the
    # selected trial was, from all its repeats, and that trial's test score is the model's.
    refits: tuple[str, ...] = (MODEL, HALF_MODEL)
    fingerprint: str  # a digest of all that decides `inputs` and `features`, and of nothing else
    eval_to_fit: float  # eval rows over fit rows, for the corrected t
    notes: tuple[str, ...] = ()  # facts about this sample for the report
    warnings: tuple[str, ...] = ()  # those that belong beside the verdict

    def refit_fingerprint(self, rows: Refit) -> str:
        """As `fingerprint`, for a refit. A sample that can be refitted has one, and heeds `Split.refit`."""
        raise InputError("This kind of study cannot make a model; set model = 0.")

    @abstractmethod
    def inputs(self, split: Split) -> Any:
        """What the learner sees: the fit and stop rows, and no other."""

    @abstractmethod
    def features(self, split: Split) -> dict[str, Any]:
        """What a model predicts each part from; never its answers."""

    @abstractmethod
    def pools(self, split: Split) -> dict[str, Pool]:
        """A pool for each part. It runs once a cell, so keep the pools that all splits share."""


@dataclass
class Understanding:
    """What a task made of its data: printed before any fit, stored, and repeated in the report."""

    metric: Metric
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # these reach the verdict
    label: str = ""  # stamped on every figure and table, such as "synthetic data"
    facts: dict[str, Any] = field(default_factory=dict)  # JSON, for the task's own report sections
    coding: dict[str, Any] = field(default_factory=dict)  # JSON: all that its Predictor needs beside members


@dataclass(frozen=True, eq=False)
class Member:
    """One of the final models that a study's model averages."""

    model: Model  # from `Learner.load`, which was given the modules that the caller trusts
    params: Params  # of its trial
    diagnostics: dict[str, Any]


class Predictions(NamedTuple):
    frame: "pd.DataFrame"  # what `lab predict` writes, without the index: a row for each row or bar
    warnings: Sequence[str] = ()


@dataclass(eq=False)
class Predictor(ABC):
    """The model of a study: `results.model` gives it, and `lab predict` applies it.

    It is built from the store or from a `model/` folder alone, so it has no data file and no task. A task
    gets one by naming a subclass in `Task.predictor`, filling `Understanding.coding`, and letting its last
    sample be refitted (`Sample.refit_fingerprint`, `Model.save`). The study needs `model` of 1 or more.
    """

    members: Sequence[Member]  # best first
    coding: dict[str, Any]
    threshold: float | None = None  # the mean of the members' decision thresholds, if they have any

    @abstractmethod
    def apply(self, data: Any, settings: Mapping[str, Any], ids: Sequence[str]) -> Predictions:
        """The predictions for a path or a DataFrame. Bad input raises InputError.

        `settings` are keys of [data] that say how this file is spelt, and `ids` columns to copy in front.
        """


class Task(ABC):
    Data: ClassVar[type[Settings]]  # the study's [data] section
    Options: ClassVar[type[Settings]]  # its [task] section
    Pool: ClassVar[type[Pool]]
    sections: ClassVar[tuple[str, ...]] = ()  # of the report, beyond those that every study has
    references: ClassVar[dict[str, dict[str, Any]]] = {}  # by role, the [learner] section of a plain rival
    repeatable: ClassVar[bool] = True  # False: every repeat would be the same, so there is one
    predictor: ClassVar[str] = ""  # "module:Class" of its Predictor
    subject: ClassVar[str] = "model"  # what the verdict calls the thing that was tuned
    # Tables of a run, each by name as "module:function". `function(run, findings)` takes what a report
    # section takes, and gives a DataFrame, or None if this run has none. The table is then `results.NAME`,
    # and NAME.csv in the output folder. An index is written if it has a name.
    tables: ClassVar[dict[str, str]] = {}
    understanding: Understanding
    default_size: int

    @abstractmethod
    def __init__(self, study: Study) -> None:
        """Validate the settings, read the data and apply `study.control`. Bad input raises InputError."""

    @abstractmethod
    def sample(self, size: int, draw: int) -> Sample:
        """Raises InputError, naming the largest size there is, if `size` is beyond the data."""

    @classmethod
    def unseen_test(cls, study: Study) -> dict[str, Any]:
        """If this study's test data are not out of sample, the settings that would make them so."""
        return {}

    def folds(self, size: int, draw: int) -> list[Sample]:
        """A sample for each fold, numbered from 0, and then any final one."""
        return [self.sample(size, draw)]
