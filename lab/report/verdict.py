"""A study's verdict in five parts, and its warnings. A claim needs an interval that excludes zero."""

from lab.analysis.edge import Baseline
from lab.analysis.findings import Findings
from lab.analysis.sample import SampleFindings
from lab.analysis.search import SearchFindings
from lab.core.task import LINEAR
from lab.report.brief import Part, compose, nameable
from lab.report.causes import difference
from lab.report.cells import is_missing, value_text
from lab.report.estimates import found, sample_title, trial_title
from lab.report.next_step import Outcome, next_step
from lab.report.wording import bounded, count, listing, rounded
from lab.stats.correlation import all_tied
from lab.stats.estimate import Estimate, Missing
from lab.stats.reasons import Fixed

MAX_NAMED = 10


def verdict(outcome: Outcome, gain: Part = ()) -> list[str]:
    """`gain` stands in for what tuning gained, where a section has a better question to answer."""
    sample = outcome.sample
    if isinstance(sample.selected, Missing):
        return compose([["No trial has a validation score, so none was selected."], next_step(outcome)])
    where = sample_title(outcome.findings, sample) if len(outcome.findings.samples) > 1 else ""
    compared = [] if sample.unscored else [difference(sample), [*gain, *tuning(sample)]]
    return compose([expectation(sample, where), *compared, _winner(outcome), next_step(outcome)])


def expectation(sample: SampleFindings, where: str = "") -> Part:
    """`where` names the sample, if it is one of several."""
    expected, seen = sample.expected, sample.winner.eval.value
    if expected.value is None:
        return [f"Validation gave a score of {rounded(seen)}, but the score is undefined on the test data."]
    metric, said = sample.metric, f"validation said {rounded(seen, expected)}"
    lower = " (lower is better)" * (not metric.higher_is_better)
    score = bounded(expected, named=True) + ", with no confidence interval" * (not expected.has_interval)
    subject = f"{f'At size {where}, the' if where else 'The'} {metric.label}"
    baselines = found(sample, "baselines") or []
    claims = [
        f"{verb} {joint.join(rivals)}"
        for beaten, verb, joint in ((True, "beats", " and "), (False, "does not clearly beat", " or "))
        if (rivals := [_rival(each, expected, metric.sign) for each in baselines if each.beaten is beaten])
    ]
    against = f"That {' but '.join(claims)}." * bool(claims)
    if not sample.selected_learnt and not sample.beats_baseline:
        against = "The winner learnt nothing: the data hold no signal, or its settings keep it from any."
    brief = {True: " It beats the baselines.", False: " No edge is shown."}
    return [
        f"{subject} to expect on new data{lower} is {score}; {said}. {against}".strip()
        * nameable(metric.label),
        f"Expect a score of {score}; {said}.{brief.get(sample.beats_baseline, '')}",  # type: ignore[arg-type]
    ]


def _rival(baseline: Baseline, expected: Estimate, sign: int) -> str:
    """Its test is paired and one-sided, so its own bound is given where the interval suggests otherwise."""
    name, worst = f"{baseline.name} ({rounded(baseline.score, expected)})", expected.times(sign).low
    seems_beaten = worst is not None and baseline.score is not None and worst > sign * baseline.score
    if seems_beaten == baseline.beaten or baseline.least_edge is None:
        return name
    size = abs(baseline.least_edge)
    bound = rounded(size, Estimate(size, size / 2, 2 * size))
    if baseline.beaten:
        return f"{name} by at least {bound} in a paired, one-sided test"
    return f"{name}, which a paired test finds could be {bound} better"


def scope(gain: Estimate) -> str:
    """The end of a sentence about a gain."""
    return ", in this run; another seed may differ." if isinstance(gain.reason, Fixed) else "."


def tuning(sample: SampleFindings) -> Part:
    if not sample.selected_learnt:
        who = "The selected trial learnt nothing" if sample.learnt.any() else "No trial learnt anything"
        return [f"{who}, so tuning had nothing to improve."]
    gain, rival = sample.tuning_gain, "the untuned model"
    if gain.value is None:
        gain, rival = sample.gain_over_average_trial, "the average trial"
    if gain.value is None:
        return ["There is no untuned model or other trial to compare it with."]
    said = f"Tuning made no clear difference: its gain over {rival} is {bounded(gain, signed=True)}."
    if gain.positive:
        said = f"Tuning helped: the best trial beats {rival} by {bounded(gain)}{scope(gain)}"
    elif gain.negative:
        said = f"Tuning hurt: the best trial trails {rival} by {bounded(gain.times(-1))}{scope(gain)}"
    elif not gain.has_interval:
        said = f"Tuning gained {bounded(gain, signed=True)} over {rival}, which may be noise."
    if isinstance(linear := sample.references[LINEAR], Missing) or not linear.gain.negative:
        return [said]
    return [f"{said} A plain linear model did better ({rounded(linear.test.value, sample.expected)}).", said]


def parameters(sample: SearchFindings) -> Part:
    """The winner, with all its parameters, with those that were searched, or with none."""
    pick = sample.winner
    values = {name: _short(value) for name, value in pick.params.items() if not is_missing(value)}
    searched = [
        name for name in values if name in sample.trials and sample.trials[name].map(str).nunique() > 1
    ]
    known = [text for text in (pick.learner, pick.name) if text and text != f"trial {pick.trial}"]
    number = f"trial {pick.trial}"
    who = f"{listing(known)} ({number})" if known and nameable(*known) else number

    def listed(names: list[str], lead: str) -> str:
        fit = names and nameable(*names, *(values[name] for name in names))
        return f"{lead} {', '.join(f'{name}={values[name]}' for name in names)}." * bool(fit)

    rest = "; trials.csv has its parameters" * bool(values)
    return [
        listed([*values], f"The winner is {who}, with"),
        listed(searched, f"The winner is {who}, with"),
        f"The winner is {who}{rest}.",
        f"The winner is {number}{rest}.",
    ]


def _short(value: object) -> str:
    """A drawn number to three digits; trials.csv has them all."""
    if isinstance(value, float) and not value.is_integer():
        return value_text(float(f"{value:.3g}"))
    return value_text(value)


def _winner(outcome: Outcome) -> Part:
    *fuller, briefest = parameters(outcome.sample)
    if not (members := outcome.saved):
        return [*fuller, briefest]
    place = "the output folder"
    if (folder := outcome.folder) and str(folder).isprintable():
        place = f"run {outcome.number} of {folder}" if outcome.number else str(folder / "model")
    what = "The model" + f", an average of the best {members}," * (members > 1)
    return [
        *(f"{text} {what} is in {place}." for text in fuller if text),
        f"{briefest} The model is in the output folder.",
    ]


def cautions(findings: Findings) -> list[str]:
    sample, warnings = findings.main, list(findings.warnings)
    evals = sample.trials["eval_mean"].dropna().to_numpy()
    if idle := [trial_title(sample, trial) for trial in sample.trials["trial"][~sample.learnt]]:
        names = listing(idle if len(idle) <= MAX_NAMED else [*idle[:MAX_NAMED], "more"])
        left_out = " Correlations, the average trial and the figures leave such trials out."
        warnings.append(
            f"{len(idle):,} of {count(len(sample.trials), 'trial')} learnt nothing: {names}."
            + left_out * (not sample.compared.all())
        )
    if len(evals) > 1 and all_tied(evals):
        warnings.append(
            "All trials have the same validation score, so the first was selected. Do the parameters act?"
        )
    if 0 < len(evals) < len(sample.trials):
        unscored = count(len(sample.trials) - len(evals), "trial")
        warnings.append(f"{unscored} had no validation score and could not be selected.")
    return warnings
