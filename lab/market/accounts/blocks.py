"""Accounts side by side, and where their gains come from."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from lab.market.accounts.attribution import Attribution
from lab.market.accounts.performance import Performance
from lab.market.trading import TradingPool
from lab.report.blocks import Format, Table
from lab.report.estimates import spread
from lab.report.wording import bounded, listing

TRADING_TASKS = ("market", "rules", "episodes", "forex")
FORMATS: dict[str, Format] = {
    "P&L": "+z,.2f",
    "Sharpe": "z.2f",
    "Drawdown": ".1%",
    "Exposure": "z.0%",
    "Turnover": ",.1f",
    "Trades": ",d",
}
TERMS = ("Gain", "Exposure", "Timing", "Costs")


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
        | {"Drawdown": account.drawdown, "Exposure": account.exposure, "Turnover": account.turnover}
        | ({} if account.trades is None else {"Trades": account.trades})
        for label, account in accounts.items()
    )
    explained = (
        "Sharpe is annual, drawdown the deepest fall from a peak, exposure the mean share of equity that is "
        "invested, and turnover in accounts' worth a year."
    )
    return Table(name, f"{caption} {explained} {units(pool)}", frame, FORMATS)


def account_summary(account: Performance) -> dict[str, Any]:
    return {
        "profit": account.profit,
        "net_return": account.net_return.value,
        "sharpe": account.sharpe.value,
        "drawdown": account.drawdown,
        "turnover": account.turnover,
        "exposure": account.exposure,
        "trades": account.trades,
    }


def attribution_table(
    name: str, subject: str, gains: Mapping[str, Attribution], pool: TradingPool, luck: str
) -> Table:
    """`subject` heads the column of the gains' names, and `luck` says what their intervals cover."""
    frame = pd.DataFrame(
        {subject: label}
        | {
            column: value
            for title, term in zip(TERMS, gain, strict=True)
            for column, value in spread(title, term).items()
        }
        for label, gain in gains.items()
    )
    caption = (
        f"Where the gain in net return comes from, in basis points a {pool.period_name}; the parts add up. "
        "Exposure is the mean position times the market's mean return, which takes no skill. Timing is the "
        f"rest before costs, with any choice among assets. {luck}"
    )
    return Table(name, caption, frame, dict.fromkeys(TERMS, "+z.2f"))


def sources(gain: Attribution) -> str:
    """Such as "+2 from exposure, -1 from timing and -0.5 from costs", with intervals."""
    parts = list(gain._asdict().items())[1:]
    return listing([f"{bounded(term, signed=True)} from {name}" for name, term in parts])
