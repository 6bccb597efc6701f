from dataclasses import replace

import numpy as np
import pytest

from benchmarks.market_null import CASES, measure, simulate
from lab.analysis.analyse import analyse
from lab.analysis.trading.costs import analyse_costs
from lab.analysis.trading.performance import Accountant
from lab.analysis.trading.vote import RULES, agreement, analyse_votes
from lab.report.blocks import Paragraph, Plot, Table
from lab.report.trading import costs, equity, vote
from lab.study.trials import Trial
from lab.tasks.base import EVAL, TEST
from lab.tasks.market.pool import MarketPool

NULL, *_, PLANTED = (settings for settings, _ in CASES.values())


def make_pool(price, **fields):
    times = np.datetime64("2000-01-01") + np.arange(len(price))
    price = np.array(price, float)
    return MarketPool(price=price, decided=times[:-1], time=times[1:], periods_per_year=365, **fields)


def table(holdings):
    return np.repeat(np.array(holdings, float)[:, None], 2, axis=1)


@pytest.fixture(scope="module")
def planted():
    return simulate(0, **PLANTED)


def test_random_walks_seldom_beat_the_baselines_and_a_planted_signal_does():
    null = measure(60, NULL)
    assert null["both"] <= 0.07 and null["trades"] > 20
    assert measure(5, PLANTED)["both"] >= 0.8


def test_account_figures_match_a_worked_example():
    pool = make_pool([100, 120, 90, 99, 50])
    account = Accountant(pool).performance(pool.trade(table([1, 1, 1, 0])))
    returns = np.array([0.2, -0.25, 0.1, 0])
    assert list(account.equity) == pytest.approx([10_000, 12_000, 9_000, 9_900, 9_900])
    assert (account.profit, account.drawdown, account.turnover) == pytest.approx((-100, 0.25, 2 / 4 * 365))
    assert account.net_return.value == pytest.approx(125)
    assert account.sharpe.value == pytest.approx(returns.mean() / returns.std() * 365**0.5)


def test_the_break_even_commission_matches_its_closed_form():
    # Each round trip multiplies the account by 1.01 (1 - c) / (1 + c); a bar late, by 1 / 1.01 in its place.
    found = analyse_costs(make_pool([100, 101] * 20 + [100], commission=0.001), table([1, 0] * 20))
    assert found.break_even == pytest.approx(0.01 / 2.01, rel=1e-4)
    profits = {name: scenario.performance.profit for name, scenario in found.scenarios.items()}
    trip = 0.999 / 1.001
    assert profits == pytest.approx(
        {
            "as_studied": 10_000 * ((1.01 * trip) ** 20 - 1),
            "no_costs": 10_000 * (1.01**20 - 1),
            "double_costs": 10_000 * ((1.01 * 0.998 / 1.002) ** 20 - 1),
            "one_bar_late": 10_000 * ((trip / 1.01) ** 20 / 0.999 - 1),
        }
    )
    assert found.scenarios["one_bar_late"].change.negative
    assert found.sweep[0].profit > 0 > found.sweep[-1].profit


@pytest.mark.parametrize(("rises", "fragile"), [([1, 0, 0, 0, 0], True), ([1, 1, 1, 1, 0], False)])
def test_only_a_profit_that_a_late_fill_mostly_takes_is_said_to_depend_on_the_fill(rises, fragile):
    price = np.cumprod([100, *(1 + 0.001 * np.array(rises * 40))])
    sentence = costs._delay(analyse_costs(make_pool(price), table(rises * 40)))
    assert "a fall beyond chance" in sentence
    assert ("depends on filling" in sentence) == fragile


def test_a_break_even_that_does_not_exist_says_why():
    rising, falling = make_pool([100, 200, 300]), make_pool([100, 90, 80])
    assert "any commission up to 10%" in analyse_costs(rising, table([1, 1])).break_even.reason
    assert "no more than buy-and-hold" in analyse_costs(rising, table([1, 1])).matches_holding.reason
    assert "loses money even without" in analyse_costs(falling, table([1, 1])).break_even.reason
    assert "no trade" in analyse_costs(rising, table([0, 0])).reason


def test_a_vote_of_identical_trials_gains_exactly_nothing(planted):
    evidence = planted.samples[0]
    clones = replace(evidence, output=lambda part, _, repeat: evidence.output(part, 3, repeat))
    panel = analyse_votes(clones, threshold=1).panels["net"]
    for voter in panel.votes.values():
        assert voter.test == panel.members[0].test
        assert {voter.gain.low, voter.gain.high, voter.single_gain.low, voter.single_gain.high} == {0}
    assert {group.observed for group in panel.agreement} == {1}


def test_a_vote_of_independently_erring_agents_beats_the_best_of_them(planted):
    evidence = planted.samples[0]

    def erring(part, trial, repeat):
        right = evidence.output(part, 0, repeat)
        return right * np.random.default_rng(trial).choice([1, -1], (len(right), 1), p=[0.7, 0.3])

    panel = analyse_votes(replace(evidence, output=erring), threshold=1).panels["net"]
    assert panel.votes["plurality"].wins and panel.votes["thresholded"].wins


def test_test_outputs_change_no_choice_of_vote_or_member(planted):
    evidence = planted.samples[0]
    flipped = replace(
        evidence,
        output=lambda part, *cell: evidence.output(part, *cell) * (-1 if part == TEST else 1),
        scores=evidence.scores | {TEST: -evidence.scores[TEST]},
    )
    one, other = (analyse_votes(each, threshold=1) for each in (evidence, flipped))
    assert one.rule == other.rule
    assert one.panels["net"].best == other.panels["net"].best == evidence.scores[EVAL].mean(axis=1).argmax()


def test_the_threshold_changes_the_thresholded_vote_alone(planted):
    low, high = (analyse_votes(planted.samples[0], threshold).panels["net"].votes for threshold in (1, 5))
    assert [rule for rule in RULES if low[rule].test != high[rule].test] == ["thresholded"]


def test_only_trials_with_one_reward_vote_together(planted):
    rewards = ["net", "shaped", "net", "shaped", "shaped", "trade", "net", "net"]
    trials = [Trial(number, {"reward": reward}) for number, reward in enumerate(rewards)]
    panels = analyse_votes(replace(planted.samples[0], trials=trials), threshold=1).panels
    assert {name: list(panel.members) for name, panel in panels.items()} == {
        "net": [0, 2, 6, 7],
        "shaped": [1, 3, 4],
    }
    assert "two trials" in analyse_votes(replace(planted.samples[0], trials=trials[:2]), threshold=1).reason


def test_agreement_is_set_beside_that_of_chance():
    found = agreement(np.array([[[1, 1, 0, 0], [1, 0, 0, -1], [1, 1, 1, 1]]]), [4, 5, 6])
    assert [(group.members, group.observed, group.by_chance) for group in found] == [
        ((4, 5), 0.5, 0.375),
        ((4, 6), 0.5, 0.5),
        ((5, 6), 0.25, 0.25),
        ((4, 5, 6), 0.25, 0.125),
    ]


def test_the_sections_tell_of_a_planted_edge_that_a_late_fill_weakens(planted):
    from matplotlib.figure import Figure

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
    evidence = planted.samples[0]
    idle = replace(planted, samples=[replace(evidence, output=lambda *cell: 0 * evidence.output(*cell))])
    findings = analyse(idle)
    assert "never trades" in equity.section(idle, findings).verdict[0]
    (note,) = costs.section(idle, findings).blocks
    assert isinstance(note, Paragraph) and "no trade" in note.text


def test_a_tiny_commission_is_spelt_without_an_exponent():
    assert [*map(costs.percent, (2.1e-7, 0.001, 0.05624, 0))] == ["0.000021%", "0.1%", "5.62%", "0%"]
