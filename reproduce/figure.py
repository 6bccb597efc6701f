"""The one figure of the findings: what helps on tables, and what helps an agent."""

from collections.abc import Mapping

from lab.report import style
from lab.report.blocks import Plot
from lab.report.figures import render
from lab.stats.estimate import Estimate
from reproduce import margins, suite
from reproduce.published import Published, Suite, figure

SEARCHES = {
    "tuning": "tuning, over defaults",
    "longer": f"{suite.TRIALS} trials, over {suite.FEWER_TRIALS}",
    "tpe": "TPE, over random",
    "reshuffled": "reshuffled splits",
    "ensemble": "top 10, over the winner",
}


def draw(tables: Suite, agents: Published) -> bytes:
    def forest(ax: style.Axes, gains: Mapping[str, Estimate], **options: object) -> None:
        ends = zip(*((gain.value, gain.low, gain.high) for gain in gains.values()), strict=True)
        style.forest(ax, list(gains), *ends, **options)

    def panels(page: style.Figure) -> None:
        left, right = page.subplots(1, 2)
        for size, color, offset in zip(suite.SIZES, style.PALETTE, (-0.14, 0.14), strict=False):
            gains = {text: tables.mean(name, size).times(100) for name, text in SEARCHES.items()}
            forest(left, gains, color=color, offset=offset, label=f"{size:,} rows")
        remedies = agents.samples[0]["remedies"]
        gains = {name.replace("-", " "): figure(each, "test_effect") for name, each in remedies.items()}
        forest(right, gains, color=style.PALETTE[2])
        for ax, margin in ((left, 100 * margins.LOSS), (right, margins.DAILY_RETURN)):
            ax.axvspan(-margin, margin, color=style.BASELINE, alpha=0.15, lw=0, label="too small to matter")
        left.set(title=f"LightGBM on {len(suite.TABLES)} tables", xlabel="Fall in test loss, %")
        right.set(title="An agent on 20 stocks", xlabel="Gain, basis points a day")
        style.legend(page)

    return render(Plot("findings", "", panels, 3.6), "", ["png"])["png"]
