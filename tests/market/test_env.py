import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from lab.errors import InputError
from lab.market.actions import ActionScheme
from lab.market.env import MarketEnv
from lab.market.ledger import Rules, replay

RNG = np.random.default_rng(0)
X, PRICE = RNG.normal(size=(50, 3)), 100 * np.exp(RNG.normal(0, 0.02, 51).cumsum())
NAMES = ["in_out", "long_short", "shares"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("continuous", [False, True])
def test_gymnasium_accepts_the_environment(name, continuous):
    env = MarketEnv(X, PRICE, scheme=ActionScheme.named(name), episode=10, continuous=continuous)
    check_env(env, skip_render_check=True)


@pytest.mark.parametrize("name", NAMES)
def test_an_episode_earns_what_the_replay_scores(name):
    scheme, actions = ActionScheme.named(name), np.random.default_rng(1).integers(6, size=50)
    actions %= scheme.actions
    env = MarketEnv(X, PRICE, Rules(commission=0.001), scheme)
    env.reset(seed=0)
    observations, rewards, _, over, _ = zip(*map(env.step, actions), strict=True)

    table = scheme.table(np.repeat(actions[:, None], len(scheme.holdings), axis=1))
    record = replay(table, PRICE, Rules(commission=0.001, lots=scheme.lots), scheme.lowest)
    assert rewards == pytest.approx(record.returns)
    assert over == (False,) * 49 + (True,)
    np.testing.assert_allclose(np.array(observations)[:-1, :3], X[1:], rtol=1e-6)
    np.testing.assert_allclose(np.array(observations)[:, 3], record.holding / scheme.highest)


def test_a_continuous_action_is_cut_into_equal_parts():
    env = MarketEnv(X, PRICE, scheme=ActionScheme.named("long_short"), continuous=True)
    env.reset()
    assert [env.step([action])[0][-1] for action in (-1, -0.4, -0.3, 0.3, 0.4, 1)] == [-1, -1, 0, 0, 1, 1]


def test_the_reward_scheme_changes_the_reward():
    def first_reward(name):
        env = MarketEnv(X, PRICE, Rules(commission=0.001), reward=name)
        env.reset()
        return env.step(1)[1]

    assert len({first_reward(name) for name in ("net", "position", "trade", "shaped")}) == 4


@pytest.mark.parametrize(
    "change",
    [{"price": PRICE[:20]}, {"price": -PRICE}, {"x": X * np.nan}, {"episode": 51}, {"reward": "pnl"}],
)
def test_bad_arguments_are_refused(change):
    with pytest.raises(InputError):
        MarketEnv(**{"x": X, "price": PRICE} | change)
