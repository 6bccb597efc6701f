"""Simulated studies in which every true score is known exactly.

Features are Gaussian given the label and the day, and the learner is linear, so any weighted mean of its
models is linear too and has a closed-form AUC and Brier score. Samples, splits, pools and the analysis are
the product's own.
"""

from dataclasses import dataclass
from unittest import mock

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtr

from lab.analysis.evidence import Evidence, Fit, Fold, Run
from lab.core.study import Study, Trial
from lab.core.task import EVAL, ROW_HOLDOUT, TEST, Split
from lab.data.table import Column, Period, Table
from lab.tables.task import TableTask

FEATURES = 12
TRAIN_DAYS, TEST_DAYS, ROWS_A_DAY = 150, 154, 30
RATE, RATE_SPREAD = 0.3, 0.2  # a clustered day's share of positives is uniform within this spread
SHIFT, TILT = 0.4, 0.3  # how far a clustered day moves all its rows, and its positives alone
PERSISTENCE = 0.3  # the correlation of those moves from one day to the next
DIRECTION = 0.7 ** np.arange(FEATURES) / np.linalg.norm(0.7 ** np.arange(FEATURES))


@dataclass(frozen=True)
class Scenario:
    name: str
    clustered: bool
    signal: float  # the distance between the classes
    drift: float = 0.0  # the share of it that is gone in the test period
    metric: str = "auc"
    trials: int = 12
    repeats: int = 3
    sizes: tuple[int, ...] = (2000,)


def table_task(table, study):
    with mock.patch("lab.tables.task.load_table", return_value=table):
        return TableTask(study)


def evidence_of(sample, trials, outputs, pools):
    """`outputs[trial][repeat][part]`, and `pools[trial][repeat][part]` to score them on."""

    def fit(output, pool):
        scores = {part: pool[part].score(output[part]) for part in pool}
        return Fit(scores, 0.0, {}, {part: pool[part].key for part in pool}, output.get, pool.get)

    fits = [list(map(fit, *cells)) for cells in zip(outputs, pools, strict=True)]
    return Evidence(sample.size, sample.draw, [Fold(trials, fits, sample.eval_to_fit)])


class World:
    """One data set and a search on it. A model is a vector: weights, intercept, a term for each day."""

    def __init__(self, scenario, seed):
        self.scenario, self.rng = scenario, np.random.default_rng([seed, *scenario.name.encode()])
        days, clustered = TRAIN_DAYS + TEST_DAYS, scenario.clustered
        self.rate = RATE + clustered * self.rng.uniform(-RATE_SPREAD, RATE_SPREAD, days)
        self.shift, self.tilt = (clustered * scale * self._weather(days) for scale in (SHIFT, TILT))
        if not scenario.signal:
            self.tilt[:] = 0
        self.study = Study.parse(
            {
                "name": "calibration",
                "seed": seed,
                "size": scenario.sizes,
                "task": {"name": "table", "metric": scenario.metric},
                "learner": {"name": "linear"},
                "report": {"simplest": ["features"], "restricted": {"features": {"low": 1, "high": 4}}},
            }
        )
        columns = tuple(Column(f"x{index}") for index in range(FEATURES + 1))
        train, test = self.period(0, TRAIN_DAYS, False), self.period(TRAIN_DAYS, days, True)
        self.task = table_task(Table(columns, "binary", train, test), self.study)
        self.params = self.draw_params(scenario.trials)
        self.splits = [Split(repeat, int(self.rng.integers(2**31))) for repeat in range(scenario.repeats)]
        self.models = {}  # size -> trials x repeats x coefficients
        evidence = [self._search(size) for size in scenario.sizes]
        self.run = Run(
            self.study, self.task.understanding, evidence, "custom", scenario.trials, scenario.repeats
        )

    def _weather(self, days):
        noise = self.rng.normal(size=(days, FEATURES))
        noise[1:] *= np.sqrt(1 - PERSISTENCE**2)
        return lfilter([1], [1, -PERSISTENCE], noise, axis=0)

    def _signal(self, later):
        return DIRECTION * self.scenario.signal * (1 - later * self.scenario.drift)

    def period(self, first, last, later):
        day = np.repeat(np.arange(first, last), ROWS_A_DAY)
        y = (self.rng.random(len(day)) < self.rate[day]).astype(np.float64)
        x = self.rng.normal(size=(len(day), FEATURES)) + self.shift[day]
        x += y[:, None] * (self._signal(later) + self.tilt[day])
        time = day.astype("datetime64[D]") if self.scenario.clustered else None
        return Period(np.column_stack([x, day]), y, time, row=np.arange(len(day)))

    def draw_params(self, count):
        return {
            "features": self.rng.integers(1, FEATURES + 1, count),
            "noise": np.exp(self.rng.uniform(np.log(0.002), np.log(0.05), count)),
            "memory": self.rng.random(count),
        }

    def fit(self, params, inputs):
        """Each feature's own slope, with noise for a seed's part, and a memory of each day's positives."""
        x, day, y = inputs.x_fit[:, :-1], inputs.x_fit[:, -1].astype(int), inputs.y_fit
        slopes = (y - y.mean()) @ x / len(y) / x.var(axis=0)
        weights = slopes + params["noise"][:, None] * self.rng.normal(size=(len(params["noise"]), FEATURES))
        weights *= np.arange(FEATURES) < params["features"][:, None]
        days = np.bincount(day, y - y.mean(), TRAIN_DAYS) / (np.bincount(day, minlength=TRAIN_DAYS) + 10)
        memory = self.scenario.clustered * params["memory"][:, None] * days
        return np.column_stack([weights, y.mean() - weights @ x.mean(axis=0), memory])

    @staticmethod
    def predict(models, x):
        day = x[:, -1].astype(int)
        output = models[:, :FEATURES] @ x[:, :-1].T + models[:, [FEATURES]]
        if (day < TRAIN_DAYS).all():
            output += models[:, FEATURES + 1 + day]
        return output.astype(np.float32)[:, :, None]

    def _search(self, size):
        self.sample = sample = self.task.sample(size, 0)
        count = self.scenario.trials
        models, outputs, pools = [], [], []
        for split in self.splits:
            inputs = sample.inputs(split)
            models.append(self.fit(self.params, inputs))
            parts = {part: self.predict(models[-1], x) for part, x in sample.features(split).items()}
            outputs.append(
                [{part: values[trial] for part, values in parts.items()} for trial in range(count)]
            )
            pools.append(sample.pools(split))
        self.models[size] = np.stack(models, axis=1)
        self.own_days = np.unique(pools[0][ROW_HOLDOUT].row // ROWS_A_DAY)
        trials = [
            Trial(at, {name: values[at].item() for name, values in self.params.items()})
            for at in range(count)
        ]
        return evidence_of(sample, trials, list(zip(*outputs, strict=True)), [pools] * count)

    def more_trials(self, count):
        """The eval and test scores of fresh trials, on the largest sample's own splits and pools."""
        params, evals, models = self.draw_params(count), [], []
        for split in self.splits:
            inputs, pools = self.sample.inputs(split), self.sample.pools(split)
            features = self.sample.features(split)
            models.append(self.fit(params, inputs))
            evals.append([pools[EVAL].score(output) for output in self.predict(models[-1], features[EVAL])])
        tests = [
            pools[TEST].score(output) for output in self.predict(np.mean(models, axis=0), features[TEST])
        ]
        return np.mean(evals, axis=0), np.array(tests)

    def on_new_days(self, models, later):
        """The true score of each model (the last axis), in the test period if `later`."""
        weights, level, clustered = models[..., :FEATURES], models[..., FEATURES], self.scenario.clustered
        distance, length = weights @ self._signal(later), (weights**2).sum(-1)
        negatives = length * (1 + clustered * SHIFT**2)
        positives = negatives + length * clustered * bool(self.scenario.signal) * TILT**2
        if self.scenario.metric == "auc":
            return ndtr(distance / np.sqrt(negatives + positives))
        return RATE * ((level + distance - 1) ** 2 + positives) + (1 - RATE) * (level**2 + negatives)

    def on_own_days(self, model):
        """A model's true score on new rows of the days that the sample was drawn from."""
        if not self.scenario.clustered:
            return self.on_new_days(model, later=False)
        weights, days = model[:FEATURES], self.own_days
        rate, length = self.rate[days], weights @ weights
        negative = self.shift[days] @ weights + model[FEATURES] + model[FEATURES + 1 + days]
        positive = negative + (self._signal(False) + self.tilt[days]) @ weights
        if self.scenario.metric == "auc":
            wins = ndtr((positive[:, None] - negative) / np.sqrt(2 * length))
            return rate @ wins @ (1 - rate) / (rate.sum() * (1 - rate).sum())
        return np.mean(rate * (positive - 1) ** 2 + (1 - rate) * negative**2) + length

    @property
    def chance(self):
        return 0.5 if self.scenario.metric == "auc" else RATE * (1 - RATE)
