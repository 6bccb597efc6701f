"""What another seed would have given: the search is run again on resamples of its trials and repeats.

A claim about a procedure ("tuning helps", "the top ten do better") must hold for the next seed too. So each
rerun selects for itself, its gain is scored on the whole test pool, and the spread of the gains is added to
the doubt about the test rows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from operator import iadd
from typing import NamedTuple

import numpy as np

from lab.analysis.evidence import Fold
from lab.analysis.pooled import Members, Pooled
from lab.analysis.selection import EvalData
from lab.core.keys import derive_rng, digest
from lab.stats.estimate import Estimate, t_quantile
from lab.stats.reasons import Fixed

RERUNS = 60
MAX_VALUES = 8_000_000  # of the reruns' outputs that are held at once, and as many of the cells'

Select = Callable[[EvalData], Members | None]  # None where the rule picks nothing


class Rerun(NamedTuple):
    """One fold's search on a resample."""

    data: EvalData  # its trials and repeats are those drawn, in the order drawn
    trials: np.ndarray  # their positions in the fold
    repeats: np.ndarray


def winner(data: EvalData) -> Members | None:
    return {int(data.order[0]): 1.0} if len(data.order) else None


class Reruns:
    """The reruns of the search behind `test`. `search` is the study's kind of search.

    Only a random search draws its trials again. A grid or a list keeps them, and draws its repeats.
    """

    def __init__(self, test: Pooled, search: str) -> None:
        self.test, self.search = test, search
        first = test.folds[0]
        self._drawn_trials = len(first.trials) if search == "random" else 1
        self._df = max(self._drawn_trials, first.repeats) - 1
        self._known: dict[tuple[Fold, ...], dict[str, float]] = {}  # scores, by the digest of their shares

    @cached_property
    def fixed(self) -> Fixed | None:
        """Why the search cannot be run again, if it cannot."""
        if self.search == "tpe":
            return Fixed.ADAPTIVE
        if any(fold.raced for fold in self.test.folds):
            return Fixed.RACED
        return None if self._df else Fixed.ONE_REPEAT

    def claim(self, gain: Estimate, rerun: Callable[[], np.ndarray], df: int = 0) -> Estimate:
        """`gain`, which holds the models fixed, as a claim about the procedure, where that can be made.

        `rerun` gives the same gain in each rerun, such as a difference of `scores` or of `of_rival`.
        `df` are the degrees of freedom, if it rests on fewer things than the search has trials or repeats.
        """
        if not gain.has_interval:
            return gain
        if self.fixed:
            return these_models(gain, self.fixed)
        gains = rerun()
        if np.isfinite(gains).mean() < 0.5:
            return these_models(gain, Fixed.NO_PICK)
        if gain.low == gain.high and not np.nanmax(np.abs(gains)):  # another seed may still pick otherwise
            return these_models(gain, Fixed.SAME_PICK)
        # A bootstrap's variance is short by (n - 1) / n.
        df = df or self._df
        spread = np.sqrt(np.var(gains[np.isfinite(gains)], ddof=1) * (df + 1) / df)
        return gain.widened(t_quantile(df) * float(spread))

    @cached_property
    def each(self) -> list[list[Rerun]]:
        """[rerun][fold]. Folds try the same trials, and several learners each keep their number of them."""
        rng, folds = derive_rng("reruns"), self.test.folds
        searches = [EvalData.of(fold, self.test.pool.metric.sign) for fold in folds]
        learners = np.array([trial.learner for trial in folds[0].trials])
        trials = np.tile(np.arange(len(learners)), (RERUNS, 1))
        for learner in np.unique(learners) if self._drawn_trials > 1 else ():
            own = np.flatnonzero(learners == learner)
            trials[:, own] = rng.choice(own, (RERUNS, len(own)))
        repeats = [rng.integers(fold.repeats, size=(RERUNS, fold.repeats)) for fold in folds]
        return [
            [
                Rerun(data.resampled(trials[at], drawn[at]), trials[at], drawn[at])
                for data, drawn in zip(searches, repeats, strict=True)
            ]
            for at in range(RERUNS)
        ]

    @cached_property
    def winners(self) -> np.ndarray:
        """The selected trial's bagged test score in each rerun."""
        return self.scores(winner)

    def scores(self, select: Select, repeats: slice = slice(None)) -> np.ndarray:
        """In each rerun, the bagged test score of what `select` picks, from these of the drawn repeats."""

        def shares(fold: Fold, rerun: Rerun) -> np.ndarray:
            cells, used = np.zeros((len(fold.trials), fold.repeats)), rerun.repeats[repeats]
            for at, weight in (select(rerun.data) or {}).items():
                cells[rerun.trials[at]] += weight * np.bincount(used, minlength=fold.repeats) / len(used)
            return cells

        folds = self.test.folds
        return self._score(
            folds, [[shares(*pair) for pair in zip(folds, row, strict=True)] for row in self.each]
        )

    def of_rival(self, folds: Sequence[Fold], picks: Sequence[Members]) -> np.ndarray:
        """As `scores`, for picks beside the search. If they have its repeats, they share those drawn."""

        def shares(fold: Fold, members: Members, rerun: Rerun) -> np.ndarray:
            cells = np.zeros((len(fold.trials), fold.repeats))
            for at, weight in members.items():
                count = len(fold.fits[at])
                used = rerun.repeats if count == len(rerun.repeats) else np.arange(count)
                cells[at, :count] = weight * np.bincount(used, minlength=count) / count
            return cells

        return self._score(
            folds, [[shares(*it) for it in zip(folds, picks, row, strict=True)] for row in self.each]
        )

    def _score(self, folds: Sequence[Fold], shares: list[list[np.ndarray]]) -> np.ndarray:
        """`shares[rerun][fold]` is each cell's weight in the output. Many reruns and rules pick alike."""
        pool, known = self.test.pool, self._known.setdefault(tuple(folds), {})
        keys = [digest(row) if all(cells.any() for cells in row) else "" for row in shares]
        new = [*{key: n for n, key in enumerate(keys) if key and key not in known}.values()]
        size = max(MAX_VALUES // math.prod(pool.shape), 1)
        for batch in (new[start : start + size] for start in range(0, len(new), size)):
            parts = [
                self._outputs(fold, np.array([shares[n][at] for n in batch]), size)
                for at, fold in enumerate(folds)
            ]
            for n, *output in zip(batch, *parts, strict=True):
                known[keys[n]] = pool.score(np.concatenate(output))
        return np.array([known.get(key, np.nan) for key in keys])

    def _outputs(self, fold: Fold, shares: np.ndarray, size: int) -> np.ndarray:
        """`shares` is reruns x trials x repeats. Each cell is read once, and `size` of them at a time."""
        used = np.argwhere(shares.any(axis=0))

        def share_of(cells: np.ndarray) -> np.ndarray:
            outputs = np.array([fold.output(self.test.part, *cell) for cell in cells.tolist()], np.float64)
            return np.tensordot(shares[:, *cells.T], outputs, 1)

        return reduce(iadd, (share_of(used[start : start + size]) for start in range(0, len(used), size)))


def these_models(gain: Estimate, why: Fixed) -> Estimate:
    """Marks an interval that holds the models fixed, where a reader might take it for the procedure's."""
    return replace(gain, reason=why) if gain.has_interval else gain
