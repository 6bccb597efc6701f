import numpy as np
import pytest

from lab.analysis.pooled import Bootstrap, Pooled
from lab.core.study import Trial
from lab.core.task import EVAL, TEST
from lab.market.accounts.attribution import Attribution, split
from lab.market.accounts.costs import NoCrossing, analyse_costs
from lab.market.accounts.performance import performance
from lab.market.votes.analysis import RULES, NoVote, agreement, analyse_votes
from tests.analysis.cases import changed
from tests.market.pools import make_pool, table
from tests.market.simulated import FREE, PLANTED, WALK, measure, simulate

NULL, EDGE = {"data": WALK, "task": FREE}, {"data": PLANTED, "task": {"actions": "long_short"}}


def votes_of(evidence, threshold):
    return analyse_votes(evidence, Pooled(evidence.folds, TEST), threshold)


@pytest.fixture(scope="module")
def planted():
    return simulate(0, **EDGE)


def test_random_walks_seldom_beat_the_baselines_and_a_planted_signal_does():
    null = measure(60, NULL)
    assert null["both"] <= 0.07 and null["trades"] > 20
    assert measure(5, EDGE)["both"] >= 0.8


def test_account_figures_match_a_worked_example():
    pool = make_pool([100, 120, 90, 99, 50])
    account = performance(Bootstrap(pool), pool.trade(table([1, 1, 1, 0])))
    returns = np.array([0.2, -0.25, 0.1, 0])
    assert list(account.equity) == pytest.approx([10_000, 12_000, 9_000, 9_900, 9_900])
    assert (account.profit, account.drawdown, account.turnover) == pytest.approx((-100, 0.25, 2 / 4 * 365))
    assert account.net_return.value == pytest.approx(125)
    assert account.sharpe.value == pytest.approx(returns.mean() / returns.std() * 365**0.5)


def test_the_parts_cover_their_truth_for_coin_flips_and_show_a_planted_timing():
    def parts(seed, right):
        rng = np.random.default_rng(seed)
        move = 0.001 + 0.007 * rng.standard_t(4, 500)
        pool = make_pool(np.cumprod(np.r_[1, 1 + move]))
        held = (move > 0) == (rng.random(500) < right) if right else rng.integers(2, size=100).repeat(5)
        test = Bootstrap(pool)
        return Attribution.of(test.estimate, split(pool, pool.trade(table(held)), test.weights))

    flips = [parts(seed, None) for seed in range(40)]
    assert np.mean([one.timing.low < 0 < one.timing.high for one in flips]) >= 0.85
    assert np.mean([one.exposure.low < 5 < one.exposure.high for one in flips]) >= 0.85
    assert parts(0, 0.65).timing.positive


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


def test_a_break_even_that_does_not_exist_says_why():
    rising, falling = make_pool([100, 200, 300]), make_pool([100, 90, 80])
    assert analyse_costs(rising, table([1, 1])).break_even.reason == NoCrossing.GAINS.given(0.1)
    assert analyse_costs(rising, table([1, 1])).matches_holding.reason == NoCrossing.TRAILS_HOLDING
    assert analyse_costs(falling, table([1, 1])).break_even.reason == NoCrossing.LOSES
    assert analyse_costs(rising, table([0, 0])).reason == NoCrossing.NO_TRADE


def test_a_vote_of_identical_trials_gains_exactly_nothing(planted):
    evidence = planted.samples[0]
    clones = changed(evidence, lambda fit, _, repeat: {"output": evidence.folds[0].fits[3][repeat].output})
    panel = votes_of(clones, threshold=1).panels["net"]
    for voter in panel.votes.values():
        assert voter.test == panel.members[0].test
        assert {voter.gain.low, voter.gain.high, voter.single_gain.low, voter.single_gain.high} == {0}
    assert {group.observed for group in panel.agreement} == {1}


def test_a_vote_of_independently_erring_agents_beats_the_best_of_them(planted):
    evidence = planted.samples[0]

    def erring(part, trial, repeat):
        right = evidence.folds[0].output(part, 0, repeat)
        return right * np.random.default_rng(trial).choice([1, -1], (len(right), 1), p=[0.7, 0.3])

    panel = votes_of(
        changed(evidence, lambda fit, *cell: {"output": lambda part: erring(part, *cell)}), threshold=1
    ).panels["net"]
    assert panel.votes["plurality"].wins and panel.votes["thresholded"].wins


def test_a_gain_that_depends_on_the_seed_is_not_claimed(planted):
    evidence = planted.samples[0]

    def erring(part, trial, repeat):
        """In one repeat of three the members err independently, so that a vote helps; else all alike."""
        right = evidence.folds[0].output(part, 0, repeat)
        rng = np.random.default_rng(trial * (repeat == 0))
        return right * rng.choice([1, -1], (len(right), 1), p=[0.7, 0.3])

    cells = changed(evidence, lambda fit, *cell: {"output": lambda part: erring(part, *cell)})
    panel = votes_of(cells, threshold=1).panels["net"]
    vote = panel.votes["plurality"]
    assert Pooled(cells.folds, TEST).estimate(vote.single - panel.members[panel.best].single).positive
    assert not vote.single_gain.positive
    assert sum(term.value for term in vote.sources[1:]) == pytest.approx(vote.gain.value)


def test_test_outputs_change_no_choice_of_vote_or_member(planted):
    evidence = planted.samples[0]
    flipped = changed(
        evidence,
        lambda fit, *_: {
            "output": lambda part: fit.output(part) * (-1 if part == TEST else 1),
            "scores": fit.scores | {TEST: -fit.scores[TEST]},
        },
    )
    one, other = (votes_of(each, threshold=1) for each in (evidence, flipped))
    assert one.rule == other.rule
    assert (
        one.panels["net"].best
        == other.panels["net"].best
        == evidence.folds[0].scores[EVAL].mean(axis=1).argmax()
    )


def test_the_threshold_changes_the_thresholded_vote_alone(planted):
    low, high = (votes_of(planted.samples[0], threshold).panels["net"].votes for threshold in (1, 5))
    assert [rule for rule in RULES if low[rule].test != high[rule].test] == ["thresholded"]


def test_only_trials_with_one_reward_vote_together(planted):
    rewards = ["net", "shaped", "net", "shaped", "shaped", "trade", "net", "net"]
    trials = [Trial(number, {"reward": reward}) for number, reward in enumerate(rewards)]
    panels = votes_of(changed(planted.samples[0], trials=trials), threshold=1).panels
    assert {name: list(panel.members) for name, panel in panels.items()} == {
        "net": [0, 2, 6, 7],
        "shaped": [1, 3, 4],
    }
    assert votes_of(changed(planted.samples[0], trials=trials[:2]), threshold=1).reason is NoVote.ONE_MEMBER


def test_agreement_is_set_beside_that_of_chance():
    found = agreement(np.array([[[1, 1, 0, 0], [1, 0, 0, -1], [1, 1, 1, 1]]]), [4, 5, 6])
    assert [(group.members, group.observed, group.by_chance) for group in found] == [
        ((4, 5), 0.5, 0.375),
        ((4, 6), 0.5, 0.5),
        ((5, 6), 0.25, 0.25),
        ((4, 5, 6), 0.25, 0.125),
    ]
