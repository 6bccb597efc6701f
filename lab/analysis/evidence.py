"""What the analysis works on: the finished cells of one run, as arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lab.core.study import Study
from lab.core.task import EVAL, Pool, Understanding
from lab.search.trials import Trial


@dataclass(frozen=True, eq=False)
class Fit:
    """A finished cell. Outputs are read on demand, so do not hoard them."""

    scores: dict[str, float]  # by part, of this single model, in the metric's own direction
    seconds: float
    diagnostics: dict[str, Any]
    pool_keys: dict[str, str]  # by part; equal for equal pools
    output: Callable[[str], np.ndarray]  # by part
    pool: Callable[[str], Pool]  # by part


@dataclass(frozen=True, eq=False)
class Fold:
    """The search on one train period. Trials are indexed by position, and each has at least one repeat."""

    trials: list[Trial]
    fits: list[list[Fit]]  # [trial][repeat]; trials may have different numbers of repeats
    eval_to_fit: float
    references: dict[str, "Fold"] = field(default_factory=dict)  # fitted outside the search, by their role

    @cached_property
    def repeats(self) -> int:
        """The most that a trial has."""
        return max(map(len, self.fits))

    @cached_property
    def scores(self) -> dict[str, np.ndarray]:
        """By part, trials x repeats; NaN beyond a trial's last repeat."""
        return {
            part: self._padded(lambda fit, part=part: fit.scores[part]) for part in self.fits[0][0].scores
        }

    @cached_property
    def seconds(self) -> np.ndarray:
        return self._padded(lambda fit: fit.seconds)

    @cached_property
    def diagnostics(self) -> list[list[dict[str, Any]]]:
        return [[fit.diagnostics for fit in fits] for fits in self.fits]

    @cached_property
    def paired(self) -> bool:
        """Whether all trials share each repeat's eval rows."""
        keys = {(repeat, fit.pool_keys[EVAL]) for fits in self.fits for repeat, fit in enumerate(fits)}
        return len(keys) == self.repeats

    def output(self, part: str, trial: int, repeat: int) -> np.ndarray:
        return self.fits[trial][repeat].output(part)

    def pool(self, part: str, trial: int, repeat: int) -> Pool:
        return self.fits[trial][repeat].pool(part)

    def position(self, trial_number: int) -> int:
        return [trial.number for trial in self.trials].index(trial_number)

    def bagged(self, part: str, trial: int) -> np.ndarray:
        """A trial's output on a part that all repeats share, averaged over its repeats."""
        first, *others = self.fits[trial]
        total = first.output(part).astype(np.float64)
        for fit in others:
            total += fit.output(part)
        return total / len(self.fits[trial])

    def _padded(self, value: Callable[..., float]) -> np.ndarray:
        table = np.full((len(self.fits), self.repeats), np.nan)
        for row, fits in zip(table, self.fits, strict=True):
            row[: len(fits)] = [value(fit) for fit in fits]
        return table


@dataclass(frozen=True, eq=False)
class Evidence:
    """The cells of one size and draw."""

    size: int
    draw: int
    folds: list[Fold]  # each with its own test period; never empty
    final: Fold | None = None  # with several folds, a last search on all rows, which has no test part
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.folds[0], name)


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
