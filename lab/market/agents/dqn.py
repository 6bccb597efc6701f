"""Deep Q-learning (Mnih et al. 2015), with a target network that trails softly."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax

from lab.core.settings import Params
from lab.market.agents.memory import (
    BARS,
    GAIN,
    Memory,
    OffPolicy,
    Steps,
    Visit,
    remember,
    sample_batch,
    soft_update,
)
from lab.market.agents.network import Network, Trained, descend, make_network, trainable
from lab.market.agents.params import ACCOUNTS
from lab.market.agents.world import Traders, World, current_obs, step
from lab.market.jax_setup import compiled

EXPLORING = 0.2  # the share of training over which the chance of a random action falls to `exploration`
MAX_GRADIENT = 10.0
GREEDY = -1

State = tuple[Trained, Network, Traders]


class Dqn(OffPolicy):
    def __init__(self, world: World, params: Params, rng: np.random.Generator) -> None:
        super().__init__(world, params, rng)
        values = make_network(self.inputs, self.actions, GAIN, params, rng)
        self.trained, self.target = jax.device_put((trainable(values), values))

    @property
    def policy(self) -> Network:
        return self.trained.model

    def train(self) -> None:
        progress = (self.steps + ACCOUNTS * np.arange(BARS)) / self.params["steps"]
        chance = np.interp(progress, [0, EXPLORING], [1, self.params["exploration"]])
        random_actions = self.rng.integers(self.actions, size=(BARS, ACCOUNTS), dtype=np.int32)
        random_actions[self.rng.random(random_actions.shape) >= chance[:, None]] = GREEDY
        self.memory, (self.trained, self.target, self.traders) = _round(
            self.memory,
            (self.trained, self.target, self.traders),
            self.world,
            self.rates,
            random_actions,
            self.visits(),
        )


@partial(compiled, donate_argnames="memory")
def _round(
    memory: Memory, state: State, world: World, rates: Params, random_actions: jax.Array, visits: Visit
) -> tuple[Memory, State]:
    def trade_and_learn(carry: tuple[Memory, State], draws: tuple[jax.Array, Visit]) -> tuple[tuple, None]:
        (memory, (trained, target, traders)), (random_action, visit) = carry, draws
        action = jnp.where(
            random_action == GREEDY, trained.model(current_obs(world, traders)).argmax(axis=-1), random_action
        )
        after, reward = step(jnp, world, traders, action)
        memory = remember(memory, visit.write_at, traders, action, reward, after)

        gradient = jax.grad(loss)(trained.model, target, sample_batch(memory, world, visit.read), rates)
        trained = descend(trained, gradient, rates, MAX_GRADIENT)
        return (memory, (trained, soft_update(target, trained.model, rates), after)), None

    return lax.scan(trade_and_learn, (memory, state), (random_actions, visits))[0]


def loss(q_network: Network, target: Network, steps: Steps, rates: Params) -> jax.Array:
    td_target = steps.reward + rates["gamma"] * target(steps.next_obs).max(axis=-1)
    q_values = q_network(steps.obs)
    taken = steps.action[:, None] == jnp.arange(q_values.shape[-1])
    return optax.huber_loss((q_values * taken).sum(axis=-1), td_target).mean()
