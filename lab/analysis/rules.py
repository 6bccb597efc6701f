"""The selection rules side by side: each fold chooses on its eval data, and the test rows are pooled."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lab.analysis.ensembles import TOP_K, Choice, learned_ensembles, top_k_evals
from lab.analysis.pooled import Members, Pooled, alone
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
    gain: Estimate  # bagged against bagged
    single_test: Estimate
    single_gain: Estimate  # single against single
    fits: int  # the cells that the rule needs; only racing needs fewer than all


def choose(data: EvalData, report: Report) -> dict[str, Choice | Missing]:
    def one(trial: int | Missing, fits: int | None = None) -> Choice | Missing:
        return trial if isinstance(trial, Missing) else Choice({trial: 1.0}, data.means[trial], fits)

    raced, top = race(data), data.order[:TOP_K].tolist()
    average = Choice(dict.fromkeys(top, 1 / len(top)), top_k_evals(data, len(top))[-1])
    return {
        "best_mean": one(top[0]),
        "one_se": one(one_standard_error(data, report.simplest)),
        "restricted": one(restricted(data, report.restricted)),
        "racing": raced if isinstance(raced, Missing) else one(*raced),
        "top_k": average if top[1:] else Missing(Why.ONE_TRIAL),
        **learned_ensembles(data),
    }


def compare(searches: list[EvalData], test: Pooled, report: Report) -> dict[str, Rule | Missing]:
    sign, winners = test.pool.metric.sign, alone(search.order[0] for search in searches)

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
            gain=test.estimate(sign * paired(test.bagged(picks), test.bagged(winners))),
            single_test=test.level(test.single(picks)),
            single_gain=test.estimate(sign * paired(test.single(picks), test.single(winners))),
            fits=sum(choice.fits or fold.cells for choice, fold in zip(choices, test.folds, strict=True)),
        )

    chosen = [choose(search, report) for search in searches]
    return {name: rule(name, [choices[name] for choices in chosen]) for name in NAMES}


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
