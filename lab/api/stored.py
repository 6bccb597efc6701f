"""How a run is written into the store, and read back as the evidence that the analysis takes."""

import platform
from collections import defaultdict
from dataclasses import asdict, replace
from functools import lru_cache, partial
from importlib import metadata
from typing import Any

import numpy as np

from lab.analysis.evidence import Evidence, Fit, Fold, Run
from lab.core.metric import Metric
from lab.core.registry import METRICS
from lab.core.study import Study
from lab.core.task import Understanding
from lab.engine.plan import Plan
from lab.errors import InputError
from lab.search.trials import Trial
from lab.store.records import CellRecord
from lab.store.store import Store

LIBRARIES = ("overfit-lab", "numpy", "pandas", "scipy", "scikit-learn", "lightgbm", "numba", "jax", "arch")

RunRecord = dict[str, Any]


class NothingFinishedError(InputError):
    """No cell of the run has a result."""


def describe_run(plan: Plan, understanding: Understanding, budget: str, command: str) -> RunRecord:
    keys: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
    for cell in plan.cells:
        keys[cell.sample][cell.trial].append(cell.key)
    return {
        "study": plan.study.model_dump(),
        "understanding": asdict(understanding)
        | {"metric": {name: getattr(understanding.metric, name) for name in ("name", "label")}},
        "trials": [asdict(trial) for trial in plan.trials],
        "repeats": plan.repeats,
        "samples": [
            {
                "size": sample.size,
                "draw": sample.draw,
                "eval_to_fit": sample.eval_to_fit,
                "notes": sample.notes,
                "warnings": sample.warnings,
                "cells": list(keys[position].values()),  # [trial][repeat]
            }
            for position, sample in enumerate(plan.samples)
        ],
        "budget": budget,
        "command": command,
        "versions": {"python": platform.python_version(), **_versions()},
    }


def _versions() -> dict[str, str]:
    return {name: found.version for name in LIBRARIES for found in metadata.distributions(name=name)}


def read_run(store: Store) -> Run:
    """The latest run, as far as it has come."""
    record = store.latest_run()
    trials = [Trial(**trial) for trial in record["trials"]]
    named = record["understanding"]["metric"]
    metric = replace(METRICS[named["name"]], label=named["label"])
    samples, failures = [], []
    for sample in record["samples"]:
        cells = store.cells(key for keys in sample["cells"] for key in keys)
        if evidence := _evidence(store, sample, trials, cells, metric):
            samples.append(evidence)
        failures += [
            {
                "size": sample["size"],
                "draw": sample["draw"],
                "trial": trial,
                "repeat": repeat,
                "error": cell.error,
            }
            for trial, keys in enumerate(sample["cells"])
            for repeat, cell in enumerate(map(cells.get, keys))
            if cell and cell.error
        ]
    if failures and not samples:
        raise NothingFinishedError(f"No cell succeeded. The first failed with: {failures[0]['error']}")
    if not samples:
        raise NothingFinishedError(
            f"No cell of the latest run in {store.path.parent} has finished, so there is no report."
        )
    return Run(
        study=Study.parse(record["study"]),
        understanding=Understanding(**record["understanding"] | {"metric": metric}),
        samples=samples,
        budget=record["budget"],
        planned_trials=len(trials),
        planned_repeats=record["repeats"],
        failures=failures,
        command=record["command"],
        versions=record["versions"],
    )


def largest_whole_study(finished: np.ndarray) -> tuple[np.ndarray, int]:
    """Of trials x repeats, the trials and the number of leading repeats that hold the most finished cells."""
    whole = np.logical_and.accumulate(finished, axis=1)
    cells = whole.sum(axis=0) * np.arange(1, whole.shape[1] + 1)
    repeats = int(cells.argmax()) + 1
    return np.flatnonzero(whole[:, repeats - 1]), repeats


def _evidence(
    store: Store, sample: RunRecord, trials: list[Trial], cells: dict[str, CellRecord], metric: Metric
) -> Evidence | None:
    finished = np.array([[key in cells and not cells[key].error for key in keys] for keys in sample["cells"]])
    kept, repeats = largest_whole_study(finished)
    if not len(kept):
        return None
    keys = [sample["cells"][trial][:repeats] for trial in kept]
    stored_pool = lru_cache(maxsize=64)(partial(store.pool, metric=metric))

    def fit(key: str) -> Fit:
        cell = cells[key]
        pools = {part: store.pool_key(key, part) for part in cell.scores}
        return Fit(
            cell.scores,
            cell.seconds,
            cell.diagnostics,
            pools,
            partial(store.output, key),
            lambda part: stored_pool(pools[part]),
        )

    fold = Fold(
        [trials[trial] for trial in kept], [[fit(key) for key in row] for row in keys], sample["eval_to_fit"]
    )
    return Evidence(
        sample["size"], sample["draw"], [fold], None, tuple(sample["notes"]), tuple(sample["warnings"])
    )
