import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.market.actions import ActionScheme
from lab.market.votes.rules import (
    four_day_rule,
    performance_weights,
    plurality,
    thresholded,
    trailing_weights,
)

SHARES = ActionScheme.named("shares", max_shares=1, max_short=1)
MOVES = {"S": -1, "H": 0, "B": 1}


def decide(rule, ballots, *arguments):
    """What a rule does from a holding of 0, given one letter for each member."""
    tables = np.stack([SHARES.table(np.full((1, 3), MOVES[letter] + 1)) for letter in ballots])
    return "SHB"[int(rule(tables, SHARES, *arguments)[0, 1]) + 1]


@pytest.mark.parametrize(
    ("ballots", "most", "above_one", "above_zero"),
    [
        ("BBBB", "B", "B", "B"),
        ("BBBS", "B", "B", "B"),
        ("BBHS", "B", "H", "B"),
        ("BBHH", "H", "B", "B"),
        ("BBSS", "H", "H", "H"),
        ("BHHH", "H", "H", "B"),
        ("BHHS", "H", "H", "H"),
        ("HHHH", "H", "H", "H"),
        ("SHHH", "H", "H", "S"),
        ("SSHB", "S", "H", "S"),
        ("SSHH", "H", "S", "S"),
        ("SSSB", "S", "S", "S"),
    ],
)
def test_unweighted_rules_match_their_cases(ballots, most, above_one, above_zero):
    assert decide(plurality, ballots) == most
    assert decide(thresholded, ballots, 1) == above_one
    assert decide(thresholded, ballots, 0) == above_zero


@pytest.mark.parametrize(
    ("ballots", "scores", "expected"),
    [
        ("BSSS", [4, 1, 1, 1], "B"),
        ("BSSS", [2, 1, 1, 1], "S"),
        ("BSSS", [0.3, 0.1, 0.1, 0.1], "H"),
        ("BSSS", [0.1, -5, -5, 0], "B"),
        ("BSSH", [-1, -2, -3, -4], "S"),
    ],
)
def test_the_weighted_rule_matches_its_cases(ballots, scores, expected):
    assert decide(plurality, ballots, performance_weights(np.array(scores))) == expected


@pytest.mark.parametrize(
    ("inside", "expected"), [(0, [0, 0]), (1, [0, 0]), (2, [0, 1]), (3, [1, 1]), (4, [1, 1])]
)
def test_an_even_split_between_in_and_out_keeps_either_holding(inside, expected):
    tables = np.array([[[member < inside] * 2] for member in range(4)], float)
    for rule in (plurality, thresholded):
        assert list(rule(tables, ActionScheme.named("in_out"))[0]) == expected


@given(st.sampled_from(["in_out", "long_short", "shares"]), st.integers(2, 6), st.integers(0, 2**32))
def test_a_vote_of_identical_agents_equals_that_agent(name, members, seed):
    scheme, rng = ActionScheme.named(name), np.random.default_rng(seed)
    table = scheme.table(rng.integers(scheme.actions, size=(30, len(scheme.holdings))))
    tables = np.stack([table] * members)
    for vote in (
        plurality(tables, scheme),
        thresholded(tables, scheme),
        plurality(tables, scheme, performance_weights(rng.normal(size=members))),
        plurality(tables, scheme, trailing_weights(rng.normal(size=(members, 30)), 5)),
    ):
        np.testing.assert_array_equal(vote, table)


def test_trailing_weights_know_a_return_only_after_it_is_earned():
    returns = np.array([[0, 0.03, 0, 0, 0], [0, 0, 0.01, 0, 0]])
    assert list(trailing_weights(returns, 2)[0]) == pytest.approx([0.5, 0.5, 1, 0.75, 0])


def test_the_four_day_rule_needs_four_moves_in_a_row():
    price = np.array([9, 8, 7, 6, 5, 4, 4, 5, 6, 7, 8, 7, 100.0])
    expected = np.array([0, 0, 0, 0, 1, 1, 0, 0, 0, 0, -1, 0])
    np.testing.assert_array_equal(four_day_rule(price, SHARES)[:, 1], expected)
    np.testing.assert_array_equal(four_day_rule(price, SHARES, buy_falls=False)[:, 1], -expected)
