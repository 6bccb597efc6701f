"""The folds' outputs of one part, joined and scored on the resamples of their joined pool.

Scores leave here as resampled vectors (see `Bootstrap`), in the metric's own direction. Outputs are
streamed, never hoarded.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np

from lab.analysis.evidence import Fold
from lab.core.keys import derive_rng
from lab.core.metric import Metric
from lab.core.task import RESAMPLES, Pool
from lab.stats import bootstrap, intervals
from lab.stats.bootstrap import blocks_of
from lab.stats.estimate import Edge, Estimate, Student
from lab.stats.reasons import Why

HALVINGS = 50
FREE_PARAMETERS = 50  # of a typical model on a small table; see `_share_of_luck`
_WEIGHTS: WeakKeyDictionary[Pool, np.ndarray] = WeakKeyDictionary()  # many sections resample one pool

Members = dict[int, float]  # a trial's position -> its weight
Picks = int | Sequence[Members]  # one trial in every fold, or each fold's own members


def alone(trials: Iterable[int]) -> list[Members]:
    """The picks of folds that each choose one trial."""
    return [{int(trial): 1.0} for trial in trials]


def combine(members: Members, output: Callable[[int], np.ndarray]) -> np.ndarray:
    parts = (np.multiply(output(trial), weight, dtype=np.float64) for trial, weight in members.items())
    return sum(parts, next(parts))


class Bootstrap:
    """Every output of a pool meets the same weightings, so means and differences of scores are paired.

    A vector of scores starts with that of the whole pool. Unrelated units are then left out one at a time
    (`lab.stats.intervals`); others are drawn as the pool sees fit (`lab.stats.bootstrap`). `widening`
    stretches every interval, for doubt that the pool's rows cannot show.
    """

    def __init__(self, pool: Pool, widening: float = 1.0) -> None:
        self.pool, self.units, self.widening = pool, pool.independent_units, widening
        self._method = intervals if pool.independent else bootstrap

    @property
    def weights(self) -> np.ndarray:
        pool = self.pool
        if pool not in _WEIGHTS:
            _WEIGHTS[pool] = (
                intervals.jackknife_weights(pool.units)
                if pool.independent
                else np.vstack([np.ones(pool.units), pool.draw_weights(RESAMPLES, derive_rng("bootstrap"))])
            )
        return _WEIGHTS[pool]

    def scores(self, output: np.ndarray) -> np.ndarray:
        return self.pool.weighted(output, self.weights)

    def student(self, scores: np.ndarray) -> Student:
        return self._method.student(self._stretched(scores), self.units)

    def estimate(self, scores: np.ndarray) -> Estimate:
        """For a difference of scores."""
        if self.pool.metric.external and np.isfinite(scores[0]) and np.isnan(scores[1:]).all():
            return Estimate(float(scores[0]), reason=Why.SLOW_METRIC)
        return self._method.interval(self._stretched(scores), self.units)

    def level(self, scores: np.ndarray) -> Estimate:
        """For a score itself, whose interval the metric bounds."""
        bounds = self.pool.metric.bounds
        if self.pool.independent and np.isfinite(scores[1:]).any():
            stretched = self._stretched(scores, self._share_of_luck(scores))
            return intervals.interval(stretched, self.units, bounds, self._cases)
        return self.estimate(scores).within(bounds)

    def edge(self, gains: np.ndarray) -> Edge | None:
        """The one-sided test that a difference of scores is above zero."""
        if self.pool.independent:
            return intervals.edge(self._stretched(gains), self.units, self.pool.in_time)
        return bootstrap.edge(self._stretched(gains), self.units)

    def less(self, scores: np.ndarray, other: "Bootstrap", others: np.ndarray) -> Estimate:
        """`scores` less `others` on another pool, with Welch's degrees of freedom."""
        if not np.isfinite(scores[0] - others[0]):
            return Estimate.null(Why.UNDEFINED)
        why = self.estimate(scores).reason or other.estimate(others).reason
        return (self.student(scores) - other.student(others)).estimate(why_none=why)

    @cached_property
    def _cases(self) -> int | None:
        return self.pool.cases

    def _stretched(self, scores: np.ndarray, share: float = 1.0) -> np.ndarray:
        """`share` is the part of the variance that the widening applies to."""
        factor = math.sqrt(1 + share * (self.widening**2 - 1))
        return scores if factor == 1 else scores[0] + factor * (scores - scores[0])

    def _share_of_luck(self, scores: np.ndarray) -> float:
        """How much of a score's variance comes from what its models learnt by luck, which folds share.

        None of a baseline's variance does. Of an edge of z standard errors, about d / (d + z^2) does, for
        a model with d free parameters.
        """
        if self.widening == 1 or self._chance is None:
            return 1.0
        own, edge = (self._method.student(each, self.units) for each in (scores, scores - self._chance))
        if not (own.se > 0 and edge.se > 0):
            return 1.0
        z = max(self.pool.metric.sign * edge.value / edge.se, 0)
        return min(edge.se / own.se, 1) ** 2 * FREE_PARAMETERS / (FREE_PARAMETERS + z**2)

    @cached_property
    def _chance(self) -> np.ndarray | None:
        return next(map(self.scores, self.pool.baselines().values()), None)


class Pooled(Bootstrap):
    """A part that all cells of a fold share, such as the test rows. `metric` replaces the study's."""

    def __init__(
        self, folds: Sequence[Fold], part: str, metric: Metric | None = None, widening: float = 1.0
    ) -> None:
        pools = [fold.pool(part, 0, 0) for fold in folds]
        pool = type(pools[0]).join(pools)
        super().__init__(replace(pool, metric=metric) if metric else pool, widening)
        self.folds, self.part = folds, part
        self._bagged: dict[tuple[frozenset, ...], np.ndarray] = {}
        self._single: dict[tuple[frozenset, ...], np.ndarray] = {}

    def output(self, picks: Picks) -> np.ndarray:
        """Bagged: each member is the average of all its repeats."""
        return np.concatenate(
            [combine(members, partial(fold.bagged, self.part)) for fold, members in self._each(picks)]
        )

    def single_outputs(self, picks: Picks) -> Iterator[np.ndarray]:
        """An output for each repeat that all the members have."""
        each = self._each(picks)
        for repeat in range(min(len(fold.fits[trial]) for fold, members in each for trial in members)):
            yield np.concatenate(
                [combine(members, partial(fold.output, self.part, repeat=repeat)) for fold, members in each]
            )

    def bagged(self, picks: Picks) -> np.ndarray:
        """The resampled scores of `output`."""
        return self._with_halves(picks)[: -2 * HALVINGS]

    def halves(self, picks: Picks) -> np.ndarray:
        """2 x halvings: the score of `output` on each side of random halvings of the units."""
        return self._with_halves(picks)[-2 * HALVINGS :].reshape(2, HALVINGS)

    def single(self, picks: Picks) -> np.ndarray:
        """The mean resampled scores of `single_outputs`."""
        if (key := self._key(picks)) not in self._single:
            self._single[key] = np.mean([*map(self.scores, self.single_outputs(picks))], axis=0)
        return self._single[key]

    def comparable(self, picks: Picks) -> np.ndarray:
        """For setting trials side by side: `bagged`, unless a race gave some of them more models to bag."""
        return self.single(picks) if any(fold.raced for fold in self.folds) else self.bagged(picks)

    def _with_halves(self, picks: Picks) -> np.ndarray:
        """Both at once, because most of a metric's work is the same under any weights."""
        if (key := self._key(picks)) not in self._bagged:
            self._bagged[key] = self.pool.weighted(self.output(picks), self._all_weights)
        return self._bagged[key]

    @cached_property
    def _all_weights(self) -> np.ndarray:
        block = blocks_of(self.pool.units, self.units)
        sides = derive_rng("halves").permuted(np.tile(np.arange(block[-1] + 1) % 2, (HALVINGS, 1)), axis=1)
        return np.vstack([self.weights, sides[:, block], 1 - sides[:, block]])

    def _each(self, picks: Picks) -> list[tuple[Fold, Members]]:
        members = picks if isinstance(picks, Sequence) else alone([picks] * len(self.folds))
        return list(zip(self.folds, members, strict=True))

    def _key(self, picks: Picks) -> tuple[frozenset, ...]:
        return tuple(frozenset(members.items()) for _, members in self._each(picks))
