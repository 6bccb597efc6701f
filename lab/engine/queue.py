"""The cells that are still to run: which goes next, and how long the rest will take."""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from statistics import fmean

from lab.core.task import Refit, Sample
from lab.engine.plan import Cell
from lab.store.store import CellResult

Kind = tuple[int, Refit, str]  # cells of one size and one trial take about as long
# In cells of its search, until one has been timed. It grows three times the trees, on at least as many rows.
COST: dict[Refit, float] = {"": 1, "half": 2, "train": 4, "all": 4}


class CellQueue:
    def __init__(self, samples: list[Sample]) -> None:
        self._sizes = [sample.size for sample in samples]
        self._seconds: dict[Kind, list[float]] = defaultdict(list)
        self._started: dict[Cell, float] = {}
        self._current: list[Cell] = []
        self._later: dict[int, list[Cell]] = defaultdict(list)  # by repeat
        self._open: Counter[Kind] = Counter()
        self._open_repeats: Counter[int] = Counter()
        self.missing: list[Cell] = []  # all that the store lacked, finished since or not
        self.done = self.failed = 0

    def _kind(self, cell: Cell) -> Kind:
        return self._sizes[cell.sample], cell.split.refit, repr((cell.learner, cell.params))

    @property
    def is_empty(self) -> bool:
        return self.done + self.failed == len(self.missing)

    @property
    def past_first_repeat(self) -> bool:
        return not self._open_repeats[0]

    @property
    def any_succeeded(self) -> bool:
        return bool(self._seconds)

    def add(self, cell: Cell, stored: CellResult | None) -> None:
        """A stored cell only informs the estimate of the time left."""
        if stored:
            self._seconds[self._kind(cell)].append(stored.seconds)
        else:
            self.missing.append(cell)
            self._later[cell.split.repeat].append(cell)
            self._open[self._kind(cell)] += 1
            self._open_repeats[cell.split.repeat] += 1

    def take(self) -> Cell | None:
        """Repeat by repeat, so that an interrupted study is a smaller whole study."""
        if not self._current and self._later:
            # Slow cells first, so that no core idles at the end. Popping reverses the order.
            cells = self._later.pop(min(self._later))[::-1]
            self._current = sorted(cells, key=lambda cell: fmean(self._seconds.get(self._kind(cell), [0])))
        if not self._current:
            return None
        cell = self._current.pop()
        self._started[cell] = time.monotonic()
        return cell

    def finish(self, cell: Cell, result: CellResult) -> None:
        del self._started[cell]
        self._open[self._kind(cell)] -= 1
        self._open_repeats[cell.split.repeat] -= 1
        if result.error:
            self.failed += 1
        else:
            self.done += 1
            self._seconds[self._kind(cell)].append(result.seconds)

    def seconds_left(self, slots: int, later: Mapping[tuple[int, Refit], int] | None = None) -> float | None:
        """From each trial's own cells so far; else from other trials', in proportion to the size.

        `later` counts the cells that later rounds will ask for, by their sample and the rows of a refit.
        """
        known = {kind: fmean(seconds) for kind, seconds in self._seconds.items()}
        if not known:
            return None
        plain = [(size, seconds / COST[refit]) for (size, refit, _), seconds in known.items()]
        per_row = fmean(seconds / size for size, seconds in plain)
        typical = {
            size: fmean([seconds for own, seconds in plain if own == size] or [per_row * size])
            for size in set(self._sizes)
        }
        counts = self._open.copy()
        for (position, refit), count in (later or {}).items():
            counts[self._sizes[position], refit, ""] += count
        cost = {kind: known.get(kind, typical[kind[0]] * COST[kind[1]]) for kind in counts}
        total = sum(cost[kind] * count for kind, count in counts.items())
        running = list(self._started.items())[:slots]
        spent = sum(min(time.monotonic() - start, cost[self._kind(cell)]) for cell, start in running)
        return (total - spent) / max(min(slots, counts.total()), 1)
