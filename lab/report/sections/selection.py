"""The headline result: the selected trial, the best on test, and how well eval foretells test."""

import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import Findings
from lab.analysis.sample import SampleFindings
from lab.analysis.search import Pick, SearchFindings
from lab.core.study import Report
from lab.core.task import LINEAR, UNTUNED
from lab.report.blocks import Block, Bullets, Format, Paragraph, Table, shown_as
from lab.report.cells import value_text
from lab.report.estimates import found, sample_title, scored, spread, trial_title, why_null
from lab.report.reasons import spell
from lab.report.sections import scatter
from lab.report.sections.parameters import varied
from lab.report.style import capitalised
from lab.report.wording import bounded, count, number, rounded
from lab.stats.estimate import Missing

TOP = 10
MAX_LISTED = 20
MAX_DIAGNOSTICS = 3
RIVALS = {UNTUNED: "the untuned learner", LINEAR: "a plain linear model"}


def _answer(findings: Findings) -> list[str]:
    sample = findings.main
    if sample.unscored:
        return [spell(sample.unscored)]
    pearson, name = sample.pearson, 'Validation ("eval" in the tables and figures)'
    reading = "is not shown to predict"
    if pearson.significant:
        reading = "predicts" if pearson.positive else "is misleading about"
    first = f"{name} {reading} which trials do well on test: the two scores correlate {bounded(pearson)}."
    if pearson.value is None:
        first = f"{name} picked {trial_title(sample, sample.winner.trial)}."
    elif not pearson.has_interval:
        first = f"{name} and test scores correlate {rounded(pearson.value)} across the trials."
    if isinstance(best := sample.best_on_test, Missing) or not sample.regret.number > 0:
        return [first, "No trial did better on test than the selected one." * (sample.regret.value == 0)]
    who = capitalised(trial_title(sample, best.trial))
    return [
        first,
        f"{who} did {rounded(sample.regret.value)} better on test, but only hindsight can pick it.",
    ]


@shown_as("Validation against test", _answer)
def section(run: Run | None, findings: Findings) -> list[Block]:
    sample = findings.main
    blocks: list[Block] = [scatter.test_against_eval(findings), *_picks(findings), *_references(findings)]
    blocks += _search(sample)
    blocks += why_null((name, Missing(reason)) for name, reason in sample.reasons.items())
    # The published figures are AUCs.
    if run and run.study.report.published and findings.metric.name == "auc":
        blocks.append(_published(findings, run.study.report))
    blocks += [scatter.by_rank(findings, "eval"), scatter.by_rank(findings, "test")]
    blocks += [top_trials(findings), *_ties(sample), *_baselines(findings)]
    return blocks


def _picks(findings: Findings) -> list[Block]:
    sample = findings.main
    roles = {"Selected": sample.selected, "Best on test": sample.best_on_test}
    picks = {role: pick for role, pick in roles.items() if isinstance(pick, Pick)}
    if len(picks) == 2 and picks["Selected"].trial == picks["Best on test"].trial:
        picks = {"Selected, and best on test": picks["Selected"]}
    trials = sample.trials.set_index("trial")
    rows = [
        {"Role": role, "Trial": pick.name or str(pick.trial)}
        | spread("Eval", pick.eval)
        | spread("Test", pick.test)
        | {f"{side.capitalize()} rank": trials[f"{side}_rank"].get(pick.trial) for side in ("eval", "test")}
        for role, pick in picks.items()
    ]
    caption = (
        "The trial with the best eval score, and the one with the best test score, which nobody could have "
        "picked."
    )
    caption += (
        f" Brackets: 95% intervals; on test they resample {sample.unit_name}." if sample.unit_name else ""
    )
    if isinstance(sample, SampleFindings) and len(sample.picks) > 1:
        caption += f" Test scores pool {len(sample.picks)} folds, each of which selects its own trial."
    frame = pd.DataFrame(rows)
    formats = dict.fromkeys(("Eval rank", "Test rank"), "g")
    blocks: list[Block] = (
        [Table("selected-and-best", caption + scored(findings), frame, formats)] if rows else []
    )
    scores: list[tuple[str, object]] = [(role.lower(), pick) for role, pick in roles.items()]
    for pick in picks.values():
        subject = "the selected trial's" if pick is sample.selected else "the best-on-test trial's"
        scores += [(f"{subject} eval score", pick.eval), (f"{subject} test score", pick.test)]
    return blocks + why_null(scores)


def _references(findings: Findings) -> list[Block]:
    """The refitted model, and what takes no tuning."""
    if not isinstance(sample := findings.main, SampleFindings):
        return []
    rivals = {RIVALS[role]: each for role, each in sample.references.items() if not isinstance(each, Missing)}
    scores = {} if isinstance(sample.model, Missing) else {"the refitted model": sample.model.test}
    absent = why_null(
        [
            ("the refitted model", sample.model),
            *((RIVALS[role], each) for role, each in sample.references.items()),
        ]
    )
    if not rivals and not scores:
        return [*absent]
    scores |= {"the selected trial": sample.winner.test} | {name: each.test for name, each in rivals.items()}
    frame = pd.DataFrame(
        {"Model": name.capitalize()}
        | spread("Test", score)
        | (spread("The selected trial's gain over it", rivals[name].gain) if name in rivals else {})
        for name, score in scores.items()
    )
    caption = "Test scores with and without tuning. Brackets: 95% intervals."
    caption += " The model is refitted on the whole train period." * bool(sample.model)
    gains = {f"the gain over {name}": each.gain for name, each in rivals.items()}
    if not isinstance(sample.model, Missing):
        gains["the model's gain from twice the data"] = sample.model.gain_from_twice_the_data
    notes = why_null(
        [
            *gains.items(),
            *(
                (f"the score of {name}", each)
                for name, each in scores.items()
                if each is not sample.winner.test
            ),
        ]
    )
    return [Table("references", caption + scored(findings), frame), *notes, *absent]


def _search(sample: SearchFindings) -> list[Block]:
    facts = [
        ("Pearson", "Pearson correlation of eval and test scores", sample.pearson),
        ("Spearman", "Spearman (rank) correlation", sample.spearman),
        (
            "the gain over the average trial",
            "Gain of the selected trial's test score over the average trial's",
            sample.gain_over_average_trial,
        ),
        ("regret", "Regret, by how much the best on test beats the selected trial", sample.regret),
        (
            "overtuning",
            "Overtuning, by how much an earlier eval leader beats it, on average over orderings",
            sample.overtuning,
        ),
        ("overtuning", "Overtuning in the order that the trials ran", sample.overtuning_in_order),
    ]
    if sample.adaptive:  # the order of the run is its only ordering
        del facts[-2]
    items = [f"{meaning}: {bounded(fact)}." for _, meaning, fact in facts if fact.value is not None]
    if not isinstance(optimism := found(sample, "optimism"), Missing):
        items.append(
            f"Optimism of best on test: {number(optimism.optimism)}. Picked on half of the test pool, it "
            f"scores {number(optimism.picked_half)} there and {number(optimism.other_half)} on the other "
            "half."
        )
    # Regret and overtuning describe the one search that was run, so only their absence needs a reason.
    named = [(name, fact) for at, (name, _, fact) in enumerate(facts) if at < 3 or fact.value is None]
    return [*[Bullets(items)] * bool(items), *why_null([*named, ("the optimism of best on test", optimism)])]


def _published(findings: Findings, report: Report) -> Table:
    scores = ["Selected eval", "Selected test", "Best-on-test eval", "Best-on-test test"]
    rows = []
    for sample in findings.samples:
        picks = (sample.selected, sample.best_on_test)
        values = [getattr(pick, side).value if pick else None for pick in picks for side in ("eval", "test")]
        search = f"{sample_title(findings, sample)}, {count(len(sample.trials), 'trial')}"
        rows.append(["This run", search, *values, sample.pearson.value, sample.spearman.value])
    for row in report.published:
        values = [row.selected_eval, row.selected_test, row.best_eval, row.best_test]
        rows.append(["Published (other data)", row.label, *values, row.pearson, row.spearman])
    frame = pd.DataFrame(rows, columns=["Source", "Search", *scores, "Pearson", "Spearman"])
    source = f" Source: {report.published_source}." if report.published_source else ""
    caption = (
        f"Beside the published figures, which come from other data: compare patterns, not levels.{source}"
    )
    return Table(
        "published", caption, frame, dict.fromkeys(scores, ".4f") | {"Pearson": ".3f", "Spearman": ".3f"}
    )


def top_trials(findings: Findings) -> Table:
    sample = findings.main
    top = sample.trials.iloc[scatter.positions(sample).argsort()[:TOP]]
    parameters = varied(sample)
    titles = {
        "eval_rank": "Rank",
        "name" if sample.named else "trial": "Trial",
        **({"learner": "Learner"} if getattr(sample.selected, "learner", "") else {}),
        "eval_mean": "Eval",
        "eval_se": "Eval SE",
    }
    titles |= {"test_mean": "Test", "test_sd": "Test SD", "test_rank": "Test rank"}
    if isinstance(sample, SampleFindings):
        diagnostics = [name for name in sample.diagnostics if not name.endswith("seconds")][:MAX_DIAGNOSTICS]
        varying = [name for name in ("repeats", "learnt") if sample.trials[name].nunique() > 1]
        titles |= {name: name.replace("_", " ").capitalize() for name in [*varying, *diagnostics, "seconds"]}
    columns = {title: top[name] for name, title in titles.items() if name in top and top[name].notna().any()}
    formats: dict[str, Format] = dict.fromkeys(("Rank", "Trial", "Test rank"), value_text)
    formats |= {"Seconds": ",.2f"}
    for name in parameters:
        title = f"{name} (parameter)" if name in columns else name
        columns[title], formats[title] = top[name], value_text
    caption = f"The top {count(len(top), 'trial')} of {len(sample.trials):,} by eval score."
    if sample.repeats:
        caption += " Eval is the mean score of a trial's models and test the score of their averaged output;"
        caption += " seconds and diagnostics are means over its cells."
    return Table("top-trials", caption + scored(findings), pd.DataFrame(columns), formats)


def _ties(sample: SearchFindings) -> list[Block]:
    if isinstance(tied := found(sample, "tied"), Missing):
        return [*why_null([("trials tied with the selected one", tied)])]
    if not tied:
        return [
            Paragraph("The corrected t-test on eval scores tells every other trial from the selected one.")
        ]
    names = [trial_title(sample, trial).removeprefix("trial ") for trial in tied[:MAX_LISTED]]
    separator = "; " if any("," in name for name in names) else ", "
    listing = separator.join(names + ["..."] * (len(tied) > MAX_LISTED))
    return [
        Paragraph(
            f"The corrected t-test on eval scores cannot tell {len(tied):,} of the "
            f"{count(len(sample.trials) - 1, 'other trial')} from the selected one ({listing})."
        )
    ]


def _baselines(findings: Findings) -> list[Block]:
    baselines = found(findings.main, "baselines")
    if isinstance(baselines, Missing):
        return [*why_null([("comparison with a baseline", baselines)])]
    frame = pd.DataFrame(
        {"Baseline": baseline.name, "Its test score": baseline.score}
        | spread("Edge over it", baseline.edge)
        | {"Edge is at least": baseline.least_edge}
        | {"Beaten": baseline.beaten, "Smallest detectable edge": baseline.detectable}
        for baseline in baselines
    )
    caption = (
        "The score to expect against what needs no model. Brackets: 95% intervals. Beaten: by a one-sided "
        "test at 5%, whose own bound is what the edge is at least. It finds the smallest detectable edge "
        "four times in five."
    )
    notes = why_null((f"the edge over {baseline.name}", baseline.edge) for baseline in baselines)
    return [Table("baselines", caption + scored(findings), frame), *notes]
