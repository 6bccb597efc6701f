"""What follows from each trial's eval and test score alone. A run and an audit share it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from lab.analysis.findings import RULE_LABELS, Pick, SampleFindings
from lab.analysis.selection import ONE_TRIAL, ranking
from lab.analysis.sweeps import by_trials, replay
from lab.stats.correlation import correlations
from lab.stats.estimate import Estimate, Missing, finite

NO_EVAL = "No trial has an eval score; an AUC has none where the eval rows hold one class."
NO_TEST = "The test score is undefined; an AUC is where the test rows hold one class."
FLATTERED = "Best on test was picked for its score, so an interval around that score would mislead."
FLATTERED_EVAL = "The trial was selected for its eval score, so an interval around it would mislead."
NO_INTERVAL = "This describes the one search that was run, and has no interval."


def describe_search(
    trials: pd.DataFrame, parameters: list[str], sign: int, size: int | None, draw: int, why_not_more: str
) -> SampleFindings:
    """Findings in which all that needs more than `trials` is null, for the reason `why_not_more`."""
    evals, tests = (sign * trials[column].to_numpy(np.float64) for column in ("eval_mean", "test_mean"))
    after = list(trials.columns).index("test_sd") + 1
    trials.insert(after, "eval_rank", _rank(evals))
    trials.insert(after + 1, "test_rank", _rank(tests))
    missing, null = Missing(why_not_more), Estimate.null(why_not_more)

    def pick(scores: np.ndarray, absent: str, eval_reason: str, test_reason: str) -> Pick | Missing:
        if np.isnan(scores).all():
            return Missing(absent)
        at = ranking(scores)[0]
        return Pick(
            trial=trials["trial"].tolist()[at],
            name=trials["name"].iat[at] if "name" in trials and "name" not in parameters else "",
            eval=_plain(sign * evals[at], eval_reason, NO_EVAL),
            test=_plain(sign * tests[at], test_reason, NO_TEST),
        )

    pearson, spearman = correlations(evals, tests)
    found = SampleFindings(
        size=size,
        draw=draw,
        repeats=None,
        trials=trials,
        parameters=parameters,
        selected=pick(evals, NO_EVAL, FLATTERED_EVAL, why_not_more),
        best_on_test=pick(tests, NO_TEST, why_not_more, FLATTERED),
        regret=null,
        pearson=pearson,
        spearman=spearman,
        tuning_gain=null,
        by_trials=missing,
        by_repeats=missing,
        overtuning=null,
        overtuning_in_order=null,
        gap=missing,
        corrected=null,
        tied=missing,
        optimism=missing,
        top_k=missing,
        rules=dict.fromkeys(RULE_LABELS, missing),
        baselines=missing,
        beats_baseline=None,
        detectable_edge=None,
        levers=[],
        unit_name="",
    )
    return _with_comparisons(found, evals, tests, sign, why_not_more)


def _with_comparisons(
    found: SampleFindings, evals: np.ndarray, tests: np.ndarray, sign: int, why_not_more: str
) -> SampleFindings:
    both = np.isfinite(evals) & np.isfinite(tests)
    if isinstance(found.selected, Missing):
        reason = found.selected.reason
    elif found.selected.test.value is None:
        reason = NO_TEST
    else:
        reason = ONE_TRIAL if both.sum() < 2 else ""
    if reason:
        null = Estimate.null(reason)
        return replace(
            found,
            regret=null,
            tuning_gain=null,
            by_trials=Missing(reason),
            overtuning=null,
            overtuning_in_order=null,
        )
    curves, in_order = by_trials(evals[both], tests[both], sign), replay(evals[both], tests[both])
    selected = in_order["test"][-1]
    return replace(
        found,
        regret=Estimate(float(np.nanmax(tests) - selected), reason=FLATTERED),
        tuning_gain=Estimate(float(selected - tests[both].mean()), reason=why_not_more),
        by_trials=curves,
        overtuning=Estimate(float(curves["overtuning"].iat[-1]), reason=NO_INTERVAL),
        overtuning_in_order=Estimate(float(in_order["overtuning"][-1]), reason=NO_INTERVAL),
    )


def _plain(value: float, why_no_interval: str, why_no_value: str) -> Estimate:
    return (
        Estimate.null(why_no_value)
        if finite(value) is None
        else Estimate(float(value), reason=why_no_interval)
    )


def _rank(scores: np.ndarray) -> np.ndarray:
    """From 1 for the best; trials without a score come last."""
    return np.argsort(np.argsort(-scores, kind="stable")) + 1
