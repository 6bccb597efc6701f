from functools import cache

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import softmax

from lab.market import jax_setup
from lab.market.forex.transformer import attention, training
from lab.market.forex.transformer.layers import dense, normalise, rotate
from lab.market.forex.transformer.losses import class_loss, growth_loss
from lab.market.forex.transformer.model import build
from lab.market.forex.transformer.params import Shape

LENGTH = 170  # two tiles of exact attention; six chunks of linear attention, the last one padded
BASE = {"width": 8, "head_width": 4, "layers": 1, "classes": 3}
VARIANTS = [
    {"mixer": "linear"},
    {"norm": "rms"},
    {"embedding_norm": True},
    {"final_norm": False},
    {"size_head": "levels"},
    {"head_width": 8},
]


@pytest.fixture(autouse=True)
def _configured():
    jax_setup.configure()


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


@cache
def model(on_gpu=False, **changes):
    return build(Shape(**BASE | changes), 5, 2, np.random.default_rng(0), on_gpu)


def outputs(network, features):
    sizes, logits = training.predict(network, features)
    return np.concatenate([sizes[None], logits])


@pytest.mark.parametrize("changes", [{"layers": 3}, {"mixer": "linear"}], ids=str)
def test_changing_the_future_changes_no_earlier_output(changes):
    features = noise(1, LENGTH, 5)
    before = outputs(model(**changes), features)
    for minute in range(LENGTH):
        changed = features.copy()
        changed[:, minute:] = 3 * noise(1, LENGTH - minute, 5, seed=minute + 1)
        after = outputs(model(**changes), changed)
        assert np.array_equal(after[..., :minute], before[..., :minute])
        assert (after[..., minute] != before[..., minute]).all()


def test_every_weight_array_of_every_layer_changes_the_output():
    network, features = model(layers=3), noise(1, LENGTH, 5)
    before = outputs(network, features)
    leaves, structure = jax.tree.flatten(network)
    assert len(leaves) == 4 + 3 * 9
    for at, leaf in enumerate(leaves):
        changed = structure.unflatten([*leaves[:at], leaf + noise(*leaf.shape), *leaves[at + 1 :]])
        assert abs(outputs(changed, features) - before).max() > 1e-4


def test_each_layer_reads_the_one_before_it():
    # Layers that all read the embedding would give the same sum in any order.
    network, features = model(layers=3), noise(1, LENGTH, 5)
    reversed_ = eqx.tree_at(lambda tree: tree.blocks, network, network.blocks[::-1])
    assert abs(outputs(reversed_, features) - outputs(network, features)).max() > 1e-3


@pytest.mark.parametrize("changes", VARIANTS, ids=str)
def test_every_variant_changes_the_sizes_and_keeps_them_in_range(changes):
    features = noise(1, LENGTH, 5)
    sizes = outputs(model(**changes), features)[0]
    assert abs(sizes - outputs(model(), features)[0]).max() > 1e-3
    eager = eqx.tree_at(lambda tree: tree.size_head, model(**changes), model(**changes).size_head * 1e4)
    assert 0.99 < abs(outputs(eager, features)[0]).max() <= 1 + 1e-6


def test_the_gpu_path_in_half_precision_is_close_to_the_cpu_path(monkeypatch):
    # cuDNN needs a GPU; XLA's own kernel takes the same arguments.
    real, asked = jax.nn.dot_product_attention, []

    def on_cpu(q, k, v, *, is_causal, implementation):
        asked.append((implementation, q.dtype))
        return real(q, k, v, is_causal=is_causal)

    monkeypatch.setattr(jax.nn, "dot_product_attention", on_cpu)
    features = noise(1, LENGTH, 5)
    half, full = (outputs(model(on_gpu, head_width=8), features) for on_gpu in (True, False))
    assert asked == [("cudnn", jnp.bfloat16)]
    assert half.dtype == np.float32
    assert 0 < abs(half - full).max() < 0.03 * abs(full).max()


def with_gradients(function, *arrays):
    def both(*inputs):
        value, pull = jax.vjp(function, *inputs)
        return value, *pull(jnp.sin(jnp.arange(value.size, dtype=value.dtype)).reshape(value.shape))

    return jax.jit(both)(*arrays)


def assert_twins(ours, plain, *arrays):
    for found, expected in zip(with_gradients(ours, *arrays), with_gradients(plain, *arrays), strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-5 * max(abs(np.asarray(expected)).max(), 1))


def test_tiled_attention_and_its_gradients_equal_the_librarys():
    def plain(*arrays):
        q, k, v = (array.transpose(2, 3, 0, 1) for array in arrays)
        return jax.nn.dot_product_attention(q, k, v, is_causal=True).transpose(2, 3, 0, 1)

    assert_twins(attention.exact, plain, *(3 * noise(2, 4, 2, 331, seed=seed) for seed in range(3)))


def test_linear_attention_equals_its_definition():
    q, k, v = (noise(1, 4, 1, 75, seed=seed) for seed in range(3))
    queries, keys = (np.where(x > 0, x + 1, np.exp(x))[0, :, 0].T for x in (q, k))
    weights = np.tril(queries @ keys.T)
    expected = weights @ v[0, :, 0].T / weights.sum(1, keepdims=True)
    np.testing.assert_allclose(jax.jit(attention.linear)(q, k, v)[0, :, 0].T, expected, atol=1e-5)


def test_the_layers_own_backward_passes_equal_automatic_ones():
    def ours(weights, x):
        return dense(weights, normalise(True, x) + 2 * normalise(False, x))

    def plain(weights, x):
        rms = x / jnp.sqrt((x**2).mean(0) + 1e-5)
        return jnp.einsum("abc,cdm->abdm", weights, jax.nn.standardize(x, 0, epsilon=1e-5) + 2 * rms)

    assert_twins(ours, plain, noise(2, 3, 6), noise(6, 2, 9, seed=1) + 0.5)


def test_rotary_scores_depend_on_distance_alone():
    q, k = (
        np.asarray(jax.jit(rotate)(np.repeat(noise(1, 8, 1, 1, seed=s), 30, -1)))[0, :, 0] for s in (0, 1)
    )
    scores = q.T @ k
    np.testing.assert_allclose(scores[1:, 1:], scores[:-1, :-1], atol=1e-5)
    assert np.ptp(scores[0]) > 0.1


def test_attention_memory_is_linear_in_the_length():
    def memory(length):
        slope = jax.jit(jax.grad(lambda x: attention.exact(x, x, x).sum()))
        return slope.lower(noise(1, 16, 1, length)).compile().memory_analysis().temp_size_in_bytes

    short, long = memory(1_440), memory(4 * 1_440)
    assert long < 4.2 * short
    assert short < 1_440**2  # a quarter of one matrix of scores


def test_the_growth_loss_is_finite_past_the_cap_and_keeps_its_gradient():
    profit = np.array([0.25, 0, -0.4, -0.5, -0.9, -1, -1e9], np.float32)
    value, slope = jax.jit(jax.vmap(jax.value_and_grad(growth_loss)))(profit)
    np.testing.assert_allclose(value, -np.log([1.25, 1, 0.6, 0.5, 0.5, 0.5, 0.5]), atol=1e-6)
    np.testing.assert_allclose(slope, [-0.8, -1, -1 / 0.6, -2, -2, -2, -2], atol=1e-6)


def test_the_classification_losses_follow_their_papers():
    logits, labels = noise(4, 6), np.array([0, 1, 2, 3, 3, 0], np.int32)
    every = softmax(logits, 0)
    right = every[labels, np.arange(6)]
    expected = {
        "cross-entropy": -np.log(right),
        "lq": (1 - right**0.7) / 0.7,
        "active-passive": np.log(right) / np.log(every).sum(0) + 4 * (1 - right),
    }
    found = jax.jit(lambda *arrays: {kind: class_loss(kind, *arrays) for kind in expected})(logits, labels)
    for kind, values in expected.items():
        np.testing.assert_allclose(found[kind], values, rtol=1e-5)


def batch_of(days):
    trades = (2, days, 12)
    labels = (noise(*trades, seed=2) > 0).astype(np.int32)
    moves, costs = 0.1 * noise(*trades, seed=1), np.full(trades, 0.01, np.float32)
    return noise(days, 12, 5), training.Targets(moves, costs, np.ones(trades, bool), labels)


def test_the_classification_loss_and_dropout_change_the_objective():
    def objectives(features, targets):
        rates = training.Rates(0.0, 0.0, 1.0, None)
        cases = [(model(class_loss=kind), rates) for kind in ("cross-entropy", "lq", "active-passive")]
        cases += [(model(), rates._replace(dropout=(0.5, seed))) for seed in (1, 2)]
        return jnp.stack([training.objective(network, features, targets, own) for network, own in cases])

    assert len(np.unique(jax.jit(objectives)(*batch_of(1)))) == 5


def test_a_batch_taken_one_sequence_at_a_time_has_the_whole_batchs_gradient():
    arguments = (model(mixer="linear"), *batch_of(3), training.Rates(0.0, 0.0, 0.1, None))
    summed, whole = jax.jit(lambda *a: (training.gradient(*a), jax.grad(training.objective)(*a)))(*arguments)
    for found, expected in zip(jax.tree.leaves(summed), jax.tree.leaves(whole), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-4 * abs(np.asarray(expected)).max())
