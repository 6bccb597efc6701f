"""Votes among the trials that share a reward, against the member that eval scores would have picked."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import auto
from functools import cache, cached_property
from itertools import combinations
from typing import Any, cast

import numpy as np

from lab.analysis.evidence import Evidence, Fold
from lab.analysis.pooled import Bootstrap
from lab.core.keys import derive_rng
from lab.core.task import EVAL, TEST, Pool
from lab.market.accounts.attribution import Attribution, split
from lab.market.accounts.performance import trading_pool
from lab.market.pool import MarketPool
from lab.market.trading import CASH
from lab.market.votes import rules as votes
from lab.stats.estimate import Estimate, Missing, Student
from lab.stats.reasons import Code, Why
from lab.stats.repeats import Repeats

MEMORY = 60  # bars behind the trailing weights
MAX_MEMBERS = 20
RERUNS = 40
RULES = ("plurality", "thresholded", "eval_weighted", "trailing_weighted")


class NoVote(Code):
    ONE_MEMBER = auto()
    NO_MOVES = auto()


@dataclass(frozen=True, eq=False)
class Voter:
    """A member, or a vote among members. Gains are paired differences from the best member on eval.

    The intervals of gains cover other seeds and windows as well as another test period.
    """

    eval: float
    output: np.ndarray  # on test, bagged
    single: np.ndarray  # the scores behind `single_test`, on resamples that all voters share
    test: Estimate  # bagged
    gain: Estimate
    single_test: Estimate  # the mean over repeats; in a vote, each repeat's own agents vote
    single_gain: Estimate
    sources: Attribution  # of the bagged gain in net return

    @property
    def wins(self) -> bool:
        """Both ways, since averaging alone can move a member more than a vote does."""
        return self.gain.positive and self.single_gain.positive

    @property
    def loses(self) -> bool:
        return self.gain.negative and self.single_gain.negative


@dataclass(frozen=True)
class Agreement:
    """How often members, by position in the sample's trials, make the same move."""

    members: tuple[int, ...]
    observed: float
    by_chance: float  # if each made its own mix of moves independently


@dataclass(frozen=True, eq=False)
class Panel:
    """The trials of one reward."""

    members: dict[int, Voter]  # by position in the sample's trials
    best: int  # on eval, in the last fold
    best_output: np.ndarray  # on test, of each fold's own best member
    votes: dict[str, Voter]  # by rule
    agreement: list[Agreement]  # each pair, then all members if they are more than two


@dataclass(frozen=True, eq=False)
class VoteFindings:
    panels: dict[str, Panel]  # by reward
    reward: str  # this and the rule name the vote with the best eval score, which the verdict is about
    rule: str


def analyse_votes(evidence: Evidence, test: Bootstrap, threshold: int) -> VoteFindings | Missing:
    """Each fold sets its own weights and best member. `test` resamples the folds' joined test pool."""
    if cast(MarketPool, test.pool).fractional:
        return Missing(NoVote.NO_MOVES)
    groups: dict[str, list[int]] = defaultdict(list)
    for position, trial in enumerate(evidence.trials):
        groups[trial.params.get("reward", "net")].append(position)
    panels = {
        reward: _panel(evidence.block.folds, members[:MAX_MEMBERS], threshold, test)
        for reward, members in groups.items()
        if len(members) > 1
    }
    if not panels:
        return Missing(NoVote.ONE_MEMBER)
    evals = {(reward, rule): panel.votes[rule].eval for reward, panel in panels.items() for rule in RULES}
    return VoteFindings(panels, *max(evals, key=evals.__getitem__))


def take_votes(tables: np.ndarray, pool: Pool, evals: np.ndarray, threshold: int) -> list[np.ndarray]:
    """A table for each of RULES, from the members' tables on one fold's pool and their eval scores."""
    assert isinstance(pool, MarketPool)
    by_asset = zip(*map(pool.assets, tables), strict=True)
    past = [votes.trailing_weights(np.array([own.returns for own in asset]), MEMORY) for asset in by_asset]
    return [
        votes.plurality(tables, pool.scheme),
        votes.thresholded(tables, pool.scheme, threshold),
        votes.plurality(tables, pool.scheme, votes.performance_weights(evals)),
        votes.plurality(tables, pool.scheme, np.hstack(past)),
    ]


def four_days(evidence: Evidence, buy_falls: bool) -> np.ndarray:
    """The four-day rule's table on the folds' joined test pool."""
    pools = [cast(MarketPool, fold.pool(TEST, 0, 0)) for fold in evidence.folds]
    closes = [np.r_[asset.price, np.nan] for pool in pools for asset in pool.assets(pool.baselines()[CASH])]
    return np.concatenate([votes.four_day_rule(close, pools[0].scheme, buy_falls) for close in closes])


class _Ballots:
    """One fold's members on test. Voters are the members, then the votes, then the best member on eval."""

    def __init__(self, fold: Fold, members: list[int], threshold: int) -> None:
        self.pool, self.threshold = cast(MarketPool, fold.pool(TEST, 0, 0)), threshold
        self.evals = fold.scores[EVAL][members]  # members x repeats
        self.tables = np.array(
            [[fold.output(TEST, at, repeat) for at in members] for repeat in range(fold.repeats)]
        )

    def single(self, repeat: int) -> list[np.ndarray]:
        return self._voters(self.tables[repeat], self.evals.mean(axis=1))

    def bagged(self, shares: np.ndarray) -> list[np.ndarray]:
        """With these weights on the repeats."""
        return self._voters(np.einsum("r,r...->...", shares, self.tables), self.evals @ shares)

    def rerun(self, shares: np.ndarray) -> np.ndarray:
        """Voters x (bagged score, single score, the terms of the bagged net return)."""
        single = shares @ self._single_scores
        single[-1] = single[(self.evals @ shares).argmax()]
        return np.array(
            [
                [self.pool.score(table), score, *split(self.pool, self.pool.trade(table))[:, 0]]
                for table, score in zip(self.bagged(shares), single, strict=True)
            ]
        )

    def directions(self, repeat: int) -> np.ndarray:
        """Each member's (members x rows), at the holdings that the plurality vote passes through."""
        pool, tables = self.pool, self.tables[repeat]
        vote = votes.plurality(tables, pool.scheme)
        held = [np.r_[0, pool.replay(vote, asset=at).holding[:-1]] for at in range(len(pool.names))]
        column = np.concatenate(held).astype(int) - pool.lowest
        return np.sign(votes.moves(tables, pool.scheme)[:, np.arange(len(column)), column])

    @cached_property
    def _single_scores(self) -> np.ndarray:
        return np.array([[*map(self.pool.score, self.single(repeat))] for repeat in range(len(self.tables))])

    def _voters(self, tables: np.ndarray, evals: np.ndarray) -> list[np.ndarray]:
        return [*tables, *take_votes(tables, self.pool, evals, self.threshold), tables[evals.argmax()]]


def _panel(folds: list[Fold], members: list[int], threshold: int, test: Bootstrap) -> Panel:
    evals = np.mean([_evals(fold, members, threshold) for fold in folds], axis=0)
    ballots, repeats = [_Ballots(fold, members, threshold) for fold in folds], folds[0].repeats
    pool = trading_pool(test)

    def joined(by_fold: Iterable[Any]) -> np.ndarray:
        return np.concatenate([*by_fold], axis=1)

    outputs = joined(each.bagged(np.full(repeats, 1 / repeats)) for each in ballots)
    bagged = np.array([*map(test.scores, outputs)])
    single = np.mean(
        [[*map(test.scores, joined(each.single(repeat) for each in ballots))] for repeat in range(repeats)],
        axis=0,
    )
    terms = np.array([split(pool, pool.trade(output), test.weights) for output in outputs])
    errors, df = _luck_of_repeats(ballots, folds[-1].splits)

    def claim(gains: np.ndarray, error: float) -> Estimate:
        total = test.student(gains) + Student(0.0, float(error), df)
        return total.estimate(why_none=test.estimate(gains).reason or Why.ONE_REPEAT)

    voters = [
        Voter(
            eval=float(score),
            output=outputs[at],
            single=single[at],
            test=test.estimate(bagged[at]),
            gain=claim(bagged[at] - bagged[-1], errors[at, 0]),
            single_test=test.estimate(single[at]),
            single_gain=claim(single[at] - single[-1], errors[at, 1]),
            sources=Attribution.of(claim, terms[at] - terms[-1], errors[at, 2:]),
        )
        for at, score in enumerate(evals)
    ]
    directions = [joined(each.directions(repeat) for each in ballots) for repeat in range(repeats)]
    return Panel(
        members=dict(zip(members, voters, strict=False)),
        best=members[ballots[-1].evals.mean(axis=1).argmax()],
        best_output=outputs[-1],
        votes=dict(zip(RULES, voters[len(members) :], strict=True)),
        agreement=agreement(np.array(directions), members),
    )


def _luck_of_repeats(ballots: list[_Ballots], splits: Repeats) -> tuple[np.ndarray, int]:
    """The standard errors of each voter's gains, in the columns of `rerun`, and their degrees of freedom.

    Windows are drawn again with their seeds, or seeds where there is one window. Each rerun bags, weighs and
    picks its best member anew.
    """
    groups = splits.observation if splits.observations > 1 else np.arange(len(splits.observation))
    count, lengths = int(groups.max()) + 1, [each.pool.periods for each in ballots]

    @cache
    def gains(*drawn: int) -> np.ndarray:
        shares = np.array(drawn)[groups]
        scores = np.average([each.rerun(shares / shares.sum()) for each in ballots], axis=0, weights=lengths)
        return scores - scores[-1]

    reruns = [gains(*drawn) for drawn in derive_rng("votes").multinomial(count, [1 / count] * count, RERUNS)]
    scale = count / (count - 1) if count > 1 else np.nan  # a bootstrap's variance is short by (n - 1) / n
    return np.sqrt(scale * np.var(reruns, axis=0, ddof=1)), count - 1


def _evals(fold: Fold, members: list[int], threshold: int) -> list[float]:
    """Of the members, then the votes. A vote is not scored on the window that set its weights."""
    scores, windows, votes = fold.scores[EVAL][members], fold.splits.observation, []
    for repeat in range(fold.repeats):
        tables, pool = np.array([fold.output(EVAL, at, repeat) for at in members]), fold.pool(EVAL, 0, repeat)
        elsewhere = scores[:, windows != windows[repeat]].sum(axis=1)
        votes.append([*map(pool.score, take_votes(tables, pool, elsewhere, threshold))])
    return [*scores.mean(axis=1), *np.mean(votes, axis=0)]


def agreement(directions: np.ndarray, members: list[int]) -> list[Agreement]:
    """`directions` is repeats x members x bars, each -1, 0 or 1."""
    made = directions[..., None] == np.array([-1, 0, 1])
    places = range(len(members))
    groups = [*combinations(places, 2), *[tuple(places)] * (len(members) > 2)]
    return [
        Agreement(
            tuple(members[place] for place in group),
            float(made[:, group].all(axis=1).sum(axis=-1).mean()),
            float(made[:, group].mean(axis=2).prod(axis=1).sum(axis=-1).mean()),
        )
        for group in groups
    ]
