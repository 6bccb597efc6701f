"""A grid of two parameters as a heat map, eval beside test."""

import numpy as np
import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.analysis.search import SearchFindings
from lab.report import style
from lab.report.blocks import Block, Plot, shown_as
from lab.report.cells import is_missing, value_text
from lab.report.estimates import about, drawn
from lab.report.sections.parameters import UNSET, varied
from lab.stats.estimate import Missing

FILLED = 1 / 3  # of the cells, as in the triangle where one parameter must stay below the other
FEWEST_TRIALS = 4
TICKS = 7


@shown_as("The grid")
def section(run: Run, findings: RunFindings) -> list[Block]:
    sample = findings.main
    if len(names := varied(sample)) != 2 or not sample.evidence.same_trials:
        return []
    (column, across), (row, down) = (_levels(sample.trials[name]) for name in names)
    tried = len({*zip(row, column, strict=True)})
    if tried < max(FEWEST_TRIALS, FILLED * len(across) * len(down)):
        return []

    def draw(figure: style.Figure) -> None:
        colours = "viridis" if findings.metric.higher_is_better else "viridis_r"
        for ax, side in zip(figure.subplots(1, 2, sharey=True), ("eval", "test"), strict=True):
            scores = pd.Series(drawn(sample, f"{side}_mean")).groupby([row, column]).mean().unstack()
            image = ax.imshow(
                scores.to_numpy(), cmap=colours, origin="lower", aspect="auto", interpolation="none"
            )
            figure.colorbar(image, ax=ax, location="bottom", label=findings.metric.label)
            _mark(ax, sample, column, row)
            for axis, labels in ((ax.xaxis, across), (ax.yaxis, down)):
                at = range(0, len(labels), -(-len(labels) // TICKS))
                axis.set_ticks(at, [style.shorten(labels[place], 12) for place in at], fontsize=8)
            if max(map(len, across)) > 4:
                ax.tick_params(axis="x", labelrotation=45)
            ax.set(title=side.title(), xlabel=style.shorten(names[0]))
            ax.grid(visible=False)
        figure.axes[0].set_ylabel(style.shorten(names[1]))
        style.legend(figure, 2)

    caption = (
        "Each trial's score by its two parameters. Brighter is better, and each side has its own scale. A "
        "bright region on both sides is a pattern that lasted; one on eval alone was luck, or has gone."
    )
    if len(sample.picks) > 1:
        caption += " Scores cover all folds, while the selected trial is the last search's winner."
    return [Plot("heat-map", caption + about(findings), draw, 4.0)]


def _levels(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each trial's place on an axis, and the labels of the places: numbers in order, then other values."""

    def key(value: object) -> tuple[bool, float, str]:
        if isinstance(value, int | float) and not is_missing(value):
            return False, value, value_text(value)
        return True, 0, UNSET if is_missing(value) else value_text(value)

    keys = [*map(key, values.tolist())]
    places = {level: place for place, level in enumerate(sorted({*keys}))}
    return np.array([places[level] for level in keys]), [text for *_, text in places]


def _mark(ax: style.Axes, sample: SearchFindings, column: np.ndarray, row: np.ndarray) -> None:
    marks = (
        ("selected", sample.selected, "o", 11, style.SELECTED),
        ("best on test", sample.best_on_test, "^", 6, "white"),
    )
    for label, pick, marker, size, colour in marks:
        if not isinstance(pick, Missing):
            at = (sample.trials["trial"] == pick.trial).to_numpy()
            ax.plot(
                column[at],
                row[at],
                marker,
                markersize=size,
                color=colour,
                markeredgecolor="black",
                markeredgewidth=0.8,
                label=label,
            )
