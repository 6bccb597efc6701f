"""Which of a study's learners wins, whether that is more than luck, and what mixing them gains."""

import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.families import Families, compare_families
from lab.analysis.findings import RunFindings
from lab.report import style
from lab.report.blocks import Block, Paragraph, Plot, Section, Table
from lab.report.estimates import about, ends, scored, spread, why_null
from lab.report.wording import listing, number, with_interval
from lab.stats.estimate import Estimate

TITLE = "Families"
NONE = Estimate(None)


def section(run: Run, findings: RunFindings) -> Section:
    found = compare_families(findings.main)
    if found is None:
        return Section(TITLE)

    def blocks() -> list[Block]:
        mixing = (
            f"The average of the families' best trials scores {with_interval(found.mix)} "
            f"on test. It gains {with_interval(found.mix_gain, signed=True)} over the selected trial."
        )
        notes = why_null((f"the lead over {each.name}", each.behind) for each in found.scores)
        return [_plot(findings, found), _table(findings, found), *notes, Paragraph(mixing)]

    summary = {"best_on_test": found.scores[0].name, "more_than_luck": not found.unbeaten, **vars(found)}
    return Section(TITLE, blocks, verdict=[_sentence(found)], summary={"families": summary})


def _sentence(found: Families) -> str:
    first, gain = found.scores[0], found.mix_gain
    picked = f", though eval selected {found.selected}" * (found.selected != first.name)
    luck = "its lead over every other is more than luck"
    if found.unbeaten:
        luck = f"its lead over {listing(found.unbeaten)} may be luck"
    scope = ", going by these models alone" * found.fixed
    mixing = "cannot be told from the selected trial"
    if gain.positive or gain.negative:
        did, sign = ("gains", 1) if gain.positive else ("loses", -1)
        mixing = f"{did} {with_interval(gain.times(sign))} against the selected trial"
    return (
        f"Of the {len(found.scores)} families{scope}, {first.name} scores best on test "
        f"({number(first.test.value)}){picked}, and {luck}; mixing them {mixing}."
    )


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
