"""A search asks for a round of cells, is told their eval scores, and asks again until it is done.

It is a generator, so searches compose with `yield from`. What it asks may depend on what it was told and on
the study's seed, and on nothing else: then workers, kills and clusters change no number.
"""

import math
from collections.abc import Generator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from lab.core.study import Trial
from lab.core.task import SEARCH, Refit


class Ask(NamedTuple):
    trial: Trial
    repeat: int  # a trial's repeats are asked for in order, from 0
    role: str = SEARCH  # any other role stays out of the selection and of trials.csv
    refit: Refit = ""
    after: tuple[dict[str, Any], ...] = ()  # for a refit, the diagnostics of the trial's cells


class Told(NamedTuple):
    score: float  # on the eval rows; higher is better, and NaN stands for none
    diagnostics: dict[str, Any] | None  # None if the cell failed


Found = TypeVar("Found")
Rounds = Generator[list[Ask], list[Told], Found]


@dataclass(eq=False)
class Standing:
    """What a search has been told of one trial."""

    trial: Trial
    told: list[Told] = field(default_factory=list)  # by repeat

    @property
    def mean(self) -> float:
        """Minus infinity for a trial that failed or has no score."""
        scores = [told.score for told in self.told if not math.isnan(told.score)]
        return (
            fmean(scores) if scores and all(told.diagnostics is not None for told in self.told) else -math.inf
        )


def extend(standings: list[Standing], repeats: int) -> Rounds[None]:
    """Bring each trial up to this many repeats."""
    wanted = [(each, repeat) for repeat in range(repeats) for each in standings if repeat >= len(each.told)]
    told = yield [Ask(each.trial, repeat) for each, repeat in wanted]
    for (each, _), answer in zip(wanted, told, strict=True):
        each.told.append(answer)


def best_first(standings: list[Standing]) -> list[Standing]:
    """Of equals, the earlier trial comes first."""
    return sorted(standings, key=lambda each: (-each.mean, each.trial.number))
