"""Proximal policy optimisation (Schulman et al. 2017)."""

import jax
import jax.numpy as jnp
from jax import lax

from lab.core.settings import Params
from lab.market.agents.network import Trained
from lab.market.agents.rollout import OnPolicy, Rollout, collect, improve
from lab.market.jax_setup import compiled

_collect = compiled(collect)


class Ppo(OnPolicy):
    def train(self) -> None:
        self.traders, rollout = _collect(
            self.trained.model, self.traders, self.world, self.rates, self.sampling_noise()
        )
        batch, minibatch = self.params["batch"], self.params["minibatch"]
        for _ in range(self.params["epochs"]):
            order = self.rng.permutation(batch)[: batch - batch % minibatch].reshape(-1, minibatch)
            self.trained = _epoch(self.trained, rollout, self.rates, order)


@compiled
def _epoch(trained: Trained, rollout: Rollout, rates: Params, order: jax.Array) -> Trained:
    def surrogate(log_ratio: jax.Array, advantage: jax.Array) -> jax.Array:
        ratio = jnp.exp(log_ratio)
        clipped = jnp.clip(ratio, 1 - rates["clip"], 1 + rates["clip"])
        return jnp.minimum(ratio * advantage, clipped * advantage)

    def learn(trained: Trained, minibatch: Rollout) -> tuple[Trained, None]:
        return improve(trained, minibatch, rates, surrogate), None

    return lax.scan(learn, trained, jax.tree.map(lambda column: column[order], rollout))[0]
