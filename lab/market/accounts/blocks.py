"""Accounts side by side, as a table and as curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lab.market.accounts.performance import Performance
from lab.market.trading import BUY_AND_HOLD, CASH, TradingPool
from lab.report import style
from lab.report.blocks import Format, Plot, Table
from lab.report.estimates import spread

TRADING_TASKS = ("market", "episodes", "forex")
MAX_POINTS = 3_000
FORMATS: dict[str, Format] = {"P&L": "+z,.2f", "Sharpe": "z.2f", "Drawdown": ".1%", "Turnover": ",.1f"}
BASELINE_LINES = {CASH: ":", BUY_AND_HOLD: "-"}


def money(amount: float) -> str:
    return f"{amount:+z,.2f}"


def percent(rate: float) -> str:
    return f"{np.format_float_positional(rate * 100, 3, fractional=False, trim='-')}%"


def units(pool: TradingPool) -> str:
    return (
        f"P&L is {pool.account}, and net return is in basis points for each "
        f"{pool.period_name}. Brackets: 95% intervals, which resample {pool.unit_name}."
    )


def account_table(name: str, caption: str, accounts: Mapping[str, Performance], pool: TradingPool) -> Table:
    frame = pd.DataFrame(
        {"Strategy": label, "P&L": account.profit}
        | spread("Net return", account.net_return)
        | spread("Sharpe", account.sharpe)
        | {"Drawdown": account.drawdown, "Turnover": account.turnover}
        for label, account in accounts.items()
    )
    explained = (
        "Sharpe is annual, drawdown the deepest fall from a peak, and turnover in accounts' worth a year."
    )
    return Table(name, f"{caption} {explained} {units(pool)}", frame, FORMATS)


def account_summary(account: Performance) -> dict[str, Any]:
    return {
        "profit": account.profit,
        "net_return": account.net_return.value,
        "sharpe": account.sharpe.value,
        "drawdown": account.drawdown,
        "turnover": account.turnover,
    }


def equity_plot(
    name: str,
    caption: str,
    accounts: Mapping[str, Performance],
    pool: TradingPool,
    singles: Sequence[np.ndarray] = (),
) -> Plot:
    """The first account stands out. `singles` are equity curves to draw faintly behind it."""

    def draw(figure: style.Figure) -> None:
        from matplotlib.dates import ConciseDateFormatter

        ax = figure.subplots()
        shown = np.linspace(0, pool.periods - 1, min(pool.periods, MAX_POINTS)).round().astype(int)
        times = pool.time[shown]
        colours = iter([style.SELECTED, style.EVAL, style.BEST, style.TRAIN, style.TEST])
        for place, (label, account) in enumerate(accounts.items()):
            colour = style.BASELINE if label in BASELINE_LINES else next(colours)
            line: dict[str, Any] = {
                "linestyle": BASELINE_LINES.get(label, "-"),
                "linewidth": 1.1 if place else 1.8,
            }
            ax.plot(
                times, account.equity[1:][shown], color=colour, label=label, zorder=3 - bool(place), **line
            )
        for repeat, curve in enumerate(singles):
            label = "_" if repeat else "its single models"
            ax.plot(
                times,
                curve[1:][shown],
                color=style.SELECTED,
                alpha=0.25,
                linewidth=0.6,
                label=label,
                zorder=1,
            )
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
        ax.set(ylabel="Equity")
        style.legend(figure, 3)

    return Plot(name, caption, draw)
