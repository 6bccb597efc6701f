"""Shared bins give the model that a cell's own would."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lab.data.table import Column
from lab.learners.gbm import bins, learner
from tests.learners.tables import make_inputs


def with_columns(inputs, make):
    rng = np.random.default_rng(0)
    fit, stop = (np.hstack([x, make(len(x), rng)]) for x in (inputs.x_fit, inputs.x_stop))
    more = tuple(Column(f"more {at}") for at in range(fit.shape[1] - len(inputs.columns)))
    return replace(inputs, x_fit=fit, x_stop=stop, columns=inputs.columns + more)


PLAIN, _ = make_inputs()
TABLES = [
    PLAIN,
    replace(PLAIN, y_fit=1 - PLAIN.y_fit, y_stop=1 - PLAIN.y_stop),
    replace(PLAIN, weight_fit=np.linspace(0.1, 2, len(PLAIN.y_fit))),
    replace(PLAIN, columns=(*PLAIN.columns[:4], Column("city as a number"))),
    make_inputs("regression")[0],
    # LightGBM bundles dummies, stores rare values sparsely, and drops them when leaves are large.
    with_columns(PLAIN, lambda rows, rng: np.eye(12)[rng.integers(12, size=rows)]),
    with_columns(PLAIN, lambda rows, rng: rng.normal(size=(rows, 30)) * (rng.random((rows, 30)) < 0.04)),
]
PARAMS = st.fixed_dictionaries(
    {"feature_fraction": st.just(0.6), "min_data_in_leaf": st.sampled_from([0, 3, 20, 60, 150])},
    optional={
        "bagging_fraction": st.sampled_from([0.4, 0.8]),
        "max_bin": st.just(15),
        "linear_tree": st.just(True),
        "use_missing": st.just(False),
        "bin_construct_sample_cnt": st.just(300),
    },
)


def own_bins(inputs, params):
    categorical = [at for at, column in enumerate(inputs.columns) if column.categories]
    return lightgbm.Dataset(
        inputs.x_fit, inputs.y_fit, weight=inputs.weight_fit, categorical_feature=categorical, params=params
    )


def saved(inputs, params, seed=0):
    gbm = learner.GbmLearner({"max_rounds": 12, "patience": 2})
    return gbm.fit(inputs, gbm.effective(params), seed, 1).save()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(TABLES), st.lists(PARAMS, min_size=4, max_size=4))
def test_whatever_came_before_a_cell_saves_the_same_file(inputs, trials):
    for seed, params in enumerate(trials):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(learner, "binned", own_bins)
            expected = saved(inputs, params, seed)
        assert saved(inputs, params, seed) == expected


def test_smaller_leaves_share_the_bins_and_only_so_many_values_are_kept(monkeypatch):
    monkeypatch.setattr(bins, "_kept", {})
    monkeypatch.setattr(bins, "MOST_VALUES", 2 * PLAIN.x_fit.size)
    saved(PLAIN, {"min_data_in_leaf": 30})
    (first,) = bins._kept.values()
    saved(PLAIN, {"min_data_in_leaf": 5, "learning_rate": 0.3}, seed=1)
    assert list(bins._kept.values()) == [first]
    for inputs in TABLES[1:3]:
        saved(inputs, {})
    assert len(bins._kept) == 2 and first not in bins._kept.values()


def test_sorting_many_rows_keeps_each_with_its_label_and_weight_and_changes_no_unbagged_model(monkeypatch):
    inputs = replace(PLAIN, weight_fit=np.linspace(0.1, 2, len(PLAIN.y_fit)), weight_stop=PLAIN.y_stop + 1)
    gbm = learner.GbmLearner({"max_rounds": 10})
    expected = gbm.fit(inputs, {"num_leaves": 8}, 0, 1).predict(inputs.x_stop)
    monkeypatch.setattr(bins, "SORTED_ROWS", 100)
    monkeypatch.setattr(bins, "SURVEYED_ROWS", 50)
    ordered = bins.in_training_order(inputs)
    origin = ordered.weight_fit.argsort()
    assert (np.diff(origin) < 0).any()
    np.testing.assert_array_equal(ordered.x_fit[origin], inputs.x_fit)
    np.testing.assert_array_equal(ordered.y_fit[origin], inputs.y_fit)
    found = gbm.fit(inputs, {"num_leaves": 8}, 0, 1).predict(inputs.x_stop)
    np.testing.assert_allclose(found, expected, atol=1e-6)
