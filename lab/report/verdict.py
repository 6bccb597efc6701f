"""A study's verdict in five parts, and its warnings. A claim needs an interval that excludes zero."""

from lab.analysis.edge import Baseline
from lab.analysis.findings import Findings
from lab.analysis.sample import SampleFindings
from lab.analysis.search import SearchFindings
from lab.core.metric import Metric
from lab.core.task import LINEAR
from lab.report.brief import MAX_BRIEFEST, Part, compose, nameable, spelt_out, words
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
    study, task = outcome.run.study, outcome.task
    first = expectation(sample, where, task.subject, not (study.control or task.unseen_test(study)))
    if sample.unscored:
        return compose([first, _winner(outcome), next_step(outcome)])
    # The winner's parameters have a better claim to spare words than the details of its gain have.
    *start, winner, gained, step = compose(
        [first, difference(sample), _winner(outcome), _gain(sample, gain), next_step(outcome)]
    )
    return [*start, gained, winner, step]


def _gain(sample: SampleFindings, offered: Part) -> Part:
    """Falls back on what tuning gained, unless a wording on offer is sure to fit."""
    offered = [text for text in offered if text]
    return offered if offered and words(offered[-1]) <= MAX_BRIEFEST else [*offered, *tuning(sample)]


def expectation(
    sample: SampleFindings, where: str = "", subject: str = "model", forecast: bool = True
) -> Part:
    """`where` names the sample, if it is one of several. Only a `forecast` says what new data would score."""
    expected, seen = sample.expected, sample.winner.eval.value
    if expected.value is None:
        return [f"Validation gave a score of {rounded(seen)}, but the score is undefined on the test data."]
    metric, baselines = sample.metric, found(sample, "baselines") or []
    score = bounded(expected, named=True) + " (no confidence interval)" * (not expected.has_interval)
    label = spelt_out(metric.label) + " (lower is better)" * (not metric.higher_is_better)
    whose = f"{f'At size {where}, the' if where else 'The'} {'tuned ' * (not sample.model)}{subject}'s"
    unbeaten = [each for each in baselines if each.beaten is False]
    ahead = any(each.edge.number > 0 for each in unbeaten)  # "not significantly better" suggests a lead
    readings = (
        ("beats", " and ", [each for each in baselines if each.beaten]),
        ("is not significantly better than" if ahead else "does not beat", " or ", unbeaten),
    )
    claims = [
        f"{verb} {joint.join(_rival(each, expected, metric) for each in rivals)}"
        for verb, joint, rivals in readings
        if rivals
    ]
    against = f", which {' but '.join(claims)}" * bool(claims)
    if not sample.selected_learnt and not sample.beats_baseline:
        against = ", since it learnt nothing: the data hold no signal, or its settings are too strict"
    brief = {True: ", which beats the baselines", False: ", which shows no edge"}
    said = f"validation said {rounded(seen, expected)}."
    advice = f"Expect {rounded(expected.value, expected)} on data like the test set"
    if not forecast:
        advice = "That is no forecast for new data"
    elif not expected.has_interval:
        advice = "New data may score quite differently"
    return [
        f"{whose} test {label} is {score}{against}. {advice}; {said}",
        f"The test score is {score}{brief.get(sample.beats_baseline, '')}; {said}",  # type: ignore[arg-type]
    ]


def _rival(baseline: Baseline, expected: Estimate, metric: Metric) -> str:
    """Its test is paired and one-sided, so its own bound is given where the interval suggests otherwise."""
    # Only an AUC has a level that everyone knows as chance.
    name = "a constant guess" if baseline.name == "chance" and metric.name != "auc" else baseline.name
    name, sign = f"{name} ({rounded(baseline.score, expected)})", metric.sign
    worst = expected.times(sign).low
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
    return ", though a new run may differ." if isinstance(gain.reason, Fixed) else "."


def tuning(sample: SampleFindings) -> Part:
    if not sample.selected_learnt:
        who = "The selected trial learnt nothing" if sample.learnt.any() else "No trial learnt anything"
        return [f"{who}, so tuning had nothing to improve."]
    gain, rival = sample.tuning_gain, "the untuned model"
    if gain.value is None:
        gain, rival = sample.gain_over_average_trial, "the average trial"
    if gain.value is None:
        return ["There is no untuned model or other trial to compare it with."]
    here = " in this run" * isinstance(gain.reason, Fixed)
    if gain.significant:
        did, way, size = ("helped", "better", gain) if gain.positive else ("hurt", "worse", gain.times(-1))
        said = f"Tuning {did}{here}: on test, the winner is {way} than {rival} by {bounded(size)}."
    else:
        said = f"Tuning made no significant difference: on test, the winner is {_span(gain)} than {rival}."
    if isinstance(linear := sample.references[LINEAR], Missing) or not linear.gain.negative:
        return [said]
    return [f"{said} A plain linear model did better ({rounded(linear.test.value, sample.expected)}).", said]


def _span(gain: Estimate) -> str:
    """In words, since a sign misleads where lower is better."""
    value, low, high = (
        "" if end is None else f"{rounded(abs(end), gain)} {'worse' if end < 0 else 'better'}"
        for end in (gain.value, gain.low, gain.high)
    )
    if not any((gain.value, gain.low, gain.high)):
        return "no better"
    return f"between {low} and {high}" if low and high and gain.low != gain.high else value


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
    subject = outcome.task.subject
    model = f"The {subject} is saved in {place}."
    if members > 1:
        model = f"The {subject} in {place} averages the best {members} trials' predictions."
    return [
        *(f"{text} {model}" for text in fuller if text),
        f"{briefest} The {subject} is in the output folder.",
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
