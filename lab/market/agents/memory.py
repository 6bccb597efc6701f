"""What DQN and DDPG share: a replay memory, and target networks that slowly follow the trained ones."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from lab.core.settings import Params
from lab.market.agents.agent import Agent
from lab.market.agents.params import ACCOUNTS, ROUND
from lab.market.agents.world import Traders, World, capacity, following, observe

BARS = ROUND // ACCOUNTS  # in a round; each is followed by one gradient step
MIN_CAPACITY = 2**18
GAIN = 1.0  # of the first weights


class Memory(NamedTuple):
    """A step is kept as five numbers, since its row of the world stands for its features."""

    row: Any
    rest: Any  # holding, action, reward and next holding


class Steps(NamedTuple):
    obs: jax.Array
    action: jax.Array
    reward: jax.Array
    next_obs: jax.Array


class Visit(NamedTuple):
    """How one bar uses the memory."""

    write_at: Any
    read: Any


class OffPolicy(Agent):
    def __init__(self, world: World, params: Params, rng: np.random.Generator) -> None:
        super().__init__(world, params, rng)
        size = capacity(params["memory"], MIN_CAPACITY)
        self.memory = jax.device_put(Memory(np.zeros(size, np.int32), np.zeros((size, 4), np.float32)))
        self.steps = 0

    def visits(self) -> Visit:
        """The next round's: a bar overwrites the oldest steps, then reads a minibatch of those kept."""
        before = self.steps + ACCOUNTS * np.arange(BARS)
        self.steps += ROUND
        kept = np.minimum(before + ACCOUNTS, self.params["memory"])
        read = self.rng.random((BARS, self.params["minibatch"])) * kept[:, None]
        return Visit((before % self.params["memory"]).astype(np.int32), read.astype(np.int32))


def remember(
    memory: Memory, at: jax.Array, before: Traders, action: jax.Array, reward: jax.Array, after: Traders
) -> Memory:
    rest = jnp.stack([before.account.holding, action, reward, after.account.holding], axis=-1)
    return Memory(
        lax.dynamic_update_slice(memory.row, before.row, (at,)),
        lax.dynamic_update_slice(memory.rest, rest, (at, 0)),
    )


def sample_batch(memory: Memory, world: World, at: jax.Array) -> Steps:
    row, (holding, action, reward, next_holding) = memory.row[at], memory.rest[at].T
    next_obs = observe(jnp, world, following(jnp, world, row), next_holding)
    return Steps(observe(jnp, world, row, holding), action, reward, next_obs)


def soft_update(target: Any, model: Any, rates: Params) -> Any:
    return jax.tree.map(lambda old, new: old + rates["tau"] * (new - old), target, model)
