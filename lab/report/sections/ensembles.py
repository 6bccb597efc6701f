"""The average of the top k trials against the selected one."""

import numpy as np
import pandas as pd

from lab.analysis.ensembles import TOP_K
from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.report import style
from lab.report.blocks import Block, Plot, Table, missing, shown_as
from lab.report.cells import value_text
from lab.report.estimates import about, column, drawn, landmarks, scored, titled
from lab.report.sections.scatter import mark_picks, marker_size, positions
from lab.report.verdict import scope
from lab.report.wording import bounded
from lab.stats.estimate import Missing

MAX_TRIALS = 100  # drawn beside the ensemble


def _answer(findings: RunFindings) -> list[str]:
    """Only the ensemble that was fixed beforehand: to name the best of several would be selection."""
    rule = findings.main.rules["top_k"]
    if isinstance(rule, Missing) or (gain := rule.gain).value is None:
        return []
    start = f"Averaging the top {len(rule.picks[0])} trials"
    if gain.significant:
        did, size = ("better", gain) if gain.positive else ("worse", gain.times(-1))
        return [f"{start} does {did} than the selected one by {bounded(size)}{scope(gain)}"]
    return [f"{start} makes no clear difference: its gain over the selected one is {bounded(gain, True)}."]


@shown_as("Ensembles", _answer)
def section(run: Run, findings: RunFindings) -> list[Block]:
    top_k = findings.main.top_k
    if isinstance(top_k, Missing):
        return [missing("ensembles", top_k.reason)]
    frame = titled(
        top_k, {"k": "k", "eval": "Eval (single)", "test": "Test (bagged)", "gain": "Gain over selected"}
    )
    caption = (
        "The average of the top k trials by eval score; a positive gain is an improvement. Brackets: 95% "
        "intervals, for these fitted models only; the selection rules allow for another seed."
    )
    table = Table("top-k", caption + scored(findings), frame, {"k": value_text}, landmarks(top_k["k"]))
    return [_plot(findings, top_k), table]


def _plot(findings: RunFindings, top_k: pd.DataFrame) -> Plot:
    sample, ks = findings.main, column(top_k, "k")
    row = int(np.flatnonzero(ks <= TOP_K)[-1])
    k = int(ks[row])

    def draw(figure: style.Figure) -> None:
        left, right = figure.subplots(1, 2)
        place, test = positions(sample), drawn(sample, "test_mean")
        near = place <= MAX_TRIALS
        test = np.where(near, test, np.nan)
        marks = {"markersize": marker_size(near.sum()), "linestyle": "", "marker": "o"}
        left.plot(place[place > k], test[place > k], color=style.BASELINE, alpha=0.6, **marks)
        left.plot(place[place <= k], test[place <= k], color=style.TEST, label=f"Top {k}", **marks)
        left.axhline(column(top_k, "test")[row], color=style.EVAL, label="Their average")
        mark_picks(left, sample, place, test, scale=0.95)
        left.set(xlabel="Trials by eval rank", ylabel=f"Test {findings.metric.label}", title=f"k = {k}")
        left.margins(y=0.08)
        style.count_axis(left, near.sum())

        right.axhline(0, color=style.BASELINE, linewidth=0.8)
        gain, low, high = (column(top_k, f"gain{end}") for end in ("", "_low", "_high"))
        style.band(right, ks, gain, low, high, marker="o" if len(ks) <= 20 else "", markersize=3)
        right.set(xlabel="Trials averaged (k)", ylabel="Gain over selected (95% CI)", title="Every k")
        if ks[-1] > 50:
            right.set_xscale("log")
        else:
            style.count_axis(right, int(ks[-1]))
        style.legend(figure, 4)

    caption = (
        f"Left: the test scores of the top {min(len(sample.trials), MAX_TRIALS)} trials, and that of the "
        f"averaged output of the top {k}. Right: the gain on test of averaging the top k. Shaded: the 95% "
        f"interval of the paired difference, which resamples {sample.unit_name} and holds these models fixed."
    )
    return Plot("ensembles", caption + about(findings), draw, 3.4)
