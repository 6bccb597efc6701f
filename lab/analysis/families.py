"""A study's learners side by side. In each fold, a family is its best trial on eval."""

import math
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from lab.analysis.pooled import Members, Pooled, alone
from lab.analysis.sample import SampleFindings
from lab.analysis.selection import EvalData
from lab.core.task import TEST, UNTUNED
from lab.stats.bootstrap import paired
from lab.stats.estimate import LEVEL, Estimate, t_quantile


@dataclass(frozen=True)
class FamilyScore:
    name: str
    trials: int
    eval: float
    test: Estimate
    untuned: Estimate | None  # its reference's test score, if it has one
    behind: Estimate | None  # the leader, on test; the interval holds for all pairs of families at once


@dataclass(frozen=True)
class Families:
    scores: list[FamilyScore]  # the best on test first
    selected: str  # the family of the selected trial
    mix: Estimate  # the test score of the families' averaged outputs
    mix_gain: Estimate  # over the selected trial
    fixed: bool  # the search cannot be run again, so intervals speak only of these models

    @property
    def unbeaten(self) -> list[str]:
        """The families that the leader is not shown to beat."""
        return [each.name for each in self.scores if each.behind and not each.behind.positive]


def compare_families(sample: SampleFindings) -> Families | None:
    """None unless at least two families have a score."""
    test, sign, picks = sample.test, sample.metric.sign, _best_of_each(sample)
    if sample.unscored or len(picks) < 2:
        return None
    scores = {name: test.bagged(alone(trials)) for name, trials in picks.items()}
    ranked = sorted(scores, key=lambda name: np.nan_to_num(-sign * scores[name][0], nan=np.inf))

    reruns, learners = sample.reruns, [trial.learner for trial in sample.evidence.trials]

    def select(names: tuple[str, ...], data: EvalData) -> Members | None:
        best = _leaders(learners, data)
        return {best[name]: 1 / len(names) for name in names} if best.keys() >= {*names} else None

    @cache
    def rerun(*names: str) -> np.ndarray:
        return reruns.scores(partial(select, names))

    def behind(name: str) -> Estimate:
        lead = sign * paired(scores[ranked[0]], scores[name])
        found = reruns.claim(test.estimate(lead), lambda: rerun(ranked[0]) - rerun(name))
        # The leader is picked on these very rows, so every pair counts as a comparison (Bonferroni).
        df, pairs = test.student(lead).df, math.comb(len(ranked), 2)
        stretch = t_quantile(df, 1 - (1 - LEVEL) / 2 / pairs) / t_quantile(df)
        low, high = (
            None if end is None else found.number + stretch * (end - found.number)
            for end in (found.low, found.high)
        )
        return replace(found, low=low, high=high)

    def family(name: str) -> FamilyScore:
        evals = [search.means[at] for search, at in zip(sample.searches, picks[name], strict=True)]
        return FamilyScore(
            name,
            trials=learners.count(name),
            eval=sign * float(np.mean(evals)),
            test=test.level(scores[name]),
            untuned=_untuned(test, name),
            behind=None if name == ranked[0] else behind(name),
        )

    shares: list[Members] = [
        dict.fromkeys(fold, 1 / len(picks)) for fold in zip(*picks.values(), strict=True)
    ]
    mix = test.bagged(shares)
    gain = test.estimate(sign * paired(mix, test.bagged(sample.picks)))
    return Families(
        scores=[*map(family, ranked)],
        selected=sample.evidence.last_search.trials[sample.last_search.order[0]].learner,
        mix=test.level(mix),
        mix_gain=reruns.claim(gain, lambda: rerun(*ranked) - reruns.winners),
        fixed=reruns.fixed is not None,
    )


def _best_of_each(sample: SampleFindings) -> dict[str, list[int]]:
    """For each family that has a score in every fold, the position of its best trial in each."""
    leaders = [
        _leaders([trial.learner for trial in fold.trials], search)
        for fold, search in zip(sample.evidence.folds, sample.searches, strict=True)
    ]
    names = dict.fromkeys(trial.learner for trial in sample.evidence.trials)
    return {name: [fold[name] for fold in leaders] for name in names if all(name in fold for fold in leaders)}


def _leaders(learners: list[str], data: EvalData) -> dict[str, int]:
    return {learners[at]: int(at) for at in data.order[::-1]}


def _untuned(test: Pooled, name: str) -> Estimate | None:
    folds = [fold.references[UNTUNED] for fold in test.folds if UNTUNED in fold.references]
    positions = [at for fold in folds for at, trial in enumerate(fold.trials) if trial.learner == name]
    if len(positions) < len(test.folds):
        return None
    return test.level(test.scores(Pooled(folds, TEST).output(alone(positions))))
