"""From one sample's cells to its findings, each stage filling in what the one before left null."""

from dataclasses import replace

import numpy as np

from lab.analysis import rules
from lab.analysis.bootstrap import interval, paired
from lab.analysis.correction import corrected_score
from lab.analysis.edge import against_baseline, beats_all, optimism_of_best
from lab.analysis.ensembles import top_k_eval
from lab.analysis.evidence import Evidence
from lab.analysis.findings import Pick, SampleFindings
from lab.analysis.gap import explain_gap
from lab.analysis.levers import SelectedScores, repeats_lever, trials_lever
from lab.analysis.scoring import Scorer, TrialScores, score_trials
from lab.analysis.search import NO_EVAL, NO_TEST, describe_search
from lab.analysis.selection import ONE_TRIAL, EvalData, against_winner, ranking
from lab.analysis.sweeps import by_repeats
from lab.analysis.trial_table import trial_table
from lab.core.metric import Metric
from lab.core.study import Report
from lab.core.task import TEST
from lab.stats.estimate import ALPHA, Missing


def analyse_sample(
    evidence: Evidence, metric: Metric, report: Report
) -> tuple[SampleFindings, SelectedScores | None]:
    sign = metric.sign
    data, test = EvalData.of(evidence, sign), Scorer(evidence, TEST, sign)
    scores = score_trials(test, data.order)
    found = _of_the_search(data, test, scores, metric)
    if not isinstance(found.selected, Pick) or found.selected.test.value is None:
        return found, None

    winner, units, top_k_evals = int(data.order[0]), test.units, top_k_eval(data)
    bagged = scores.bagged[winner]
    compared, single = rules.compare(rules.choose(data, report, top_k_evals), test, scores, metric)
    baselines = [
        against_baseline(name, bagged, test.scores(output), units, sign)
        for name, output in test.pool.baselines().items()
    ]
    beats, detectable = beats_all(baselines)
    found = replace(
        _against_other_trials(found, data, scores.bagged, units),
        selected=replace(found.selected, test=interval(sign * bagged, units).within(metric.bounds)),
        gap=explain_gap(
            evidence, metric, winner, sign * data.means[winner], (sign * single, units), sign * bagged
        ),
        optimism=optimism_of_best(scores.halves, units, sign),
        top_k=rules.top_k_table(top_k_evals, scores.top_k, units, metric),
        rules=compared,
        baselines=baselines,
        beats_baseline=beats,
        detectable_edge=detectable,
        levers=[trials_lever(data, scores.bagged, units), repeats_lever(data, scores.bagged, test)],
    )
    return found, SelectedScores(evidence.size, bagged, single, units, test.pool.key)


def _of_the_search(data: EvalData, test: Scorer, scores: TrialScores, metric: Metric) -> SampleFindings:
    """The table of trials, and all that stands even if the selected trial has no test score."""
    evidence, sign, p_values = test.evidence, metric.sign, against_winner(data)
    table, parameters, reasons = trial_table(evidence, data, scores, test.units, p_values, metric)
    why_not_more = NO_TEST if len(data.order) else NO_EVAL
    found = describe_search(table, parameters, sign, evidence.size, evidence.draw, why_not_more)
    if isinstance(found.best_on_test, Pick):
        evals = data.repeats.estimate(sign * data.scores[ranking(scores.bagged[:, 0])[0]])
        found = replace(found, best_on_test=replace(found.best_on_test, eval=evals.within(metric.bounds)))
    if isinstance(p_values, Missing):
        tied: list[int] | Missing = p_values
    else:
        tied = [evidence.trials[trial].number for trial in data.order[1:] if p_values[trial] >= ALPHA]
    return replace(
        found,
        repeats=evidence.repeats,
        corrected=corrected_score(data).times(sign).within(metric.bounds),
        tied=tied,
        unit_name=test.pool.unit_name,
        reasons=reasons,
        notes=evidence.notes,
    )


def _against_other_trials(
    found: SampleFindings, data: EvalData, bagged: np.ndarray, units: int
) -> SampleFindings:
    scored = np.isfinite(data.means + bagged[:, 0])
    if scored.sum() < 2:
        return replace(found, by_repeats=Missing(ONE_TRIAL))
    gain = paired(bagged[data.order[0]], bagged[scored].mean(axis=0))
    found = replace(found, tuning_gain=interval(gain, units))
    if found.repeats == 1:
        return replace(found, by_repeats=Missing("One repeat cannot be replayed with fewer."))
    return replace(found, by_repeats=by_repeats(data.scores[scored], bagged[scored, 0], data.sign))
