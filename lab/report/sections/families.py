"""Which of a study's learners wins, whether that is more than luck, and what mixing them gains."""

import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.families import Families, compare_families
from lab.analysis.findings import RunFindings
from lab.report import style
from lab.report.blocks import Block, Paragraph, Plot, Section, Table
from lab.report.brief import nameable
from lab.report.estimates import about, ends, scored, spread, why_null
from lab.report.verdict import scope, tuning
from lab.report.wording import bounded, listing
from lab.stats.estimate import Estimate

TITLE = "Families"
NONE = Estimate(None)


def section(run: Run, findings: RunFindings) -> Section:
    found = compare_families(findings.main)
    if found is None:
        return Section(TITLE)

    def blocks() -> list[Block]:
        mixing = (
            f"The average of the families' best trials scores {bounded(found.mix)} "
            f"on test. It gains {bounded(found.mix_gain, signed=True)} over the selected trial."
        )
        notes = why_null((f"the lead over {each.name}", each.behind) for each in found.scores)
        return [_plot(findings, found), _table(findings, found), *notes, Paragraph(mixing)]

    summary = {"best_on_test": found.scores[0].name, "more_than_luck": not found.unbeaten, **vars(found)}
    lead, tuned = _lead(found), tuning(findings.main)
    gain = [f"{tuned[0]} {lead}" * nameable(*(each.name for each in found.scores))]
    return Section(TITLE, blocks, [lead, _mixing(found)], summary={"families": summary}, gain=gain)


def _lead(found: Families) -> str:
    first = found.scores[0]
    start = f"Of {len(found.scores)} model families, {first.name} scores best on test"
    if found.unbeaten:
        return f"{start}, but its lead over {listing(found.unbeaten)} may be luck."
    return f"{start}{' in this run' * found.fixed}, by more than luck."


def _mixing(found: Families) -> str:
    gain = found.mix_gain
    if not gain.significant:
        return "Averaging the families makes no clear difference."
    did, size = ("gains", gain) if gain.positive else ("loses", gain.times(-1))
    return f"Averaging the families {did} {bounded(size)} against the selected trial{scope(gain)}"


def _table(findings: RunFindings, found: Families) -> Table:
    frame = pd.DataFrame(
        {"Family": each.name, "Trials": each.trials, "Eval": each.eval}
        | spread("Test", each.test)
        | spread("Behind the leader", each.behind or NONE)
        | {"Untuned test": (each.untuned or NONE).number}
        for each in found.scores
    )
    caption = (
        "Each family's best trial on eval, scored on test, beside the family untuned. Brackets: 95% "
        "intervals. Those behind the leader are paired, and hold for all pairs of families at once."
    )
    return Table("families", caption + scored(findings), frame)


def _plot(findings: RunFindings, found: Families) -> Plot:
    names = [*(each.name for each in found.scores), "All, mixed"]
    tuned = ends([*(each.test for each in found.scores), found.mix])
    untuned = ends([*(each.untuned or NONE for each in found.scores), NONE])

    def draw(figure: style.Figure) -> None:
        ax = figure.subplots()
        style.forest(ax, names, *tuned, color=style.TEST, zero=None, offset=-0.1, label="Best on eval")
        if any(each.untuned for each in found.scores):
            style.forest(ax, names, *untuned, color=style.BASELINE, zero=None, offset=0.1, label="Untuned")
        ax.set_xlabel(f"Test {findings.metric.label}")
        style.legend(figure)

    caption = (
        "Each family's test score. Bars: 95% intervals. The families share their test rows, so bars may "
        "overlap where the paired difference in the table is clear."
    )
    return Plot("families", caption + about(findings), draw, style.forest_height(len(names)) + 0.3)
