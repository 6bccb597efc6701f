"""A multilayer perceptron and the optimiser that trains it."""

import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax

from lab.core.settings import Params

ACTIVATIONS = {"tanh": jnp.tanh, "relu": lambda x: jnp.where(x > 0, x, 0)}
MEAN_DECAY, SQUARE_DECAY, EPSILON = 0.9, 0.999, 1e-5


@jax.custom_vjp
def _product(x: jax.Array, weight: jax.Array) -> jax.Array:
    return x @ weight


def _product_gradients(given: tuple[jax.Array, jax.Array], slope: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, weight = given
    if weight.shape[1] == 1:
        return slope @ weight.T, (slope[:, 0] @ x)[:, None]
    # XLA's fast kernels take no transposed left side. The barrier has it transpose first, and then use them.
    return slope @ weight.T, lax.optimization_barrier(x.T) @ slope


_product.defvjp(lambda x, weight: (x @ weight, (x, weight)), _product_gradients)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Network:
    weights: list[Any]
    biases: list[Any]
    activation: str = field(metadata={"static": True})

    def __call__(self, x: jax.Array) -> jax.Array:
        """From rows x inputs to rows x outputs."""
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = ACTIVATIONS[self.activation](_product(x, weight) + bias)
        return _product(x, self.weights[-1]) + self.biases[-1]


def make_network(inputs: int, outputs: int, gain: float, params: Params, rng: np.random.Generator) -> Network:
    """Its outputs start near zero: a policy is undecided, and a value neutral."""
    sizes = [inputs, *params["width"], outputs]
    shapes = itertools.pairwise(sizes)
    weights = [rng.standard_normal(shape, np.float32) * (gain / max(shape) ** 0.5) for shape in shapes]
    weights[-1] *= 0.01
    return Network(weights, [np.zeros(size, np.float32) for size in sizes[1:]], params["activation"])


class Trained(NamedTuple):
    """One network or several, with Adam's running means of their gradients."""

    model: Any
    mean: Any
    square: Any
    updates: Any


def trainable(model: Any) -> Trained:
    zeros = jax.tree.map(np.zeros_like, model)
    return Trained(model, zeros, zeros, np.int32(0))


def descend(trained: Trained, gradient: Any, rates: Params, max_norm: float | None = None) -> Trained:
    """One step of Adam. L2 acts on the weights, not on the biases."""
    if max_norm is not None:
        shrink = jnp.minimum(max_norm / (optax.tree.norm(gradient) + 1e-6), 1)
        gradient = jax.tree.map(lambda g: g * shrink, gradient)
    gradient = jax.tree.map(lambda g, w: g + rates["l2"] * w if w.ndim > 1 else g, gradient, trained.model)
    mean = optax.tree.update_moment(gradient, trained.mean, MEAN_DECAY, 1)
    square = optax.tree.update_moment(gradient, trained.square, SQUARE_DECAY, 2)

    # The bias corrections go into two scalars, which leaves a weight one division where optax.adam has three.
    updates = trained.updates + 1
    correction = jnp.sqrt(1 - SQUARE_DECAY**updates)
    rate, floor = rates["learning_rate"] * correction / (1 - MEAN_DECAY**updates), EPSILON * correction
    model = jax.tree.map(lambda w, m, s: w - rate * m / (jnp.sqrt(s) + floor), trained.model, mean, square)
    return Trained(model, mean, square, updates)
