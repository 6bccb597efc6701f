"""What PPO and A2C share: an actor and a critic, trading on policy, and generalised advantages."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from lab.core.settings import Params
from lab.market.agents.agent import Agent
from lab.market.agents.network import Network, Trained, descend, make_network, trainable
from lab.market.agents.params import ACCOUNTS
from lab.market.agents.world import Traders, World, current_obs, step

GAIN = 2**0.5  # of the first weights
VALUE_WEIGHT = 0.5
MAX_GRADIENT = 0.5

# From the change in each action's log probability since it was taken, and its standardised advantage.
Surrogate = Callable[[jax.Array, jax.Array], jax.Array]


class ActorCritic(NamedTuple):
    actor: Network
    critic: Network


class Rollout(NamedTuple):
    """One row for each step of each account."""

    obs: jax.Array
    action: jax.Array
    log_prob: jax.Array
    advantage: jax.Array
    returns: jax.Array  # the critic's target


class OnPolicy(Agent):
    def __init__(self, world: World, params: Params, rng: np.random.Generator) -> None:
        super().__init__(world, params, rng)
        networks = (make_network(self.inputs, outputs, GAIN, params, rng) for outputs in (self.actions, 1))
        self.trained = jax.device_put(trainable(ActorCritic(*networks)))

    @property
    def policy(self) -> Network:
        return self.trained.model.actor

    def sampling_noise(self, *leading: int) -> np.ndarray:
        """Waiting times for one batch. The action with the least time over probability is a fair draw."""
        shape = (*leading, self.params["batch"] // ACCOUNTS, ACCOUNTS, self.actions)
        return self.rng.standard_exponential(shape, np.float32)


def collect(
    model: ActorCritic, traders: Traders, world: World, rates: Params, noise: jax.Array
) -> tuple[Traders, Rollout]:
    def trade(traders: Traders, noise: jax.Array) -> tuple[Traders, tuple[jax.Array, ...]]:
        obs = current_obs(world, traders)
        logits = model.actor(obs)
        action = jnp.argmax(logits - jnp.log(noise), axis=-1)
        traders, reward = step(jnp, world, traders, action)
        return traders, (obs, action, logits, reward)

    def gae_step(next_gae: jax.Array, delta: jax.Array) -> tuple[jax.Array, jax.Array]:
        gae = delta + rates["gamma"] * rates["gae_lambda"] * next_gae
        return gae, gae

    traders, traded = lax.scan(trade, traders, noise)
    obs, action, logits, reward = (column.reshape(-1, *column.shape[2:]) for column in traded)
    # Apart from the last bar's, so that XLA shares this pass with the one in A2C's loss.
    value = model.critic(obs)[:, 0]
    next_value = jnp.concatenate([value[ACCOUNTS:], model.critic(current_obs(world, traders))[:, 0]])
    delta = (reward + rates["gamma"] * next_value - value).reshape(-1, ACCOUNTS)
    advantage = lax.scan(gae_step, jnp.zeros(ACCOUNTS), delta, reverse=True)[1].ravel()
    return traders, Rollout(
        obs, action, log_prob_and_entropy(logits, action)[0], advantage, advantage + value
    )


def log_prob_and_entropy(logits: jax.Array, action: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The log probability of each action taken, and the entropy of each choice."""
    logs = jax.nn.log_softmax(logits)
    return (logs * jax.nn.one_hot(action, logits.shape[-1])).sum(-1), -(jnp.exp(logs) * logs).sum(-1)


def improve(trained: Trained, rollout: Rollout, rates: Params, surrogate: Surrogate) -> Trained:
    """One gradient step: the actor raises its `surrogate` and entropy, and the critic nears the returns."""
    advantage = (rollout.advantage - rollout.advantage.mean()) / (rollout.advantage.std() + 1e-8)

    def loss(model: ActorCritic) -> jax.Array:
        log_prob, entropy = log_prob_and_entropy(model.actor(rollout.obs), rollout.action)
        error = model.critic(rollout.obs)[:, 0] - rollout.returns
        objective = surrogate(log_prob - rollout.log_prob, advantage)
        return jnp.mean(VALUE_WEIGHT * error**2 - objective - rates["entropy"] * entropy)

    return descend(trained, jax.grad(loss)(trained.model), rates, MAX_GRADIENT)
