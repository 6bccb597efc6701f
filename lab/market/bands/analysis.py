"""Band policies compared: with each other, with their deterministic twins, and under two splits.

Figures are mean gains of an episode, in money, whatever metric selects. Intervals resample daily returns.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np

from lab.analysis.evidence import Evidence
from lab.analysis.pooled import Pooled
from lab.core.settings import Params
from lab.core.task import EVAL, TEST
from lab.market.bands.inputs import FIT, OTHER_EVAL, OTHER_TEST, TWINS
from lab.market.bands.pool import GAIN, EpisodesPool
from lab.market.trading import BUY_AND_HOLD
from lab.stats.correlation import correlations
from lab.stats.estimate import Estimate


@dataclass(frozen=True)
class Standing:
    """A policy's best trial on the eval episodes, or buy-and-hold."""

    policy: str
    trial: int | None
    settings: Params
    fit: float
    eval: float
    test: Estimate
    over_holding: Estimate


@dataclass(frozen=True)
class Duel:
    """A policy's best trial that uses chance, and its best twin. Both are chosen on the fit episodes."""

    policy: str
    chances: Params
    twin_chances: Params
    fit: float
    twin_fit: float
    twin_lead: Estimate  # on the test episodes


@dataclass(frozen=True)
class SplitOutcome:
    trial: int
    policy: str
    eval: float
    test: Estimate
    holding: float  # buy-and-hold's test gain
    spearman: Estimate  # between the trials' eval and test scores
    shared: float  # the share of test days that eval episodes cover too
    episodes: int
    separate_episodes: int


class Comparison:
    def __init__(self, evidence: Evidence) -> None:
        self.trials, self.folds = evidence.trials, evidence.block.folds
        self.parts = {part: Pooled(self.folds, part, GAIN) for part in self.folds[0].scores}
        self.cells = [cells[0] for cells in self.folds[-1].diagnostics]
        self.settings = [cell["effective"] for cell in self.cells]
        self.policies = np.array([settings["policy"] for settings in self.settings])

    def gain(self, part: str, trial: int | None) -> float:
        return self.parts[part].pool.score(self._output(part, trial))

    def chances(self, trial: int) -> Params:
        """A trial's probabilities, if any is neither 0 nor 1; otherwise nothing."""
        chances = {name: self.settings[trial][name] for name in self.cells[trial]["twin"]}
        return chances if any(0 < chance < 1 for chance in chances.values()) else {}

    def standings(self) -> list[Standing]:
        """Best on eval first, then buy-and-hold."""
        ranked = np.argsort(-self._means(EVAL), kind="stable")
        _, firsts = np.unique(self.policies[ranked], return_index=True)
        return [self._standing(trial) for trial in (*ranked[np.sort(firsts)], None)]

    def duels(self) -> list[Duel]:
        duels = []
        for policy in np.unique(self.policies):
            trials = np.flatnonzero(self.policies == policy).tolist()
            if not (stochastic := [trial for trial in trials if self.chances(trial)]):
                continue
            best = max(stochastic, key=lambda trial: self.gain(FIT, trial))
            twin = max(trials, key=lambda trial: self.gain(TWINS[FIT], trial))
            lead = self._resampled(TWINS[TEST], twin) - self._resampled(TEST, best)
            chances = self.chances(best), self.cells[twin]["twin"]
            gains = self.gain(FIT, best), self.gain(TWINS[FIT], twin)
            duels.append(Duel(str(policy), *chances, *gains, self.parts[TEST].estimate(lead)))
        return duels

    def splits(self) -> list[SplitOutcome]:
        """The study's own split, then the other one if the history is long enough for it."""
        return [
            self._split(*parts)
            for parts in ((EVAL, TEST), (OTHER_EVAL, OTHER_TEST))
            if parts[0] in self.parts
        ]

    def _means(self, part: str) -> np.ndarray:
        return np.mean([fold.scores[part].mean(axis=1) for fold in self.folds], axis=0)

    def _output(self, part: str, trial: int | None) -> np.ndarray:
        pooled = self.parts[part]
        return pooled.pool.baselines()[BUY_AND_HOLD] if trial is None else pooled.output(trial)

    def _resampled(self, part: str, trial: int | None) -> np.ndarray:
        return self.parts[TEST].scores(self._output(part, trial))

    def _standing(self, trial: int | None) -> Standing:
        settings = {"policy": BUY_AND_HOLD} if trial is None else dict(self.settings[trial])
        scores = self._resampled(TEST, trial)
        return Standing(
            policy=settings.pop("policy"),
            trial=None if trial is None else self.trials[trial].number,
            settings=settings,
            fit=self.gain(FIT, trial),
            eval=self.gain(EVAL, trial),
            test=self.parts[TEST].estimate(scores),
            over_holding=self.parts[TEST].estimate(scores - self._resampled(TEST, None)),
        )

    def _split(self, evaluation: str, test: str) -> SplitOutcome:
        scores = [self._means(part) for part in (evaluation, test)]
        trial = int(scores[0].argmax())
        seen, pool = (cast(EpisodesPool, self.parts[part].pool) for part in (evaluation, test))
        return SplitOutcome(
            trial=self.trials[trial].number,
            policy=str(self.policies[trial]),
            eval=self.gain(evaluation, trial),
            test=self.parts[test].estimate(self.parts[test].bagged(trial)),
            holding=self.gain(test, None),
            spearman=correlations(*scores)[1],
            shared=float(np.isin(pool.dates, seen.dates).mean()),
            episodes=pool.episodes,
            separate_episodes=pool.separate_episodes,
        )
