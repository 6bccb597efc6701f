"""The compiled steps. Rates and weights are traced, so trials of one shape share a compilation."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from lab.market.forex.trades import profits
from lab.market.forex.transformer.losses import class_loss, growth_loss
from lab.market.forex.transformer.model import Transformer
from lab.market.jax_setup import compiled

GRADIENT_CLIP = 1.0
ADAM = optax.chain(optax.clip_by_global_norm(GRADIENT_CLIP), optax.scale_by_adam(b2=0.99))


class Targets(NamedTuple):
    """Horizons x days x minutes. Moves and costs are leveraged, and zero where no trade may open."""

    moves: Any
    costs: Any
    allowed: Any
    labels: Any


class Rates(NamedTuple):
    learning_rate: Any
    weight_decay: Any
    class_weight: Any
    dropout: tuple[Any, Any] | None  # the rate and a seed


@partial(jax.jit, static_argnums=0)
def summed_losses(kind: str, sizes: Array, logits: Array, targets: Targets) -> Array:
    """The growth loss and the classification loss, over all trades."""
    growth = growth_loss(profits(sizes, targets.moves, targets.costs))
    return jnp.stack([growth.sum(), (class_loss(kind, logits, targets.labels) * targets.allowed).sum()])


@compiled
def predict(model: Transformer, features: Array) -> tuple[Array, Array]:
    return model(features)


def objective(model: Transformer, features: Array, targets: Targets, rates: Rates) -> Array:
    dropout = rates.dropout and (rates.dropout[0], jax.random.key(rates.dropout[1]))
    growth, classes = summed_losses(model.shape.class_loss, *model(features, dropout), targets)
    return (growth + rates.class_weight * classes) / targets.allowed.size


def gradient(model: Transformer, features: Array, targets: Targets, rates: Rates) -> Transformer:
    """A CPU takes one sequence at a time: that stays in cache, and needs the memory of a batch of one."""
    if model.on_gpu or len(features) == 1:
        return jax.grad(objective)(model, features, targets, rates)

    def add(total: Transformer, day: Array) -> tuple[Transformer, None]:
        own = rates._replace(dropout=rates.dropout and (rates.dropout[0], rates.dropout[1] + day))
        one = jax.grad(objective)(
            model, features[day, None], Targets(*(t[:, day, None] for t in targets)), own
        )
        return jax.tree.map(lambda so_far, more: so_far + more / len(features), total, one), None

    return jax.lax.scan(add, jax.tree.map(jnp.zeros_like, model), jnp.arange(len(features)))[0]


start = jax.jit(ADAM.init)


@compiled
def step(
    model: Transformer, state: Any, features: Array, targets: Targets, rates: Rates
) -> tuple[Transformer, Any]:
    """One step of AdamW. The norms' gains do not decay."""
    updates, state = ADAM.update(gradient(model, features, targets, rates), state)

    def moved(weights: Array, update: Array) -> Array:
        return weights - rates.learning_rate * (update + rates.weight_decay * weights * (weights.ndim > 1))

    return jax.tree.map(moved, model, updates), state
