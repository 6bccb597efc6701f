import lightgbm as lgb
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.learners.gbm.bitset import BLOCK
from lab.learners.gbm.library import model_text
from lab.learners.gbm.scorer import Scorer
from tests.learners.tables import table

TINY = float(np.float32(1e-35))
ODD = [np.nan, 0.0, -0.0, TINY, -TINY, 1e-36, 1e-30, -0.5, -1.0, 2.5, 1e6, 1e300, np.inf, -np.inf]


def train(x, y, rounds=6, **params):
    settings = {"objective": "binary", "verbosity": -1, "num_threads": 1, "min_data_in_leaf": 2, **params}
    settings |= {"min_data_per_group": 2, "cat_smooth": 1}
    return lgb.train(settings, lgb.Dataset(x, y, categorical_feature=[3, 4], params=settings), rounds)


def awkward_rows(booster, rng, rows, cities):
    """Ordinary rows, with odd values and values at and beside the model's thresholds mixed in."""
    x, _ = table(rows, rng, cities=2 * cities)
    (forest,) = Scorer(booster).forests
    for column in range(x.shape[1]):
        edges = forest.edges[slice(*forest.first_slots[column : column + 2])]
        choices = np.concatenate([ODD, edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)])
        x[:, column] = np.where(rng.random(rows) < 0.4, rng.choice(choices, rows), x[:, column])
    return x


def assert_same(booster, x):
    np.testing.assert_allclose(
        Scorer(booster).predict(x), booster.predict(x, num_threads=1), rtol=0, atol=1e-9
    )
    np.testing.assert_array_equal(Scorer(booster).predict_few(x[:200]), Scorer(booster).predict(x)[:200])


@given(
    seed=st.integers(0, 10**6),
    cities=st.sampled_from([2, 33, 700]),
    leaves=st.sampled_from([2, 7, 300]),
    missing=st.sampled_from([{}, {"zero_as_missing": True}, {"use_missing": False}]),
    rows=st.sampled_from([1, 300, BLOCK, 2 * BLOCK + 1]),
)
def test_equals_predict_on_missing_zero_unseen_and_threshold_values(seed, cities, leaves, missing, rows):
    rng = np.random.default_rng(seed)
    booster = train(*table(2_000, rng, cities=cities), num_leaves=leaves, **missing)
    assert_same(booster, awkward_rows(booster, rng, rows, cities))


def test_equals_predict_on_the_thresholds_that_lightgbm_itself_lists():
    x, y = table(1_000, np.random.default_rng(0))
    booster = train(x, y)
    splits = booster.trees_to_dataframe().query("decision_type == '<='")
    rows = x[: len(splits)].copy()
    rows[np.arange(len(splits)), splits.split_feature.str[-1].astype(int)] = splits.threshold.astype(float)
    assert len(splits) > 50
    assert_same(booster, rows)


def test_equals_predict_on_a_one_leaf_tree():
    x, y = table(300, np.random.default_rng(0))
    booster = train(x, y, min_gain_to_split=1e9)
    assert Scorer(booster).most_leaves() == 1
    assert_same(booster, x)


def test_equals_predict_on_one_leaf_trees_among_others():
    x, y = table(300, np.random.default_rng(0))
    booster = train(x, y, 40, boosting="rf", feature_fraction=0.2, min_gain_to_split=20)
    roots = Scorer(booster).forests[0].roots
    assert (roots < 0).any() and (roots >= 0).any()
    assert_same(booster, x)


def test_equals_predict_when_every_row_of_a_block_has_its_own_leaf():
    rng = np.random.default_rng(0)
    x, _ = table(2 * BLOCK, rng)
    params = {"objective": "l2", "min_data_in_leaf": 1, "min_data_in_bin": 1, "max_bin": 2_000}
    booster = train(x, rng.normal(size=len(x)), 1, num_leaves=2 * BLOCK, **params)
    _, distinct = np.unique(booster.predict(x, pred_leaf=True, num_threads=1), return_index=True)
    assert len(distinct) > BLOCK
    assert_same(booster, x[distinct])


@pytest.mark.parametrize(
    "params",
    [
        {"objective": name}
        for name in ("l2", "l1", "huber", "fair", "quantile", "mape", "poisson", "gamma", "tweedie")
    ]
    + [
        {"objective": "l2", "linear_tree": True},
        {"objective": "l2", "boosting": "rf", "feature_fraction": 0.6},
    ],
    ids=str,
)
def test_equals_predict_for_every_kind_of_model(params):
    x, y = table(500, np.random.default_rng(0), "regression")
    assert_same(train(x, y, **params), x)


def test_only_the_trees_up_to_the_best_round_count():
    x, y = table(500, np.random.default_rng(0))
    booster = train(x, y)
    booster.best_iteration = 2
    np.testing.assert_allclose(Scorer(booster).predict(x), booster.predict(x, num_iteration=2), atol=1e-12)


def test_reading_the_trees_in_batches_changes_no_bit(monkeypatch):
    x, y = table(500, np.random.default_rng(0))
    booster = train(x, y, 7)
    booster.best_iteration = 3
    whole = Scorer(booster).predict(x)
    monkeypatch.setattr("lab.learners.gbm.scorer.BATCH_LEAVES", 62)
    assert len(Scorer(booster).forests) == 2
    assert np.array_equal(Scorer(booster).predict(x), whole)


def test_row_order_and_threads_change_no_bit():
    rng = np.random.default_rng(0)
    x, y = table(3 * BLOCK, rng)
    scorer = Scorer(train(x, y))
    assert np.array_equal(scorer.predict(x), scorer.predict(x, rng.permutation(len(x)), threads=3))


def test_a_model_longer_than_the_buffer_is_read_whole():
    booster = train(*table(300, np.random.default_rng(0)))
    assert model_text(booster, 0, 6, 10) == model_text(booster, 0, 6)
    assert booster.model_to_string().startswith(model_text(booster, 0, 6).decode())


@pytest.mark.parametrize(
    "params",
    [
        {"objective": "softmax", "num_class": 4},
        {"objective": "ova", "num_class": 4, "sigmoid": 0.7},
        {"objective": "multiclass", "num_class": 5},  # one class has no rows
        {"objective": "multiclass", "num_class": 4, "boosting": "rf", "feature_fraction": 0.6},
        {"objective": "binary", "sigmoid": 2},
        {"objective": "mae"},
        {"objective": "poisson"},
        {"objective": "quantile", "alpha": 0.9},
    ],
    ids=str,
)
def test_equals_predict_by_itself_whether_trained_or_loaded(params, monkeypatch):
    rng = np.random.default_rng(0)
    x, y = table(600, rng)
    booster = train(x, 2 * y + (x[:, 0] > 0) if "num_class" in params else y, **params)
    x = awkward_rows(booster, rng, BLOCK + 9, 33)
    monkeypatch.setattr("lab.learners.gbm.scorer.BATCH_LEAVES", 300)
    for model, best in ((booster, 4), (lgb.Booster(model_str=booster.model_to_string()), -1)):
        model.best_iteration = best
        expected = model.predict(x, num_threads=1)
        monkeypatch.setattr(model, "predict", None)
        np.testing.assert_allclose(Scorer(model).predict(x), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("params", [{"linear_tree": True}, {"objective": "l2", "reg_sqrt": True}], ids=str)
def test_a_loaded_model_that_is_no_sum_of_leaves_is_left_to_lightgbm(params):
    x, y = table(500, np.random.default_rng(0))
    assert_same(lgb.Booster(model_str=train(x, y, **params).model_to_string()), x)
