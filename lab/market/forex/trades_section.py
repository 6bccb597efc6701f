"""The selected trial's single trades on test: by side, horizon, pair and hour of the day."""

from collections.abc import Mapping
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.market.forex.pool import ForexPool
from lab.market.forex.trade_metrics import NoMetric, TradeFindings, TradeMetrics, analyse_trades
from lab.report import style
from lab.report.blocks import Block, Format, Paragraph, Plot, Section, Table, only_for
from lab.report.estimates import about, column, spread, why_null
from lab.report.reasons import SENTENCES

FORMATS: dict[str, Format] = {
    "Trades": ",d",
    "Long": ".0%",
    "Size": ".3f",
    "Winning": ".1%",
    "Sharpe": "z.1f",
}
FORMATS |= {"Profit": "z.2f", "Loss": "z.2f"}
SENTENCES |= {
    NoMetric.NO_TRADE: "No trade was made.",
    NoMetric.ONE_DAY: "One day has no spread of daily profits.",
}


@only_for("forex")
def section(run: Run, findings: RunFindings) -> Section:
    pool = cast(ForexPool, findings.main.test.pool)
    found = analyse_trades(pool, findings.main.test.output(findings.main.picks))
    summary = {side: _summary(metrics) for side, metrics in found.by_side.items()}
    return Section("Single trades", partial(_blocks, found, pool, findings), sample={"trades": summary})


def _blocks(found: TradeFindings, pool: ForexPool, findings: RunFindings) -> list[Block]:
    explained = (
        "A trade is one horizon of one decision of the selected trial on test. Each pays the whole spread "
        "on its own; in the account, opposite orders cancel first. Size is the mean share of the "
        f"{pool.leverage:g}x leverage in use, and Winning the share with a profit after costs. Profit and "
        "growth loss, -ln(1 + profit), are means in basis points of a trade's stake. Sharpe is annual, from "
        f"daily sums. Brackets and bars are 95% intervals, which resample {found.days} days, and are not "
        f"corrected for the number of rows compared.{about(findings)}"
    )
    groups: dict[str, Mapping[Any, TradeMetrics]] = {
        "side": found.by_side,
        "horizon": {f"{minutes} min": metrics for minutes, metrics in found.by_horizon.items()},
        "pair": found.by_pair,
        "hour": {f"{hour:02d}:00": metrics for hour, metrics in found.by_hour.items()},
    }
    tables = {
        name: Table(f"trades-by-{name}", f"Test trades by {name}.", _frame(name.title(), group), FORMATS)
        for name, group in groups.items()
    }
    hours = tables["hour"].frame
    caption = "Test trades by the hour of New York's clock in which they open. Bars: 95% intervals."
    return [
        Paragraph(explained),
        *(tables[name] for name in ("side", "horizon", "pair")),
        Plot("trades-by-hour", caption, lambda figure: _draw(figure, hours), 5.0),
        tables["hour"],
        *why_null(
            (f"metrics of {label}" if name != "side" else f"metrics of {label} trades", metrics.profit)
            for name, group in groups.items()
            for label, metrics in group.items()
        ),
    ]


def _frame(title: str, group: Mapping[Any, TradeMetrics]) -> pd.DataFrame:
    return pd.DataFrame(
        {title: label, "Trades": metrics.trades, "Long": metrics.long_share, "Size": metrics.mean_size}
        | spread("Winning", metrics.winning)
        | spread("Profit", metrics.profit)
        | spread("Loss", metrics.loss)
        | spread("Sharpe", metrics.sharpe)
        for label, metrics in group.items()
    )


def _summary(metrics: TradeMetrics) -> dict[str, Any]:
    estimates = {name: getattr(metrics, name).value for name in ("winning", "profit", "loss", "sharpe")}
    return {"trades": metrics.trades, "mean_size": metrics.mean_size} | estimates


def _draw(figure: style.Figure, hours: pd.DataFrame) -> None:
    profit, winning, long = figure.subplots(3, sharex=True, height_ratios=[3, 2, 2])
    at = np.arange(len(hours))
    panels = (
        (profit, "Profit", "Mean profit (bp)", 1, 0),
        (winning, "Winning", "Winning (%)", 100, 50),
        (long, "Long", "Long (%)", 100, 50),
    )
    for ax, name, label, scale, neutral in panels:
        value, low, high = (scale * column(hours, f"{name}{end}") for end in ("", " low", " high"))
        ax.axhline(neutral, color=style.BASELINE, linewidth=0.8)
        style.error_bars(ax, at, low, high, color=style.SELECTED)
        ax.plot(at, value, "o", color=style.SELECTED, markersize=4)
        ax.set(ylabel=label)
    long.set_xticks(at[::3], hours["Hour"][::3])
    long.set(xlabel="Hour of opening (New York)", xlim=(-0.6, len(at) - 0.4))
