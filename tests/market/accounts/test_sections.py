from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from lab.analysis.findings import analyse
from lab.core.study import Report
from lab.market.accounts import costs_section as costs
from lab.market.accounts import equity_section as equity
from lab.market.accounts.costs import analyse_costs
from lab.market.votes import section as vote
from lab.report.blocks import Paragraph, Plot, Table
from lab.report.write import write_report
from tests.analysis.cases import changed
from tests.market.pools import make_pool, table
from tests.market.simulated import PLANTED, simulate


@pytest.fixture(scope="module")
def planted():
    return simulate(0, {"actions": "long_short"}, data=PLANTED)


@pytest.mark.parametrize(("rises", "fragile"), [([1, 0, 0, 0, 0], True), ([1, 1, 1, 1, 0], False)])
def test_only_a_profit_that_a_late_fill_mostly_takes_is_said_to_depend_on_the_fill(rises, fragile):
    price = np.cumprod([100, *(1 + 0.001 * np.array(rises * 40))])
    sentence = costs._delay(analyse_costs(make_pool(price), table(rises * 40)))
    assert "a fall beyond chance" in sentence
    assert ("depends on filling" in sentence) == fragile


def test_the_sections_tell_of_a_planted_edge_that_a_late_fill_weakens(planted):
    findings = analyse(planted)
    sections = [module.section(planted, findings) for module in (equity, costs, vote)]
    blocks = [block for section in sections for block in section.blocks]
    accounts = next(block.frame for block in blocks if isinstance(block, Table)).set_index("Strategy")
    assert accounts.at["selected trial", "Net return"] == pytest.approx(findings.main.selected.test.value)
    assert {"cash", "buy-and-hold"} < set(accounts.index)
    verdict = " ".join(sentence for section in sections for sentence in section.verdict)
    assert "breaks even at a commission of" in verdict and "a fall beyond chance" in verdict
    for plot in (block for block in blocks if isinstance(block, Plot)):
        plot.draw(figure := Figure(layout="constrained"))
        assert figure.axes[0].lines


def test_the_sections_say_so_when_nothing_trades(planted):
    evidence = changed(planted.samples[0], lambda fit, *_: {"output": lambda part: 0 * fit.output(part)})
    idle = replace(planted, samples=[evidence])
    findings = analyse(idle)
    section = equity.section(idle, findings)
    assert "never trades" in section.verdict[0] and "buy-and-hold" in section.gain[0]
    (note,) = costs.section(idle, findings).blocks
    assert isinstance(note, Paragraph) and "no trade" in note.text


def test_a_tiny_commission_is_spelt_without_an_exponent():
    assert [*map(costs.percent, (2.1e-7, 0.001, 0.05624, 0))] == ["0.000021%", "0.1%", "5.62%", "0%"]


def test_a_trading_report_takes_trials_with_uneven_repeats(planted):
    fits = [row[: 1 + at % 3] for at, row in enumerate(planted.samples[0].folds[0].fits)]
    study = planted.study.model_copy(update={"report": Report(sections=["vote"])})
    run = replace(planted, study=study, ended=False, samples=[changed(planted.samples[0], fits=fits)])
    report = write_report(run, analyse(run), None)
    (sample,) = report.summary["samples"]
    assert len(fits[sample["selected"]["trial"]]) == 3
    assert sample["accounts"]["selected"]["net_return"] == pytest.approx(sample["selected"]["test"])
    assert {"votes", "backtest-seeds", "frictions"} < set(report.tables)
    assert "8 trials x up to 3 repeats" in report.subtitle
