"""Accounts over time: equity on a log axis, with drawdown and position below."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lab.analysis.pooled import Pooled
from lab.market.accounts.performance import Performance, fold_of_periods, trading_pool
from lab.market.trading import BUY_AND_HOLD, CASH
from lab.report import style
from lab.report.blocks import Plot

MAX_POINTS = 1_500
BASELINE_LINES = {CASH: ":", BUY_AND_HOLD: "-"}


def equity_plot(
    name: str,
    caption: str,
    accounts: Mapping[str, Performance],
    test: Pooled,
    singles: Sequence[np.ndarray] = (),
) -> Plot:
    """The first account stands out. `singles` are equity curves to draw faintly behind it."""
    pool = trading_pool(test)
    # A point stands for a stretch of periods: its last equity, its deepest drawdown and its mean position.
    edges = np.unique(np.linspace(0, pool.periods, MAX_POINTS + 1).round().astype(int))
    starts, times = edges[:-1], pool.time[edges[1:] - 1]

    def draw(figure: style.Figure) -> None:
        from matplotlib.dates import ConciseDateFormatter

        top, middle, bottom = figure.subplots(3, 1, sharex=True, height_ratios=(3, 1, 1))
        colours = iter([style.SELECTED, style.EVAL, style.BEST, style.TRAIN, style.TEST])
        for place, (label, account) in enumerate(accounts.items()):
            line: dict[str, Any] = {
                "color": style.BASELINE if label in BASELINE_LINES else next(colours),
                "linestyle": BASELINE_LINES.get(label, "-"),
                "zorder": 3 - bool(place),
            }
            top.plot(times, account.equity[edges[1:]], label=label, linewidth=1.1 if place else 1.8, **line)
            if not place or label == BUY_AND_HOLD:
                middle.plot(times, -np.maximum.reduceat(account.drawdowns[1:], starts), linewidth=0.9, **line)
            if not place:
                held = np.add.reduceat(account.trading.exposure, starts) / np.diff(edges)
                bottom.fill_between(times, held, step="pre", color=style.SELECTED, alpha=0.6, linewidth=0)
        for repeat, curve in enumerate(singles):
            label = "_" if repeat else "its single models"
            top.plot(
                times,
                curve[edges[1:]],
                color=style.SELECTED,
                alpha=0.25,
                linewidth=0.6,
                label=label,
                zorder=1,
            )
        for first in np.flatnonzero(np.diff(fold_of_periods(test))):
            for ax in (top, middle, bottom):
                ax.axvline(pool.time[first], color="black", linestyle="--", linewidth=0.6, label="a new fold")
        _log_axis(top)
        for ax, label in ((middle, "Drawdown"), (bottom, "Position")):
            ax.set_ylabel(label)
            ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:z.3g}%")
        bottom.xaxis.set_major_formatter(ConciseDateFormatter(bottom.xaxis.get_major_locator()))
        figure.align_ylabels()
        style.legend(figure, 3)

    return Plot(name, f"{caption} The position is the share of equity that is invested.", draw, 5.0)


def _log_axis(ax: style.Axes) -> None:
    """With plain amounts as ticks, whether equity moves by a per cent or a thousandfold."""
    from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

    ax.set_yscale("log", nonpositive="mask")
    low, high = ax.get_ylim()
    steps = (1, 2, 5) if high < 300 * low else (1,)
    ax.yaxis.set_major_locator(
        MaxNLocator(6, steps=(1, 2, 5, 10)) if high < 6 * low else LogLocator(subs=steps)
    )
    ax.yaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter("{x:,.10g}")
    ax.set_ylabel("Equity (log scale)")
