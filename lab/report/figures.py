"""From a Plot to its files, in one style and without pyplot's global figures."""

import io
import textwrap
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from lab.report.blocks import WIDTH, Plot
from lab.report.style import PALETTE, SELECTED

INK = "#1f2937"
STAMP_HEIGHT = 0.2  # inches
LETTERS_AN_INCH = 14
MAX_MARKS = 2_000  # more points than this go into an SVG as an image, to keep the page small
RC: dict[Any, Any] = {
    # A user's matplotlibrc (LaTeX text, a dark style) must not change a report.
    **{key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"},
    **dict.fromkeys(("font.size", "axes.labelsize", "axes.titlesize", "legend.title_fontsize"), 9.6),
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), 8.8),
    **dict.fromkeys(("xtick.color", "ytick.color"), ".15"),
    "xtick.bottom": False,
    "ytick.left": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.8,
    "lines.solid_capstyle": "round",
    "patch.edgecolor": "white",
    "patch.force_edgecolor": True,
    "patch.linewidth": 0.8,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.edgecolor": "#9ca3af",
    "axes.linewidth": 0.8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.labelcolor": INK,
    "axes.titlelocation": "left",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 9),
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "figure.constrained_layout.w_pad": 0.06,
    "figure.constrained_layout.h_pad": 0.05,
    "text.color": INK,
    "grid.color": "#e5e7eb",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.4,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial", "sans-serif"],
    "text.parse_math": False,  # a name such as $x^$ stays text
    "svg.fonttype": "none",
    "svg.hashsalt": "lab",  # the same figure gives the same file
    "figure.dpi": 200,
}
OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 2}},
    "svg": {"metadata": {"Date": None}},
}
_STYLE = threading.Lock()  # matplotlib's settings belong to the whole process


def render(plot: Plot, label: str, formats: Sequence[str]) -> dict[str, bytes]:
    with _STYLE, mpl.rc_context(RC), warnings.catch_warnings():
        # The SVG, which the page shows, falls back on the reader's fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = _laid_out(plot, label)
        files = {}
        for form in formats:
            buffer = io.BytesIO()
            figure.savefig(buffer, format=form, **OPTIONS[form])
            files[form] = buffer.getvalue()
    return files


def _laid_out(plot: Plot, label: str) -> Figure:
    height = plot.height + STAMP_HEIGHT * bool(label)
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    FigureCanvasAgg(figure)
    plot.draw(figure)
    for ax in figure.axes:
        for axis in (ax.xaxis, ax.yaxis):
            _plain_log_labels(axis)
        for line in ax.lines:
            line.set_rasterized(
                line.get_marker() not in ("", "None") and np.size(line.get_xdata()) > MAX_MARKS
            )
        for points in ax.collections:
            points.set_rasterized(np.shape(points.get_offsets())[0] > MAX_MARKS)
        room = max(ax.get_position().height * plot.height - 0.1, 1)
        ax.yaxis.label.set_text(_wrapped(ax.get_ylabel(), room))
    if supylabel := figure.get_supylabel():
        figure.supylabel(_wrapped(supylabel, plot.height - 0.3), size=mpl.rcParams["axes.labelsize"])
    engine: Any = figure.get_layout_engine()
    if label:
        margin = STAMP_HEIGHT / height
        engine.set(rect=(0, margin, 1, 1 - margin))
        figure.text(0.99, margin / 2, label, color=SELECTED, ha="right", va="center", size=8.5)
    # Lay out once: a figure that keeps its engine is drawn twice for every file.
    engine.execute(figure)
    figure.set_layout_engine(None)
    return figure


def _wrapped(label: str, inches: float) -> str:
    """A layout makes room for a label's thickness, but not for its length."""
    return label if "\n" in label else textwrap.fill(label, int(inches * LETTERS_AN_INCH))


def _plain_log_labels(axis: Any) -> None:
    """Matplotlib labels a log axis in mathtext, which is switched off here."""
    if not isinstance(axis.get_major_formatter(), ticker.LogFormatter):
        return
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:,.10g}"))
    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() == "log":
        narrow = high < 100 * low
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)) if narrow else ticker.LogLocator(numticks=5))
    axis.set_minor_locator(ticker.NullLocator())
