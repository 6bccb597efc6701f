"""What commission and late fills take from the selected trial."""

from functools import partial

import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.market.accounts.blocks import FORMATS, TRADING_TASKS, money, percent, units
from lab.market.accounts.costs import CostFindings, NoCrossing, analyse_costs
from lab.market.accounts.performance import trading_pool
from lab.market.trading import BUY_AND_HOLD, TradingPool
from lab.report import style
from lab.report.blocks import Block, Paragraph, Plot, Section, Table, missing, only_for
from lab.report.estimates import about, spread
from lab.report.reasons import SENTENCES, spell
from lab.stats.estimate import Missing

TITLE = "Costs and delay"
LABELS = {
    "as_studied": "As studied",
    "no_costs": "Without any costs",
    "double_costs": "With all costs doubled",
    "one_bar_late": "With fills one bar late",
}
SENTENCES |= {
    NoCrossing.NO_TRADE: "The selected trial makes no trade on test, so costs and delay change nothing.",
    NoCrossing.LOSES: "It loses money even without commission.",
    NoCrossing.GAINS: "It makes money at any commission up to {:.0%}.",
    NoCrossing.TRAILS_HOLDING: "It earns no more than buy-and-hold even without commission.",
    NoCrossing.LEADS_HOLDING: "It beats buy-and-hold at any commission up to {:.0%}.",
}


@only_for(*TRADING_TASKS)
def section(run: Run, findings: RunFindings) -> Section:
    pool = trading_pool(findings.main.test)
    costs = analyse_costs(pool, findings.main.test.output(findings.main.picks))
    if isinstance(costs, Missing):
        return Section(TITLE, [missing("Cost and delay sweeps", costs.reason)], sample={"costs": None})
    summary = {
        "break_even_commission": costs.break_even or None,
        "matches_buy_and_hold_at": costs.matches_holding or None,
    } | {f"profit_{name}": scenario.performance.profit for name, scenario in costs.scenarios.items()}
    verdict = [_break_even(costs, pool), _delay(costs)]
    return Section(TITLE, partial(_blocks, costs, pool, findings), verdict, sample={"costs": summary})


def _blocks(costs: CostFindings, pool: TradingPool, findings: RunFindings) -> list[Block]:
    scenarios = pd.DataFrame(
        {"Scenario": LABELS[name], "P&L": scenario.performance.profit}
        | spread("Net return", scenario.performance.net_return)
        | spread("Change", scenario.change)
        for name, scenario in costs.scenarios.items()
    )
    sweep = pd.DataFrame(
        {"Commission": point.commission, "P&L": point.profit}
        | spread("Net return", point.net_return)
        | {"Buy-and-hold P&L": point.held_profit}
        for point in costs.sweep
    )
    ending = f" {units(pool)}{about(findings)}"
    formats = FORMATS | {"Commission": percent, "Buy-and-hold P&L": FORMATS["P&L"]}
    return [
        Paragraph(f"{_break_even(costs, pool)} {_against_holding(costs)}"),
        _plot(costs, pool, about(findings)),
        Table("commission", f"The selected trial on test at other commissions.{ending}", sweep, formats),
        Table("frictions", f"The same models under other costs and fills.{ending}", scenarios, formats),
    ]


def _break_even(costs: CostFindings, pool: TradingPool) -> str:
    if not isinstance(costs.break_even, Missing):
        return (
            f"On test the selected trial breaks even at a commission of {percent(costs.break_even)}; "
            f"the study charges {percent(pool.commission)}."
        )
    sentence = f"The selected trial has no break-even commission on test. {spell(costs.break_even.reason)}"
    gross = costs.scenarios["no_costs"].performance.profit
    if costs.sweep[0].profit <= 0 < gross:
        sentence += f" Without fees and spread as well, its P&L would be {money(gross)}."
    return sentence


def _against_holding(costs: CostFindings) -> str:
    if isinstance(costs.matches_holding, Missing):
        return spell(costs.matches_holding.reason)
    return f"It earns more than buy-and-hold at commissions below {percent(costs.matches_holding)}."


def _delay(costs: CostFindings) -> str:
    now, late = costs.scenarios["as_studied"], costs.scenarios["one_bar_late"]
    if late.change.negative:
        reading = "a fall beyond chance"
        if now.performance.profit > max(2 * late.performance.profit, 0):
            reading += ", so most of the profit depends on filling at the very close that decides"
    elif late.change.positive:
        reading = "a gain beyond chance"
    else:
        reading = "too few bars to test" if late.change.low is None else "a change within chance"
    before, after = money(now.performance.profit), money(late.performance.profit)
    return f"With fills one bar late its P&L goes from {before} to {after}: {reading}."


def _plot(costs: CostFindings, pool: TradingPool, ending: str) -> Plot:
    def draw(figure: style.Figure) -> None:
        ax = figure.subplots()
        rates = [100 * point.commission for point in costs.sweep]
        ax.axhline(0, color=style.BASELINE, linestyle=":", linewidth=1.1, label="cash")
        ax.plot(rates, [point.held_profit for point in costs.sweep], color=style.BASELINE, label=BUY_AND_HOLD)
        ax.plot(rates, [point.profit for point in costs.sweep], color=style.SELECTED, label="selected trial")
        for name, marker in (("as_studied", "o"), ("one_bar_late", "v")):
            profit = costs.scenarios[name].performance.profit
            ax.plot(100 * pool.commission, profit, marker, color=style.EVAL, label=LABELS[name].lower())
        if not isinstance(costs.break_even, Missing):
            ax.plot(100 * costs.break_even, 0, "D", color=style.SELECTED, label="break-even")
        ax.set(xlabel="Commission (% of the value traded)", ylabel="Test P&L")
        style.legend(figure, 3)

    caption = "P&L against commission. Fees and spread stay as studied, and the models are not fitted again."
    return Plot("commission", caption + ending, draw, 3.2)
