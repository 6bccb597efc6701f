from dataclasses import replace

import numpy as np
import psutil
import pytest
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from lab.data.table import Column
from lab.errors import InputError, LabError
from lab.learners.gbm import learner as module
from lab.learners.gbm import library
from lab.learners.gbm.learner import GbmLearner
from lab.learners.gbm.params import NEEDS, GbmParams
from lab.testing import LearnerCase, LearnerContract
from tests.learners.tables import SHAPES, make_inputs
from tests.support import Predicted

BINARY, LABELS = make_inputs()
REGRESSION, VALUES = make_inputs("regression")


def fit(inputs=BINARY, options=None, **params):
    learner = GbmLearner(options or {})
    return Predicted(learner.fit(inputs, learner.effective(params), 1, 1), inputs.parts)


def output(inputs=BINARY, options=None, **params):
    return fit(inputs, options, **params).outputs["test"][:, 0]


class TestGbm(LearnerContract):
    @pytest.fixture(scope="class")
    @classmethod
    def case(cls):
        return LearnerCase(
            GbmLearner({}),
            BINARY,
            BINARY.parts,
            SHAPES,
            {"num_leaves": 8, "subsample": 0.5},
            {"min_data_in_leaf": 200},
        )


def test_learns_both_kinds_of_label():
    assert roc_auc_score(LABELS, output()) > 0.75
    assert r2_score(VALUES, output(REGRESSION)) > 0.1


def test_keeps_the_round_with_the_least_log_loss_on_the_stop_rows():
    booster = GbmLearner({}).train(BINARY, {}, 1)
    rounds = range(1, booster.num_trees() + 1)
    losses = [
        log_loss(BINARY.y_stop, booster.predict(BINARY.x_stop, num_iteration=count)) for count in rounds
    ]
    assert fit().diagnostics["trees"] == np.argmin(losses) + 1 == len(losses) - 10


def test_both_options_change_the_result_and_the_identity():
    trees = fit(learning_rate=0.02, subsample=0.3).diagnostics["trees"]
    for options in ({"max_rounds": 3}, {"patience": 1}):
        assert fit(options=options, learning_rate=0.02, subsample=0.3).diagnostics["trees"] < trees
        assert GbmLearner(options).identity() != GbmLearner({}).identity()


def test_only_fit_rows_shape_the_bins_and_the_trees():
    moved = replace(BINARY, x_stop=BINARY.x_stop + np.array([5, 5, 5, 0, 0]))
    first, second = (GbmLearner({"max_rounds": 1}).train(inputs, {}, 1) for inputs in (BINARY, moved))
    assert first.model_to_string() == second.model_to_string()


def test_an_unseen_category_scores_as_a_missing_one():
    blanked = BINARY.parts["test"].copy()
    blanked[:10, 4] = np.nan
    assert np.array_equal(output(), output(replace(BINARY, parts={"test": blanked})))


def test_bagging_acts_unless_it_is_switched_off():
    assert not np.array_equal(output(bagging_fraction=0.5), output())
    assert np.array_equal(output(bagging_fraction=0.5, bagging_freq=0), output())


@pytest.mark.parametrize(
    "params", [{}, {"bagging_fraction": 0.4, "bagging_freq": 1}, {"min_data_in_leaf": 3}]
)
def test_lowering_the_leaf_limit_changes_no_tree(params):
    params = {"num_leaves": 2_000, **params}
    assert module._with_reachable_leaves(params, len(BINARY.y_fit))["num_leaves"] < 2_000
    plain = GbmLearner({}).train(BINARY, params, 1).predict(BINARY.parts["test"])
    np.testing.assert_allclose(output(**params), plain, rtol=1e-7)


def test_a_tree_that_reaches_the_lowered_limit_is_grown_again(monkeypatch):
    expected = output(num_leaves=100)
    monkeypatch.setattr(module, "_with_reachable_leaves", lambda params, rows: {"num_leaves": 5})
    assert np.array_equal(output(num_leaves=100), expected)


def test_a_wide_table_does_not_hold_a_histogram_for_every_leaf(monkeypatch):
    monkeypatch.setattr(module, "HISTOGRAM_MB", 8)
    x = np.random.default_rng(0).normal(size=(len(BINARY.y_fit), 200))
    columns = tuple(Column(f"x{at}") for at in range(200))
    wide = replace(BINARY, columns=columns, x_fit=x, x_stop=x, y_stop=BINARY.y_fit)
    fit()  # LightGBM's own memory is not counted
    before = psutil.Process().memory_info().rss
    booster = GbmLearner({"max_rounds": 5}).train(wide, {"num_leaves": 1_000, "min_data_in_leaf": 3}, 1)
    assert psutil.Process().memory_info().rss - before < 200e6  # all of them take 800 MB
    assert roc_auc_score(wide.y_fit, booster.predict(x)) > 0.95


# A value for each parameter, and what else it takes for that value to matter on the small table.
CHANGES = {
    "boosting": ("rf", {"feature_fraction": 0.6}),
    "objective": ("l1", {}),
    "monotone_constraints": ({"=1+1": -1}, {}),
    "alpha": (0.2, {}),
    "fair_c": (0.1, {}),
    "tweedie_variance_power": (1.1, {}),
    "poisson_max_delta_step": (0.1, {}),
    "scale_pos_weight": (3, {}),
    "learning_rate": (0.3, {}),
    "num_leaves": (3, {}),
    "max_depth": (2, {}),
    "min_data_in_leaf": (100, {}),
    "min_sum_hessian_in_leaf": (20, {}),
    "min_gain_to_split": (5, {}),
    "max_delta_step": (0.1, {}),
    "cegb_penalty_split": (0.01, {}),
    "cegb_tradeoff": (0.01, {"cegb_penalty_split": 0.01}),
    "bagging_freq": (3, {"bagging_fraction": 0.5}),
    "data_sample_strategy": ("goss", {"learning_rate": 0.5}),
    "top_rate": (0.5, {"learning_rate": 0.5}),
    "other_rate": (0.5, {"learning_rate": 0.5}),
    "min_data_per_group": (5, {}),
    "max_cat_threshold": (1, {"min_data_per_group": 5}),
    "max_cat_to_onehot": (50, {}),
    "cat_l2": (500, {}),
    "cat_smooth": (500, {}),
    "max_bin": (4, {}),
    "min_data_in_bin": (50, {}),
    "bin_construct_sample_cnt": (100, {}),
    "num_grad_quant_bins": (16, {}),
}


@pytest.mark.parametrize("name", GbmParams.model_fields)
def test_every_allowed_parameter_changes_the_result(name):
    default = GbmParams.model_fields[name].default
    value, base = CHANGES.get(name, (not default if isinstance(default, bool) else 0.5, {}))
    if name in NEEDS:
        base = {**base, NEEDS[name][0]: NEEDS[name][1][0]}
    inputs = REGRESSION if "objective" in (name, *base) else BINARY
    options = {"max_rounds": 6}
    assert not np.array_equal(
        output(inputs, options, **base, **{name: value}), output(inputs, options, **base)
    )


def test_aliases_and_spellings_of_a_number_give_one_set_of_parameters():
    effective = GbmLearner({}).effective
    assert str(effective({"eta": 1, "subsample": 0.5})) == str(
        effective({"bagging_fraction": 0.5, "learning_rate": 1.0, "subsample_freq": 1})
    )
    assert effective({"boosting_type": "goss"})["data_sample_strategy"] == "goss"


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"num_leafs": 9}, "nearest is 'num_lea"),
        ({"num_leaves": 1}, "num_leaves = 1"),
        ({"num_leaves": 7.5}, "num_leaves = 7.5"),
        ({"subsample": 1.5}, "bagging_fraction = 1.5"),
        ({"learning_rate": "fast"}, "learning_rate = 'fast'"),
        ({"eta": 0.1, "learning_rate": 0.1}, "same LightGBM parameter"),
        ({"n_estimators": 50}, "max_rounds"),
        ({"random_state": 1}, "study's seed"),
        ({"device": "gpu"}, "cannot set"),
        ({"boosting": "dart"}, "cannot stop early"),
        ({"boosting": "rf"}, "needs bagging_fraction"),
        ({"boosting": "goss", "bagging_fraction": 0.5}, "does nothing unless"),
        ({"boosting": "goss", "top_rate": 0.95}, "more than 1"),
        ({"bagging_freq": 5}, "does nothing without"),
        ({"bagging_fraction": 0.5, "pos_bagging_fraction": 0.5}, "override"),
        ({"linear_lambda": 1}, "linear_tree is true"),
        ({"objective": "quantile", "alpha": 2}, "below 1"),
    ],
)
def test_parameters_that_are_wrong_or_would_do_nothing_are_refused(params, message):
    with pytest.raises(InputError, match=message):
        GbmLearner({}).effective(params)


@pytest.mark.parametrize(
    ("inputs", "params"), [(BINARY, {"objective": "l1"}), (REGRESSION, {"is_unbalance": True})]
)
def test_a_parameter_for_the_other_kind_of_label_is_refused(inputs, params):
    with pytest.raises(InputError, match="does not apply"):
        fit(inputs, **params)


def test_a_missing_openmp_runtime_names_the_package_for_each_system(monkeypatch):
    def fail(name):
        raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.setattr(library, "load", fail)
    with pytest.raises(LabError, match=r"(?s)brew install libomp.*apt install libgomp1.*Visual C\+\+"):
        fit()
