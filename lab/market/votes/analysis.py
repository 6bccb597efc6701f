"""Votes among the trials that share a reward, against the member that eval scores would have picked."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from enum import auto
from functools import partial
from itertools import combinations

import numpy as np

from lab.analysis.evidence import Evidence, Fold
from lab.analysis.pooled import Bootstrap
from lab.core.task import EVAL, TEST, Pool
from lab.market.pool import MarketPool
from lab.market.votes import rules as votes
from lab.stats.estimate import Estimate, Missing
from lab.stats.reasons import Code

MEMORY = 60  # bars behind the trailing weights
MAX_MEMBERS = 20
RULES = ("plurality", "thresholded", "eval_weighted", "trailing_weighted")


class NoVote(Code):
    ONE_MEMBER = auto()


@dataclass(frozen=True, eq=False)
class Voter:
    """A member, or a vote among members. Gains are paired differences from the best member on eval."""

    eval: float
    output: np.ndarray  # on test, bagged
    single: np.ndarray  # the scores behind `single_test`, on resamples that all voters share
    test: Estimate  # bagged
    gain: Estimate
    single_test: Estimate  # the mean over repeats; in a vote, each repeat's own agents vote
    single_gain: Estimate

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
    votes: dict[str, Voter]  # by rule
    agreement: list[Agreement]  # each pair, then all members if they are more than two


@dataclass(frozen=True, eq=False)
class VoteFindings:
    panels: dict[str, Panel]  # by reward
    reward: str  # this and the rule name the vote with the best eval score, which the verdict is about
    rule: str


def analyse_votes(evidence: Evidence, test: Bootstrap, threshold: int) -> VoteFindings | Missing:
    """Each fold sets its own weights and best member. `test` resamples the folds' joined test pool."""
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
    """A table for each of RULES, from the members' tables on this pool and their eval scores."""
    assert isinstance(pool, MarketPool)
    past = votes.trailing_weights(np.array([pool.returns(table) for table in tables]), MEMORY)
    return [
        votes.plurality(tables, pool.scheme),
        votes.thresholded(tables, pool.scheme, threshold),
        votes.plurality(tables, pool.scheme, votes.performance_weights(evals)),
        votes.plurality(tables, pool.scheme, past),
    ]


def _panel(folds: list[Fold], members: list[int], threshold: int, test: Bootstrap) -> Panel:
    evals = np.mean([_evals(fold, members, threshold) for fold in folds], axis=0)

    def joined(output: Callable[[Fold, int], np.ndarray]) -> np.ndarray:
        """On test: the members, then the votes, then each fold's best member on eval."""
        by_fold = []
        for fold in folds:
            tables, means = (
                np.array([output(fold, at) for at in members]),
                fold.scores[EVAL][members].mean(axis=1),
            )
            voted = take_votes(tables, fold.pool(TEST, 0, 0), means, threshold)
            by_fold.append([*tables, *voted, tables[means.argmax()]])
        return np.concatenate(by_fold, axis=1)

    singles, chosen = [], []
    for repeat in range(folds[0].repeats):
        tables = joined(partial(lambda repeat, fold, at: fold.output(TEST, at, repeat), repeat))
        singles.append([*map(test.scores, tables)])
        chosen.append(_moves_in_play(tables[: len(members)], tables[len(members)], test.pool))
    outputs = joined(lambda fold, at: fold.bagged(TEST, at))
    bagged, single = np.array([*map(test.scores, outputs)]), np.mean(singles, axis=0)
    scores = bagged, bagged - bagged[-1], single, single - single[-1]
    voters = [
        Voter(float(score), outputs[at], single[at], *(test.estimate(kind[at]) for kind in scores))
        for at, score in enumerate(evals)
    ]
    return Panel(
        members=dict(zip(members, voters, strict=False)),
        best=members[folds[-1].scores[EVAL][members].mean(axis=1).argmax()],
        votes=dict(zip(RULES, voters[len(members) :], strict=True)),
        agreement=agreement(np.array(chosen), members),
    )


def _evals(fold: Fold, members: list[int], threshold: int) -> list[float]:
    """Of the members, then the votes. A vote is not scored on the window that set its weights."""
    scores, windows, votes = fold.scores[EVAL][members], fold.splits.observation, []
    for repeat in range(fold.repeats):
        tables, pool = np.array([fold.output(EVAL, at, repeat) for at in members]), fold.pool(EVAL, 0, repeat)
        elsewhere = scores[:, windows != windows[repeat]].sum(axis=1)
        votes.append([*map(pool.score, take_votes(tables, pool, elsewhere, threshold))])
    return [*scores.mean(axis=1), *np.mean(votes, axis=0)]


def _moves_in_play(tables: np.ndarray, vote: np.ndarray, pool: Pool) -> np.ndarray:
    """Each member's direction (members x bars), at the holdings that `vote` passes through."""
    assert isinstance(pool, MarketPool)
    held = np.r_[0, pool.replay(vote).holding[:-1]].astype(int) - pool.lowest
    return np.sign(votes.moves(tables, pool.scheme)[:, np.arange(pool.periods), held])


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
