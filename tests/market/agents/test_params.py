import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.errors import InputError
from lab.market.agents.params import DEFAULTS, effective, round_steps


@pytest.mark.parametrize(
    ("algorithm", "ignored"),
    [
        ("ppo", {"tau": 0.5, "memory": 100, "exploration": 0.3}),
        ("a2c", {"clip": 0.1, "epochs": 2, "minibatch": 8, "tau": 0.5}),
        ("dqn", {"entropy": 0.3, "clip": 0.1, "gae_lambda": 0.1, "batch": 64, "epochs": 2}),
        ("ddpg", {"entropy": 0.3, "clip": 0.1, "gae_lambda": 0.1, "batch": 64, "epochs": 2}),
    ],
)
def test_what_an_algorithm_ignores_is_dropped(algorithm, ignored):
    assert effective({"algorithm": algorithm, **ignored}) == effective({"algorithm": algorithm})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"width": 32, "layers": 3}, {"width": [32, 32, 32]}),
        ({"width": [8, 4], "layers": 5}, {"width": [8, 4]}),
        ({"steps": "100K", "fit_rows": "1K"}, {"steps": 100_001, "fit_rows": 1_000}),
        ({"batch": 2_000}, {"batch": 2_048}),
        ({"l2": 0, "entropy": 1}, {"l2": 0.0, "entropy": 1.0}),
        ({"gamma": 0, "gae_lambda": 0.1}, {"gamma": 0, "gae_lambda": 0.9}),
        ({"algorithm": "dqn", "gamma": 0, "tau": 0.1}, {"algorithm": "dqn", "gamma": 0, "tau": 0.9}),
        ({"patience": 50}, {"patience": 60}),
        ({"algorithm": "dqn", "memory": "1M"}, {"algorithm": "dqn", "memory": "2M"}),
    ],
)
def test_settings_that_act_alike_are_one_trial(first, second):
    assert repr(effective(first)) == repr(effective(second))


@given(st.sampled_from(list(DEFAULTS)), st.integers(1, 10**6), st.integers(256, 10**4), st.integers(1, 200))
def test_every_checkpoint_gets_whole_rounds(algorithm, steps, batch, checkpoints):
    acting = effective({"algorithm": algorithm, "steps": steps, "batch": batch, "checkpoints": checkpoints})
    rounds, left = divmod(acting["steps"], round_steps(acting))
    assert (left, 0 <= acting["steps"] - steps < round_steps(acting)) == (0, True)
    assert 1 <= acting["checkpoints"] <= rounds
    assert effective(acting) == acting


@pytest.mark.parametrize(
    "bad",
    [
        {"algorithm": "sac"},
        {"features": 9},
        {"width": 0},
        {"width": []},
        {"width": "wide"},
        {"gamma": 1},
        {"learning_rate": 0},
        {"reward": "sharpe"},
        {"fit_rows": 5},
        {"steps": 0},
        {"window": 100},
        {"minibatch": 4_096},
    ],
)
def test_a_bad_value_is_refused_by_name(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        effective(bad)
