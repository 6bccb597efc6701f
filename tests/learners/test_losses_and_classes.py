"""What every learner of tables makes of classes, losses, weights, constraints and refits."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import log_loss, mean_pinball_loss
from sklearn.neighbors import KNeighborsClassifier

from lab.core.registry import LEARNERS
from lab.errors import InputError
from lab.learners.gbm.library import lightgbm
from lab.learners.tables import Stopped
from tests.learners.tables import make_inputs

HGB, FOREST = "sklearn.ensemble.HistGradientBoosting", "sklearn.ensemble.RandomForest"
FAMILIES = {
    "lightgbm": (None, {"num_leaves": 6}),
    "hgb": (HGB, {"max_leaf_nodes": 6, "max_iter": 300}),
    "xgboost": ("xgboost.XGB", {"max_depth": 2, "n_estimators": 300}),
    "catboost": ("catboost.CatBoost", {"depth": 3, "iterations": 300, "learning_rate": 0.2}),
    "linear": ("lab.learners.sklearn.linear.Linear", {}),
    "forest": (FOREST, {"n_estimators": 10, "min_samples_leaf": 10}),
    "ridge": ("sklearn.linear_model.Ridge", {}),
}
BOOSTERS = ["lightgbm", "hgb", "xgboost", "catboost"]
BINARY, _ = make_inputs(rows=400)
REGRESSION, AMOUNTS = make_inputs("regression", rows=400)
TEST = REGRESSION.parts["test"]


def learner_of(family, inputs=BINARY):
    stem, params = FAMILIES[family]
    if stem is None:
        return LEARNERS["lightgbm"]({}), params
    pytest.importorskip(stem.partition(".")[0])
    kind = "Regressor" if inputs.objective == "regression" else "Classifier"
    return LEARNERS["sklearn"]({"estimator": stem + kind}), params


def fit(family, inputs, **more):
    learner, params = learner_of(family, inputs)
    return learner.fit(inputs, learner.effective(params | more), 1, 1)


def classes_of(amounts):
    return np.array([0.0, 2.0, 3.0])[np.digitize(amounts, [0.8, 1.25])]


@pytest.mark.parametrize("family", FAMILIES)
def test_classes_keep_their_columns_when_the_fit_rows_lack_one_and_when_saved(family):
    y_stop = np.r_[1.0, classes_of(REGRESSION.y_stop)[1:]]
    inputs = replace(
        REGRESSION,
        objective="multiclass",
        classes=tuple("abcd"),
        y_fit=classes_of(REGRESSION.y_fit),
        y_stop=y_stop,
    )
    learner, params = learner_of(family)
    searched = fit(family, inputs)
    for model in (searched, learner.refit(inputs, params, learner.lesson([searched.diagnostics]), 1, 1)):
        output = model.predict(TEST).astype(np.float64)
        assert output.shape == (400, 4)
        assert output[:, 1].mean() < 0.02
        np.testing.assert_allclose(output.sum(axis=1), 1, atol=1e-5)
        output /= output.sum(axis=1, keepdims=True)
        assert log_loss(classes_of(AMOUNTS), output, labels=range(4)) < np.log(3)
    np.testing.assert_array_equal(type(learner).load(model.save()).predict(TEST), model.predict(TEST))


@pytest.mark.parametrize("family", ["lightgbm", "linear", "ridge"])
def test_fit_rows_of_one_class_predict_that_class(family):
    assert fit(family, replace(BINARY, y_fit=BINARY.y_fit * 0)).predict(TEST).max() < 1e-6


@pytest.mark.parametrize("family", [*BOOSTERS, "linear"])
def test_the_metric_picks_the_loss(family):
    plain = fit(family, REGRESSION).predict(TEST)[:, 0]
    high = fit(family, replace(REGRESSION, loss="quantile", quantile=0.9)).predict(TEST)[:, 0]
    assert 0.8 < np.mean(high > AMOUNTS) < 0.96
    assert mean_pinball_loss(AMOUNTS, high, alpha=0.9) < mean_pinball_loss(AMOUNTS, plain, alpha=0.9)
    for loss in ("absolute_error", "poisson"):
        output = fit(family, replace(REGRESSION, loss=loss)).predict(TEST)[:, 0]
        assert not np.allclose(output, plain)
        assert np.corrcoef(output, plain)[0, 1] > 0.7


@pytest.mark.parametrize(
    ("family", "own"), [("lightgbm", {"objective": "l2"}), ("hgb", {"loss": "squared_error"})]
)
def test_a_loss_that_was_given_stays(family, own):
    given = fit(family, replace(REGRESSION, loss="absolute_error"), **own)
    np.testing.assert_array_equal(given.predict(TEST), fit(family, REGRESSION).predict(TEST))


@pytest.mark.parametrize("family", [*BOOSTERS, "linear", "forest"])
def test_weights_reach_the_fit_whatever_their_unit(family):
    def mean(unit):
        fit_rows, stop_rows = (np.where(y == 1, 8.0, 1.0) * unit for y in (BINARY.y_fit, BINARY.y_stop))
        return fit(family, replace(BINARY, weight_fit=fit_rows, weight_stop=stop_rows)).predict(TEST).mean()

    assert mean(1) == mean(2**-20) > fit(family, BINARY).predict(TEST).mean() + 0.15


@pytest.mark.parametrize("family", BOOSTERS)
def test_weights_reach_the_stopping(family):
    """Half of the stop rows have the wrong label. Where they carry the weight, the fit stops at once."""
    wrong = np.arange(200) % 2 == 1
    inputs = replace(BINARY, y_stop=np.abs(BINARY.y_stop - wrong), weight_fit=np.ones(400))
    right, misled = (fit(family, replace(inputs, weight_stop=rows + 1e-3)) for rows in (~wrong, wrong))
    assert right.diagnostics["trees"] > misled.diagnostics["trees"] + 5


def test_an_estimator_without_sample_weight_stops():
    weighted = replace(BINARY, weight_fit=np.ones(400), weight_stop=np.ones(200))
    with pytest.raises(InputError, match="takes no sample_weight"):
        LEARNERS["sklearn"]({"estimator": KNeighborsClassifier()}).fit(weighted, {}, 1, 1)


@pytest.mark.parametrize(("family", "name"), [("lightgbm", "monotone_constraints"), ("hgb", "monotonic_cst")])
def test_a_monotone_constraint_goes_by_column_name(family, name):
    signs = {name: {"größe {}": -1}}
    rows = np.repeat(TEST[:20], 30, axis=0)
    rows[:, 2] = np.tile(np.linspace(-3, 3, 30), 20)
    free, bound = (
        np.diff(fit(family, REGRESSION, **more).predict(rows).reshape(20, 30)).max() for more in ({}, signs)
    )
    assert bound <= 0 < free
    with pytest.raises(InputError, match="monotone"):
        fit(family, replace(REGRESSION, loss="quantile", quantile=0.9), **signs)
    with pytest.raises((InputError, ValueError), match="height"):
        fit(family, REGRESSION, **{name: {"height": 1}})


@pytest.mark.parametrize("family", BOOSTERS)
def test_a_refit_takes_more_trees_and_stops_anew_on_many_more_rows(family):
    learner, params = learner_of(family)

    def trees(rows):
        lesson = learner.lesson([Stopped(count, rows, 0.2).diagnostics for count in (4, 6)])
        return learner.refit(BINARY, params, lesson, 1, 1).diagnostics["trees"]

    assert trees(480) == 15  # 600 rows are a quarter more
    assert trees(100) > 2 * fit(family, BINARY).diagnostics["trees"]


def test_lightgbms_own_estimator_is_refitted_for_the_rounds_that_it_found():
    estimator = lightgbm().LGBMClassifier(n_estimators=500, num_leaves=6, early_stopping_rounds=5)
    learner = LEARNERS["sklearn"]({"estimator": estimator})
    searched = learner.fit(BINARY, {}, 1, 1).diagnostics
    refitted = learner.refit(BINARY, {}, learner.lesson([searched]), 1, 1)
    assert refitted.diagnostics["trees"] == round(searched["trees"] * 3 * 1.2**0.5)
    assert refitted.estimator.learning_rate == 0.05


def test_a_refit_keeps_to_the_cap_on_trees_by_slowing_less():
    assert Stopped(40, 80).refit(100, most_trees=90) == (90, 1.5)
    assert Stopped(90, 80).refit(100, most_trees=90) == (90, 1)


def test_an_estimator_that_does_not_stop_is_refitted_on_the_stop_rows_too():
    learner, _ = learner_of("linear")
    assert learner.lesson([fit("linear", BINARY).diagnostics]) is None
    refitted = learner.refit(BINARY, {}, None, 1, 1).predict(TEST)
    np.testing.assert_array_equal(refitted, fit("linear", BINARY.merged()).predict(TEST))
    assert not np.allclose(refitted, fit("linear", BINARY).predict(TEST))
