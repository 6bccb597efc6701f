"""From what a search asks for to a cell, whose key holds all that decides its outputs and nothing else."""

from dataclasses import astuple, dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any

from lab.core.keys import derive_seed, digest
from lab.core.learner import Learner
from lab.core.settings import Params
from lab.core.study import Study, Trial
from lab.core.task import THRESHOLD, Sample, Split, Understanding
from lab.errors import InputError
from lab.search.procedure import Work, procedure
from lab.search.rounds import Ask, Rounds

MAX_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class Cell:
    key: str
    sample: int  # position among the plan's samples
    split: Split
    learner: str  # among the plan's learners
    params: Params  # effective
    seed: int
    lesson: Any = None  # for a refit
    tuned: dict[str, Any] = field(default_factory=dict)  # likewise; it decides scores, and no output


@dataclass(frozen=True)
class Plan:
    study: Study
    understanding: Understanding
    learners: dict[str, Learner]  # by the name that trials call them
    samples: list[Sample]  # by size, then draw, then fold
    trials: list[Trial]
    repeats: int
    references: dict[str, list[Trial]] = field(default_factory=dict)  # by role

    def __post_init__(self) -> None:
        if (count := len(self.samples) * len(self.trials) * self.repeats) > MAX_CELLS:
            raise InputError(f"This study has {count:,} cells; the limit is {MAX_CELLS:,}.")
        for trial in self.trials:
            self.effective(trial)

    @cached_property
    def _identities(self) -> dict[str, str]:
        return {name: digest(type(each).__name__, each.identity()) for name, each in self.learners.items()}

    @cached_property
    def _effective(self) -> dict[str, Params]:
        return {}

    def effective(self, trial: Trial) -> Params:
        key = repr((trial.learner, trial.params))
        if key not in self._effective:
            self._effective[key] = self.learners[trial.learner].effective(trial.params)
        return self._effective[key]

    def cell(self, position: int, ask: Ask) -> Cell:
        sample, learner, params = self.samples[position], ask.trial.learner, self.effective(ask.trial)
        place = (self.study.seed, sample.size, sample.draw, ask.repeat)
        own_split = params if self.study.splits == "reshuffled" else None
        split = Split(ask.repeat, derive_seed("split", *place, own_split), ask.refit)
        seed = derive_seed("fit", *place, params)
        lesson = self.learners[learner].lesson(ask.after) if ask.refit else None
        rows = sample.refit_fingerprint(ask.refit) if ask.refit else sample.fingerprint
        key = digest(rows, astuple(split), self._identities[learner], params, lesson, seed)
        thresholds = [cell[THRESHOLD] for cell in ask.after if THRESHOLD in cell]
        tuned = {THRESHOLD: fmean(thresholds)} if thresholds else {}
        return Cell(key, position, split, learner, params, seed, lesson, tuned)

    def procedure(self, position: int) -> Rounds[None]:
        firsts = [at for at, sample in enumerate(self.samples) if sample.fold == 0]
        start = max(firsts, key=lambda at: self.samples[at].size)  # the first draw of the largest size
        end = next((at for at in firsts if at > start), len(self.samples))
        work = Work(self.trials, self.repeats, self.references)
        return procedure(
            self.study, work, self.samples[position], main=start <= position < end, last=position == end - 1
        )
