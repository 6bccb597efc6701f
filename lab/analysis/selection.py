"""Rules that pick one trial. They are given eval data only, turned so that higher is better."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lab.analysis.evidence import Evidence
from lab.analysis.repeats import Repeats, mean
from lab.core.settings import Params
from lab.core.space import Dimension
from lab.core.task import EVAL, Pool
from lab.stats.estimate import ALPHA, Missing

RACE_AFTER = 3  # observations that every trial gets before any is dropped
UNPAIRED = "This needs every trial scored on the same eval rows, but the splits were reshuffled."
ONE_TRIAL = "This needs at least two trials with a score."


@dataclass(frozen=True, eq=False)
class EvalData:
    """All that a selection may see."""

    scores: np.ndarray  # trials x repeats; higher is better
    sign: int  # turns a pool's score the same way
    params: list[Params]
    repeats: Repeats
    output: Callable[[int, int], np.ndarray]  # (trial, repeat)
    pools: list[Pool] | None  # each repeat's; None when every trial has its own

    @classmethod
    def of(cls, evidence: Evidence, sign: int) -> "EvalData":
        return cls(
            scores=sign * np.asarray(evidence.scores[EVAL], np.float64),
            sign=sign,
            params=[trial.params for trial in evidence.trials],
            repeats=Repeats.of(evidence),
            output=lambda trial, repeat: evidence.output(EVAL, trial, repeat),
            pools=[evidence.pool(EVAL, 0, r) for r in range(evidence.repeats)] if evidence.paired else None,
        )

    @cached_property
    def means(self) -> np.ndarray:
        return mean(self.scores)

    @cached_property
    def order(self) -> np.ndarray:
        return ranking(self.means)

    @property
    def unpairable(self) -> Missing | None:
        """Why trials cannot be compared row by row, if they cannot."""
        if len(self.order) < 2:
            return Missing(ONE_TRIAL)
        return Missing(UNPAIRED) if self.pools is None else None


def ranking(scores: np.ndarray) -> np.ndarray:
    """The positions that have a score, best first. Of equals, the earlier comes first."""
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]


def best(scores: np.ndarray, axis: int = -1) -> np.ndarray:
    return np.where(np.isnan(scores), -np.inf, scores).argmax(axis)


def against_winner(data: EvalData) -> np.ndarray | Missing:
    """Each trial's p-value by the paired corrected t."""
    if (missing := data.unpairable) is not None:
        return missing
    p_values = data.repeats.p_values(data.scores - data.scores[data.order[0]])
    return Missing(data.repeats.why_no_spread) if np.isnan(p_values).all() else p_values


def one_standard_error(data: EvalData, simplest: list[str]) -> int | Missing:
    """The simplest trial whose mean lies within one corrected standard error of the best."""
    if not simplest:
        return Missing("The study does not say which parameters make a model simple (report.simplest).")
    if (missing := _unsearched(data, simplest, "simplest")) is not None:
        return missing
    se, _ = data.repeats.standard_error(data.scores[data.order[0]])
    if np.isnan(se):
        return Missing(data.repeats.why_no_spread)
    close = data.order[data.means[data.order] >= data.means[data.order[0]] - se]
    return int(min(close, key=lambda trial: [_complexity(data.params[trial].get(name)) for name in simplest]))


def _complexity(value: Any) -> float:
    """Layer widths add up. What is no number, such as a depth without a limit, is never the simple one."""
    if isinstance(value, list | tuple):
        return sum(map(_complexity, value))
    return value if isinstance(value, int | float) else math.inf


def restricted(data: EvalData, space: dict[str, Dimension]) -> int | Missing:
    """The best trial inside a part of the search space."""
    if not space:
        return Missing("The study names no restricted space (report.restricted).")
    if (missing := _unsearched(data, list(space), "restricted")) is not None:
        return missing
    for trial in data.order:
        if all(dimension.holds(data.params[trial].get(name)) for name, dimension in space.items()):
            return int(trial)
    return Missing("No trial lies in the restricted space.")


def _unsearched(data: EvalData, names: list[str], setting: str) -> Missing | None:
    for name in names:
        if not any(name in params for params in data.params):
            return Missing(f"No trial has the parameter '{name}', which report.{setting} names.")
    return None


def race(data: EvalData) -> tuple[int, int] | Missing:
    """The winner and the fits it takes, when each repeat drops the trials that trail the leader.

    A trial trails when the paired corrected t, one-sided at 5%, says so. The winner gets every repeat.
    """
    if (missing := data.unpairable) is not None:
        return missing
    if data.repeats.observations <= RACE_AFTER:
        return Missing(f"Racing starts after {RACE_AFTER} repeats on different eval rows, so it needs more.")
    alive, fits = np.sort(data.order), 0
    for done in range(1, data.scores.shape[1] + 1):
        fits += len(alive)
        so_far, scores = data.repeats.first(done), data.scores[alive, :done]
        if so_far.observations >= RACE_AFTER and len(alive) > 1:
            p_values = so_far.p_values(scores - scores[best(mean(scores))])
            alive = alive[~(p_values / 2 < ALPHA)]
    return int(alive[best(data.means[alive])]), fits
