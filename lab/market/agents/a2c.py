"""Advantage actor-critic (the synchronous form of Mnih et al. 2016): one gradient step for each batch."""

import jax
import jax.numpy as jnp
from jax import lax

from lab.core.settings import Params
from lab.market.agents.network import Trained
from lab.market.agents.params import round_steps
from lab.market.agents.rollout import OnPolicy, collect, improve
from lab.market.agents.world import Traders, World
from lab.market.jax_setup import compiled

State = tuple[Trained, Traders]


class A2c(OnPolicy):
    def train(self) -> None:
        noise = self.sampling_noise(round_steps(self.params) // self.params["batch"])
        self.trained, self.traders = _round((self.trained, self.traders), self.world, self.rates, noise)


@compiled
def _round(state: State, world: World, rates: Params, noise: jax.Array) -> State:
    def trade_and_learn(state: State, noise: jax.Array) -> tuple[State, None]:
        trained, traders = state
        traders, rollout = collect(trained.model, traders, world, rates, noise)
        # The plain policy gradient: each action's log probability, weighed by its advantage.
        return (improve(trained, rollout, rates, surrogate=jnp.multiply), traders), None

    return lax.scan(trade_and_learn, state, noise)[0]
