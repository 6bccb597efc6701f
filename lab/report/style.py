"""The colours and marks that all figures share. Importing this loads no plotting library."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:
    Axes = Figure = Any  # for the annotations of every section

# Seaborn's palette for colour-blind readers.
PALETTE = ["#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#ca9161", "#56b4e9", "#949494"]
EVAL, TEST, BEST, SELECTED, TRAIN = PALETTE[:5]
BASELINE = "#6b7280"


def shorten(text: object, limit: int = 32) -> str:
    """A user's name or value as one printable line, short enough to leave room for the plot."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return line if len(line) <= limit else f"{line[: limit // 2]}…{line[-(limit // 2 - 1) :]}"


def capitalised(text: str) -> str:
    """Unlike str.capitalize, this leaves "AUC" alone."""
    return text[:1].upper() + text[1:]


def error_bars(
    ax: Axes,
    at: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    *,
    color: str = EVAL,
    horizontal: bool = False,
    **line: Any,
) -> None:
    """A bar from `low` to `high` at each position, all as one artist. A missing end leaves its bar out."""
    at, low, high = np.broadcast_arrays(*(np.atleast_1d(np.asarray(v, float)) for v in (at, low, high)))
    if np.isfinite(low + high).any():
        gaps = np.full(len(at), np.nan)
        across, along = np.column_stack([at, at, gaps]).ravel(), np.column_stack([low, high, gaps]).ravel()
        points = (along, across) if horizontal else (across, along)
        line = {"linewidth": 1.2, "solid_capstyle": "butt", **line}
        ax.plot(*points, color=color, **line)


def band(
    ax: Axes, x: ArrayLike, y: ArrayLike, low: ArrayLike, high: ArrayLike, *, color: str = EVAL, **line: Any
) -> None:
    """A line with a shaded interval."""
    x, y, low, high = (np.asarray(values, float) for values in (x, y, low, high))
    ax.fill_between(x, low, high, color=color, alpha=0.18, linewidth=0)
    ax.plot(x, y, color=color, **line)


def forest(
    ax: Axes,
    labels: Sequence[object],
    value: ArrayLike,
    low: ArrayLike,
    high: ArrayLike,
    *,
    color: str = EVAL,
    zero: float | None = 0.0,
    offset: float = 0.0,
    label: str | None = None,
) -> None:
    """A point and its interval in each row, the first on top. Use `offset` to set two series side by side."""
    rows = np.arange(len(labels))
    if zero is not None:
        ax.axvline(zero, color=BASELINE, linewidth=0.8)
    error_bars(ax, rows + offset, low, high, color=color, horizontal=True, linewidth=1.6)
    ax.plot(np.asarray(value, float), rows + offset, "o", color=color, label=label)
    ax.set_yticks(rows, [shorten(text, 40) for text in labels])
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.grid(axis="y", visible=False)


def forest_height(rows: int) -> float:
    return 1.1 + 0.3 * rows


def count_axis(ax: Axes, last: int, ticks: int = 6) -> None:
    """Whole-number ticks from 1, for an x axis that counts."""
    step = next(
        step * 10**power for power in range(9) for step in (1, 2, 5) if step * 10**power * ticks >= last
    )
    ax.set_xticks(sorted({1, *range(step, last + 1, step)}))


def shared_labels(figure: Figure, x: str, y: str) -> None:
    """Axis labels for a grid of panels; an empty one is left out."""
    for label, text in ((figure.supxlabel, x), (figure.supylabel, y)):
        if text:
            label(text, size=9.6)


def legend(figure: Figure, columns: int = 3, **options: Any) -> None:
    """One legend for all axes, above them, where it hides no data."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    if entries:
        figure.legend(entries.values(), entries.keys(), loc="outside upper center", ncols=columns, **options)
