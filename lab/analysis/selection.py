"""Rules that pick one trial. They are given eval data only, turned so that higher is better."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from lab.analysis.evidence import Fold
from lab.core.settings import Params
from lab.core.space import Dimension
from lab.core.task import EVAL, Pool
from lab.stats.estimate import ALPHA, Missing
from lab.stats.reasons import Why
from lab.stats.repeats import Repeats, mean
from lab.stats.search import best, merit, ranking

RACE_AFTER = 3  # observations that every trial gets before any is dropped


@dataclass(frozen=True, eq=False)
class EvalData:
    """All that a selection may see."""

    scores: np.ndarray  # trials x repeats; higher is better
    reached: np.ndarray  # each trial's number of repeats
    sign: int  # turns a pool's score the same way
    params: list[Params]
    repeats: Repeats
    output: Callable[[int, int], np.ndarray]  # (trial, repeat)
    pools: list[Pool] | None  # each repeat's; None when every trial has its own

    @classmethod
    def of(cls, fold: Fold, sign: int) -> "EvalData":
        return cls(
            scores=sign * fold.scores[EVAL],
            reached=fold.reached,
            sign=sign,
            params=[trial.params for trial in fold.trials],
            repeats=fold.splits,
            output=partial(fold.output, EVAL),
            pools=[fit.pool(EVAL) for fit in max(fold.fits, key=len)] if fold.paired else None,
        )

    @cached_property
    def means(self) -> np.ndarray:
        """A trial that a race dropped met only some eval rows, which may be easy or hard.

        So it stands as far from the finalists as it did on the repeats that it had.
        """
        finalists = mean(self.scores[self.reached == self.reached.max()], axis=0)
        shared = np.where(np.isnan(self.scores), np.nan, finalists)
        dropped = (self.reached < self.reached.max()) & (self.pools is not None)
        return mean(self.scores) + np.where(dropped, np.nan_to_num(mean(finalists) - mean(shared)), 0)

    def resampled(self, trials: np.ndarray, repeats: np.ndarray) -> "EvalData":
        """With these trials and repeats, which stand for fresh ones. All trials must have every repeat."""
        return replace(
            self,
            scores=self.scores[np.ix_(trials, repeats)],
            reached=self.reached[trials],
            params=[self.params[trial] for trial in trials],
            output=lambda trial, repeat: self.output(trials[trial], repeats[repeat]),
            pools=self.pools and [self.pools[repeat] for repeat in repeats],
        )

    @cached_property
    def merits(self) -> np.ndarray:
        return merit(self.means, self.reached)

    @cached_property
    def order(self) -> np.ndarray:
        """The trials that have a score: by the repeats that they reached, then by their mean."""
        return ranking(self.merits)

    @property
    def unpairable(self) -> Missing | None:
        """Why trials cannot be compared row by row, if they cannot."""
        if len(self.order) < 2:
            return Missing(Why.ONE_TRIAL)
        return Missing(Why.UNPAIRED) if self.pools is None else None


def against_winner(data: EvalData) -> np.ndarray | Missing:
    """Each trial's p-value by the paired corrected t, on the repeats that it shares with the winner."""
    if (missing := data.unpairable) is not None:
        return missing
    p_values = data.repeats.p_values(data.scores - data.scores[data.order[0]])
    return Missing(data.repeats.why_no_spread) if np.isnan(p_values).all() else p_values


def one_standard_error(data: EvalData, simplest: list[str]) -> int | Missing:
    """The simplest trial within one corrected standard error of the best (Breiman et al. 1984)."""
    if not simplest:
        return Missing(Why.NO_SIMPLEST)
    if (missing := _unsearched(data, simplest, "simplest")) is not None:
        return missing
    se, _ = data.repeats.standard_error(data.scores[data.order[0]])
    if np.isnan(se):
        return Missing(data.repeats.why_no_spread)
    rivals = data.order[data.reached[data.order] == data.reached[data.order[0]]]
    close = rivals[data.means[rivals] >= data.means[rivals[0]] - se]
    return int(min(close, key=lambda trial: [_complexity(data.params[trial].get(name)) for name in simplest]))


def _complexity(value: Any) -> float:
    """Layer widths add up. What is no number, such as a depth without a limit, is never the simple one."""
    if isinstance(value, list | tuple):
        return sum(map(_complexity, value))
    return value if isinstance(value, int | float) else math.inf


def restricted(data: EvalData, space: dict[str, Dimension]) -> int | Missing:
    """The best trial inside a part of the search space."""
    if not space:
        return Missing(Why.NO_RESTRICTION)
    if (missing := _unsearched(data, list(space), "restricted")) is not None:
        return missing
    for trial in data.order:
        if all(dimension.holds(data.params[trial].get(name)) for name, dimension in space.items()):
            return int(trial)
    return Missing(Why.NONE_INSIDE)


def _unsearched(data: EvalData, names: list[str], setting: str) -> Missing | None:
    for name in names:
        if not any(name in params for params in data.params):
            return Missing(Why.UNSEARCHED.given(name, setting))
    return None


def race(data: EvalData) -> tuple[int, int] | Missing:
    """The winner and the fits it takes, when each repeat drops the trials that trail the leader.

    A trial trails when the paired corrected t, one-sided at 5%, says so. The winner gets every repeat.
    """
    if (missing := data.unpairable) is not None:
        return missing
    if data.repeats.observations <= RACE_AFTER:
        return Missing(Why.SHORT_RACE.given(RACE_AFTER))
    if np.ptp(data.reached):
        return Missing(Why.RAGGED)
    alive, fits = np.sort(data.order), 0
    for done in range(1, data.scores.shape[1] + 1):
        fits += len(alive)
        so_far, scores = data.repeats.first(done), data.scores[alive, :done]
        if so_far.observations >= RACE_AFTER and len(alive) > 1:
            p_values = so_far.p_values(scores - scores[best(mean(scores))])
            alive = alive[~(p_values / 2 < ALPHA)]
    return int(alive[best(data.means[alive])]), fits
