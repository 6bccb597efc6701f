"""Deep deterministic policy gradient (Lillicrap et al. 2016).

The actor gives a number from -1 to 1, and that range is cut into one equal part for each action. The critic
sees the number itself, so its gradient reaches the actor.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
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

# Unrestrained, the actor can follow the untrained critic to where tanh is flat, and never trade again.
RESTRAINT = 0.01

Networks = tuple[Network, Network]  # the actor, then the critic
State = tuple[tuple[Trained, Trained], Networks, Traders]


class Ddpg(OffPolicy):
    def __init__(self, world: World, params: Params, rng: np.random.Generator) -> None:
        super().__init__(world, params, rng)
        networks = tuple(make_network(self.inputs + extra, 1, GAIN, params, rng) for extra in (0, 1))
        self.trained, self.targets = jax.device_put((tuple(map(trainable, networks)), networks))

    @property
    def policy(self) -> Network:
        return self.trained[0].model

    def train(self) -> None:
        noise = self.params["exploration"] * self.rng.standard_normal((BARS, ACCOUNTS), np.float32)
        self.memory, (self.trained, self.targets, self.traders) = _round(
            self.memory,
            (self.trained, self.targets, self.traders),
            self.world,
            self.rates,
            noise,
            self.visits(),
        )


@partial(compiled, donate_argnames="memory")
def _round(
    memory: Memory, state: State, world: World, rates: Params, noise: jax.Array, visits: Visit
) -> tuple[Memory, State]:
    def trade_and_learn(carry: tuple[Memory, State], draws: tuple[jax.Array, Visit]) -> tuple[tuple, None]:
        (memory, ((actor, critic), targets, traders)), (noise, visit) = carry, draws
        action = jnp.clip(_act(actor.model, current_obs(world, traders)) + noise, -1, 1)
        after, reward = step(jnp, world, traders, action_of(jnp, action, world.targets.shape[1]))
        memory = remember(memory, visit.write_at, traders, action, reward, after)

        steps = sample_batch(memory, world, visit.read)
        critic = descend(critic, jax.grad(critic_loss)(critic.model, targets, steps, rates), rates)
        actor = descend(actor, jax.grad(actor_loss)(actor.model, critic.model, steps.obs), rates)
        return (
            memory,
            ((actor, critic), soft_update(targets, (actor.model, critic.model), rates), after),
        ), None

    return lax.scan(trade_and_learn, (memory, state), (noise, visits))[0]


def critic_loss(critic: Network, targets: Networks, steps: Steps, rates: Params) -> jax.Array:
    next_q = _value(targets[1], steps.next_obs, _act(targets[0], steps.next_obs))
    return jnp.mean((_value(critic, steps.obs, steps.action) - steps.reward - rates["gamma"] * next_q) ** 2)


def actor_loss(actor: Network, critic: Network, obs: jax.Array) -> jax.Array:
    pre_tanh = actor(obs)[:, 0]
    return jnp.mean(RESTRAINT * pre_tanh**2 - _value(critic, obs, jnp.tanh(pre_tanh)))


def action_of(xp: Any, action: Any, actions: int) -> Any:
    return xp.minimum(((action + 1) / 2 * actions).astype(xp.int32), actions - 1)


def _act(actor: Network, obs: jax.Array) -> jax.Array:
    return jnp.tanh(actor(obs)[:, 0])


def _value(critic: Network, obs: jax.Array, action: jax.Array) -> jax.Array:
    return critic(jnp.concatenate([obs, action[:, None]], axis=-1))[:, 0]
