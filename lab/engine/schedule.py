"""Drives each sample's search: it answers from the store what it can, and queues the rest to be fitted."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache

from lab.core.keys import digest
from lab.core.task import EVAL, Pool, Split
from lab.engine.plan import Cell, Plan
from lab.engine.queue import CellQueue
from lab.engine.worker import score
from lab.search.rounds import Ask, Rounds, Told
from lab.store.database import DamagedError
from lab.store.store import CellResult, Store


@dataclass
class _Progress:
    """Of one sample's search."""

    search: Rounds[None]
    asked: list[tuple[Ask, str]] = field(default_factory=list)  # each with the key of its scores
    round: list[str] = field(default_factory=list)
    open: set[str] = field(default_factory=set)


class Schedule:
    def __init__(self, plan: Plan, store: Store) -> None:
        self.plan, self._store, self._task = plan, store, plan.study.task["name"]
        self.queue = CellQueue(plan.samples)
        self.damaged: list[tuple[int, Ask]] = []  # by the sample's position; they are fitted again
        self.rounds = 0
        self._told: dict[str, Told] = {}  # by the key of a cell's scores
        self._waiting: dict[str, set[int]] = defaultdict(set)  # likewise, the samples that asked for it
        self._keys: dict[tuple[str, int], str] = {}
        self._pools = lru_cache(maxsize=64)(self._pools_of)
        self._progress = [_Progress(plan.procedure(position)) for position in range(len(plan.samples))]
        for position in range(len(plan.samples)):
            self._advance(position)

    def asked(self, position: int) -> list[tuple[Ask, str]]:
        """What a sample's search has asked for so far, each with the key of its scores."""
        return self._progress[position].asked

    def finish(self, cell: Cell, result: CellResult) -> None:
        key = self._scores_key(cell)
        self._store.save_cell(cell.key, key, result, self._task, self._pools(cell.sample, cell.split))
        self.queue.finish(cell, result)
        self._tell(key, result)
        for position in sorted(self._waiting.pop(key)):
            self._progress[position].open.discard(key)
            self._advance(position)

    def _tell(self, key: str, result: CellResult) -> None:
        merit = self.plan.understanding.metric.sign * result.scores.get(EVAL, math.nan)
        self._told[key] = Told(merit, None if result.error else result.diagnostics | result.tuned)

    def _pools_of(self, position: int, split: Split) -> dict[str, Pool]:
        return self.plan.samples[position].pools(split)

    def _scores_key(self, cell: Cell) -> str:
        """Scores depend on more than outputs do: on the answers, and on the metric."""
        if (cell.key, cell.sample) not in self._keys:
            metric, pools = self.plan.understanding.metric, self._pools(cell.sample, cell.split)
            answers = {part: pool.key for part, pool in pools.items()}
            self._keys[cell.key, cell.sample] = digest(
                cell.key, metric.name, metric.version, answers, cell.tuned
            )
        return self._keys[cell.key, cell.sample]

    def _advance(self, position: int) -> None:
        progress = self._progress[position]
        while not progress.open:
            told = [self._told[key] for key in progress.round]
            try:
                asks = progress.search.send(told) if progress.asked else next(progress.search)
            except StopIteration:
                return
            self.rounds += 1
            progress.round = [self._ask(position, ask) for ask in asks]
            progress.asked += zip(asks, progress.round, strict=True)
            progress.open = {key for key in progress.round if key not in self._told}

    def _ask(self, position: int, ask: Ask) -> str:
        cell = self.plan.cell(position, ask)
        key = self._scores_key(cell)
        # Trials whose effective parameters are equal share their cells.
        if key not in self._told and key not in self._waiting:
            try:
                stored = self._recall(cell, key)
            except DamagedError:
                self.damaged.append((position, ask))
                stored = None
            self.queue.add(cell, stored)
            if stored:
                self._tell(key, stored)
        if key not in self._told:
            self._waiting[key].add(position)
        return key

    def _recall(self, cell: Cell, key: str) -> CellResult | None:
        """A stored cell, checked in full and scored by this run's metric."""
        record, pools = self._store.cell(cell.key), self._pools(cell.sample, cell.split)
        if not record:
            return None
        outputs = {part: self._store.output(cell.key, record, part) for part in pools}
        self._store.files(cell.key, record)
        result = CellResult(record["seconds"], record["diagnostics"], outputs)
        scored = self._store.scores(key) or {}
        if "scores" in scored:
            result.scores, result.tuned = scored["scores"], scored.get("tuned", {})
            self._store.save_pools(self._task, pools.values())
        else:
            score(result, cell, pools)
            self._store.save_scores(cell.key, key, result, self._task, pools)
        return result
