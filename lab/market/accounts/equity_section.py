"""The selected trial's account over the test period, beside cash and buy-and-hold."""

from itertools import islice

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.analysis.rules import Rule
from lab.market.accounts.blocks import TRADING_TASKS, account_summary, account_table, equity_plot, money
from lab.market.accounts.performance import performance, trading_pool
from lab.market.trading import BUY_AND_HOLD
from lab.report.blocks import Block, Section, only_for
from lab.report.estimates import about, rule_label, why_null

SELECTED = "selected trial"
MAX_SINGLES = 20


@only_for(*TRADING_TASKS)
def section(run: Run, findings: RunFindings) -> Section:
    test, picks = findings.main.test, findings.main.picks
    pool = trading_pool(test)
    outputs = {SELECTED: test.output(picks)}
    if isinstance(top := findings.main.rules["top_k"], Rule):
        outputs[rule_label(top).lower()] = test.output(top.picks)
    accounts = {
        name: performance(test, pool.trade(output)) for name, output in (outputs | pool.baselines()).items()
    }
    own, held = accounts[SELECTED], accounts[BUY_AND_HOLD]

    def blocks() -> list[Block]:
        singles = [
            pool.equity(pool.returns(output)) for output in islice(test.single_outputs(picks), MAX_SINGLES)
        ]
        caption = (
            "The test period, all at the same costs. A trial trades the averaged output of its repeats' "
            f"models.{about(findings)}"
        )
        return [
            equity_plot("equity", caption, accounts, pool, singles if len(singles) > 1 else []),
            account_table("accounts", caption, accounts, pool),
            *why_null([("net return and Sharpe", own.net_return)]),
        ]

    result = f"has a net P&L of {money(own.profit)} and a drawdown of {own.drawdown:.1%}"
    result = result if own.turnover else "never trades"
    verdict = (
        f"Over the test period, {pool.account}, the selected trial {result}; "
        f"buy-and-hold has a P&L of {money(held.profit)} and a drawdown of {held.drawdown:.1%}."
    )
    summary = {"selected": account_summary(own), "buy_and_hold": account_summary(held)}
    return Section("Equity", blocks, [verdict], sample={"accounts": summary})
