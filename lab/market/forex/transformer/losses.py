"""The growth loss and the classification losses, one value a trade."""

import jax
import jax.numpy as jnp
from jax import Array

from lab.market.forex.trades import LOSS_CAP

LQ_POWER = 0.7  # Zhang and Sabuncu 2018
PASSIVE_LOG_ZERO = -4.0  # Ma et al. 2020: reverse cross-entropy takes this for ln 0


def growth_loss(profit: Array) -> Array:
    """-ln(1 + profit). A loss beyond the cap counts as the cap, and keeps the gradient that it has there."""
    capped = jax.lax.stop_gradient(jnp.maximum(profit, -LOSS_CAP))
    return -jnp.log1p(capped + (profit - jax.lax.stop_gradient(profit)))


def class_loss(kind: str, logits: Array, labels: Array) -> Array:
    """`logits` has the classes first."""
    logs = jax.nn.log_softmax(logits, 0)
    right = jnp.where(jax.lax.broadcasted_iota(labels.dtype, logs.shape, 0) == labels, logs, 0).sum(0)
    if kind == "cross-entropy":
        return -right
    if kind == "lq":
        return -jnp.expm1(LQ_POWER * right) / LQ_POWER
    return right / logs.sum(0) + PASSIVE_LOG_ZERO * jnp.expm1(right)  # normalised plus reverse cross-entropy
