"""Ways to choose from eval data, compared on test."""

import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.analysis.rules import Rule
from lab.report import style
from lab.report.blocks import Block, Paragraph, Plot, Table, shown_as
from lab.report.estimates import RULE_LABELS, about, ends, rule_label, scored, spread, trial_title, why_null
from lab.report.wording import listing

CAVEAT = "Picking a rule by its test score is selection too: the winner here is flattered in its turn."
SCOPE = (
    "Bagged gains also allow for another seed, unless a note says otherwise; single gains are those of these "
    "fitted models only."
)


def _answer(findings: RunFindings) -> list[str]:
    rules = [
        rule for name, rule in findings.main.rules.items() if isinstance(rule, Rule) and name != "best_mean"
    ]
    if not (measured := [rule for rule in rules if rule.gain.has_interval]):
        return []
    better = listing([rule_label(rule).lower() for rule in measured if rule.gain.positive])
    worse = listing([rule_label(rule).lower() for rule in measured if rule.gain.negative])
    usual = "taking the best validation score"
    first = f"No other way to choose did clearly better on test than {usual}."
    return [
        f"These did better on test than {usual}: {better}." if better else first,
        worse and f"These did worse: {worse}.",
    ]


@shown_as("Selection rules", _answer)
def section(run: Run, findings: RunFindings) -> list[Block]:
    found = findings.main.rules
    rules = [rule for rule in found.values() if isinstance(rule, Rule)]
    others = [rule for rule in rules if rule.name != "best_mean" and rule.gain.value is not None]
    blocks: list[Block] = []
    if others:
        blocks += [_plot(findings, others), _table(findings, rules), Paragraph(CAVEAT)]
    blocks += why_null((RULE_LABELS[name].lower(), rule) for name, rule in found.items())
    blocks += why_null(
        (f"the gain of {rule_label(rule).lower()}", rule.gain) for rule in rules if rule.name != "best_mean"
    )
    return blocks


def _plot(findings: RunFindings, rules: list[Rule]) -> Plot:
    def draw(figure: style.Figure) -> None:
        ax = figure.subplots()
        for label, gains, color, offset in (
            ("Bagged", [rule.gain for rule in rules], style.TEST, -0.14),
            ("Single models", [rule.single_gain for rule in rules], style.EVAL, 0.14),
        ):
            names = [rule_label(rule) for rule in rules]
            style.forest(ax, names, *ends(gains), color=color, offset=offset, label=label)
        ax.set_xlabel("Gain on test over selected (95% interval)")
        ax.locator_params(axis="x", nbins=5)
        style.legend(figure)

    caption = (
        f"Each rule's gain in test {findings.metric.label} over picking the best mean; right of zero is "
        f"better. Bars: 95% intervals of the paired difference, which resample {findings.main.unit_name}. "
        f"{SCOPE}"
    )
    return Plot("rules", caption + about(findings), draw, style.forest_height(len(rules)) + 0.4)


def _table(findings: RunFindings, rules: list[Rule]) -> Table:
    cells = max(rule.fits for rule in rules)
    frame = pd.DataFrame(
        {"Rule": rule_label(rule), "Picks": _members(findings, rule), "Eval (single)": rule.eval}
        | {"Test (bagged)": rule.test.value}
        | spread("Gain (bagged)", rule.gain)
        | {"Test (single)": rule.single_test.value}
        | spread("Gain (single)", rule.single_gain)
        | {"Fits saved": cells - rule.fits}
        for rule in rules
    )
    caption = (
        "What each rule picks from eval data, its gain on test over the best mean, and how many of the "
        f"{cells:,} fits it would have saved. Eval scores of greedy selection and stacking are cross-fitted. "
        f"Brackets: 95% intervals. {SCOPE}"
    )
    return Table("rules", caption + scored(findings), frame)


def _members(findings: RunFindings, rule: Rule) -> str:
    first, *more = rule.members
    return f"{len(rule.members)} trials" if more else trial_title(findings.main, first)
