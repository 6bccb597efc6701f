"""What the analysis works on: the finished cells of one run, as arrays."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from lab.core.keys import digest
from lab.core.study import Study, Trial
from lab.core.task import EVAL, Pool, Understanding
from lab.stats.reasons import Why
from lab.stats.repeats import Repeats


@dataclass(frozen=True, eq=False)
class Fit:
    """A finished cell. Outputs are read on demand, so do not hoard them."""

    scores: dict[str, float]  # by part, of this single model, in the metric's own direction
    seconds: float
    diagnostics: dict[str, Any]
    pool_keys: dict[str, str]  # by part; equal for equal pools
    output: Callable[[str], np.ndarray]  # by part
    pool: Callable[[str], Pool]  # by part
    files: Callable[[], dict[str, bytes]] = dict  # of a final model, as its learner saved them


@dataclass(frozen=True, eq=False)
class Fold:
    """The search on one train period. Trials are indexed by position, and each has at least one repeat."""

    trials: list[Trial]
    fits: list[list[Fit]]  # [trial][repeat]; trials may have different numbers of repeats
    eval_to_fit: float
    references: dict[str, "Fold"] = field(default_factory=dict)  # fitted outside the search, by their role

    @cached_property
    def reached(self) -> np.ndarray:
        """Each trial's number of repeats."""
        return np.array([len(fits) for fits in self.fits])

    @property
    def repeats(self) -> int:
        """The most that a trial has."""
        return int(self.reached.max())

    @property
    def raced(self) -> bool:
        """Whether some trials got fewer repeats than others."""
        return bool(np.ptp(self.reached))

    @property
    def cells(self) -> int:
        return int(self.reached.sum())

    @cached_property
    def learnt(self) -> np.ndarray:
        """For each trial, whether any of its fits learnt something. One that does not say so did."""
        return np.array([any(cell.get("learnt", True) for cell in cells) for cells in self.diagnostics])

    @cached_property
    def splits(self) -> Repeats:
        """Which repeats share their eval rows, for the corrected t."""
        seen: dict[str, int] = {}
        keys = (fit.pool_keys[EVAL] for fit in max(self.fits, key=len))
        return Repeats(np.array([seen.setdefault(key, len(seen)) for key in keys]), self.eval_to_fit)

    @cached_property
    def scores(self) -> dict[str, np.ndarray]:
        """By part, trials x repeats; NaN beyond a trial's last repeat."""
        return {part: self._padded(lambda fit, at=part: fit.scores[at]) for part in self.fits[0][0].scores}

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

    def only(self, numbers: set[int], repeats: int | None = None) -> "Fold":
        """With these trials alone, and at most their first `repeats`."""
        kept = [at for at, trial in enumerate(self.trials) if trial.number in numbers]
        return replace(
            self, trials=[self.trials[at] for at in kept], fits=[self.fits[at][:repeats] for at in kept]
        )

    def _padded(self, value: Callable[..., float]) -> np.ndarray:
        table = np.full((len(self.fits), self.repeats), np.nan)
        for row, fits in zip(table, self.fits, strict=True):
            row[: len(fits)] = [value(fit) for fit in fits]
        return table


@dataclass(frozen=True, eq=False)
class Evidence:
    """The cells of one size and draw. A trial that some fold lacks is left out, so positions are shared."""

    size: int
    draw: int
    folds: list[Fold]  # each with its own test period; never empty
    final: Fold | None = None  # with several folds, a last search on all rows, which has no test part
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    refitted: bool = True  # False: a model is made just as the selected trial was, and has its test score

    def __post_init__(self) -> None:
        shared = set.intersection(*({trial.number for trial in fold.trials} for fold in self.folds))
        object.__setattr__(self, "folds", [fold.only(shared) for fold in self.folds])

    @property
    def trials(self) -> list[Trial]:
        return self.folds[-1].trials

    @property
    def same_trials(self) -> bool:
        """Whether a trial has the same parameters in every search. TPE chooses them anew in each."""
        params = {trial.number: digest(trial.params) for trial in self.trials}
        every = (trial for search in self.searches for trial in search.trials if trial.number in params)
        return all(digest(trial.params) == params[trial.number] for trial in every)

    @property
    def last_search(self) -> Fold:
        """The search whose winner is the one to use."""
        return self.final or self.folds[-1]

    @property
    def searches(self) -> list[Fold]:
        return [*self.folds, self.final] if self.final else self.folds

    @property
    def repeats(self) -> int:
        """The most that a trial has."""
        return max(fold.repeats for fold in self.folds)

    @cached_property
    def block(self) -> "Evidence":
        """With only the repeats that every trial has, for comparisons repeat by repeat."""
        fewest = min(fold.reached.min() for fold in self.folds)
        numbers = {trial.number for trial in self.trials}
        return replace(self, folds=[fold.only(numbers, fewest) for fold in self.folds])

    @property
    def unrepeated(self) -> Why | None:
        """Why the search cannot be replayed with fewer repeats, if it cannot."""
        if self.repeats == 1:
            return Why.UNREPEATED
        return Why.RAGGED if self.block.repeats < self.repeats else None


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
    planned_cells: int = 0  # that its searches have asked for so far
    ended: bool = True  # its searches will ask for no more

    @property
    def notes(self) -> list[str]:
        of_samples = (note for sample in self.samples for note in sample.notes)
        return list(dict.fromkeys([*self.understanding.notes, *of_samples]))

    @property
    def cells(self) -> int:
        return sum(search.cells for sample in self.samples for search in sample.searches)

    @property
    def complete(self) -> bool:
        return self.ended and self.cells >= self.planned_cells
