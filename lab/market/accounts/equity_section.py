"""The selected trial's account over the test period, beside cash and buy-and-hold."""

from itertools import islice

import numpy as np

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.analysis.rules import Rule
from lab.market.accounts.attribution import Attribution, split
from lab.market.accounts.blocks import (
    TRADING_TASKS,
    account_summary,
    account_table,
    attribution_table,
    money,
    sources,
)
from lab.market.accounts.breakdown import asset_blocks, fold_blocks
from lab.market.accounts.equity_plot import equity_plot
from lab.market.accounts.performance import accounts_of, trading_pool
from lab.market.metrics import BASIS_POINTS
from lab.market.trading import BUY_AND_HOLD, CASH, TradingPool
from lab.report.blocks import Block, Paragraph, Section, only_for
from lab.report.brief import Part
from lab.report.estimates import about, rule_label, why_null
from lab.report.wording import bounded, number, rounded

SELECTED = "selected trial"
MAX_SINGLES = 20


@only_for(*TRADING_TASKS)
def section(run: Run, findings: RunFindings) -> Section:
    test, picks = findings.main.test, findings.main.picks
    pool = trading_pool(test)
    outputs = {SELECTED: test.output(picks)}
    if isinstance(top := findings.main.rules["top_k"], Rule):
        outputs[rule_label(top).lower()] = test.output(top.picks)
    accounts = accounts_of(test, outputs | pool.baselines())
    own, held = accounts[SELECTED], accounts[BUY_AND_HOLD]
    terms = split(pool, own.trading, test.weights)
    gains = {
        CASH: Attribution.of(test.estimate, terms),
        BUY_AND_HOLD: Attribution.of(test.estimate, terms - split(pool, held.trading, test.weights)),
    }

    def blocks() -> list[Block]:
        singles = [
            pool.equity(pool.returns(output)) for output in islice(test.single_outputs(picks), MAX_SINGLES)
        ]
        differ = any(not np.array_equal(single, singles[0]) for single in singles)
        caption = (
            "The test period, all at the same costs."
            + " In each fold, the selected trial is that fold's own winner." * (len(picks) > 1)
            + " A trial trades the averaged output of its repeats' models." * differ
            + about(findings)
        )
        luck = f"95% intervals resample {pool.unit_name}.{about(findings)}"
        return [
            equity_plot("equity", caption, accounts, test, singles if differ else []),
            account_table("accounts", caption, accounts, pool),
            *why_null([("net return and Sharpe", own.net_return)]),
            Paragraph(
                f"It is {own.exposure:z.0%} invested on average. Of its net return of "
                f"{number(own.net_return.value, signed=True)} bp a {pool.period_name}, it gets "
                f"{sources(gains[CASH])}."
            ),
            attribution_table("attribution", "Selected trial over", gains, pool, luck),
            *fold_blocks(findings, own, held),
            *asset_blocks(findings),
        ]

    result = f"has a net P&L of {money(own.profit)} and a drawdown of {own.drawdown:.1%}"
    result = result if own.turnover else "never trades"
    verdict = [
        f"Over the test period, {pool.account}, the selected trial {result}; "
        f"buy-and-hold has a P&L of {money(held.profit)} and a drawdown of {held.drawdown:.1%}."
    ]
    if own.turnover:
        verdict.append(_skill(gains[CASH]))
    verdict += _left_alone(pool, outputs[SELECTED])
    summary = {
        "accounts": {"selected": account_summary(own), "buy_and_hold": account_summary(held)},
        "attribution": {"cash": gains[CASH].summary(), "buy_and_hold": gains[BUY_AND_HOLD].summary()},
    }
    gain = _against_holding(
        gains[BUY_AND_HOLD], own.exposure if own.turnover else None, pool.periods_per_year
    )
    return Section("Equity", blocks, verdict, sample=summary, gain=gain)


def _against_holding(gain: Attribution, exposure: float | None, periods_per_year: float) -> Part:
    """`exposure` is None for a trial that never trades."""
    if not any(term.value for term in gain):
        return ["The winner earns just what buy-and-hold does."]
    net, *terms = (term.times(100 * periods_per_year / BASIS_POINTS) for term in gain)
    start = f"yearly return minus buy-and-hold's is {bounded(net, signed=True)} percentage points"
    start += "." if net.significant else ", which is no clear difference."
    if exposure is None:
        return [f"The winner never trades, and its {start}"]
    finer = net.times(0.1)  # one more digit, so that the parts are seen to add up
    held, timing, costs = (rounded(term.value, finer, signed=True) for term in terms)
    skill = " (no skill shown)" * (gain.timing.number > 0 and not gain.timing.positive)
    start = f"The winner's {start}"
    invested = f"{exposure:z.0%} invested on average"
    parts = f"{held} comes from being {invested}, {timing} from timing{skill} and {costs} from costs"
    return [f"{start} Of that, {parts}.", f"{start} It is {invested}.", start]


def _left_alone(pool: TradingPool, output: np.ndarray) -> list[str]:
    """With several assets, "buy-and-hold" is an equally weighted index, which no one gets by holding."""
    own, held = (
        [max(asset.equity[-1], 0) - pool.cash for asset in pool.assets(each)]
        for each in (output, pool.baselines()[BUY_AND_HOLD])
    )
    if len(own) < 2:
        return []
    return [
        f"Both accounts return to equal weights at every {pool.period_name}, free of charge. With an equal "
        f"sum for each asset and no money moved between them, the selected trial has a P&L of "
        f"{money(float(np.mean(own)))} and buy-and-hold {money(float(np.mean(held)))}."
    ]


def _skill(gain: Attribution) -> str:
    if gain.timing.positive:
        return "Before costs, its timing adds to what constant exposure would have earned."
    if gain.timing.negative:
        return "Even before costs, constant exposure would have earned more."
    return "No skill in timing is shown."
