"""Comparisons that a source study's claim calls for and that no report makes. They need the run's store."""

from collections.abc import Callable

import numpy as np
from lab.analysis.bootstrap import Bootstrap

from lab.analysis.evidence import Evidence, Run
from lab.analysis.selection import ranking
from lab.analysis.sweeps import wins_among_fewer_trials
from lab.core.task import EVAL, TEST
from lab.market.agents.curves import Curves
from lab.market.agents.signals import find_signals
from lab.market.bands.inputs import OTHER_TEST
from lab.market.trading import BUY_AND_HOLD
from lab.market.votes.analysis import analyse_votes
from lab.market.votes.rules import four_day_rule, thresholded
from lab.stats.estimate import Estimate
from lab.stats.repeats import Repeats

Contrasts = dict[str, Estimate]


class Scores:
    """Bagged scores on the same resamples of one part, so that their differences are paired."""

    def __init__(self, sample: Evidence, part: str = TEST) -> None:
        self.sample, self.part = sample, part
        self.bootstrap = Bootstrap(sample.pool(part, 0, 0))
        self.estimate, self.of_output = self.bootstrap.estimate, self.bootstrap.scores

    def __getitem__(self, trial: int | str) -> np.ndarray:
        if trial == BUY_AND_HOLD:
            return self.of_output(self.bootstrap.pool.baselines()[BUY_AND_HOLD])
        return self.of_output(self.sample.bagged(self.part, _position(self.sample, trial)))

    def lead(self, first: int | str, second: int | str) -> Estimate:
        return self.estimate(self[first] - self[second])


def _position(sample: Evidence, trial: int | str) -> int:
    return [each.name for each in sample.trials].index(trial) if isinstance(trial, str) else trial


def _by_eval(sample: Evidence) -> np.ndarray:
    return ranking(sample.scores[EVAL].mean(axis=1))


def long_search(run: Run) -> Contrasts:
    (sample,) = run.samples
    scores, order = Scores(sample), _by_eval(sample)
    chances = wins_among_fewer_trials(len(order), len(order) // 10)
    shorter = sum(chance * scores[trial] for chance, trial in zip(chances, order, strict=True))
    return {"ten times the trials": scores.estimate(scores[order[0]] - shorter)}


def two_draws(run: Run) -> Contrasts:
    first, second = (Scores(sample) for sample in run.samples)
    trials = range(len(first.sample.trials))
    return {
        "selected": first.estimate(second[_by_eval(second.sample)[0]] - first[_by_eval(first.sample)[0]]),
        "mean trial": first.estimate(np.mean([second[trial] - first[trial] for trial in trials], axis=0)),
    }


def remedies(run: Run) -> Contrasts:
    (sample,) = run.samples
    signals = find_signals(Curves.of(sample, _position(sample, "baseline")))
    return {
        "train less validation": signals.gap.size,
        "change in validation": signals.decline.size,
        "width 64 over width 4": Scores(sample).lead("smaller-network", "size-4"),
    }


def votes(run: Run) -> Contrasts:
    """The source trained each agent once, so each repeat's own agents vote, and their scores are averaged."""
    (sample,) = run.samples
    scores, threshold = Scores(sample), run.understanding.facts["vote_threshold"]
    pool, panels = scores.bootstrap.pool, analyse_votes(sample, threshold).panels
    shaped = panels["shaped"]
    final = {rule: voter.single for rule, voter in shaped.votes.items()}
    members = {sample.trials[at].params["algorithm"]: voter.single for at, voter in shaped.members.items()}
    vote, earlier, net = (panels[reward].votes["thresholded"].single for reward in ("shaped", "trade", "net"))

    def over_the_others(name: str) -> np.ndarray:
        return members[name] - np.mean([row for other, row in members.items() if other != name], axis=0)

    def in_cash(repeat: int) -> np.ndarray:
        tables = np.array([sample.output(TEST, member, repeat) for member in shaped.members])
        return pool.replay(thresholded(tables, pool.scheme, threshold)).holding == 0

    differences = {
        "vote over the four-day rule": vote - scores.of_output(four_day_rule(pool.price, pool.scheme)),
        "thresholded over plurality": vote - final["plurality"],
        "final over earlier reward": vote - earlier,
        "weighted over plurality": final["eval_weighted"] - final["plurality"],
        "trailing over plurality": final["trailing_weighted"] - final["plurality"],
        "vote over buy-and-hold": vote - scores[BUY_AND_HOLD],
        "net vote over buy-and-hold": net - scores[BUY_AND_HOLD],
        "dqn over the others": over_the_others("dqn"),
        "a2c over the others": over_the_others("a2c"),
    }
    idle = np.mean([in_cash(repeat) for repeat in range(sample.repeats)])
    contrasts = {name: scores.estimate(difference) for name, difference in differences.items()}
    return contrasts | {"share of days in cash": Estimate(float(idle))}


def published_bands(run: Run) -> Contrasts:
    pairs = [
        ("baskets 1", "baskets 1, first try"),
        ("thresholds", "baskets 1"),
        ("three states", "baskets 1"),
        ("with memory", "three states"),
        ("with memory", BUY_AND_HOLD),
    ]
    splits = {"published": Scores(run.samples[0]), "disjoint": Scores(run.samples[0], OTHER_TEST)}
    return {
        f"{first} over {second}, {split}": scores.lead(first, second)
        for split, scores in splits.items()
        for first, second in pairs
    }


def searched_bands(run: Run) -> Contrasts:
    (sample,) = run.samples
    best = {sample.trials[trial].params["policy"]: trial for trial in _by_eval(sample)[::-1]}
    return {"sentiment over memory": Scores(sample).lead(best["sentiment"], best["memory"])}


def variants(run: Run) -> Contrasts:
    """On the eval windows, as the source judged them. The corrected t covers seeds too."""
    (sample,) = run.samples
    evals = sample.scores[EVAL]
    plain, repeats = evals[_position(sample, "width 32, all data")], Repeats.of(sample)
    return {
        trial.name: repeats.estimate(row - plain)
        for trial, row in zip(sample.trials, evals, strict=True)
        if not trial.name.startswith("width")
    }


CONTRASTS: dict[str, Callable[[Run], Contrasts]] = {
    "flights-1000-trials": long_search,
    "flights-two-draws": two_draws,
    "ppo-remedies": remedies,
    "agent-vote": votes,
    "quartile-bands-published": published_bands,
    "quartile-bands": searched_bands,
    "forex-transformer": variants,
}
