"""How a run is written into the store, and read back as the evidence that the analysis takes."""

import platform
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache, lru_cache, partial
from importlib import metadata
from typing import Any

import numpy as np

from lab.analysis.evidence import Evidence, Fit, Fold, Run
from lab.api.answers import Answers, ask_all, describe, replaying
from lab.core.keys import digest
from lab.core.metric import Metric, stored_metric
from lab.core.study import Study, Trial
from lab.core.task import MODEL, SEARCH, Pool, Understanding
from lab.engine.schedule import Schedule
from lab.errors import InputError
from lab.store.codec import to_json
from lab.store.database import DamagedError
from lab.store.store import Record, Store, cell_keys

LIBRARIES = ("overfit-lab", "numpy", "pandas", "scipy", "scikit-learn", "lightgbm", "numba", "jax", "arch")


class NothingFinishedError(InputError):
    """No cell of the run has a result."""


class UnansweredError(NothingFinishedError):
    """The run has not come to store its external metric's results. Its cells are still of use."""


class Recorder:
    """Keeps a run's record up to date with what its searches have asked for."""

    def __init__(self, schedule: Schedule, store: Store, budget: str, command: str) -> None:
        plan, metric = schedule.plan, schedule.plan.understanding.metric
        self._schedule, self._store, self._rounds = schedule, store, -1
        self._answers = Answers(source=metric)
        self._record = {
            "study": plan.study.model_dump(),
            "understanding": vars(plan.understanding) | {"metric": describe(metric)},
            "trials": len(plan.trials),
            "repeats": plan.repeats,
            "budget": budget,
            "command": command,
            "versions": {"python": platform.python_version(), **_versions()},
            "started": _now(),
        }
        first_cells = [schedule.asked(position)[0][1] for position in range(len(plan.samples))]
        self._identity = digest(to_json(self._record["study"]), len(plan.trials), plan.repeats, first_cells)

    def save(self) -> None:
        ended = self._schedule.queue.is_empty
        if ended or self._rounds != self._schedule.rounds:
            self._rounds = self._schedule.rounds
            samples = [self._sample(position) for position in range(len(self._schedule.plan.samples))]
            record = self._record | {"samples": samples, "ended": ended}
            if ended and self._schedule.plan.understanding.metric.external:
                with suppress(NothingFinishedError):
                    ask_all(read_run(self._store, record, self._answers), self._answers)
                record["answers"] = self._answers.known
            self._store.save_run(self._identity, record)

    def discard(self) -> None:
        """So that no later command reports on this run."""
        self._store.drop_run(self._identity)

    def _sample(self, position: int) -> Record:
        roles: dict[str, dict[int, Record]] = defaultdict(dict)
        for ask, key in self._schedule.asked(position):
            if ask.trial.number not in roles[ask.role]:
                roles[ask.role][ask.trial.number] = {"trial": vars(ask.trial), "cells": []}
            roles[ask.role][ask.trial.number]["cells"].append(key)
        sample = self._schedule.plan.samples[position]
        names = ("size", "draw", "fold", "final", "eval_to_fit", "refits", "notes", "warnings")
        return {name: getattr(sample, name) for name in names} | {
            "roles": {role: list(entries.values()) for role, entries in roles.items()}
        }


@cache
def _versions() -> dict[str, str]:
    return {name: found.version for name in LIBRARIES for found in metadata.distributions(name=name)}


def _now() -> str:
    return datetime.now().astimezone().isoformat(" ", "seconds")


def read_run(store: Store, record: Record, answers: Answers | None = None) -> Run:
    """A run, as far as it has come. An external metric gives the `answers`, by default those it stored."""
    named = record["understanding"]["metric"]
    if not named.get("external"):
        metric = replace(stored_metric(named["name"]), label=named["label"])
    elif record["ended"]:
        metric = replaying(named, answers or Answers(record.get("answers", {})))
    else:
        raise UnansweredError(
            f"The metric {named['name']} comes from outside the lab, so its results are stored when the run "
            "ends. Run the study again into this folder to finish it."
        )
    reader = _Reader(store, metric, bool(record["ended"]))
    groups: list[list[Record]] = []
    for sample in record["samples"]:
        groups += [[]] * (sample["fold"] == 0)
        groups[-1].append(sample)
    samples = [evidence for evidence in map(reader.evidence, groups) if evidence]
    if not samples:
        raise NothingFinishedError(
            f"No cell succeeded. The first failed with: {reader.failures[0]['error']}"
            if reader.failures and not reader.succeeded
            else "Too few cells of this run have finished, so there is no report."
        )
    return Run(
        study=Study.parse(record["study"]),
        understanding=Understanding(**record["understanding"] | {"metric": reader.metric}),
        samples=samples,
        budget=record["budget"],
        planned_trials=record["trials"],
        planned_repeats=record["repeats"],
        failures=reader.failures,
        command=record["command"],
        versions=record["versions"],
        planned_cells=sum(
            len(entry["cells"]) for each in record["samples"] for entry in each["roles"][SEARCH]
        ),
        ended=record["ended"] is not False,  # None in format 1
    )


def count_finished(store: Store, record: Record) -> int:
    return sum("cell" in (store.scores(key) or {}) for key in cell_keys(record))


def largest_whole_study(finished: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """How many repeats of each trial to analyse, given how many it was `asked` and has `finished` in a row.

    A search that is cut short must not favour the trials that happened to get further. So repeats count up
    to the limit that keeps the most cells, and a trial that falls short of it is left out.
    """
    wanted = np.minimum(asked, np.arange(1, asked.max() + 1)[:, None])
    kept = np.where(finished >= wanted, wanted, 0)
    return kept[kept.sum(axis=1).argmax()]


class _Reader:
    def __init__(self, store: Store, metric: Metric, ended: bool) -> None:
        self.store, self.metric, self.ended = store, metric, ended
        self.failures: list[dict[str, Any]] = []
        self.succeeded = False
        self._pool = lru_cache(maxsize=64)(partial(store.pool, metric=metric))

    def evidence(self, samples: list[Record]) -> Evidence | None:
        """Of one size and draw, once each of its folds has a result."""
        folds = [self._fold(sample) for sample in samples]
        final = folds.pop() if samples[-1]["final"] else None
        if not all(folds):
            return None
        notes, warnings = (
            tuple(dict.fromkeys(text for sample in samples for text in sample[kind]))
            for kind in ("notes", "warnings")
        )
        return Evidence(
            samples[0]["size"],
            samples[0]["draw"],
            list(filter(None, folds)),
            final,
            notes,
            warnings,
            refitted=MODEL in samples[0].get("refits", [MODEL]),
        )

    def _fold(self, sample: Record) -> Fold | None:
        roles = {role: fold for role in sample["roles"] if (fold := self._role(sample, role))}
        search = roles.pop(SEARCH, None)
        return search and replace(search, references=roles)

    def _role(self, sample: Record, role: str) -> Fold | None:
        entries, place = sample["roles"][role], {"size": sample["size"], "draw": sample["draw"]}
        fits = [
            [
                self._fit(key, role, place | {"trial": entry["trial"]["number"], "repeat": repeat})
                for repeat, key in enumerate(entry["cells"])
            ]
            for entry in entries
        ]
        finished = np.array([[*row, None].index(None) for row in fits])
        counts = largest_whole_study(finished, np.array([len(row) for row in fits]))
        kept = np.flatnonzero(counts)
        trials = [Trial(**entries[at]["trial"]) for at in kept]
        whole = [list(filter(None, fits[at][: counts[at]])) for at in kept]
        return Fold(trials, whole, sample["eval_to_fit"]) if trials else None

    def _fit(self, key: str, role: str, place: dict[str, int]) -> Fit | None:
        def checked(read: Any, *arguments: Any) -> Any:
            try:
                return read(*arguments)
            except DamagedError as error:
                raise DamagedError(
                    f"{error} That affects trial {place['trial']}, repeat {place['repeat']}, at size "
                    f"{place['size']:,}. Run the study again into this folder to refit the damaged cells."
                ) from None

        scores = checked(self.store.scores, key, self.ended)
        if not scores or "error" in scores:
            lead = "" if role == SEARCH else f"The {role} fit: "
            self.failures += [place | {"error": lead + scores["error"]}] if scores else []
            return None
        cell, pools = checked(self.store.cell, scores["cell"], True), scores["pools"]
        self.succeeded = True
        tuned = scores.get("tuned", {})

        def pool(part: str) -> Pool:
            return checked(self._pool, pools[part])

        def output(part: str) -> np.ndarray:
            stored = checked(self.store.output, scores["cell"], cell, part)
            return pool(part).adjusted(stored, tuned, part) if tuned else stored

        return Fit(
            scores["scores"],
            cell["seconds"],
            cell["diagnostics"] | tuned,
            pools,
            output,
            pool,
            partial(checked, self.store.files, scores["cell"], cell),
        )
