"""The selection rules side by side: chosen on eval data, then scored on the test pool, single and bagged."""

import numpy as np
import pandas as pd

from lab.analysis.bootstrap import interval, intervals, paired
from lab.analysis.ensembles import TOP_K, Choice, learned_ensembles
from lab.analysis.findings import RULE_LABELS, Rule
from lab.analysis.scoring import Scorer, TrialScores
from lab.analysis.selection import ONE_TRIAL, EvalData, one_standard_error, race, restricted
from lab.core.metric import Metric
from lab.core.study import Report
from lab.stats.estimate import Missing, finite


def choose(data: EvalData, report: Report, top_k_evals: np.ndarray) -> dict[str, Choice | Missing]:
    def alone(trial: int | Missing) -> Choice | Missing:
        return trial if isinstance(trial, Missing) else Choice({trial: 1.0}, data.means[trial])

    raced, top = race(data), data.order[:TOP_K].tolist()
    return {
        "best_mean": alone(top[0]),
        "one_se": alone(one_standard_error(data, report.simplest)),
        "restricted": alone(restricted(data, report.restricted)),
        "racing": raced
        if isinstance(raced, Missing)
        else Choice({raced[0]: 1.0}, data.means[raced[0]], raced[1]),
        "top_k": Choice(dict.fromkeys(top, 1 / len(top)), top_k_evals[len(top) - 1])
        if top[1:]
        else Missing(ONE_TRIAL),
        **learned_ensembles(data),
    }


def compare(
    choices: dict[str, Choice | Missing], test: Scorer, scores: TrialScores, metric: Metric
) -> tuple[dict[str, Rule | Missing], np.ndarray]:
    """The rules, and the selected trial's resampled single scores."""
    scored: dict[frozenset, tuple[np.ndarray, np.ndarray]] = {}
    rules: dict[str, Rule | Missing] = {}
    for name, choice in choices.items():
        if isinstance(choice, Missing):
            rules[name] = choice
            continue
        members, key = choice.members, frozenset(choice.members.items())
        if key not in scored:
            single, output = test.both_ways(members)
            scored[key] = single, scores.bagged[min(members)] if len(members) == 1 else test.scores(output)
        single, bagged = scored[key]
        selected_single, selected_bagged = next(iter(scored.values()))
        rules[name] = Rule(
            name=name,
            label=f"Average of the top {len(members)}" if name == "top_k" else RULE_LABELS[name],
            members={test.evidence.trials[trial].number: weight for trial, weight in members.items()},
            eval=finite(metric.sign * choice.eval),
            test=interval(metric.sign * bagged, test.units).within(metric.bounds),
            gain=interval(paired(bagged, selected_bagged), test.units),
            single_test=interval(metric.sign * single, test.units).within(metric.bounds),
            single_gain=interval(paired(single, selected_single), test.units),
            fits=choice.fits or test.evidence.seconds.size,
        )
    return rules, next(iter(scored.values()))[0]


def top_k_table(evals: np.ndarray, scores: np.ndarray, units: int, metric: Metric) -> pd.DataFrame | Missing:
    if len(evals) < 2:
        return Missing(ONE_TRIAL)
    return pd.DataFrame(
        {"k": np.arange(1, len(evals) + 1), "eval": metric.sign * evals}
        | intervals("test", metric.sign * scores, units, metric.bounds)
        | intervals("gain", paired(scores, scores[0]), units)
    )
