"""A causal convolution, then a Transformer with rotary embeddings, SwiGLU and no biases.

Activations are channels x days x minutes. With the long axis last, norms and softmaxes reduce down whole
vector registers, and no product of the backward pass needs a transposed copy of an activation.
"""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from lab.market.forex.transformer import attention
from lab.market.forex.transformer.layers import dense, drop, normalise, rotate
from lab.market.forex.transformer.params import Shape

KERNEL = 10
LEVELS = 21


class Block(eqx.Module):
    mixer_gain: Array
    query: Array
    key: Array
    value: Array
    merge: Array
    feed_gain: Array
    gate: Array
    up: Array
    down: Array


class Transformer(eqx.Module):
    """Weights are float32. With `on_gpu`, products run in bfloat16; norms, heads and losses never do."""

    convolution: Array
    embedding_gain: Array | None
    blocks: tuple[Block, ...]
    final_gain: Array | None
    size_head: Array  # gates x horizons x width
    class_head: Array  # classes x horizons x width
    shape: Shape = eqx.field(static=True)
    on_gpu: bool = eqx.field(static=True)

    def __call__(self, features: Array, dropout: tuple[Array, Array] | None = None) -> tuple[Array, Array]:
        """Sizes in [-1, 1] (horizons x days x minutes) and class logits (classes x the same).

        `features` is days x minutes x channels; `dropout` is a rate and a random key.
        """
        length = features.shape[1]
        padded = jnp.pad(jnp.moveaxis(features, -1, 0), ((0, 0), (0, 0), (KERNEL - 1, 0)))
        windows = jnp.concatenate([padded[..., lag : lag + length] for lag in range(KERNEL)])
        x = dense(self.convolution, windows)
        if self.embedding_gain is not None:
            x = self._normalise(x) * self.embedding_gain[:, None, None]
        for number, block in enumerate(self.blocks):
            x += drop(self._mix(block, self._normalise(x)), dropout, 2 * number)
            x += drop(self._feed(block, self._normalise(x)), dropout, 2 * number + 1)
        x, gain = (x, 1.0) if self.final_gain is None else (self._normalise(x), self.final_gain)
        gates, logits = dense(self.size_head * gain, x), dense(self.class_head * gain, x)
        if self.shape.size_head == "tanh":
            return jnp.tanh(gates[0]), logits
        levels = jnp.linspace(-1, 1, LEVELS, dtype=x.dtype)[:, None, None, None]
        return (jax.nn.softmax(gates, 0) * levels).sum(0), logits

    def _normalise(self, x: Array) -> Array:
        """A norm's gain is applied to the weights that follow it, which are smaller than `x`."""
        return normalise(self.shape.norm == "layer", x)

    def _dense(self, weights: Array, x: Array) -> Array:
        precision = jnp.bfloat16 if self.on_gpu else x.dtype
        return dense(weights.astype(precision), x.astype(precision))

    def _mix(self, block: Block, x: Array) -> Array:
        q, k, v = (
            self._dense(weights * block.mixer_gain, x).reshape(self.shape.heads, -1, *x.shape[1:])
            for weights in (block.query, block.key, block.value)
        )
        if self.shape.mixer == "linear":
            mix = attention.linear
        else:  # cuDNN takes only heads of a multiple of 8 channels
            mix = attention.fused if self.on_gpu and q.shape[1] % 8 == 0 else attention.exact
        return self._dense(block.merge, mix(rotate(q), rotate(k), v).reshape(x.shape))

    def _feed(self, block: Block, x: Array) -> Array:
        gate, up = (self._dense(weights * block.feed_gain, x) for weights in (block.gate, block.up))
        return self._dense(block.down, jax.nn.silu(gate) * up)


def build(
    shape: Shape, channels: int, horizons: int, rng: np.random.Generator, on_gpu: bool = False
) -> Transformer:
    """Fresh weights, drawn by numpy: JAX would compile a program for each of their shapes."""
    width, hidden = shape.width, 3 * shape.width

    def normal(sd: float, *dimensions: int) -> Any:
        return rng.normal(0, sd, dimensions).astype(np.float32)

    def matrix(inputs: int, outputs: int, scale: float = 1.0) -> Any:
        return normal(scale * inputs**-0.5, outputs, inputs)

    def gain(wanted: bool = True) -> Any:
        return np.ones(width, np.float32) if wanted else None

    branch = (2 * shape.layers) ** -0.5  # keeps the residual stream's variance whatever the depth
    blocks = tuple(
        Block(
            mixer_gain=gain(),
            query=matrix(width, width),
            key=matrix(width, width),
            value=matrix(width, width),
            merge=matrix(width, width, branch),
            feed_gain=gain(),
            gate=matrix(width, hidden),
            up=matrix(width, hidden),
            down=matrix(hidden, width, branch),
        )
        for _ in range(shape.layers)
    )
    small = 0.02 * width**-0.5  # the first trades are tiny, so the first losses are too
    return Transformer(
        convolution=matrix(KERNEL * channels, width),
        embedding_gain=gain(shape.embedding_norm),
        blocks=blocks,
        final_gain=gain(shape.final_norm),
        size_head=normal(small, 1 if shape.size_head == "tanh" else LEVELS, horizons, width),
        class_head=normal(small, shape.classes, horizons, width),
        shape=shape,
        on_gpu=on_gpu,
    )
