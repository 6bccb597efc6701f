"""Layers on arrays whose first axis is the channels, with the backward passes that XLA runs fastest."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

ROTARY_BASE = 10_000
EPSILON = 1e-5


@jax.custom_vjp
def dense(weights: Array, x: Array) -> Array:
    return jnp.tensordot(weights, x, 1)


def _dense_backward(saved: tuple[Array, Array], slope: Array) -> tuple[Array, Array]:
    # Left to itself, JAX transposes the activations here; the weights are far smaller.
    weights, x = saved
    rows, flat = slope.reshape(-1, x[0].size), x.reshape(len(x), -1)
    across = lax.optimization_barrier(weights.reshape(-1, len(x)).T)
    return (rows @ flat.T).reshape(weights.shape), (across @ rows).reshape(x.shape)


dense.defvjp(lambda weights, x: (dense(weights, x), (weights, x)), _dense_backward)


def _mean(x: Array) -> Array:
    """Over channels. As a product it is several times faster than as a reduction."""
    return jnp.tensordot(jnp.full(len(x), 1 / len(x), x.dtype), x, 1, precision="highest")


def _normalised(centred: bool, x: Array) -> tuple[Array, tuple[Array, Array]]:
    x = x - _mean(x) if centred else x
    scale = lax.rsqrt(_mean(x * x) + EPSILON)
    return x * scale, (x * scale, scale)


def _normalise_backward(centred: bool, saved: tuple[Array, Array], slope: Array) -> tuple[Array]:
    y, scale = saved
    along = y * _mean(slope * y)
    return (scale * (slope - along - _mean(slope) if centred else slope - along),)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def normalise(centred: bool, x: Array) -> Array:
    """LayerNorm if `centred`, else RMSNorm, without the gain."""
    return _normalised(centred, x)[0]


normalise.defvjp(_normalised, _normalise_backward)


def rotary_angles(length: int, channels: int) -> np.ndarray:
    """Minutes x half the channels."""
    return np.outer(np.arange(length), float(ROTARY_BASE) ** (-np.arange(0, channels, 2) / channels))


def rotate(x: Array) -> Array:
    """The rotary embedding of heads x channels x days x minutes."""
    angles = rotary_angles(x.shape[-1], x.shape[1]).T[:, None]
    cos, sin = jnp.asarray(np.cos(angles), x.dtype), jnp.asarray(np.sin(angles), x.dtype)
    first, second = jnp.split(x, 2, 1)
    return jnp.concatenate([first * cos - second * sin, first * sin + second * cos], 1)


def drop(x: Array, dropout: tuple[Array, Array] | None, place: int) -> Array:
    if dropout is None:
        return x
    rate, key = dropout
    return jnp.where(jax.random.uniform(jax.random.fold_in(key, place), x.shape) < rate, 0, x / (1 - rate))
