"""The scenarios. Each is a shipped study with a cheap learner and a small budget, run by `lab.run`."""

import sys
import tempfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import lab
from benchmarks.calibration import checks, learners
from benchmarks.calibration.checks import Finished, Outcome, Outcomes, drift, edge, headline, metrics
from benchmarks.calibration.worlds import Prices, Rows, Stocks
from lab.errors import InputError

SEEDS_A_TABLE = 50  # where a claim is about the next seed, so many studies share their train rows

MEMORISER = {
    "study": "table",
    "target": "y",
    "trials": 4,
    "repeats": 2,
    "space": {
        "shrink": {"low": 0.01, "high": 10.0, "log": True},
        "memory": {"low": 0.05, "high": 1.0, "log": True},
        "bins": {"low": 0.5, "high": 3.0},
    },
    "set": {
        "learner": {"name": "Memoriser"},
        "report": {"simplest": ["memory"]},
        "references": [],
        "model": 1,
    },
}
LIGHTGBM = {"study": "table", "target": "y", "trials": 4, "repeats": 2}
LIGHTGBM["set"] = {"learner.name": "KeptGbm", "references": []}
LINEAR = {"study": "table-linear", "target": "y", "trials": 4, "repeats": 2}
LINEAR["set"] = {"learner.name": "KeptSklearn", "references": ["untuned"]}
RULES = {
    "study": "rules",
    "strategy": learners.follow_trend,
    "space": {"window": [5, 10, 20, 50, 100, 200]},
    "set": {"task.commission": 0.0},  # costs would hide a false edge
}
AGENTS = {
    "study": "ppo-remedies",
    "trials": [{}, {"features": 3}, {"fit_rows": 200}, {"noise": 0.3}],
    "repeats": 3,
    "set": {
        "learner": {"name": "Forecaster"},
        "params": {},
        "report": {},
        "task": {"name": "market", "actions": "long_short", "commission": 0.0},
        "references": [],
        "model": 0,
        "folds": 1,
    },
}
TIME, GROUP = {"time": "date", "drop": "ticker"}, {"time": "date", "group": "ticker"}
TUNED = {"trials": 6, "repeats": 3, "set": {"references": ["untuned"]}}


@dataclass(frozen=True)
class Scenario:
    name: str
    world: Any
    checks: Sequence[Callable[[Finished], Outcomes]]
    options: dict[str, Any] = field(default_factory=dict)  # of `lab.run`, over those of `base`
    base: dict[str, Any] = field(default_factory=lambda: MEMORISER)
    same_train: bool = False  # SEEDS_A_TABLE studies share their train rows, and each has fresh test rows
    share: float = 1.0  # of the studies that the others get

    def run(self, seed: int) -> dict[str, Outcome]:
        """The outcome of each check; none if the lab refuses the table, or finds no eval score."""
        rng, options = self._rng(seed, 0), self.base | self.options
        options |= self._data(seed, rng) | {"set": self.base["set"] | self.options.get("set", {})}
        learners.register()
        learners.KEPT.clear()
        with tempfile.TemporaryDirectory() as out:
            try:
                results = lab.run(**options, seed=seed, out=out, jobs=1, report=False, quiet=True)
            except InputError as error:
                print(f"{self.name}, seed {seed}: {error}", file=sys.stderr)
                return {}
            if failures := results.run.failures:
                raise RuntimeError(f"A fit failed in {self.name}, seed {seed}: {failures[0]['error']}")
            if results.findings.main.unscored:
                return {}
            study = Finished(results.findings.main, self.world, rng)
            return {name: outcome for check in self.checks for name, outcome in check(study)}

    def _rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([zlib.crc32(self.name.encode()), *key])

    def _data(self, seed: int, rng: np.random.Generator) -> dict[str, Any]:
        if not self.same_train:
            return {"data": self.world.table(rng)}
        shared = self._rng(seed // SEEDS_A_TABLE, 1)
        if isinstance(self.world, Prices):
            return {"data": self.world.table(shared, later=rng)}
        return {"data": self.world.table(shared), "test_data": self.world.fresh(3_000, rng)}


# The size of each planted effect was fixed before any study ran; docs/calibration.md states them.
WALKS, FINAL = Stocks(10, 750, 21), checks.final_model
OF_CLASSES = ("auc", "logloss", "brier", "accuracy", "balanced_accuracy", "f1_macro", "mcc")
OF_TWO_CLASSES = (*OF_CLASSES, "average_precision", "f1")
SCENARIOS = [
    Scenario("walks", WALKS, [headline, edge, drift], TIME),
    Scenario("walks-six-years", Stocks(10, 1500, 5), [headline, edge, drift], TIME),
    Scenario("walks-no-time", WALKS, [headline, edge], {"drop": "ticker"}),
    Scenario("walks-by-ticker", Stocks(50, 400, 5, shared=0.4), [headline, edge, drift], GROUP),
    Scenario("series-20", Stocks(1, 2500, 20, signal=0.35), [headline], TIME | {"set": {"data.gap": 28}}),
    Scenario("series-60", Stocks(1, 2500, 60, signal=0.35), [headline], TIME | {"set": {"data.gap": 84}}),
    Scenario("rare", Rows(2000, rate=0.0125), [headline, FINAL, metrics("average_precision", "logloss")]),
    Scenario("near-perfect", Rows(200, signal=4.2), [headline, FINAL, metrics("accuracy", "logloss")]),
    Scenario("lognormal", Rows(1000, label="lognormal"), [headline, metrics("r2")]),
    Scenario("small", Rows(600, signal=0.6), [headline, FINAL, edge, metrics(*OF_TWO_CLASSES[1:])]),
    Scenario("seeds", Rows(1200), [checks.procedures], TUNED | {"race": False}, same_train=True),
    Scenario("linear", Rows(6000), [headline, checks.tuning, checks.no_tuning_gain], base=LINEAR),
    Scenario(
        "one-trial", Rows(40_000), [checks.no_selection, drift], {"trials": 1, "repeats": 3, "size": "2K"}
    ),
    Scenario("noise", Rows(600, signal=0), [headline, edge]),
    Scenario("wide", Rows(600, idle=40), [headline, FINAL]),
    Scenario("walks-one-period", Stocks(10, 1500, 21), [headline, edge, drift], TIME | {"folds": 1}),
    Scenario("series-noise", Stocks(1, 2500, 20), [headline, edge], TIME | {"folds": 1}),
    Scenario(
        "contrarian",
        Stocks(1, 2500, 20),
        [headline, edge],
        TIME | {"folds": 1, "trials": 1, "set": {"learner": {"name": "Contrarian"}}},
    ),
    Scenario("groups", Rows(2000, cluster="customer"), [headline], {"group": "customer"}),
    Scenario(
        "split-in-time",
        Rows(6000, cluster="date", cluster_rows=20),
        [headline, drift],
        {"time": "date", "set": {"task.split": "time"}},
    ),
    Scenario(
        "drift",
        Rows(9000, 1.2, cluster="date", cluster_rows=30, drift=0.5),
        [headline, drift],
        {"time": "date"},
    ),
    Scenario("edge-overlapping", Stocks(10, 750, 21, signal=0.35), [headline, edge], TIME),
    Scenario("drift-overlapping", Stocks(10, 1500, 5, signal=0.35, drift=1), [drift], TIME),
    Scenario("drift-one-period", Stocks(10, 1500, 5, signal=0.35, drift=1), [drift], TIME | {"folds": 1}),
    Scenario(
        "threshold-weights",
        Rows(1000, weighted=True),
        [headline, metrics("accuracy", "balanced_accuracy", "mcc")],
        {"metric": "f1", "weight": "weight"},
    ),
    Scenario("classes", Rows(1000, label="classes"), [metrics(*OF_CLASSES)]),
    Scenario(
        "weights",
        Rows(1000, weighted=True),
        [metrics("auc", "logloss", "average_precision")],
        {"weight": "weight"},
    ),
    Scenario(
        "counts",
        Rows(1000, 0.4, "counts"),
        [metrics("rmse", "mse", "mae", "r2", "poisson_deviance", "pinball_0.9")],
    ),
    Scenario("raced", Rows(6000), [headline, checks.tuning, checks.selection], TUNED),
    # TPE draws its first eight trials at random, so it needs more than six.
    Scenario(
        "tpe", Rows(6000), [headline, checks.tuning], TUNED | {"search": "tpe", "trials": 12, "repeats": 1}
    ),
    Scenario("rules", Prices(5, 2500, shared=0.5), [checks.trading], base=RULES),
    Scenario("rules-trend", Prices(5, 2500, shared=0.5, trend=0.15), [checks.trading], base=RULES),
    Scenario("agents", Prices(1, 1500), [checks.trading, checks.votes_and_remedies], base=AGENTS),
    Scenario(
        "agents-seeds",
        Prices(1, 1500, trend=0.4, lasts=20),
        [checks.votes_and_remedies],
        base=AGENTS,
        same_train=True,
    ),
    Scenario("lightgbm-walks", WALKS, [headline, edge, drift], TIME, LIGHTGBM, share=0.25),
    Scenario("lightgbm-small", Rows(600), [headline, FINAL], base=LIGHTGBM, share=0.25),
]
