"""The cells that are still to run: which goes next, and how long the rest will take."""

import time
from collections import Counter, defaultdict
from statistics import fmean

from lab.core.task import Sample
from lab.engine.plan import Cell
from lab.store.store import CellResult

Kind = tuple[int, str]  # cells of one size and one trial take about as long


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
        return self._sizes[cell.sample], repr((cell.learner, cell.params))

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

    def seconds_left(self, slots: int) -> float | None:
        """From each trial's own cells so far; else from other trials', in proportion to the size."""
        known = {kind: fmean(seconds) for kind, seconds in self._seconds.items()}
        if not known:
            return None
        per_row = fmean(seconds / size for (size, _), seconds in known.items())
        typical = {
            size: fmean([seconds for kind, seconds in known.items() if kind[0] == size] or [per_row * size])
            for size in set(self._sizes)
        }
        cost = {kind: known.get(kind, typical[kind[0]]) for kind in self._open}
        total = sum(cost[kind] * count for kind, count in self._open.items())
        running = list(self._started.items())[:slots]
        spent = sum(min(time.monotonic() - start, cost[self._kind(cell)]) for cell, start in running)
        return (total - spent) / max(min(slots, self._open.total()), 1)
