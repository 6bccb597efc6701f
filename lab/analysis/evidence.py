"""What the analysis works on: the finished cells of one run, as arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from lab.core.study import Study
from lab.core.task import Pool, Understanding
from lab.search.trials import Trial


@dataclass(frozen=True, eq=False)
class Evidence:
    """One sample's cells: every trial here has every repeat. Trials are indexed by position in `trials`."""

    size: int
    draw: int
    trials: list[Trial]
    scores: dict[str, np.ndarray]  # part -> trials x repeats, of single models, in the metric's own direction
    seconds: np.ndarray  # trials x repeats
    diagnostics: list[list[dict[str, Any]]]  # [trial][repeat]
    output: Callable[[str, int, int], np.ndarray]  # (part, trial, repeat); read on demand, so do not hoard
    pool: Callable[[str, int, int], Pool]  # (part, trial, repeat)
    paired: bool  # all trials share each repeat's eval rows
    eval_to_fit: float
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def repeats(self) -> int:
        return self.seconds.shape[1]

    def position(self, trial_number: int) -> int:
        return [trial.number for trial in self.trials].index(trial_number)

    def bagged(self, part: str, trial: int) -> np.ndarray:
        """A trial's output on a part that all repeats share, averaged over its repeats."""
        total = self.output(part, trial, 0).astype(np.float64)
        for repeat in range(1, self.repeats):
            total += self.output(part, trial, repeat)
        return total / self.repeats


@dataclass(frozen=True, eq=False)
class Run:
    """A study as it was run, with what it has finished so far."""

    study: Study
    understanding: Understanding
    samples: list[Evidence]  # by size, then draw; never empty
    budget: str  # "quick", "full" or "custom"
    planned_trials: int
    planned_repeats: int
    failures: list[dict[str, Any]] = field(default_factory=list)  # size, draw, trial, repeat and error
    command: str = ""
    versions: dict[str, str] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        of_samples = (note for sample in self.samples for note in sample.notes)
        return list(dict.fromkeys([*self.understanding.notes, *of_samples]))

    @property
    def planned_samples(self) -> int:
        return max(len(self.study.size), 1) * self.study.draws
