"""Where drift is: the score over the test period, and the columns that moved most."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.report import style
from lab.report.blocks import Block, Plot, Section, Table, only_for
from lab.report.cells import value_text
from lab.report.estimates import about, ends, scored, spread, why_null
from lab.report.wording import bounded
from lab.stats.estimate import Estimate, Missing
from lab.tables.drift import Stretch, stretches

TITLE = "Where drift is"
MAX_COLUMNS = 10


@only_for("table")
def section(run: Run, findings: RunFindings) -> Section:
    sample, facts = findings.main, run.understanding.facts
    moved, starts = facts.get("moved") or [], facts.get("test_blocks")
    found: list[Stretch] = []
    holdout = None
    if starts and not isinstance(gap := sample.gap, Missing):
        found = stretches(sample.test, sample.picks, starts)
        holdout = next((at for at in (gap.day_holdout, gap.row_holdout) if at.value is not None), None)
    if not found and not moved:
        return Section(TITLE)

    def blocks() -> Iterator[Block]:
        if found:
            yield from (_plot(findings, found, holdout), _scores(findings, found, holdout))
            yield from why_null((f"the score from {each.start}", each.score) for each in found)
        if moved:
            yield _columns(moved)

    summary = {"drift": {"stretches": found, "holdout": holdout, "moved": moved}}
    return Section(TITLE, blocks, _answer(found, holdout, moved), summary=summary)


def _answer(found: list[Stretch], holdout: Estimate | None, moved: list[dict[str, Any]]) -> list[str]:
    sentences = []
    if len(scores := [each.score for each in found if each.score.value is not None]) > 1:
        before = f", against {bounded(holdout)} before it" if holdout else ""
        sentences.append(
            f"The score is {bounded(scores[0])} at the start of the test period and {bounded(scores[-1])} "
            f"at its end{before}."
        )
    if moved:
        most = max(moved, key=lambda column: column["distance"])
        sentences.append(
            f"The column that moved most is '{style.shorten(most['column'], 60)}', by {most['distance']:.2f} "
            "on a scale from 0 to 1."
        )
    return sentences


def _plot(findings: RunFindings, found: list[Stretch], holdout: Estimate | None) -> Plot:
    def draw(figure: style.Figure) -> None:
        ax, at = figure.subplots(), np.arange(len(found))
        value, low, high = ends(each.score for each in found)
        if holdout is not None:
            ax.axhline(holdout.number, color=style.EVAL, label="Holdout of the train period")
            if holdout.low is not None and holdout.high is not None:
                ax.axhspan(holdout.low, holdout.high, color=style.EVAL, alpha=0.15, linewidth=0)
        style.error_bars(ax, at, low, high, color=style.TEST)
        ax.plot(at, value, "o-", color=style.TEST, label="Test period")
        ax.set_xticks(at, [style.shorten(value_text(each.start), 20) for each in found], rotation=20)
        ax.set(xlabel="Start of the stretch", ylabel=style.capitalised(findings.metric.label))
        style.legend(figure)

    caption = (
        "The selected trial's score in each stretch of the test period, as a mean over its models. A steady "
        "decline suggests that they age, and a step that something changed. Bars and shade: 95% intervals, "
        "each by itself."
    )
    return Plot("drift", caption + about(findings), draw, 3.0)


def _scores(findings: RunFindings, found: list[Stretch], holdout: Estimate | None) -> Table:
    rows = [{"Rows from": value_text(each.start)} | spread("Score", each.score) for each in found]
    if holdout is not None:
        rows.insert(0, {"Rows from": "the train period's holdout"} | spread("Score", holdout))
    caption = "The selected trial's score over time, as a mean over its models. Brackets: 95% intervals."
    return Table("drift-stretches", caption + scored(findings), pd.DataFrame(rows))


def _columns(moved: list[dict[str, Any]]) -> Table:
    titles = {"column": "Column", "distance": "Distance", "train": "Train period", "test": "Test period"}
    frame = pd.DataFrame(moved).sort_values("distance", ascending=False, kind="stable")
    caption = (
        "The columns whose values differ most between the train and test periods. A distance runs from 0 "
        "(as alike as two samples are) to 1. A column can move without harming the score, and the score can "
        "fall though no column moves."
    )
    return Table(
        "drift-columns",
        caption,
        frame[list(titles)].rename(columns=titles),
        {"Distance": ".2f", "Train period": value_text, "Test period": value_text},
        range(min(len(frame), MAX_COLUMNS)),
    )
