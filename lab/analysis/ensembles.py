"""Ensembles built from eval data only: the top k, greedy selection and stacking.

An ensemble is a weight for each member, and its output the weighted mean of theirs. Each repeat's models
are combined and scored on that repeat's eval rows. Averaging a row's outputs over repeats would score a
bagged model, which must not be set beside single ones.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.optimize import nnls

from lab.analysis.correction import eval_units, weighted_mean
from lab.analysis.pooled import Members, combine
from lab.analysis.selection import EvalData
from lab.stats.bootstrap import blocks_of
from lab.stats.estimate import Missing
from lab.stats.reasons import Why
from lab.stats.repeats import mean
from lab.stats.search import ranking

TOP_K = 10  # fixed beforehand, as in the GBM tuning study (docs/gbm.md)
LIBRARY = 20  # greedy selection and stacking choose among this many of the best trials
GREEDY_STEPS = 15
FOLDS = 3
MIN_WEIGHT = 1e-6


@dataclass(frozen=True)
class Choice:
    members: Members
    eval: float  # higher is better; NaN where it cannot be computed
    fits: int | None = None  # where fewer than all cells would do


def top_k_evals(data: EvalData, last: int) -> np.ndarray:
    """For k up to `last`, the single eval score of the best k trials' mean, on the repeats they share."""
    scores = np.full((last, data.scores.shape[1]), np.nan)
    scores[0] = data.scores[data.order[0]]
    for repeat, pool in enumerate(data.pools or []):
        total = np.zeros(pool.shape)
        for k, trial in enumerate(data.order[:last][data.reached[data.order[:last]] > repeat], 1):
            total += data.output(trial, repeat)
            scores[k - 1, repeat] = data.sign * pool.score(total / k)
    return mean(scores)


def learned_ensembles(data: EvalData) -> dict[str, Choice | Missing]:
    if (missing := data.unpairable) is not None:
        return {"greedy": missing, "stacking": missing}
    folds = _CrossFit(data)
    stacking = Missing(Why.NO_ANSWERS) if folds.pools[0].ideal() is None else folds.choose(folds.stack)
    return {"greedy": folds.choose(folds.greedy), "stacking": stacking}


class _CrossFit:
    """Weights are learned on all eval rows, and judged on rows that a fold's own weights never saw.

    A unit has one fold in every repeat. View 0 is all units; view f is those outside fold f. Members are
    compared on the same rows, so they are the trials that got as far as the runner-up, on as many repeats.
    """

    def __init__(self, data: EvalData) -> None:
        assert data.pools is not None
        repeats = data.reached[data.order[1]]
        trials = data.order[data.reached[data.order] >= repeats]
        self.pools = data.pools[:repeats]
        self.data = data = replace(data, pools=self.pools, repeats=data.repeats.first(repeats))
        fold = blocks_of(self.pools[0].units, eval_units(data)) % FOLDS + 1
        self.views = (fold != np.arange(FOLDS + 1)[:, None]).astype(np.float64)
        scores = np.array([weighted_mean(data, trial, self.views) for trial in trials])
        # Even the shortlist is drawn up without the fold.
        self.libraries = [trials[ranking(column)[:LIBRARY]].tolist() for column in scores.T]
        self.output = cache(lambda trial, repeat: data.output(trial, repeat))
        self.tried: dict[tuple[int, ...], np.ndarray] = {}

    def choose(self, learn: Callable[[int], Members]) -> Choice:
        held_out = [
            self.score(learn(view), 1 - self.views[[view]])[0]
            for view in range(1, FOLDS + 1)
            if self.libraries[view]
        ]
        return Choice(learn(0), float(mean(np.array(held_out))))

    def score(self, members: Members, weights: np.ndarray) -> np.ndarray:
        scores = [
            pool.weighted(combine(members, partial(self.output, repeat=repeat)), weights)
            for repeat, pool in enumerate(self.pools)
        ]
        return self.data.sign * mean(np.array(scores), axis=0)

    def greedy(self, view: int) -> Members:
        """Caruana et al. (2004): add, with replacement, the trial that helps most, until none does."""

        def score(picks: tuple[int, ...]) -> float:
            if picks not in self.tried:
                self.tried[picks] = np.nan_to_num(self.score(_shares(picks), self.views), nan=-np.inf)
            return self.tried[picks][view]

        picks: tuple[int, ...] = (self.libraries[view][0],)
        while len(picks) < GREEDY_STEPS:
            longer = max((tuple(sorted((*picks, trial))) for trial in self.libraries[view]), key=score)
            if _shares(longer) == _shares(picks) or score(longer) <= score(picks):
                break
            picks = longer
        return _shares(picks)

    def stack(self, view: int) -> Members:
        """Least squares, with weights that are not negative and add up to one (Breiman 1996)."""
        library = self.libraries[view]
        gram = np.zeros((len(library), len(library)))
        for repeat, pool in enumerate(self.pools):
            answers = pool.ideal()
            assert answers is not None
            ideal, unit = answers
            rows = np.flatnonzero(self.views[view][unit])
            errors = np.array(
                [(self.output(trial, repeat=repeat) - ideal).take(rows, 0).ravel() for trial in library]
            )
            gram += errors @ errors.T
        weights = simplex_least_squares(gram)
        kept = weights > MIN_WEIGHT
        return dict(
            zip(np.array(library)[kept].tolist(), (weights[kept] / weights[kept].sum()).tolist(), strict=True)
        )


def simplex_least_squares(gram: np.ndarray) -> np.ndarray:
    """The w >= 0 with sum 1 that minimises w'Gw. A penalty on the sum only rescales that w."""
    values, vectors = np.linalg.eigh(gram / (np.diag(gram).mean() or 1.0))
    system = np.vstack([np.sqrt(values.clip(0))[:, None] * vectors.T, np.ones(len(gram))])
    weights, _ = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(gram))
    return weights / weights.sum()


def _shares(picks: tuple[int, ...]) -> Members:
    return {trial: times / len(picks) for trial, times in Counter(picks).items()}
