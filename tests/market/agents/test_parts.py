"""The shared parts, each against a plain twin."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from lab.market import jax_setup
from lab.market.agents import world as worlds
from lab.market.agents.dqn import Dqn
from lab.market.agents.memory import sample_batch
from lab.market.agents.network import descend, make_network, trainable
from lab.market.agents.params import ACCOUNTS, effective
from lab.market.agents.ppo import Ppo, _collect
from lab.market.agents.recorder import replayed_rewards
from lab.market.ledger import open_account
from lab.market.rewards import REWARDS

jax_setup.configure()


def setting(inputs, **params):
    params = effective({"width": 32, "layers": 1, "features": 8} | params)
    view = inputs.view(8, 1, params.get("fit_rows"))
    return worlds.make_world(inputs, [view.fit], params), params, view


def test_gradients_and_steps_equal_those_of_plain_jax_and_optax():
    rng = np.random.default_rng(0)
    networks = [
        make_network(3, outputs, 1.0, {"width": [5], "activation": "tanh"}, rng) for outputs in (1, 2)
    ]
    x = rng.standard_normal((7, 3), np.float32)

    def plain(network, x):
        return jnp.tanh(x @ network.weights[0] + network.biases[0]) @ network.weights[1] + network.biases[1]

    def slope(apply, networks):
        return jax.grad(lambda networks: sum(((apply(one, x) - 1) ** 2).sum() for one in networks))(networks)

    weights_only = jax.tree.map(lambda leaf: leaf.ndim > 1, networks)
    twin = optax.chain(
        optax.clip_by_global_norm(0.5),
        optax.add_decayed_weights(0.1, weights_only),
        optax.adam(0.05, eps=1e-5),
    )

    @jax.jit
    def both(ours, theirs, state):
        gradient = slope(lambda network, x: network(x), ours.model)
        updates, state = twin.update(slope(plain, theirs), state, theirs)
        return (
            descend(ours, gradient, {"l2": 0.1, "learning_rate": 0.05}, 0.5),
            optax.apply_updates(theirs, updates),
            state,
        )

    states = trainable(networks), networks, twin.init(networks)
    for _ in range(5):
        states = both(*states)
    for ours, theirs in zip(jax.tree.leaves(states[0].model), jax.tree.leaves(states[1]), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("name", REWARDS)
def test_training_pays_the_rewards_that_scoring_finds(planted, name):
    inputs, _ = planted
    world, _, view = setting(inputs, reward=name, fit_rows=200)
    actions = np.random.default_rng(0).integers(3, size=200)
    traders, paid = worlds.Traders(np.int32(0), open_account(np, world.rules, world.price[0])), []
    for action in actions:
        traders, reward = worlds.step(np, world, traders, action)
        paid.append(reward / world.reward_scale)
    replay = inputs.replay(inputs.scheme.table(np.tile(actions[:, None], 3)), view.fit.price)
    np.testing.assert_allclose(paid, replayed_rewards(inputs, replay, view.fit.price, name), atol=2e-6)
    assert (traders.row, traders.account.holding, traders.account.equity) == (0, 0, 10_000)


def test_advantages_equal_a_plain_loop(planted):
    world, params, _ = setting(planted[0], gamma=0.8, gae_lambda=0.6)
    agent = Ppo(world, params, np.random.default_rng(0))
    _, rollout = _collect(
        agent.trained.model, agent.traders, agent.world, agent.rates, agent.sampling_noise()
    )
    actions = np.asarray(rollout.action).reshape(-1, ACCOUNTS)
    assert np.bincount(actions.ravel()) / actions.size == pytest.approx([1 / 3] * 3, abs=0.04)

    critic, traders = jax.device_get((agent.trained.model.critic, agent.traders))

    def value(traders):
        obs = worlds.observe(np, world, traders.row, traders.account.holding)
        return (np.tanh(obs @ critic.weights[0]) @ critic.weights[1])[:, 0]

    surprises = []
    for action in actions:
        after, reward = worlds.step(np, world, traders, action)
        surprises.append(reward + 0.8 * value(after) - value(traders))
        traders = after
    expected = [sum(0.48**k * later for k, later in enumerate(surprises[at:])) for at in range(len(actions))]
    np.testing.assert_allclose(rollout.advantage, np.ravel(expected), atol=1e-3)


def test_the_memory_gives_back_the_newest_steps(planted):
    world, params, _ = setting(planted[0], algorithm="dqn", memory=3 * ACCOUNTS, fit_rows=100)
    agent = Dqn(world, params, np.random.default_rng(0))
    agent.train()
    assert set(agent.visits().read.ravel()) == set(range(3 * ACCOUNTS))
    steps = jax.jit(sample_batch)(agent.memory, agent.world, np.arange(3 * ACCOUNTS))
    obs, next_obs = np.reshape([steps.obs, steps.next_obs], (2, 3, ACCOUNTS, -1))
    # Of 32 bars in three places, the last three lie in places 2, 0 and 1.
    assert np.array_equal(next_obs[[2, 0]], obs[[0, 1]])
    traders = jax.device_get(agent.traders)
    assert np.array_equal(next_obs[1], worlds.observe(np, world, traders.row, traders.account.holding))
