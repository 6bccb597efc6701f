"""Outputs scored on the resamples of a pool that all cells share. Outputs are streamed, never hoarded.

Scores leave here as resampled vectors (see bootstrap.py), turned so that higher is better.
"""

from dataclasses import dataclass

import numpy as np

from lab.analysis.bootstrap import Bootstrap, blocks_of
from lab.analysis.ensembles import Members, combine
from lab.analysis.evidence import Evidence
from lab.core.keys import derive_rng
from lab.core.task import TEST

HALVINGS = 50


@dataclass(frozen=True, eq=False)
class TrialScores:
    """Bagged scores on the test pool."""

    bagged: np.ndarray  # trials x resampled
    halves: np.ndarray  # trials x 2 x halvings: on each side of a halving
    resamples: np.ndarray  # trials x the paper's resamples, in the metric's own direction
    top_k: np.ndarray  # k x resampled


class Scorer:
    def __init__(self, evidence: Evidence, part: str, sign: int) -> None:
        self.evidence, self.part, self.sign = evidence, part, sign
        self.pool = evidence.pool(part, 0, 0)
        self.bootstrap = Bootstrap(self.pool)
        self.units = self.bootstrap.units

    def output(self, trial: int, repeat: int) -> np.ndarray:
        return self.evidence.output(self.part, trial, repeat)

    def scores(self, output: np.ndarray) -> np.ndarray:
        return self.sign * self.bootstrap.scores(output)

    def both_ways(self, members: Members) -> tuple[np.ndarray, np.ndarray]:
        """The mean score of the repeats' own ensembles (single), and their averaged output."""
        scores, total = [], np.zeros(self.pool.shape)
        for repeat in range(self.evidence.repeats):
            output = combine(members, self.output, repeat)
            scores.append(self.scores(output))
            total += output
        return np.mean(scores, axis=0), total / self.evidence.repeats


def score_trials(test: Scorer, order: np.ndarray) -> TrialScores:
    """One pass over the test outputs, best eval score first, so that the top k is a running sum."""
    trials, resampled = len(test.evidence.trials), len(test.bootstrap.weights)
    weights = np.vstack([test.bootstrap.weights, _halves(test.pool.units, test.units)])
    scores, top_k = np.empty((trials, len(weights))), np.empty((len(order), resampled))
    resamples, total = {}, np.zeros(test.pool.shape)
    for k, trial in enumerate([*order, *np.setdiff1d(np.arange(trials), order)], 1):
        output = test.evidence.bagged(TEST, trial)
        scores[trial] = test.sign * test.pool.weighted(output, weights)
        resamples[trial] = test.pool.test_resamples(output)
        if k <= len(order):
            total += output
            top_k[k - 1] = test.scores(total / k) if k > 1 else scores[trial, :resampled]
    return TrialScores(
        bagged=scores[:, :resampled],
        halves=scores[:, resampled:].reshape(trials, 2, HALVINGS),
        resamples=np.array([resamples[trial] for trial in range(trials)]),
        top_k=top_k,
    )


def _halves(units: int, independent: int) -> np.ndarray:
    """Weights of one side of each halving, then of the other. Neighbouring units stay together."""
    block = blocks_of(units, independent)
    sides = derive_rng("halves").permuted(np.tile(np.arange(block[-1] + 1) % 2, (HALVINGS, 1)), axis=1)
    return np.vstack([sides[:, block], 1 - sides[:, block]])
