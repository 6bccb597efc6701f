"""Runs a problem's cells on the engine, and corrects the winner's score."""

import math
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from lab.analysis.correction import WIDENING, corrected_score, eval_units, weighted_mean
from lab.analysis.evidence import Fit, Fold
from lab.analysis.selection import EvalData
from lab.core.keys import derive_rng
from lab.core.study import Study, Trial
from lab.core.task import EVAL, RESAMPLES, Split, Understanding
from lab.engine.plan import Plan
from lab.engine.runner import run_cells, start_workers
from lab.engine.schedule import Schedule
from lab.searchcv.learner import CandidateLearner, Problem
from lab.searchcv.sample import ROWS, SCORE, SplitsSample
from lab.stats.bootstrap import standard_error
from lab.stats.estimate import Estimate, Student
from lab.stats.reasons import Why
from lab.stats.repeats import mean
from lab.stats.search import best
from lab.store.store import Store, writing

VOTES = 6  # that a blend gives out among the finalists


@dataclass(frozen=True, eq=False)
class Cells:
    """A finished search. Its outputs can be read only while its store is open."""

    store: Store
    sample: SplitsSample
    records: list[list[dict[str, Any]]]  # [candidate][split], as far as it came: its scores, or its `error`

    def diagnostics(self) -> list[list[dict[str, Any]]]:
        """Likewise, what scikit-learn found of each cell, or its `error`."""
        return [[each.get("diagnostics", each) for each in row] for row in self.records]

    def expected_score(self) -> Estimate:
        """From resampled rows if our metric gives the scorer's numbers, or else from resampled splits."""
        if (by_row := self._by_row) is not None and (found := _by_rows(by_row)).has_interval:
            assert by_row.pools is not None
            low, high = sorted(by_row.sign * end for end in by_row.pools[0].metric.bounds)
            return found.within((low, high))
        return Estimate.null(Why.NO_EVAL) if self._by_split is None else _by_splits(self._by_split)

    def blend(self) -> dict[int, float] | None:
        """Weights for the finalists, by forward selection from the leader (Caruana et al. 2004).

        Each vote goes to the one that makes the best mean on the eval rows. None where their outputs are
        not kept, or are decisions, which cannot be averaged.
        """
        data = self._by_row
        if data is None or data.pools is None or data.pools[0].metric.decides:
            return None
        pools = data.pools
        finalists = [int(trial) for trial in data.order if data.reached[trial] == len(pools)]

        def score(votes: list[int]) -> float:
            said = [np.mean([data.output(vote, at) for vote in votes], axis=0) for at in range(len(pools))]
            return data.sign * float(mean(np.array([pool.score(said[at]) for at, pool in enumerate(pools)])))

        votes = finalists[:1]
        while len(votes) < VOTES:
            votes.append(finalists[best(np.array([score([*votes, trial]) for trial in finalists]))])
        return {self._sound[trial]: count / VOTES for trial, count in Counter(votes).items()}

    @cached_property
    def _sound(self) -> list[int]:
        """The candidates that never failed."""
        return [at for at, row in enumerate(self.records) if not any("error" in each for each in row)]

    @cached_property
    def _by_split(self) -> EvalData | None:
        """None if no candidate has a score."""
        data = EvalData.of(self._fold(EVAL), 1) if self._sound else None
        return data if data is not None and len(data.order) else None

    @cached_property
    def _by_row(self) -> EvalData | None:
        """None unless our metric gives the scorer's numbers."""
        metric = getattr(self.sample.pools(Split(0, 0)).get(ROWS), "metric", None)
        if metric is None or self._by_split is None:
            return None
        data = EvalData.of(self._fold(ROWS), metric.sign)
        agrees = np.allclose(data.scores, self._by_split.scores, rtol=1e-3, atol=0, equal_nan=True)
        return data if agrees else None

    def _fold(self, part: str) -> Fold:
        """Of the sound candidates, with `part` as their eval part."""

        def fit(split: int, record: dict[str, Any]) -> Fit:
            pool = self.sample.pools(Split(split, 0))[part]
            output = cache(partial(self.store.output, record["cell"], record, part))
            score = {EVAL: record["scores"][part]}
            return Fit(score, record["seconds"], {}, {EVAL: pool.key}, lambda _: output(), lambda _: pool)

        fits = [[fit(*cell) for cell in enumerate(self.records[at])] for at in self._sound]
        return Fold([Trial(at, {}) for at in self._sound], fits, self.sample.eval_to_fit)


def _by_rows(data: EvalData) -> Estimate:
    """The corrected score, with an interval no narrower than the winner's own.

    The correction averages over many winners, which is steadier than the one that the user takes away.
    """
    assert data.pools is not None
    drawn = data.pools[0].draw_weights(RESAMPLES, derive_rng("the winner's own"))
    spread = WIDENING * standard_error(weighted_mean(data, data.order[0], drawn), units := eval_units(data))
    found = corrected_score(data)
    own = Student(found.number, spread, units - 1).estimate() if found.has_interval else found
    return max(found, own, key=lambda each: (each.high or 0) - (each.low or 0))


def _by_splits(data: EvalData) -> Estimate:
    """The corrected score, with the winner's corrected t for as many splits as that score rests on."""
    scores = data.scores[data.order[0]]
    own = data.repeats.estimate(scores)
    value = corrected_score(data).number if len(data.order) > 1 else own.number
    if math.isnan(value):
        return Estimate.null(Why.UNDEFINED)
    late = len(scores) - data.reached[data.reached < len(scores)].max(initial=0)
    wider = math.sqrt((1 / late + data.repeats.eval_to_fit) / (1 / len(scores) + data.repeats.eval_to_fit))
    low, high = (None if end is None else value + wider * (end - own.number) for end in (own.low, own.high))
    return replace(own, value=value, low=low, high=high)


@contextmanager
def searched(
    problem: Problem, sample: SplitsSample, *, race: bool, jobs: int, strict: bool
) -> Iterator[Cells]:
    """With `strict`, the first failed fit raises its own exception."""
    learner = CandidateLearner({"problem": problem})
    names = {"name": learner.task}
    study = Study.parse({"name": "SearchCV", "task": names, "learner": names, "race": race, "references": ()})
    trials = [Trial(at, {"candidate": at}) for at in range(len(problem.candidates))]
    plan = Plan(study, Understanding(SCORE), {"": learner}, [sample], trials, len(problem.splits))
    with tempfile.TemporaryDirectory(prefix="lab-") as folder, writing(Path(folder)) as store:
        schedule = Schedule(plan, store)
        with closing(start_workers(plan, len(schedule.queue.missing), jobs, None)) as workers:
            for _ in run_cells(schedule, workers):
                if strict and schedule.queue.failed:
                    break
        records: list[list[dict[str, Any]]] = [[] for _ in trials]
        for ask, key in schedule.asked(0):
            record = store.scores(key) or {}
            if strict and "error" in record:
                learner.fit(ask.repeat, ask.trial.params, 0, 1)  # the engine keeps only the message
                raise ValueError(record["error"])
            cell = store.cell(record["cell"]) if "cell" in record else None
            records[ask.trial.number].append(record | (cell or {}))
        yield Cells(store, sample, records)
