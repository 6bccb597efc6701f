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
from lab.market.agents.world import Traders, World, sight, step

GAIN = 2**0.5  # of the first weights
VALUE_WEIGHT = 0.5
MAX_GRADIENT = 0.5

# From the change in each action's log probability since it was taken, and its standardised advantage.
Gain = Callable[[jax.Array, jax.Array], jax.Array]


class ActorCritic(NamedTuple):
    actor: Network
    critic: Network


class Rollout(NamedTuple):
    """One row for each step of each account."""

    seen: jax.Array
    action: jax.Array
    log_probability: jax.Array
    advantage: jax.Array
    outcome: jax.Array  # the critic's target


class OnPolicy(Agent):
    def __init__(self, world: World, params: Params, rng: np.random.Generator) -> None:
        super().__init__(world, params, rng)
        networks = (make_network(self.inputs, outputs, GAIN, params, rng) for outputs in (self.actions, 1))
        self.trained = jax.device_put(trainable(ActorCritic(*networks)))

    @property
    def policy(self) -> Network:
        return self.trained.model.actor

    def races(self, *leading: int) -> np.ndarray:
        """Waiting times for one batch. The action with the least time over probability is a fair draw."""
        shape = (*leading, self.params["batch"] // ACCOUNTS, ACCOUNTS, self.actions)
        return self.rng.standard_exponential(shape, np.float32)


def collect(
    model: ActorCritic, traders: Traders, world: World, rates: Params, races: jax.Array
) -> tuple[Traders, Rollout]:
    def trade(traders: Traders, race: jax.Array) -> tuple[Traders, tuple[jax.Array, ...]]:
        seen = sight(world, traders)
        logits = model.actor(seen)
        action = jnp.argmax(logits - jnp.log(race), axis=-1)
        traders, reward = step(jnp, world, traders, action)
        return traders, (seen, action, logits, reward)

    def look_back(later: jax.Array, surprise: jax.Array) -> tuple[jax.Array, jax.Array]:
        advantage = surprise + rates["gamma"] * rates["gae_lambda"] * later
        return advantage, advantage

    traders, traded = lax.scan(trade, traders, races)
    seen, action, logits, reward = (column.reshape(-1, *column.shape[2:]) for column in traded)
    # Apart from the last bar's, so that XLA shares this pass with the one in A2C's loss.
    value = model.critic(seen)[:, 0]
    next_value = jnp.concatenate([value[ACCOUNTS:], model.critic(sight(world, traders))[:, 0]])
    surprise = (reward + rates["gamma"] * next_value - value).reshape(-1, ACCOUNTS)
    advantage = lax.scan(look_back, jnp.zeros(ACCOUNTS), surprise, reverse=True)[1].ravel()
    return traders, Rollout(seen, action, judge(logits, action)[0], advantage, advantage + value)


def judge(logits: jax.Array, action: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The log probability of each action taken, and the entropy of each choice."""
    logs = jax.nn.log_softmax(logits)
    return (logs * jax.nn.one_hot(action, logits.shape[-1])).sum(-1), -(jnp.exp(logs) * logs).sum(-1)


def improve(trained: Trained, rollout: Rollout, rates: Params, gain: Gain) -> Trained:
    """One gradient step: the actor raises its `gain` and entropy, and the critic nears the outcomes."""
    advantage = (rollout.advantage - rollout.advantage.mean()) / (rollout.advantage.std() + 1e-8)

    def loss(model: ActorCritic) -> jax.Array:
        log_probability, entropy = judge(model.actor(rollout.seen), rollout.action)
        error = model.critic(rollout.seen)[:, 0] - rollout.outcome
        gained = gain(log_probability - rollout.log_probability, advantage)
        return jnp.mean(VALUE_WEIGHT * error**2 - gained - rates["entropy"] * entropy)

    return descend(trained, jax.grad(loss)(trained.model), rates, MAX_GRADIENT)
