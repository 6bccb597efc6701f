from dataclasses import dataclass, replace

import jax
import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from lab.errors import InputError
from lab.market import jax_setup
from lab.market.forex.days import LAST, Days
from lab.market.forex.inputs import ForexInputs
from lab.market.forex.trades import outcomes, profits
from lab.market.forex.transformer.batches import Encoding, in_batches, latest, schedule
from lab.market.forex.transformer.learner import TransformerLearner
from lab.market.forex.transformer.params import TransformerParams
from lab.testing import LearnerCase, LearnerContract
from tests.support import Predicted

LENGTH, MOVE, LEVERAGE = 160, 0.008, 50
TINY = {"width": 8, "layers": 1, "classes": 2, "tokens": 24 * LENGTH, "patience": 0}
LONG = TINY | {"tokens": 1_200 * LENGTH, "learning_rate": 0.005, "patience": 3}


def coin_market(days, persistence, seed, half_spread=0.0):
    """Each minute moves by MOVE, in the last one's direction with the chance `persistence`."""
    turns = np.random.default_rng(seed).random((days, 1, LENGTH)) >= persistence
    features = np.zeros((days, 1, LENGTH, 5), np.float32)
    features[..., LAST] = np.log1p(MOVE * np.cumprod(1 - 2 * turns, -1))
    costs = np.full(turns.shape, half_spread, np.float32)
    return Days(np.arange(days).astype("datetime64[D]"), ("coin",), features, costs, np.ones_like(turns))


@dataclass(frozen=True, eq=False)
class Blocks(ForexInputs):
    """Inputs, with the features to predict."""

    parts: dict


def inputs_of(fit, stop, test):
    return Blocks(fit, stop, (1,), LEVERAGE, every=1, parts={"test": test.features})


@pytest.fixture(scope="module")
def small():
    return inputs_of(*(coin_market(days, 0.6, days) for days in (12, 3, 2)))


def fit(inputs, params, seed=0):
    learner = TransformerLearner({"device": "cpu"})
    return Predicted(learner.fit(inputs, learner.effective(params), seed, 1), inputs.parts)


class TestTransformer(LearnerContract):
    @pytest.fixture(scope="class")
    @classmethod
    def case(cls, small):
        return LearnerCase(
            TransformerLearner({}),
            small,
            small.parts,
            {"test": (2 * LENGTH, 1)},
            TINY,
            TINY | {"fit_rows": 0.5},
        )


@pytest.mark.parametrize(("chance", "half_spread"), [(0.56, 0), (0.62, 0), (0.62, 0.0004)])
def test_it_learns_a_planted_edge_and_sizes_it_near_the_kelly_fraction(chance, half_spread):
    def loss(size):
        win, lose = (LEVERAGE * size * (move - 2 * half_spread) for move in (MOVE, -MOVE))
        return -chance * np.log1p(win) - (1 - chance) * np.log1p(lose)

    kelly = minimize_scalar(loss, bounds=(0, 1)).x  # without costs, (2 chance - 1) / (LEVERAGE MOVE)
    markets = [coin_market(days, chance, days, half_spread) for days in (1_200, 60, 10)]
    sizes = fit(inputs_of(*markets), LONG).outputs["test"][:, 0]
    with_the_trend = sizes * np.sign(markets[2].features[..., LAST].ravel())
    assert with_the_trend.mean() == pytest.approx(kelly, rel=0.15)
    assert (with_the_trend > 0).mean() > 0.98


def test_half_precision_trains_as_full_precision_does(monkeypatch):
    # The GPU's path on a CPU, with XLA's attention in place of cuDNN's.
    real = jax.nn.dot_product_attention
    monkeypatch.setattr(jax.nn, "dot_product_attention", lambda *qkv, **_: real(*qkv, is_causal=True))
    monkeypatch.setattr(jax_setup, "has_gpu", lambda: True)
    monkeypatch.setattr(jax_setup, "find_gpu", lambda: jax.devices("cpu")[0])
    inputs = inputs_of(*(coin_market(days, 0.62, days) for days in (200, 20, 3)))
    params, learner = TINY | {"tokens": 200 * LENGTH}, TransformerLearner({"device": "auto"})
    model, full = learner.fit(inputs, learner.effective(params), 0, 1), fit(inputs, params).outputs["test"]
    half = model.predict(inputs.parts["test"])
    assert model.diagnostics["learnt"]
    assert 0 < abs(half - full).mean() < 0.05 * abs(full).mean()
    assert learner.identity() != TransformerLearner({"device": "cpu"}).identity()


def test_it_finds_no_edge_in_the_same_returns_with_random_signs():
    rng = np.random.default_rng(0)
    markets = [coin_market(days, 0.62, days).with_random_signs(rng) for days in (1_200, 60, 200)]
    sizes = fit(inputs_of(*markets), LONG).outputs["test"].reshape(1, 200, 1, LENGTH)
    moves, costs, _ = outcomes(*markets[2].fills, markets[2].tradable, (1,))
    daily = profits(sizes, moves, costs).sum((0, 2, 3))
    assert daily.mean() < 2 * daily.std() / np.sqrt(len(daily))
    assert abs(sizes).mean() < 0.06  # a tenth of the stake that the edge had earned


@pytest.mark.parametrize(
    "change",
    [
        {"learning_rate": 0.01},
        {"weight_decay": 1.0},
        {"class_weight": 0.5},
        {"order": "chronological"},
        {"fit_rows": 3 * LENGTH},
        {"epochs": 1},
        {"tokens": 12 * LENGTH},
    ],
    ids=str,
)
def test_every_training_setting_changes_the_result(small, change):
    assert not np.array_equal(fit(small, TINY | change).outputs["test"], fit(small, TINY).outputs["test"])


@pytest.mark.parametrize(("learning_rate", "learnt"), [(0.003, True), (1e-20, False)])
def test_it_has_learnt_only_if_its_train_loss_fell(small, learning_rate, learnt):
    assert fit(small, TINY | {"learning_rate": learning_rate}).diagnostics["learnt"] is learnt


def test_batch_and_dropout_each_change_the_result(small):
    changes = [{}, {"batch": 2, "dropout": 1e-12}, {"batch": 2, "dropout": 0.3}]  # the last two compile once
    plain, batched, dropped = (fit(small, TINY | change).outputs["test"] for change in changes)
    assert min(abs(batched - plain).max(), abs(dropped - batched).max()) > 1e-3


def test_early_stopping_restores_the_best_checkpoint(small):
    overfit = TINY | {
        "tokens": 600 * LENGTH,
        "fit_rows": 2 * LENGTH,
        "checkpoints": 20,
        "learning_rate": 0.01,
    }
    inputs = replace(small, parts={"stop": small.stop.features})
    stopped, endless = fit(inputs, overfit | {"patience": 2}), fit(inputs, overfit)
    curve = stopped.diagnostics["stop_curve"]["loss"]
    assert np.argmin(curve) == len(curve) - 3
    assert stopped.diagnostics["ended_by"] == "early stopping"
    moves, costs, allowed = outcomes(*small.stop.fills, small.stop.tradable, (1,))
    profit = LEVERAGE * profits(stopped.outputs["stop"].reshape(moves.shape), moves, costs)
    assert -np.log1p(profit[allowed]).mean() == pytest.approx(min(curve), abs=1e-6)
    assert (endless.diagnostics["ended_by"], endless.diagnostics["tokens_trained"]) == (
        "tokens",
        600 * LENGTH,
    )
    assert len(endless.diagnostics["stop_curve"]["loss"]) == 20
    assert endless.diagnostics["train_loss"] < stopped.diagnostics["train_loss"]
    assert endless.diagnostics["stop_loss"] > stopped.diagnostics["stop_loss"]


def test_rows_before_fit_rows_and_future_bars_change_no_earlier_size(small):
    older, later = small.fit.features.copy(), small.parts["test"].copy()
    older[:6] *= 7
    later[1, :, 100:] *= -3
    changed = replace(small, fit=replace(small.fit, features=older), parts={"test": later})
    before, after = (fit(inputs, TINY | {"fit_rows": 0.5}).outputs["test"] for inputs in (small, changed))
    assert np.flatnonzero(before != after).min() == LENGTH + 100


def test_a_decision_falls_on_the_last_minute_of_each_interval(small):
    each, fifth = (fit(replace(small, every=every), TINY).outputs["test"] for every in (1, 5))
    assert np.array_equal(fifth, each[4::5])


def test_chronological_training_ends_on_the_latest_day_and_keeps_to_the_cap():
    sequences, rng = np.column_stack([np.arange(5), np.zeros(5, int)]), np.random.default_rng(0)
    params = TransformerParams(tokens=89, batch=2, order="chronological")
    assert schedule(sequences, 10, params, rng)[..., 0].tolist() == [[2, 3], [4, 0], [1, 2], [3, 4]]
    shuffled = schedule(sequences, 10, TransformerParams(epochs=2), rng)[:, 0, 0]
    assert np.bincount(shuffled).tolist() == [2] * 5
    assert [(len(some), count) for some, count in in_batches(sequences, 3)] == [(3, 3), (3, 2)]


def test_classes_are_equally_common_on_the_fit_rows(small):
    features = np.random.default_rng(0).normal(0, 1e-3, small.fit.features.shape).astype(np.float32)
    days = replace(small.fit, features=features)
    targets = Encoding.of(days, 4, (1, 20), LEVERAGE).targets(days, np.argwhere(np.ones((12, 1))))
    for labels, allowed in zip(targets.labels, targets.allowed, strict=True):
        np.testing.assert_allclose(np.bincount(labels[allowed]) / allowed.sum(), [0.25] * 4, atol=0.002)


@pytest.mark.parametrize(
    ("rows", "days"), [(1.0, 12), (0.25, 3), (0.001, 1), (5 * LENGTH + 9, 5), (10**9, 12)]
)
def test_fit_rows_keeps_the_latest_whole_days(small, rows, days):
    assert np.array_equal(latest(small.fit, rows).dates, small.fit.dates[-days:])


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"width": 24}, "even heads"),
        ({"norm": "batch"}, "norm"),
        ({"tokens": 100}, "less than one step"),
        ({"fit_rows": 100}, "less than one day"),
    ],
)
def test_impossible_parameters_are_refused(small, params, message):
    with pytest.raises(InputError, match=message):
        fit(small, TINY | params)
