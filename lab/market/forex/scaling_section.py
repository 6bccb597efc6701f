"""The scaling sweep, and the cap on training that it ran under."""

from functools import partial

import numpy as np
import pandas as pd

from lab.analysis.evidence import Evidence, Run
from lab.analysis.findings import RunFindings
from lab.market.forex.scaling import AXES, NoSlope, Scaling, analyse_scaling
from lab.report import style
from lab.report.blocks import Block, Format, Paragraph, Plot, Section, Table, missing, only_for
from lab.report.estimates import about, ends, spread, why_null
from lab.report.reasons import SENTENCES
from lab.report.wording import listing
from lab.stats.estimate import Estimate, Missing

TITLE = "Scaling"
UNITS = {"growth": "Growth loss (bp)", "classification": "Classification loss"}
EXPLAINED = (
    "The growth loss is -ln(1 + profit) of the mean trade, in basis points: cash scores 0; lower is better. "
    "Train losses are the kept checkpoint's, on a spread of its own fit days. The validation growth loss is "
    "on the eval days, and the validation classification loss on the stop days. Classes are quantiles of "
    "each trial's own fit days. Knowing the volatility alone lowers that loss, so it is no sign of an edge."
)
SENTENCES |= {
    NoSlope.NO_SWEEP: "No two trials differ in fit_rows, width or layers and in nothing else.",
    NoSlope.CONFOUNDED: "Data and model grow together in this sweep.",
    NoSlope.ONE_SIZE: "The sweep has one size of {}.",
}


@only_for("forex")
def section(run: Run, findings: RunFindings) -> Section:
    scaling = analyse_scaling(findings.main.evidence.block.folds[-1])
    cap, tokens = _cap(findings.main.evidence)
    if isinstance(scaling, Missing):
        blocks = [Paragraph(cap), missing("The scaling sweep", scaling.reason)]
        return Section(TITLE, blocks, [cap], sample={"scaling": None} | tokens)
    summary = {
        name: value
        for (loss, part), curve in scaling.curves.items()
        for axis, slope in curve.slopes.items()
        for name, value in slope.columns(f"{loss}_{part}_by_{axis}").items()
    }
    verdict = [cap, *_readings(scaling)]
    return Section(
        TITLE, partial(_blocks, scaling, cap, findings), verdict, sample={"scaling": summary} | tokens
    )


def _blocks(scaling: Scaling, cap: str, findings: RunFindings) -> list[Block]:
    brackets = f"95% intervals by the corrected t over repeats.{about(findings)}"
    slopes = pd.DataFrame(
        {"Loss": UNITS[loss], "On": part}
        | spread("Twice the data", curve.slopes["data"])
        | spread("Twice the model", curve.slopes["model"])
        for (loss, part), curve in scaling.curves.items()
    )
    points = pd.DataFrame(
        {"Trial": scaling.trials, "Fit bars": scaling.sizes["data"], "Weights": scaling.sizes["model"]}
        | {"Passes": scaling.passes}
    )
    formats: dict[str, Format] = {"Fit bars": ",d", "Weights": ",d", "Passes": ".1f"}
    for (loss, part), curve in scaling.curves.items():
        name = f"{loss.title()}, {part}"
        points = points.join(pd.DataFrame(spread(name, point) for point in curve.points))
        formats[name] = "z.2f" if loss == "growth" else ".3f"
    caption = f"Loss over data size, a line for each model size. Bars: {brackets}"
    return [
        Paragraph(f"{cap} {EXPLAINED}"),
        Plot("scaling", caption, lambda figure: _draw(figure, scaling), 5.2),
        Table(
            "scaling-slopes",
            f"The change in loss for each doubling. Brackets: {brackets}",
            slopes,
            {"Twice the data": "+z.3g", "Twice the model": "+z.3g"},
        ),
        *why_null(
            ("the slopes", slope) for curve in scaling.curves.values() for slope in curve.slopes.values()
        ),
        Table(
            "scaling", f"Passes counts the rounds through the fit bars. Brackets: {brackets}", points, formats
        ),
    ]


def _cap(evidence: Evidence) -> tuple[str, dict[str, int]]:
    cells = [cell for fold in evidence.folds for trial in fold.diagnostics for cell in trial]
    caps = sorted({cell["token_cap"] for cell in cells})
    cap = " or ".join(f"{cap:,}" for cap in caps)
    capped = sum(cell["ended_by"] == "tokens" for cell in cells)
    ending = ", so longer training might find more." if capped else "."
    sentence = f"Training was capped at {cap} tokens a cell; {capped} of {len(cells)} got that far{ending}"
    return sentence, {"token_cap": caps[-1], "cells_at_token_cap": capped}


def _readings(scaling: Scaling) -> list[str]:
    def reading(part: str, slope: Estimate) -> str:
        verb = "lowers" if slope.negative else "raises" if slope.positive else "does not measurably change"
        return (
            f"{verb} the {part} growth loss ({slope.value:+z.2f} bp [{slope.low:+z.2f}, {slope.high:+z.2f}])"
        )

    sentences = []
    for axis in AXES:
        slopes = {part: scaling.curves["growth", part].slopes[axis] for part in ("train", "validation")}
        if all(slope.low is not None for slope in slopes.values()):
            sentences.append(f"Doubling the {axis} {listing([reading(*item) for item in slopes.items()])}.")
    return sentences


def _draw(figure: style.Figure, scaling: Scaling) -> None:
    axes = figure.subplots(2, 2, sharex=True, sharey="row")
    bars, weights = (np.array(scaling.sizes[axis]) for axis in AXES)
    models = np.unique(weights)
    for ax, ((loss, part), curve) in zip(axes.flat, scaling.curves.items(), strict=True):
        value, low, high = ends(curve.points)
        for place, model in enumerate(models):
            own = np.flatnonzero(weights == model)
            own = own[np.argsort(bars[own])]
            at = bars[own] * 1.25 ** ((place + 0.5) / len(models) - 0.5)  # apart, so that the bars show
            colour = style.PALETTE[place % len(style.PALETTE)]
            style.error_bars(ax, at, low[own], high[own], color=colour, alpha=0.5)
            ax.plot(at, value[own], "o-", color=colour, markersize=4, label=f"{model:,} weights")
        if loss == "growth":
            ax.axhline(0, color=style.BASELINE, linestyle=":", linewidth=1.1, label="cash")
            ax.set_title(part.title())
        else:
            ax.set_xlabel("Fit bars")
        if part == "train":
            ax.set_ylabel(UNITS[loss])
        ax.set_xscale("log")
        ticks = np.unique(bars)[:: -(-len(np.unique(bars)) // 4)]
        ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        ax.minorticks_off()
    style.legend(figure, 4)
