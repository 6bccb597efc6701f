"""Where the difference between the selected trial's eval and test scores comes from."""

import numpy as np
import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.analysis.gap import Gap
from lab.analysis.search import Pick
from lab.report import style
from lab.report.blocks import Block, Paragraph, Plot, Table, shown_as
from lab.report.causes import causes, main_cause
from lab.report.estimates import about, ends, sample_title, scored, spread, why_null
from lab.report.reasons import spell
from lab.report.wording import bounded, decimals, listing, number, rounded
from lab.stats.estimate import Estimate, Missing

MEANINGS = {
    "selection": "eval less row holdout: picking the winner, and the sample's luck",
    "winning": "part of selection: how much more eval flatters the winner than the first ten trials",
    "luck": "the rest of selection: the luck of the eval rows, which all trials share",
    "overlap": "row holdout less day holdout: what the model memorised about its days or groups",
    "drift": "day holdout less test: how the test period differs",
    "unseparated": "eval less single test: selection, overlap and drift together",
    "bagging": "bagged less single test: averaging the repeats' models",
    "total": "eval less test: the sum of the terms, with bagging subtracted and selection counted once",
}


def _answer(findings: RunFindings) -> list[str]:
    sample = findings.main
    if isinstance(gap := sample.gap, Missing):
        return []
    total, pick = gap.total.times(findings.metric.sign), sample.winner
    way, size = ("better", total) if total.number >= 0 else ("worse", total.times(-1))
    first = (
        f"The selected trial scored {rounded(pick.eval.value, pick.test)} on validation and "
        f"{rounded(pick.test.value, pick.test)} on test, so validation was {bounded(size)} {way}."
    )
    clear = sorted(
        (cause for cause in causes(sample) if cause.size.significant), key=lambda c: -abs(c.size.number)
    )
    named = [
        f"{rounded(abs(cause.size.number), cause.size)} {'better' if cause.size.positive else 'worse'} "
        f"because {cause.text}"
        for cause in clear
    ]
    if named:
        return [first, f"It is {listing(named)}."]
    if total.significant and (largest := main_cause(sample)) and not largest.size.has_interval:
        return [first, f"Its largest term, which has no interval, arises because {largest.text}."]
    return [first, "No single cause stands out from noise."]


@shown_as("The gap explained", _answer)
def section(run: Run, findings: RunFindings) -> list[Block]:
    gap, selected = findings.main.gap, findings.main.winner
    if isinstance(gap, Missing):
        return [*why_null([("the terms of the gap", gap), ("corrected eval score", findings.main.corrected)])]
    terms = {name: term for name in MEANINGS if (term := getattr(gap, name)) is not None}
    frame = pd.DataFrame(
        {"Term": name.capitalize()} | spread("Size", term) | {"Meaning": MEANINGS[name]}
        for name, term in terms.items()
    )
    caption = "The terms of the selected trial's gap. Brackets: 95% intervals."
    blocks: list[Block] = [_waterfall(findings, gap, selected)] if gap.total.value is not None else []
    blocks.append(Table("gap", caption + scored(findings), frame))
    if gap.note and all(term.reason != gap.note for term in terms.values()):
        blocks.append(Paragraph(spell(gap.note), "note"))
    blocks += why_null(terms.items())
    blocks += _scores(findings, gap, selected)
    if len(findings.samples) > 1:
        blocks.append(_every_sample(findings))
    return blocks


def _waterfall(findings: RunFindings, gap: Gap, selected: Pick) -> Plot:
    terms = {name: getattr(gap, name) for name in MEANINGS if name not in ("winning", "luck", "total")}
    steps = {
        name: term.times(1 if name == "bagging" else -1)
        for name, term in terms.items()
        if term is not None and term.value is not None
    }
    names = [name.replace("unseparated", "selection,\noverlap, drift").capitalize() for name in steps]

    def draw(figure: style.Figure) -> None:
        ax = figure.subplots()
        ax.use_sticky_edges = False
        change, low, high = ends(steps.values())
        levels = np.cumsum([selected.eval.value, *change])
        at, last = np.arange(1, len(steps) + 1), len(steps) + 1
        better = change * findings.metric.sign >= 0
        for shown, color, label in (
            (~better, style.SELECTED, "Worsens the score"),
            (better, style.BEST, "Improves the score"),
        ):
            if shown.any():
                ax.bar(
                    at[shown],
                    change[shown],
                    0.6,
                    levels[:-1][shown],
                    color=color,
                    alpha=0.8,
                    linewidth=0,
                    label=label,
                )
        joints = np.arange(last)
        style.error_bars(ax, levels, joints, joints + 1, color=style.BASELINE, horizontal=True, linewidth=0.7)
        style.error_bars(ax, at, levels[:-1] + low, levels[:-1] + high, color="black", label="95% interval")
        ax.plot(0, levels[0], "o", color=style.EVAL, markersize=8)
        style.error_bars(ax, last, *np.array([selected.test.low, selected.test.high], float), color="black")
        ax.plot(last, levels[-1], "o", color=style.TEST, markersize=8)
        places = max(decimals(levels[0]), decimals(np.abs(change).max()) - 1)
        values = [
            number(levels[0], places),
            *(number(step, places, True) for step in change),
            number(levels[-1], places),
        ]
        ax.set_xticks(
            range(last + 1), [f"{a}\n{b}" for a, b in zip(["Eval", *names, "Test"], values, strict=True)]
        )
        ax.set_xlim(-0.5, last + 0.5)
        ax.grid(axis="x", visible=False)
        ax.set_ylabel(style.capitalised(findings.metric.label))
        style.legend(figure)

    caption = (
        "From the eval score that the selected trial happened to get to its test score. A step is what its "
        "term does to the score, so all but bagging have the opposite sign to the table's. Black bars: the "
        "95% interval of each step, and of the test score."
    )
    return Plot("gap", caption + about(findings), draw)


def _scores(findings: RunFindings, gap: Gap, selected: Pick) -> list[Block]:
    scores = {
        "Eval": (selected.eval, "the rows that selected it"),
        "Corrected eval": (findings.main.corrected, "eval rows alone, with selection bootstrapped out"),
        "Row holdout": (gap.row_holdout, "unseen rows like the sample's: what the corrected score predicts"),
        "Day holdout": (gap.day_holdout, "whole days or groups of the train period, set aside"),
        "Single test": (gap.single_test, "the test period"),
        "Bagged test": (selected.test, "the test period, with the repeats' models averaged"),
    }
    frame = pd.DataFrame(
        {"Score": name} | spread("Value", score) | {"Measured on": where}
        for name, (score, where) in scores.items()
        if score.value is not None
    )
    caption = (
        "The selected trial's scores; all but the last are means of single models. Brackets: 95% intervals."
    )
    return [
        Table("gap-scores", caption + scored(findings), frame),
        *why_null([("corrected eval", findings.main.corrected)]),
    ]


def _every_sample(findings: RunFindings) -> Table:
    rows = []
    for sample in findings.samples:
        row: dict[str, object] = {"Sample": sample_title(findings, sample)}
        for name in MEANINGS:
            if isinstance(term := getattr(sample.gap, name, None), Estimate) and term.value is not None:
                row |= spread(name.capitalize(), term)
        rows.append(row)
    return Table(
        "gap-by-sample", "The terms of the gap in each sample. Brackets: 95% intervals.", pd.DataFrame(rows)
    )
