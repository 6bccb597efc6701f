"""Votes among the trials that share a reward, against the member that eval scores would have picked."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from lab.analysis.bootstrap import Bootstrap
from lab.analysis.evidence import Evidence
from lab.core.task import EVAL, TEST, Pool
from lab.market.pool import MarketPool
from lab.market.votes import rules as votes
from lab.stats.estimate import Estimate, Missing

MEMORY = 60  # bars behind the trailing weights
MAX_MEMBERS = 20
RULES = {
    "plurality": "Plurality",
    "thresholded": "Thresholded",
    "eval_weighted": "Weighted by eval score",
    "trailing_weighted": f"Weighted by the last {MEMORY} bars",
}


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
    best: int  # on eval
    votes: dict[str, Voter]  # by rule
    agreement: list[Agreement]  # each pair, then all members if they are more than two


@dataclass(frozen=True, eq=False)
class VoteFindings:
    panels: dict[str, Panel]  # by reward
    reward: str  # this and the rule name the vote with the best eval score, which the verdict is about
    rule: str


def analyse_votes(evidence: Evidence, threshold: int) -> VoteFindings | Missing:
    groups: dict[str, list[int]] = defaultdict(list)
    for position, trial in enumerate(evidence.trials):
        groups[trial.params.get("reward", "net")].append(position)
    bootstrap = Bootstrap(evidence.pool(TEST, 0, 0))
    panels = {
        reward: _panel(evidence, members[:MAX_MEMBERS], threshold, bootstrap)
        for reward, members in groups.items()
        if len(members) > 1
    }
    if not panels:
        return Missing("A vote needs at least two trials with the same reward.")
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


def _panel(evidence: Evidence, members: list[int], threshold: int, bootstrap: Bootstrap) -> Panel:
    pool, scores = bootstrap.pool, evidence.scores[EVAL][members]
    means = scores.mean(axis=1)
    windows = np.array([evidence.pool(EVAL, 0, repeat).key for repeat in range(evidence.repeats)])

    evals, singles, chosen = [], [], []
    for repeat in range(evidence.repeats):
        on_eval, on_test = (
            np.array([evidence.output(part, member, repeat) for member in members]) for part in (EVAL, TEST)
        )
        # A vote is not scored on the window that set its weights: they come from the other windows.
        others = windows != windows[repeat]
        elsewhere = scores[:, others].sum(axis=1)
        window = evidence.pool(EVAL, 0, repeat)
        evals.append([window.score(table) for table in take_votes(on_eval, window, elsewhere, threshold)])
        voted = take_votes(on_test, pool, means, threshold)
        singles.append([bootstrap.scores(table) for table in (*on_test, *voted)])
        chosen.append(_moves_in_play(on_test, voted[0], pool))

    tables = np.array([evidence.bagged(TEST, member) for member in members])
    outputs = [*tables, *take_votes(tables, pool, means, threshold)]
    bagged, single = [bootstrap.scores(output) for output in outputs], np.mean(singles, axis=0)
    best = int(means.argmax())
    voters = [
        Voter(
            float(score),
            outputs[at],
            single[at],
            *map(
                bootstrap.estimate,
                (bagged[at], bagged[at] - bagged[best], single[at], single[at] - single[best]),
            ),
        )
        for at, score in enumerate([*means, *np.mean(evals, axis=0)])
    ]
    return Panel(
        members=dict(zip(members, voters, strict=False)),
        best=members[best],
        votes=dict(zip(RULES, voters[len(members) :], strict=True)),
        agreement=agreement(np.array(chosen), members),
    )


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
