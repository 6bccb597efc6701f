"""What more trials, more repeats and more data do."""

import numpy as np
import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import Findings
from lab.analysis.levers import Lever, clear_leader
from lab.analysis.sample import SampleFindings
from lab.analysis.search import Pick, SearchFindings
from lab.analysis.sweeps import BAND_SHARE_OF_TRIALS
from lab.core.sizes import format_size
from lab.report import style
from lab.report.blocks import Block, Format, Plot, Table, shown_as
from lab.report.cells import value_text
from lab.report.estimates import (
    about,
    column,
    found,
    landmarks,
    sample_title,
    scored,
    spread,
    titled,
    why_null,
)
from lab.report.sections import scatter
from lab.report.verdict import scope
from lab.report.wording import bounded, listing, rounded
from lab.stats.estimate import Estimate, Missing

BANDS = {"trials": "a tenth of the trials", "repeats": "half of the repeats"}
SERIES = {"eval": "Selected eval", "test": "Selected test", "regret": "Regret", "overtuning": "Overtuning"}


def _answer(findings: Findings) -> list[str]:
    """Only gains are quoted: a flat or falling end of one search does not show that more would not help."""
    sample = findings.main
    if not isinstance(sample, SampleFindings):
        return [_longer_search(sample)]
    gains = {lever.name: lever.gain for lever in findings.levers if lever.gain.has_interval}
    if not isinstance(sample.model, Missing) and sample.model.gain_from_twice_the_data.has_interval:
        gains.setdefault("data", sample.model.gain_from_twice_the_data)
    paid = {name: gain for name, gain in gains.items() if gain.positive}
    sentences = []
    if paid:
        leader = clear_leader(findings.levers)
        lead = f"More {leader.name} helped most: on test," if leader and len(paid) == 1 else "On test,"
        amounts = listing([f"twice the {name} gained {bounded(gain)}" for name, gain in paid.items()])
        sentences.append(f"{lead} {amounts}{max(map(scope, paid.values()), key=len)}")
    if unshown := [f"more {name}" for name in gains if name not in paid]:
        sentences.append(f"This run shows no gain from {' or '.join(unshown)}, which does not rule one out.")
    return sentences


def _longer_search(sample: SearchFindings) -> str:
    if isinstance(sample.by_trials, Missing):
        return ""
    test = sample.by_trials.set_index("trials")["test"]
    trials = test.index[-1]
    fewer = max(1, int(BAND_SHARE_OF_TRIALS * trials))
    gain = rounded(sample.metric.sign * (test[trials] - test[fewer]), signed=True)
    order = "in the order of the run" if sample.adaptive else "as a mean over their orderings"
    return f"Going from {fewer:,} to {trials:,} of these trials gained {gain} on test, {order}."


def _basis(lever: Lever) -> str:
    if lever.name == "data":
        return "from size {} to {}".format(*map(format_size, lever.span))
    return "from {:,} to {:,} {}".format(*lever.span, lever.name)


@shown_as("More trials, repeats or data", _answer)
def section(run: Run | None, findings: Findings) -> list[Block]:
    blocks = _levers(findings)
    if len({sample.size for sample in findings.samples}) > 1:
        blocks.append(_size_plot(findings))
    if len(findings.samples) > 1:
        blocks += [*_size_table(findings), scatter.every_sample(findings)]
    for axis, sweep in (("trials", findings.main.by_trials), ("repeats", found(findings.main, "by_repeats"))):
        if isinstance(sweep, Missing):
            blocks += why_null([(f"the sweep over {axis}", sweep)])
        else:
            blocks += [_sweep_plot(findings, sweep, axis), _sweep_table(findings, sweep, axis)]
    return blocks


def _levers(findings: Findings) -> list[Block]:
    levers = [lever for lever in findings.levers if lever.gain.value is not None]
    frame = pd.DataFrame(
        {"Twice the": lever.name} | spread("Gain on test", lever.gain) | {"Measured": _basis(lever)}
        for lever in levers
    )
    caption = (
        "What a doubling gained on the test pool; a positive gain is an improvement. Brackets: 95% intervals."
    )
    notes = why_null((f"the gain from more {lever.name}", lever.gain) for lever in findings.levers)
    return [*[Table("doublings", caption, frame)] * bool(levers), *notes]


def _samples(findings: Findings) -> pd.DataFrame:
    def row(sample: SearchFindings) -> dict[str, object]:
        (own_eval, own_test), (best_eval, best_test) = (
            (pick.eval, pick.test) if isinstance(pick, Pick) else (Estimate(None),) * 2
            for pick in (sample.selected, sample.best_on_test)
        )
        return (
            {
                "Sample": sample_title(findings, sample),
                "Trials": len(sample.trials),
                "Selected eval": own_eval.number,
            }
            | spread("Selected test", own_test)
            | {
                "Best-on-test eval": best_eval.number,
                "Best-on-test test": best_test.number,
                "Regret": sample.regret.number,
            }
            | spread("Pearson", sample.pearson)
            | spread("Spearman", sample.spearman)
        )

    return pd.DataFrame(map(row, findings.samples))


def _size_table(findings: Findings) -> list[Block]:
    caption = (
        "The selected trial, the best on test and both correlations in each sample. Brackets: 95% intervals."
    )
    notes = why_null(
        (f"{name} ({sample_title(findings, sample)})", getattr(sample, name.lower()))
        for sample in findings.samples
        if sample is not findings.main
        for name in ("selected", "Pearson", "Spearman")
    )
    return [Table("samples", caption, _samples(findings), {"Pearson": ".3f", "Spearman": ".3f"}), *notes]


def _size_plot(findings: Findings) -> Plot:
    sizes = _samples(findings)

    def draw(figure: style.Figure) -> None:
        scores, correlations = figure.subplots(1, 2)
        size = np.array([sample.size for sample in findings.samples], float)
        steps = np.unique(size)
        for ax, name, color, shift in (
            (scores, "Selected eval", style.EVAL, 1),
            (scores, "Selected test", style.TEST, 1),
            (correlations, "Pearson", style.TRAIN, 0.985),
            (correlations, "Spearman", style.BASELINE, 1.015),
        ):
            means = pd.Series(column(sizes, name)).groupby(size).mean()
            ax.plot(steps * shift, means, color=color, linewidth=1)
            style.error_bars(
                ax, size * shift, column(sizes, f"{name} low"), column(sizes, f"{name} high"), color=color
            )
            ax.plot(size * shift, column(sizes, name), "o", color=color, label=name)
        for ax, label in (
            (scores, style.capitalised(findings.metric.label)),
            (correlations, "Eval-test correlation"),
        ):
            ax.set(xscale="log", xlabel="Sample size", ylabel=label)
            ax.set_xticks(steps, [format_size(int(step)) for step in steps], rotation=40 * (len(steps) > 5))
            ax.minorticks_off()
        style.legend(figure, 4)

    caption = (
        "The selected trial's scores, and how well eval foretells test, by sample size. Bars: 95% intervals."
    )
    return Plot(
        "size-sweep",
        caption + " A point is one draw." * (len({sample.draw for sample in findings.samples}) > 1),
        draw,
        3.1,
    )


def _sweep_plot(findings: Findings, sweep: pd.DataFrame, axis: str) -> Plot:
    def draw(figure: style.Figure) -> None:
        axes = figure.subplots(1, 3)
        x = column(sweep, axis)
        colors = (style.EVAL, style.TEST, style.SELECTED, style.BASELINE)
        for (name, title), ax, color in zip(SERIES.items(), (*axes, axes[2]), colors, strict=True):
            y, low, high = (column(sweep, name + end) for end in ("", "_low", "_high"))
            line = {"label": title, "marker": "o" if len(x) <= 10 else "", "markersize": 3.5}
            style.band(
                ax, x, y, low, high, color=color, linestyle="--" if name == "overtuning" else "-", **line
            )
            if np.isfinite(low).sum() == 1:  # a band needs two ends
                style.error_bars(ax, x, low, high, color=color, alpha=0.25, linewidth=5)
        for ax in axes:
            if x[-1] >= 20:
                ax.set_xscale("log")
            else:
                style.count_axis(ax, int(x[-1]), ticks=4)
            ax.locator_params(axis="y", nbins=5)
        axes[0].set_ylabel(style.capitalised(findings.metric.label))
        axes[1].set_xlabel(f"Number of {axis}")
        style.legend(figure, 4)

    caption = (
        f"What selection gives with fewer {axis}: means over orderings of the {axis} that were run. Shaded, "
        f"up to {BANDS[axis]}: the middle 90% of orderings, which is no confidence interval. All orderings "
        f"end in the same selection, so a flat end does not show that more {axis} would not help."
    )
    if findings.main.adaptive:
        caption = "What selection gave after each trial, in the order of the run, since the search adapts."
    return Plot(f"{axis[:-1]}-sweep", caption + _singles(findings) + about(findings), draw, 2.7)


def _singles(findings: Findings) -> str:
    sample = findings.main
    raced = isinstance(sample, SampleFindings) and any(fold.raced for fold in sample.evidence.folds)
    return (
        " Test scores are those of single models, since the trials have unequal numbers to average." * raced
    )


def _sweep_table(findings: Findings, sweep: pd.DataFrame, axis: str) -> Table:
    frame = titled(sweep, {axis: axis.capitalize(), **SERIES, "relative_overtuning": "Relative overtuning"})
    formats: dict[str, Format] = {axis.capitalize(): value_text, "Relative overtuning": ".2f"}
    caption = f"Selection by number of {axis}: means over orderings. Brackets: the middle 90% of orderings."
    if findings.main.adaptive:
        caption = "Selection by number of trials, in the order of the run."
    caption += _singles(findings)
    if "Relative overtuning" in frame:
        caption += " Relative overtuning is undefined where tuning gained less than 0.001 on test."
    return Table(f"{axis[:-1]}-sweep", caption + scored(findings), frame, formats, landmarks(sweep[axis]))
