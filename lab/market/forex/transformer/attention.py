"""Causal mixers. Each maps queries, keys and values (heads x channels x days x minutes) to the last shape.

Memory is linear in the length: no minutes x minutes matrix is ever whole, forward or backward.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

TILE = 160  # a tile of scores (100 kB) stays in the second-level cache, and nine tiles make a day
CHUNK = 32


def fused(q: Array, k: Array, v: Array) -> Array:
    """Exact attention on a GPU, by cuDNN's kernel."""
    q, k, v = (array.transpose(2, 3, 0, 1) for array in (q, k, v))
    return jax.nn.dot_product_attention(q, k, v, is_causal=True, implementation="cudnn").transpose(2, 3, 0, 1)


def exact(q: Array, k: Array, v: Array) -> Array:
    """Exact attention on a CPU, one head and one tile of scores at a time (as in Dao et al. 2022)."""
    return _in_pieces(_tiled, TILE, q * q.shape[1] ** -0.5, k, v)


def linear(q: Array, k: Array, v: Array) -> Array:
    """Linear attention (Katharopoulos et al. 2020): weights are products of elu + 1 features."""
    return _in_pieces(_running_sums, CHUNK, jax.nn.elu(q) + 1, jax.nn.elu(k) + 1, v)


def _in_pieces(mix: Callable[..., Array], most: int, *arrays: Array) -> Array:
    """Call `mix` on float32 arrays of sequences x pieces x minutes x channels."""
    heads, channels, days, length = arrays[0].shape
    pieces = -(-length // most)
    each = -(-length // pieces)
    padding = ((0, 0), (0, 0), (0, 0), (0, pieces * each - length))  # at the end, where no real minute looks
    mixed = mix(
        *(
            jnp.pad(array.astype(jnp.float32), padding, constant_values=1)
            .transpose(0, 2, 3, 1)
            .reshape(heads * days, pieces, each, channels)
            for array in arrays
        )
    )
    return (
        mixed.reshape(heads, days, -1, channels).transpose(0, 3, 1, 2)[..., :length].astype(arrays[0].dtype)
    )


def _running_sums(q: Array, k: Array, v: Array) -> Array:
    v = jnp.concatenate([v, jnp.ones_like(v[..., :1])], -1)  # the last channel sums the weights
    within = jnp.tril(q @ k.mT) @ v
    sums = jnp.cumsum(k.mT @ v, 1)
    before = jnp.concatenate([jnp.zeros_like(sums[:, :1]), sums[:, :-1]], 1)
    total = within + q @ before
    return total[..., :-1] / (total[..., -1:] + 1e-6)


def _visible(size: int, key_tile: Array, query_tile: Array) -> Array:
    minutes = jnp.arange(size)
    return (minutes + key_tile * size)[:, None] <= minutes + query_tile * size


# Tiles of scores are keys x queries, so that every reduction over keys runs down whole vector registers.
def _forward(sequence: tuple[Array, Array, Array]) -> tuple[Array, Array]:
    q, k, v = sequence
    tiles, size, _ = q.shape

    def query_tile(i: Array) -> tuple[Array, Array]:
        queries = q[i].T

        def key_tile(j: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            peak, total, mixed = state
            scores = jnp.where(_visible(size, j, i), k[j] @ queries, -jnp.inf)
            higher = jnp.maximum(peak, scores.max(0))
            weights, decay = jnp.exp(scores - higher), jnp.exp(peak - higher)
            return higher, total * decay + weights.sum(0), mixed * decay + v[j].T @ weights

        start = jnp.full(size, -jnp.inf, q.dtype), jnp.zeros(size, q.dtype), jnp.zeros_like(queries)
        peak, total, mixed = lax.fori_loop(0, i + 1, key_tile, start)
        return (mixed / total).T, peak + jnp.log(total)

    return lax.map(query_tile, jnp.arange(tiles))


def _add(tiles: Array, at: Array, tile: Array) -> Array:
    return lax.dynamic_update_index_in_dim(tiles, tiles[at] + tile, at, 0)


def _backward(sequence: tuple[Array, ...]) -> tuple[Array, Array, Array]:
    q, k, v, mixed, log_total, gradient = sequence
    tiles, size, _ = q.shape
    mean_slope = (mixed * gradient).sum(-1)

    def query_tile(sums: tuple[Array, Array], i: Array) -> tuple[tuple[Array, Array], Array]:
        queries, slopes, shift, mean = q[i], gradient[i], log_total[i], mean_slope[i]
        queries_across, slopes_across = queries.T, slopes.T

        def key_tile(j: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            dq, dk, dv = state
            weights = jnp.where(_visible(size, j, i), jnp.exp(k[j] @ queries_across - shift), 0)
            dscores = weights * (v[j] @ slopes_across - mean)
            return dq + k[j].T @ dscores, _add(dk, j, dscores @ queries), _add(dv, j, weights @ slopes)

        dq, dk, dv = lax.fori_loop(0, i + 1, key_tile, (jnp.zeros_like(queries_across), *sums))
        return (dk, dv), dq.T

    (dk, dv), dq = lax.scan(query_tile, (jnp.zeros_like(k), jnp.zeros_like(v)), jnp.arange(tiles))
    return dq, dk, dv


@jax.custom_vjp
def _tiled(q: Array, k: Array, v: Array) -> Array:
    return lax.map(_forward, (q, k, v))[0]


def _remember(q: Array, k: Array, v: Array) -> tuple[Array, tuple[Array, ...]]:
    mixed, log_total = lax.map(_forward, (q, k, v))
    return mixed, (q, k, v, mixed, log_total)


_tiled.defvjp(_remember, lambda saved, gradient: lax.map(_backward, (*saved, gradient)))
