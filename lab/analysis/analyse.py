"""The entry point: from a run's finished cells to its findings."""

import itertools

import numpy as np
import pandas as pd

from lab.analysis.bootstrap import interval, standard_error
from lab.analysis.conclude import NO_SHARED_TRIALS, conclude
from lab.analysis.draws import compare_draws, split_variance
from lab.analysis.evidence import Evidence, Run
from lab.analysis.findings import DrawFindings, Findings, Lever, SampleFindings
from lab.analysis.levers import SelectedScores, data_lever
from lab.analysis.sample import analyse_sample
from lab.analysis.search import NO_TEST
from lab.analysis.wording import count
from lab.core.task import TEST
from lab.stats.estimate import Estimate, Missing

ONE_DRAW = "Only one train sample was drawn at each size; --draws sets how many."

Analysed = tuple[Evidence, SampleFindings, SelectedScores | None]


def analyse(run: Run) -> Findings:
    metric = run.understanding.metric
    analysed = [(evidence, *analyse_sample(evidence, metric, run.study.report)) for evidence in run.samples]
    by_size = [list(draws) for _, draws in itertools.groupby(analysed, lambda sample: sample[0].size)]
    draws = [_draws(samples, metric.sign) for samples in by_size if len(samples) > 1]
    return conclude(
        study=run.study.name,
        metric=metric,
        samples=[found for _, found, _ in analysed],
        draws=[found for found in draws if found] or Missing(NO_SHARED_TRIALS if draws else ONE_DRAW),
        data=_data_lever(analysed),
        warnings=_warnings(run),
        facts={"budget": run.budget, "control": run.study.control, "failed_cells": len(run.failures)},
    )


def _data_lever(analysed: list[Analysed]) -> Lever:
    """Sizes can be compared once they have come equally far."""
    repeats = max(evidence.repeats for evidence, _, _ in analysed)
    level = [scores for evidence, _, scores in analysed if scores and evidence.repeats == repeats]
    if len({scores.size for scores in level}) < 2 <= len({evidence.size for evidence, _, _ in analysed}):
        return Lever("data", Estimate.null("No two sizes have test scores from as many repeats."), "")
    return data_lever(level)


def _draws(samples: list[Analysed], sign: int) -> DrawFindings | None:
    tables = {found.draw: found.trials.set_index("trial") for _, found, _ in samples}
    evals, tests = (
        pd.DataFrame({draw: table[column] for draw, table in tables.items()})
        for column in ("eval_mean", "test_mean")
    )
    shared = (evals + tests).dropna().index
    if shared.empty:
        return None
    repeats = min(evidence.repeats for evidence, _, _ in samples)
    single = [
        evidence.scores[TEST][tables[evidence.draw].index.get_indexer(shared), :repeats]
        for evidence, _, _ in samples
    ]
    variances = split_variance(np.array(single), "Only one repeat was run.")
    variances["test sampling"] = _test_sampling([scores for _, _, scores in samples if scores])
    return compare_draws(samples[0][0].size, evals.loc[shared], tests.loc[shared], variances, sign)


def _test_sampling(selected: list[SelectedScores]) -> Estimate:
    if not selected:
        return Estimate.null(NO_TEST)
    for scores in selected:
        if reason := interval(scores.single, scores.units).reason:
            return Estimate.null(reason)
    return Estimate(float(np.mean([standard_error(scores.single, scores.units) ** 2 for scores in selected])))


def _warnings(run: Run) -> list[str]:
    warnings = list(run.understanding.warnings)
    if run.failures:
        warnings.append(
            f"{count(len(run.failures), 'cell')} failed, and the analysis keeps only trials that have every "
            f"repeat. The first error: {run.failures[0]['error']}"
        )
    planned = run.planned_trials * run.planned_repeats * run.planned_samples
    used = sum(evidence.seconds.size for evidence in run.samples)
    if used < planned:
        warnings.append(f"These findings rest on {used:,} of the {planned:,} cells that were planned.")
    warnings += [warning for evidence in run.samples for warning in evidence.warnings]
    return list(dict.fromkeys(warnings))
