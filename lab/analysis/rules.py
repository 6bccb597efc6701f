"""The selection rules side by side: each fold chooses on its eval data, and the test rows are pooled."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from lab.analysis.ensembles import TOP_K, Choice, learned_ensembles, top_k_evals
from lab.analysis.pooled import Members, Pooled, alone
from lab.analysis.reruns import Reruns, Select
from lab.analysis.selection import EvalData, one_standard_error, race, restricted
from lab.core.study import Report
from lab.stats.bootstrap import paired
from lab.stats.estimate import Estimate, Missing, columns, finite
from lab.stats.reasons import Why

NAMES = ("best_mean", "one_se", "restricted", "racing", "top_k", "greedy", "stacking")


@dataclass(frozen=True)
class Rule:
    """A way to choose from eval data. Gains are paired differences from the selected trial."""

    name: str
    picks: list[Members]  # of each fold
    members: dict[int, float]  # a trial's number -> its weight, as a mean over the folds
    eval: float | None  # single; cross-fitted by row for greedy and stacking
    test: Estimate  # bagged
    gain: Estimate  # bagged against bagged; a claim about the rule, unless its reason says otherwise
    single_test: Estimate
    single_gain: Estimate  # single against single; of these models only
    fits: int  # the cells that the rule needs; only racing needs fewer than all


def choose(data: EvalData, report: Report) -> dict[str, Choice | Missing]:
    choices = {name: rule(data) for name, rule in _by_scores(report).items()}
    if isinstance(top := choices["top_k"], Choice):
        choices["top_k"] = Choice(top.members, top_k_evals(data, len(top.members))[-1])
    return choices | learned_ensembles(data)


def _by_scores(report: Report) -> dict[str, Callable[[EvalData], Choice | Missing]]:
    """The rules that read no output, and so are cheap enough to select again in each rerun."""

    def one(data: EvalData, trial: int | Missing, fits: int | None = None) -> Choice | Missing:
        return trial if isinstance(trial, Missing) else Choice({trial: 1.0}, data.means[trial], fits)

    def racing(data: EvalData) -> Choice | Missing:
        raced = race(data)
        return raced if isinstance(raced, Missing) else one(data, *raced)

    def top_k(data: EvalData) -> Choice | Missing:
        top = data.order[:TOP_K].tolist()
        return Choice(dict.fromkeys(top, 1 / len(top)), np.nan) if top[1:] else Missing(Why.ONE_TRIAL)

    return {
        "best_mean": lambda data: one(data, int(data.order[0])),
        "one_se": lambda data: one(data, one_standard_error(data, report.simplest)),
        "restricted": lambda data: one(data, restricted(data, report.restricted)),
        "racing": racing,
        "top_k": top_k,
    }


def compare(searches: list[EvalData], reruns: Reruns, report: Report) -> dict[str, Rule | Missing]:
    test, selects = reruns.test, _by_scores(report)
    sign, winners = test.pool.metric.sign, alone(search.order[0] for search in searches)

    def select(name: str, data: EvalData) -> Members | None:
        choice = selects[name](data) if len(data.order) else None
        return choice.members if isinstance(choice, Choice) else None

    def gain(name: str, picks: list[Members]) -> Estimate:
        found = test.estimate(sign * paired(test.bagged(picks), test.bagged(winners)))
        if name == "best_mean":
            return found
        again = partial(select, name) if name in selects else _same_ranks(searches, picks)
        return reruns.claim(found, lambda: reruns.scores(again) - reruns.winners)

    def rule(name: str, by_fold: list[Choice | Missing]) -> Rule | Missing:
        choices = [choice for choice in by_fold if isinstance(choice, Choice)]
        if len(choices) < len(by_fold):
            return next(choice for choice in by_fold if isinstance(choice, Missing))
        picks = [choice.members for choice in choices]
        members: dict[int, float] = defaultdict(float)
        for trial, weight in (member for pick in picks for member in pick.items()):
            members[test.folds[0].trials[trial].number] += weight / len(picks)
        return Rule(
            name=name,
            picks=picks,
            members=dict(members),
            eval=finite(sign * float(np.mean([choice.eval for choice in choices]))),
            test=test.level(test.bagged(picks)),
            gain=gain(name, picks),
            single_test=test.level(test.single(picks)),
            single_gain=test.estimate(sign * paired(test.single(picks), test.single(winners))),
            fits=sum(choice.fits or fold.cells for choice, fold in zip(choices, test.folds, strict=True)),
        )

    chosen = [choose(search, report) for search in searches]
    return {name: rule(name, [choices[name] for choices in chosen]) for name in NAMES}


def _same_ranks(searches: list[EvalData], picks: list[Members]) -> Select:
    """Learning an ensemble anew in each rerun would take too long, so each eval rank keeps its weight."""
    weights: dict[int, float] = defaultdict(float)
    for search, members in zip(searches, picks, strict=True):
        for trial, weight in members.items():
            weights[search.order.tolist().index(trial)] += weight / len(picks)

    def select(data: EvalData) -> Members | None:
        if max(weights) >= len(data.order):
            return None
        return {int(data.order[rank]): weight for rank, weight in weights.items()}

    return select


def top_k_table(searches: list[EvalData], test: Pooled) -> pd.DataFrame | Missing:
    """For each k: eval (single), then test (bagged) and gain, each with _low and _high."""
    metric, ranked = test.pool.metric, list(zip(*(search.order for search in searches), strict=False))
    if len(ranked) < 2:
        return Missing(Why.ONE_TRIAL)
    scores, total = np.empty((len(ranked), len(test.weights))), np.zeros(test.pool.shape)
    for k, trials in enumerate(ranked, 1):
        total += test.output(alone(trials))
        scores[k - 1] = test.scores(total / k)
    evals = np.mean([top_k_evals(search, len(ranked)) for search in searches], axis=0)
    return pd.DataFrame(
        {"k": np.arange(1, len(ranked) + 1), "eval": metric.sign * evals}
        | columns("test", map(test.level, scores))
        | columns("gain", map(test.estimate, metric.sign * paired(scores, scores[0])))
    )
