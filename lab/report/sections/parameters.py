"""Each parameter against both scores."""

import math
from typing import Any

import numpy as np
import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import Findings
from lab.analysis.sample import SampleFindings
from lab.analysis.search import SearchFindings
from lab.report import style
from lab.report.blocks import Block, Paragraph, Plot, shown_as
from lab.report.cells import is_missing, value_text
from lab.report.estimates import about, drawn
from lab.report.verdict import parameters

PANELS = 12  # in one figure
MAX_PARAMETERS = 36
MAX_STEPS = 8  # a numeric parameter with more values, or with few that repeat, gets a continuous axis
MAX_CATEGORIES = 9
MAX_SPELT = 500  # with more values, spelling each one only costs time
DARK = {"eval": "#013a5a", "test": "#7a4e02"}
UNSET = "(unset)"
SIDES = (("eval", style.EVAL, "o", -0.17), ("test", style.TEST, "^", 0.17))


def _answer(findings: Findings) -> list[str]:
    sample = findings.main
    if isinstance(sample, SampleFindings) and not sample.evidence.same_trials:
        return []
    return [next(filter(None, parameters(sample)))] if varied(sample) else []


@shown_as("Parameters", _answer)
def section(run: Run | None, findings: Findings) -> list[Block]:
    sample = findings.main
    if isinstance(sample, SampleFindings) and not sample.evidence.same_trials:
        return [
            Paragraph("Each fold chose its own parameters, so none belong with the pooled scores.", "note")
        ]
    names = varied(sample)
    pages = [names[start : start + PANELS] for start in range(0, min(len(names), MAX_PARAMETERS), PANELS)]
    blocks: list[Block] = [_plot(findings, page, number) for number, page in enumerate(pages, 1)]
    if len(names) > MAX_PARAMETERS:
        blocks.append(Paragraph(f"The first {MAX_PARAMETERS} of {len(names)} parameters are drawn.", "note"))
    fixed = [
        f"{name} = {_text(sample.trials[name].iat[0])}" for name in sample.parameters if name not in names
    ]
    if fixed:
        blocks.append(Paragraph(f"The same in every trial: {'; '.join(fixed)}."))
    return blocks


def varied(sample: SearchFindings) -> list[str]:
    def differs(values: pd.Series) -> bool:
        first = _text(values.iat[0])
        return any(_text(value) != first for value in values)

    return [name for name in sample.parameters if differs(sample.trials[name])]


def _text(value: object) -> str:
    return UNSET if is_missing(value) else value_text(value)


def _plot(findings: Findings, names: list[str], number: int) -> Plot:
    trials = findings.main.trials
    across = min(len(names), 2 if len(names) == 4 else 3)
    down = math.ceil(len(names) / across)
    sides = [side for side in ("eval", "test") if trials[f"{side}_mean"].notna().any()]

    def draw(figure: style.Figure) -> None:
        scores = {side: drawn(findings.main, f"{side}_mean") for side in sides}
        centred = {side: values - pd.Series(values).mean() for side, values in scores.items()}
        first = None
        for position, name in enumerate(names):
            ax = figure.add_subplot(down, across, position + 1, sharey=first)
            first = first or ax
            _panel(ax, trials[name], centred, room=66 // across)
            ax.set_xlabel(style.shorten(name, 78 // across))
            ax.tick_params(labelleft=position % across == 0, labelsize=8)
            ax.locator_params(axis="y", nbins=4, min_n_ticks=3)
        style.shared_labels(figure, "", f"{style.capitalised(findings.metric.label)} less its mean")
        style.legend(figure, markerscale=5 / _marks(len(trials))["markersize"])

    caption = (
        "Each parameter against both scores, a point for each trial, with dashes at the mean of each value. "
        "Each score's mean over all trials is taken off, so that the two can be compared: a parameter that "
        "moves eval more than test feeds overfitting. The other parameters vary too."
    )
    if "test" not in sides:
        caption = "Each parameter against the eval score, a point for each trial. The others vary too."
    return Plot("parameters" + f"-{number}" * (number > 1), caption + about(findings), draw, 0.7 + 1.8 * down)


def _panel(ax: style.Axes, values: pd.Series, scores: dict[str, np.ndarray], room: int) -> None:
    """`room` is the number of letters that fit under the panel."""
    if values.dtype.kind in "iuf" and values.nunique() > MAX_SPELT:
        return _continuous(ax, values.to_numpy(float, na_value=np.nan), scores)
    texts = np.array([_text(value) for value in values])
    numbers = pd.to_numeric(pd.Series(texts), errors="coerce").to_numpy(float)
    if len(np.unique(numbers[np.isfinite(numbers)])) > min(MAX_STEPS, max(4, 0.75 * len(values))):
        return _continuous(ax, numbers, scores)
    return _stepped(ax, texts, numbers, scores, room)


def _continuous(ax: style.Axes, numbers: np.ndarray, scores: dict[str, np.ndarray]) -> None:
    for side, color, marker, _ in SIDES[: len(scores)]:
        ax.plot(numbers, scores[side], marker, color=color, label=side.capitalize(), **_marks(len(numbers)))
    if words := np.isnan(numbers).sum():
        ax.set_title(f"Not shown: {words} without a number", size=7)
    if np.nanmin(numbers) > 0 and np.nanmax(numbers) > 30 * np.nanmin(numbers) and _skewed(numbers):
        ax.set_xscale("log")
        ax.tick_params(axis="x", labelrotation=60)
    else:
        ax.locator_params(axis="x", nbins=4)


def _stepped(
    ax: style.Axes, texts: np.ndarray, numbers: np.ndarray, scores: dict[str, np.ndarray], room: int
) -> None:
    common = pd.Series(texts).value_counts().index[:MAX_CATEGORIES]
    place = dict(zip(texts, np.nan_to_num(numbers, nan=np.inf), strict=True))
    levels = sorted(common, key=lambda text: (place[text], text))
    if not np.isin(texts, levels).all():
        texts, levels = np.where(np.isin(texts, levels), texts, "(other)"), [*levels, "(other)"]
    at = pd.Index(levels).get_indexer(texts)
    jitter, marks = np.random.default_rng(0).uniform(-0.08, 0.08, len(at)), _marks(len(at))
    for side, color, marker, shift in SIDES[: len(scores)]:
        ax.plot(at + shift + jitter, scores[side], marker, color=color, label=side.capitalize(), **marks)
        groups = pd.Series(scores[side]).groupby(at)
        means = groups.mean()[groups.size() > 1]
        middle = means.index.to_numpy() + shift
        style.error_bars(
            ax,
            means,
            middle - 0.17,
            middle + 0.17,
            color=DARK[side],
            horizontal=True,
            linewidth=1.8,
            zorder=3,
        )
    labels = [style.shorten(level, 14) for level in levels]
    crowded = len(labels) * max(map(len, labels)) > room
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(range(len(labels)), labels, **slant)  # type: ignore[arg-type]
    ax.set_xlim(-0.55, len(labels) - 0.45)
    ax.grid(axis="x", visible=False)


def _marks(trials: int) -> dict[str, Any]:
    return {"markersize": 3.6 if trials < 150 else 1.8, "alpha": 0.65, "markeredgewidth": 0}


def _skewed(numbers: np.ndarray) -> bool:
    """As when drawn from a log range."""
    return bool(np.nanmedian(numbers) < 0.25 * np.nanmax(numbers))
