"""The verdict on a search that was run elsewhere, in the parts of a study's."""

import math

from lab.audits.trials_analysis import AuditFindings
from lab.report.brief import Part, compose
from lab.report.causes import CAUSES
from lab.report.verdict import parameters
from lab.report.wording import bounded, count, rounded, supported
from lab.stats.estimate import Estimate

AS_A_STUDY = "`lab.run(data=..., target=..., trials=lab.audit(...).best_trials())`"


def verdict(sample: AuditFindings, left_out: int) -> list[str]:
    """`left_out` counts the table's rows that are not trials of the audit."""
    better = f"{'higher' if sample.metric.higher_is_better else 'lower'} is better"
    parts = _untested(sample, better) if sample.unscored else _tested(sample, better)
    dropped = f" The audit left out {count(left_out, 'row')}." * bool(left_out)
    winner = [f"{text}{dropped}" for text in parameters(sample) if text]
    return compose([*parts, winner, _next_step(sample)])


def _tested(sample: AuditFindings, better: str) -> list[Part]:
    pick, sign = sample.winner, sample.metric.sign
    like = Estimate(pick.test.value)
    first = (
        f"The winner's test score is {rounded(pick.test.value)} ({better}). Expect roughly that on similar "
        f"data; validation said {rounded(pick.eval.value, like)}."
    )
    whole = sign * (pick.eval.number - pick.test.number)
    shared = float((sample.evals - sample.tests)[sample.scored].mean())
    way, size = "optimistic" if whole > 0 else "pessimistic", rounded(abs(whole), like)
    cause = CAUSES["winning"][whole < 0]
    if whole and shared / whole >= 0.5:
        harder, worse = ("harder", "worse") if whole > 0 else ("easier", "better")
        by = rounded(abs(shared), like)
        cause = f"the test data are {harder}: the average trial also scores {by} {worse} there"
    second = f"Validation was too {way} by {size}, probably because {cause}."
    gain = sample.gain_over_average_trial.number
    than = f"{rounded(abs(gain), like)} {'worse' if gain < 0 else 'better'} than"
    than = than if round(gain, supported(like)) else "no better than"
    third = f"On test, the winner is {than} the average trial."
    return [
        [first],
        [second if round(whole, supported(like)) else "Validation and test agree."],
        [third] * (not math.isnan(gain)),
    ]


def _untested(sample: AuditFindings, better: str) -> list[Part]:
    corrected, seen = sample.corrected, sample.winner.eval.value
    best = f"the best of {count(len(sample.trials), 'trial')}"
    if corrected.value is None:
        return [
            [f"The winner's validation score is {rounded(seen)} ({better}), and it has no test score."],
            [f"Expect worse on new data, since {best} is partly lucky (selection bias)."]
            * (len(sample.trials) > 1),
            ["To measure how much, the audit needs each fold's score or a test score."]
            * (len(sample.trials) > 1),
        ]
    bias = sample.metric.sign * (sample.winner.eval.number - corrected.value)
    second = f"The difference is selection bias: {best} is partly lucky."
    said = f"validation said {rounded(seen, corrected)} ({better})"
    return [
        [f"The score to expect is {bounded(corrected, named=True)}; {said}."],
        [second if bias > 0 else "Picking the best trial did not flatter its score."],
        ["This comes from the folds alone, so it cannot show leakage or drift; test scores would."],
    ]


def _next_step(sample: AuditFindings) -> Part:
    if sample.unscored:
        lead = "Next, name a column of test scores with --test COL, or test the best trials in Python"
        return [f"{lead}: {AS_A_STUDY}"]
    return [f"Scores alone give no confidence intervals. Next, rerun the best trials in Python: {AS_A_STUDY}"]
