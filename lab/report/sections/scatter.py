"""Figures with a point for each trial: test against eval, and both by eval rank."""

import itertools
import math
from typing import Any

import numpy as np

from lab.analysis.findings import Findings
from lab.analysis.sample import SampleFindings
from lab.analysis.search import Pick, SearchFindings
from lab.report import style
from lab.report.blocks import Plot
from lab.report.estimates import about, column, drawn, found, sample_title, trial_title
from lab.report.wording import count, number
from lab.stats.estimate import Estimate

MAX_PANELS = 12
MAX_NAMED = 24


def test_against_eval(findings: Findings) -> Plot:
    sample, label = findings.main, findings.metric.label
    bars = [f"{side} {text}" for side in ("eval", "test") if (text := _bar_text(sample, side))]

    def draw(figure: style.Figure) -> None:
        ax = figure.subplots()
        x, y = drawn(sample, "eval_mean"), drawn(sample, "test_mean")
        alpha = _bar_alpha(len(x)) * 0.7
        style.error_bars(ax, y, *_bar(sample, "eval"), horizontal=True, alpha=alpha, linewidth=0.8)
        style.error_bars(ax, x, *_bar(sample, "test"), alpha=alpha, linewidth=0.8)
        for label_of_rung, shown, marker in _repeats(sample) or [(None, np.ones(len(x), bool), "o")]:
            if np.isfinite(x + y)[shown].any():
                marks: dict[str, Any] = {
                    "s": marker_size(len(x)) ** 2 * 1.3,
                    "marker": marker,
                    "label": label_of_rung,
                }
                ax.scatter(x[shown], y[shown], color=style.EVAL, ec="white", lw=0.3, zorder=3, **marks)
        mark_picks(ax, sample, x, y)
        ax.set_xlabel(f"Eval {label}" + _bar_label(sample, "eval"))
        ax.set_ylabel(f"Test {label}" + _bar_label(sample, "test"))
        ax.set_title(
            f"Pearson {_correlation(sample.pearson)}; Spearman {_correlation(sample.spearman)}",
            size=9,
        )
        style.legend(figure)

    caption = "Test score against eval score, a point for each trial."
    caption += f" Bars: {'; '.join(bars)}." if bars else ""
    if isinstance(sample, SampleFindings) and len(sample.picks) > 1:
        caption += " The correlations are means of those within each fold, since the folds share their rows."
    if _repeats(sample):
        caption += (
            " Correlations take single models' test scores, since trials have unequal numbers to average."
        )
    return Plot("test-against-eval", caption + _direction(findings) + about(findings), draw, 4.4)


def by_rank(findings: Findings, side: str) -> Plot:
    sample = findings.main
    color = style.EVAL if side == "eval" else style.TEST
    named = sample.named and len(sample.trials) <= MAX_NAMED

    def draw(figure: style.Figure) -> None:
        ax = figure.subplots()
        x, y = positions(sample), drawn(sample, f"{side}_mean")
        style.error_bars(ax, x, *_bar(sample, side), color=color, alpha=_bar_alpha(len(x)))
        for label, shown, marker in _repeats(sample) or [(None, np.ones(len(x), bool), "o")]:
            ax.plot(x[shown], y[shown], marker, color=color, markersize=marker_size(len(x)), label=label)
        mark_picks(ax, sample, x, y)
        if side == "test":
            _mark_baselines(ax, sample)
        ax.set_xlabel("Trials by eval rank (1 is the best)")
        ax.set_ylabel(f"{side.capitalize()} {findings.metric.label}" + _bar_label(sample, side))
        if named:
            names = [style.shorten(name, 22) for name in sample.trials["name"]]
            ax.set_xticks(x, names, rotation=35, ha="right", rotation_mode="anchor")
        else:
            style.count_axis(ax, len(x))
        style.legend(figure, 2 if len(ax.get_legend_handles_labels()[1]) > 3 else 3)

    bars = _bar_text(sample, side)
    caption = f"{side.capitalize()} score of each trial, in order of eval score."
    caption += f" Bars: {bars}." if bars else ""
    return Plot(f"{side}-by-rank", caption + about(findings), draw, 3.9 if named else 3.2)


def every_sample(findings: Findings) -> Plot:
    samples = findings.samples[-MAX_PANELS:]
    across = 2 if len(samples) in (2, 4) else 3
    down = math.ceil(len(samples) / across)

    def draw(figure: style.Figure) -> None:
        for position, sample in enumerate(samples, 1):
            ax = figure.add_subplot(down, across, position)
            x, y = drawn(sample, "eval_mean"), drawn(sample, "test_mean")
            ax.plot(x, y, "o", color=style.EVAL, markersize=marker_size(len(x)) * 0.75)
            mark_picks(ax, sample, x, y, scale=0.8)
            title = style.shorten(sample_title(findings, sample), 24)
            ax.set_title(f"{title}: r = {number(sample.pearson.value, 2)}", size=9)
            ax.locator_params(nbins=4, steps=[1, 2, 5, 10])
            ax.tick_params(labelsize=7.5)
        style.shared_labels(figure, *(f"{side} {findings.metric.label}" for side in ("Eval", "Test")))
        style.legend(figure)

    which = "each sample" if len(samples) == len(findings.samples) else f"the last {MAX_PANELS} samples"
    caption = f"Test score against eval score in {which}, with Pearson's r. The panels have their own scales."
    return Plot("test-against-eval-by-sample", caption, draw, 0.8 + 2.0 * down)


def _repeats(sample: SearchFindings) -> list[tuple[str | None, np.ndarray, str]]:
    """After a race, for each number of repeats: its label, the trials that reached it, and their marker."""
    repeats = column(sample.trials, "repeats")
    rungs = np.unique(repeats)[::-1]
    if sample.repeats is None or len(rungs) < 2:
        return []
    return [
        (count(int(rung), "repeat"), repeats == rung, mark)
        for rung, mark in zip(rungs, itertools.cycle("os^vP"), strict=False)
    ]


def positions(sample: SearchFindings) -> np.ndarray:
    """Each trial's place by eval score, from 1; tied trials stand side by side."""
    return np.argsort(np.argsort(column(sample.trials, "eval_rank"), kind="stable")) + 1


def mark_picks(
    ax: style.Axes, sample: SearchFindings, x: np.ndarray, y: np.ndarray, scale: float = 1
) -> None:
    """Open marks of different shapes, so that both show when one trial is both."""
    for pick, role, marker, size, color in (
        (sample.selected, "Selected", "o", 9.5, style.SELECTED),
        (sample.best_on_test, "Best on test", "D", 11, style.BEST),
    ):
        if isinstance(pick, Pick):
            at = (sample.trials["trial"] == pick.trial).to_numpy()
            if np.isnan(x[at] + y[at]).all():
                continue
            label = f"{role} ({style.shorten(trial_title(sample, pick.trial), 24)})" if scale == 1 else role
            marks = {"markersize": size * scale, "markerfacecolor": "none", "markeredgewidth": 1.6}
            ax.plot(x[at], y[at], marker, color=color, label=label, zorder=4, clip_on=False, **marks)  # type: ignore[arg-type]


def _mark_baselines(ax: style.Axes, sample: SearchFindings) -> None:
    """Only those near the trials: a line at chance would flatten a plot of good AUCs."""
    low, high = ax.get_ylim()
    for baseline, dashes in zip(found(sample, "baselines") or [], itertools.cycle(("--", ":")), strict=False):
        if baseline.score is not None and 2 * low - high < baseline.score < 2 * high - low:
            label = style.capitalised(baseline.name)
            ax.axhline(baseline.score, color=style.BASELINE, linestyle=dashes, linewidth=1, label=label)


def _correlation(estimate: Estimate) -> str:
    interval = "" if estimate.low is None else f" (95% CI {estimate.low:z.2f} to {estimate.high:z.2f})"
    return "undefined" if estimate.value is None else number(estimate.value, 3) + interval


def _bar(sample: SearchFindings, side: str) -> tuple[np.ndarray, np.ndarray]:
    mean = drawn(sample, f"{side}_mean")
    half = column(sample.trials, "eval_se" if side == "eval" else "test_sd")
    return mean - half, mean + half


def _bar_label(sample: SearchFindings, side: str) -> str:
    return f" ± 1 {'SE' if side == 'eval' else 'SD'}" if _bar_text(sample, side) else ""


def _bar_text(sample: SearchFindings, side: str) -> str:
    if np.isnan(_bar(sample, side)[0]).all():
        return ""
    if sample.repeats is None:
        return f"± 1 standard {'error' if side == 'eval' else 'deviation'}, as the table gives it"
    if side == "eval":
        return "± 1 standard error over each trial's repeats, corrected for the fit rows that they share"
    return "± 1 standard deviation over 20 resamples of the test pool, the same for every trial"


def _direction(findings: Findings) -> str:
    return "" if findings.metric.higher_is_better else " Lower is better."


def marker_size(trials: int) -> float:
    return float(np.interp(math.log10(trials), [1.3, 3], [5, 2.2]))


def _bar_alpha(trials: int) -> float:
    return float(np.interp(math.log10(trials), [1.3, 3], [0.55, 0.15]))
