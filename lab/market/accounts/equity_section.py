"""The selected trial's account over the test period, beside cash and buy-and-hold."""

import numpy as np

from lab.analysis.evidence import Run
from lab.analysis.findings import Findings
from lab.core.task import TEST
from lab.market.accounts.blocks import account_summary, account_table, equity_plot, money
from lab.market.accounts.performance import Accountant, main_evidence
from lab.market.trading import BUY_AND_HOLD
from lab.report.blocks import Section, missing
from lab.report.estimates import about, why_null
from lab.stats.estimate import Missing

TITLE = "Equity"
SELECTED = "selected trial"
MAX_SINGLES = 20


def section(run: Run, findings: Findings) -> Section:
    if isinstance(pick := findings.main.selected, Missing):
        return Section(TITLE, [missing("Equity curves", pick.reason)])
    evidence, pool = main_evidence(run, findings)
    selected = evidence.position(pick.trial)
    outputs = {SELECTED: evidence.bagged(TEST, selected)}
    top = findings.main.rules.get("top_k")
    if top is not None and not isinstance(top, Missing) and len(top.members) > 1:
        members = [evidence.bagged(TEST, evidence.position(trial)) for trial in top.members]
        outputs[f"average of the top {len(members)}"] = np.mean(members, axis=0)
    accountant = Accountant(pool)
    accounts = {
        name: accountant.performance(pool.trade(output))
        for name, output in (outputs | pool.baselines()).items()
    }
    repeats = range(min(evidence.repeats, MAX_SINGLES) if evidence.repeats > 1 else 0)
    singles = [pool.equity(pool.returns(evidence.output(TEST, selected, at))) for at in repeats]

    caption = (
        "The test period, all at the same costs. A trial trades the averaged output of its repeats' models."
        + about(findings)
    )
    own, held = accounts[SELECTED], accounts[BUY_AND_HOLD]
    result = (
        f"has a net P&L of {money(own.profit)} and a drawdown of {own.drawdown:.1%}"
        if own.turnover
        else "never trades"
    )
    return Section(
        TITLE,
        [
            equity_plot("equity", caption, accounts, pool, singles),
            account_table("accounts", caption, accounts, pool),
            *why_null([("net return and Sharpe", own.net_return)]),
        ],
        verdict=[
            f"Over the test period, {pool.account}, the selected trial {result}; buy-and-hold has a P&L of "
            f"{money(held.profit)} and a drawdown of {held.drawdown:.1%}."
        ],
        samples={
            (evidence.size, evidence.draw): {
                "accounts": {"selected": account_summary(own), "buy_and_hold": account_summary(held)}
            }
        },
    )
