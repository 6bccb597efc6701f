"""The findings in sentences. A claim needs an interval that excludes zero; else it says it cannot tell."""

from lab.analysis.draws import DrawFindings
from lab.analysis.findings import Findings
from lab.analysis.gap import Gap
from lab.analysis.levers import Lever, clear_leader
from lab.analysis.rules import Rule
from lab.analysis.sample import SampleFindings
from lab.analysis.search import Pick, SearchFindings
from lab.analysis.sweeps import BAND_SHARE_OF_TRIALS
from lab.core.metric import Metric
from lab.core.sizes import format_size
from lab.core.task import LINEAR, UNTUNED
from lab.report.estimates import found, trial_title
from lab.report.reasons import spell
from lab.report.wording import count, listing, number, with_interval
from lab.stats.correlation import all_tied
from lab.stats.estimate import Estimate, Missing
from lab.stats.reasons import Fixed

CANNOT_TELL = "cannot tell at this budget"
MAX_NAMED = 10
GAP_CAUSES = {
    "winning": "selection (the luck of winning among the trials)",
    "luck": "the luck of the eval rows (which all trials share)",
    "overlap": "overlap (eval rows share their days or groups with the rows fitted)",
    "drift": "drift (the test period differs from the train period)",
}


def headline(sample: SearchFindings) -> str:
    if isinstance(pick := sample.selected, Missing):
        return f"No trial could be selected. {spell(pick.reason)}"
    start = (
        f"Trial {_name(pick)} was selected with an eval {sample.metric.label} of {number(pick.eval.value)}"
    )
    if pick.test.value is None:
        return f"{start}, but its test score is undefined."
    if not isinstance(sample, SampleFindings):
        return f"{start} and scored {number(pick.test.value)} on test."
    subject = "from the refitted model " * bool(sample.model)
    start = f"{start}; on new data expect {with_interval(sample.expected)} {subject}".rstrip()
    beats = sample.beats_baseline
    if not beats and not sample.selected_learnt:
        return f"{start}, but it learnt nothing."
    if isinstance(beats, Missing):
        return f"{start}."
    baselines = [b for b in found(sample, "baselines") if b.beaten == beats]
    names = listing([b.name for b in baselines])
    if not beats:
        return f"{start}, which is not shown to beat {names}."
    least = number(min(b.least_edge for b in baselines))
    return f"{start}, which beats {names} by at least {least} (one-sided, 95%)."


def verdict(findings: Findings) -> list[str]:
    """The sentences of the general findings. Those of a task's own sections follow them."""
    sample, metric = findings.main, findings.metric
    if sample.unscored:
        return [headline(sample), *[spell(sample.unscored)] * bool(sample.selected)]
    run = isinstance(sample, SampleFindings)
    sentences = [
        _expectation(sample, len(findings.samples) > 1),
        _gap(sample.winner, found(sample, "gap"), metric),
        _baselines(sample) if run else "",
        _tuning(sample),
        _linear(sample) if run else "",
        _ranking(sample),
        _ensemble(sample.rules["top_k"]) if run else "",
        _draws(findings.draws),
        _more_data(sample) if run else "",
        _levers(findings.levers) if run else _longer_search(sample, metric),
    ]
    return [sentence for sentence in sentences if sentence]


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
            "All trials have the same eval score, so the first was selected. Do the parameters act?"
        )
    if 0 < len(evals) < len(sample.trials):
        warnings.append(
            f"{count(len(sample.trials) - len(evals), 'trial')} had no eval score and could not be selected."
        )
    return warnings


def _name(pick: Pick) -> str:
    return (f"'{pick.name}'" if pick.name else str(pick.trial)) + f" ({pick.learner})" * bool(pick.learner)


def _expectation(sample: SearchFindings, one_of_many: bool) -> str:
    pick, where = sample.winner, ""
    if one_of_many:
        where = (
            f" (size {format_size(sample.size)}, draw {sample.draw})"
            if sample.size
            else f" (draw {sample.draw})"
        )
    averaged = f", with its {sample.repeats} models averaged" if (sample.repeats or 1) > 1 else ""
    trials = len(sample.trials)
    chosen = f"the best of {trials:,} on eval" if trials > 1 else "the only one"
    expected = sample.expected if isinstance(sample, SampleFindings) else pick.test
    resampled = f"Intervals resample {sample.unit_name}." * expected.has_interval
    doubt = f"{resampled} {spell(expected.reason)}".strip()
    if sample.repeats is None:
        doubt = "A table of trials cannot give it an interval."
    source = f"That is the test score of trial {_name(pick)}, {chosen}"
    if isinstance(sample, SampleFindings) and len(sample.picks) > 1:
        source = (
            f"That pools the test rows of {len(sample.picks)} folds, in each of which the trial is {chosen}"
        )
    start = (
        f"The {sample.metric.label} to expect on new data like the test period is {with_interval(expected)}."
    )
    if not isinstance(sample, SampleFindings) or not sample.model:
        return f"{start} {source}{where}{averaged}. {doubt}"
    folds = len(sample.picks)
    return (
        f"{start} That is the test score of the model, refitted on the whole train period"
        f"{f' in each of {folds} folds' * (folds > 1)}{where}. {doubt} Before the refit, the selected trial "
        f"scored {number(pick.test.value)} on test{averaged}."
    )


def _gap(pick: Pick, gap: Gap | Missing, metric: Metric) -> str:
    total = Estimate(pick.eval.number - pick.test.number) if isinstance(gap, Missing) else gap.total
    flattery, start = total.times(metric.sign), f"Its eval score, {number(pick.eval.value)},"
    if flattery.value == 0:
        size = f"{start} is the same."
    elif flattery.low is not None and not (flattery.positive or flattery.negative):
        size = f"{start} cannot be told from that."
    elif flattery.number > 0:
        size = f"{start} was too hopeful by {with_interval(flattery)}."
    else:
        size = f"{start} was too gloomy by {with_interval(flattery.times(-1))}."
    if isinstance(gap, Missing):
        return size
    terms = {cause: getattr(gap, name).times(metric.sign) for name, cause in GAP_CAUSES.items()}
    clear = sorted((item for item in terms.items() if item[1].positive), key=lambda item: -item[1].number)
    parts = [size]
    if clear:
        causes = listing([f"{number(term.value)} from {cause}" for cause, term in clear])
        lead = "It" if flattery.positive else "Part of the gap is clear all the same: it"
        parts.append(f"{lead} is flattered by {causes}.")
    elif flattery.positive and gap.unseparated is None:
        parts.append(f"Which of selection, overlap and drift is the cause: {CANNOT_TELL}.")
    if clear and (bagging := gap.bagging.times(metric.sign)).positive:
        parts.append(f"Averaging the models wins back {number(bagging.value)}.")
    if gap.note and (clear or flattery.positive):
        parts.append(spell(gap.note))
    return " ".join(parts)


def _baselines(sample: SampleFindings) -> str:
    if isinstance(sample.beats_baseline, Missing):
        return f"Whether it beats a baseline cannot be tested. {spell(sample.beats_baseline.reason)}"
    edges = [
        f"{b.name} ({number(b.score)}; edge {number(b.edge.value, signed=True)}, "
        f"at least {number(b.least_edge, signed=True)})"
        for b in found(sample, "baselines")
        if b.beaten == sample.beats_baseline
    ]
    subject = "The model" if sample.model else "It"
    if sample.beats_baseline:
        return f"{subject} beats {listing(edges)}, by a one-sided test at the 5% level."
    start = f"{subject} is not shown to beat {listing(edges)}, by a one-sided test at the 5% level."
    if not sample.selected_learnt:
        start = (
            f"It learnt nothing, which is why it does not beat {listing(edges)}. Either the data hold "
            "nothing to learn, or the settings keep the learner from it."
        )
    if sample.detectable_edge is None:
        return f"{start} It scores the same as that baseline in every resample, so it has no edge to measure."
    edge = number(sample.detectable_edge)
    return f"{start} The smallest edge that these data would show four times in five is {edge}."


def _scope(gain: Estimate) -> str:
    return f" {spell(gain.reason)}" if isinstance(gain.reason, Fixed) else ""


def _tuning(sample: SearchFindings) -> str:
    gain, average = sample.tuning_gain, sample.gain_over_average_trial
    over_average = (
        f" On test, the selected trial gains {with_interval(average, signed=True)} over the average trial."
        + _scope(average)
    ) * (average.value is not None)
    if not sample.selected_learnt:
        who = "The selected trial learnt nothing" if sample.learnt.any() else "No trial learnt anything"
        return f"{who}, so tuning had no model to improve.{over_average}"
    if gain.value is None:
        return f"Whether tuning beat the untuned learner is not known. {spell(gain.reason)}{over_average}"
    rival = f"the untuned learner ({number(found(sample, 'references')[UNTUNED].test.value)})"
    if gain.positive or gain.negative:
        did, than, sign = ("helped", "better", 1) if gain.positive else ("hurt", "worse", -1)
        by, here = with_interval(gain.times(sign)), " in this run" * bool(_scope(gain))
        return (
            f"Tuning {did}{here}: on test, the selected trial is {than} than {rival} by {by}.{_scope(gain)}"
        )
    by = with_interval(gain, signed=True)
    return f"Whether tuning helped: {CANNOT_TELL}. On test, the selected trial gains {by} over {rival}."


def _linear(sample: SampleFindings) -> str:
    if isinstance(linear := sample.references[LINEAR], Missing) or linear.gain.value is None:
        return ""
    who = "in this run, the selected trial" if _scope(linear.gain) else "the selected trial"
    by = with_interval(linear.gain, signed=True)
    return f"A plain linear model scores {number(linear.test.value)}; {who} gains {by} over it."


def _more_data(sample: SampleFindings) -> str:
    if isinstance(sample.model, Missing) or (gain := sample.model.gain_from_twice_the_data).value is None:
        return ""
    by = with_interval(gain, signed=True)
    return f"Fitted on all of the train period, the leading trial gains {by} over its fit on one half of it."


def _ranking(sample: SearchFindings) -> str:
    best, parts = sample.best_on_test, []
    if sample.pearson.value is not None:
        pearson = with_interval(sample.pearson, places=3)
        parts.append(f"Across trials, eval and test scores have a Pearson correlation of {pearson}.")
    if isinstance(best, Pick) and sample.regret.number > 0:
        regret = number(sample.regret.value)
        parts.append(f"Trial {_name(best)} did better on test by {regret}, but nobody could have picked it.")
    elif sample.regret.value == 0:
        parts.append("No trial did better on test than the selected one.")
    if tied := found(sample, "tied"):
        parts.append(f"On eval, {count(len(tied), 'other trial')} cannot be told from the selected one.")
    return " ".join(parts)


def _ensemble(rule: Rule | Missing) -> str:
    """Only the paper's ensemble, fixed beforehand: to name the best of several rules would be selection."""
    if isinstance(rule, Missing) or rule.gain.low is None:
        return ""
    start = f"Averaging the top {len(rule.picks[0])} trials"
    if rule.gain.positive:
        return f"{start} does better than the selected one, by {with_interval(rule.gain)}.{_scope(rule.gain)}"
    if rule.gain.negative:
        by = with_interval(rule.gain.times(-1))
        return f"{start} does worse than the selected one, by {by}.{_scope(rule.gain)}"
    return f"{start} cannot be told from the selected one: it gains {with_interval(rule.gain, signed=True)}."


def _draws(draws: list[DrawFindings] | Missing) -> str:
    if isinstance(draws, Missing):
        return ""
    last = draws[-1]
    spread = last.variance.set_index("source")["sd"]["draw"]
    effect = (
        f"the draw moves a trial's test score by {number(spread)} (standard deviation)"
        if spread > 0
        else "the draw's effect on a trial's test score cannot be told from the noise between repeats"
    )
    start = f"Over {len(last.test_scores.columns)} train draws, {effect}."
    alike = last.agreement[["eval_pearson", "test_pearson"]].mean()
    if alike.isna().any():
        return start
    on_eval, on_test = (number(value, 3) for value in alike)
    average = " on average" if len(last.agreement) > 1 else ""
    return f"{start} Between two draws, scores correlate {on_eval} on eval and {on_test} on test{average}."


def basis(lever: Lever) -> str:
    if lever.name == "data":
        return "from size {} to {}".format(*map(format_size, lever.span))
    return "from {:,} to {:,} {}".format(*lever.span, lever.name)


def _levers(levers: list[Lever]) -> str:
    """Only gains are quoted: a flat or falling end of one search does not show that more would not help."""
    leader, measured = clear_leader(levers), [lever for lever in levers if lever.gain.low is not None]
    if leader and len(measured) == len(levers):
        parts = [f"More {leader.name} would help most, going by this run."]
    else:
        parts = [f"Whether more trials, more repeats or more data would help most: {CANNOT_TELL}."]
    if paid := [lever for lever in measured if lever.gain.positive]:
        gains = listing([f"{number(lever.gain.value)} {basis(lever)}" for lever in paid])
        lead = "With these fitted models, the" if any(_scope(lever.gain) for lever in paid) else "The"
        parts.append(f"{lead} test score gained, for each doubling, {gains}.")
    if unshown := [f"more {lever.name}" for lever in measured if not lever.gain.positive]:
        parts.append(f"This run shows no gain from {' or '.join(unshown)}, which does not rule one out.")
    parts += dict.fromkeys(spell(lever.gain.reason) for lever in levers if lever not in measured)
    return " ".join(parts)


def _longer_search(sample: SearchFindings, metric: Metric) -> str:
    if isinstance(sample.by_trials, Missing):
        return ""
    test = sample.by_trials.set_index("trials")["test"]
    trials = test.index[-1]
    fewer = max(1, int(BAND_SHARE_OF_TRIALS * trials))
    gain = number(metric.sign * (test[trials] - test[fewer]), signed=True)
    order = "in the order of the run" if sample.adaptive else "as a mean over their orderings"
    return (
        f"Whether more trials would help: {CANNOT_TELL}. Going from {fewer:,} to {trials:,} of these trials "
        f"gained {gain} on test, {order}."
    )
