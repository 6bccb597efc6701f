"""What holds for every learner of tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from lightgbm import Booster, LGBMClassifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import lab
from lab.data.table import Column
from lab.errors import InputError, LabError
from lab.learners.gbm.learner import GbmLearner
from lab.learners.sklearn import SklearnLearner
from lab.learners.tables import label_offset
from tests.learners.tables import Rows, make_inputs
from tests.support import Predicted

HGB = "sklearn.ensemble.HistGradientBoosting"
STAMP = 1.7e9
BINARY, _ = make_inputs()
REGRESSION, VALUES = make_inputs("regression")
FAR = replace(REGRESSION, y_fit=REGRESSION.y_fit + STAMP, y_stop=REGRESSION.y_stop + STAMP)


def rare_class():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(9_000, 8))
    y = (x.sum(axis=1) * 0.7 + rng.logistic(size=len(x)) > 4).astype(float)
    columns = tuple(Column(f"x{at}") for at in range(8))
    fit, stop, test = slice(4_000), slice(4_000, 6_000), slice(6_000, None)
    return Rows(columns, "binary", x[fit], y[fit], x[stop], y[stop], parts={"eval": x[test]}), y[test]


RARE, RARE_LABELS = rare_class()


def fit(estimator, inputs, **params):
    if isinstance(estimator, str):
        pytest.importorskip(estimator.partition(".")[0])
    learner = GbmLearner({}) if estimator is None else SklearnLearner({"estimator": estimator})
    return Predicted(learner.fit(inputs, learner.effective(params), 1, 1), inputs.parts)


def stopping_lightgbm(**params):
    return LGBMClassifier(n_estimators=500, early_stopping_rounds=10, num_leaves=4, **params)


@pytest.mark.parametrize(
    ("estimator", "params"),
    [
        (None, {"num_leaves": 4, "unbalance": True}),
        (None, {"num_leaves": 4, "scale_pos_weight": 15}),
        (None, {"num_leaves": 4, "neg_subsample": 0.1}),
        (stopping_lightgbm(is_unbalance=True), {}),
        (stopping_lightgbm(class_weight="balanced"), {}),
        (stopping_lightgbm(neg_bagging=0.1, subsample_freq=1), {}),
        (HGB + "Classifier", {"max_leaf_nodes": 4, "class_weight": "balanced"}),
        ("xgboost.XGBClassifier", {"max_depth": 2, "scale_pos_weight": 15, "base_score": 0.06}),
    ],
)
def test_class_weights_do_not_stop_a_fit_at_its_start(estimator, params):
    fitted = fit(estimator, RARE, **params)
    assert fitted.diagnostics["learnt"]
    assert roc_auc_score(RARE_LABELS, fitted.outputs["eval"]) > 0.82  # one tree gives less than 0.7


@pytest.mark.parametrize(
    ("params", "weight"),
    [
        ({"is_unbalance": True}, (RARE.y_fit == 0).sum() / RARE.y_fit.sum()),
        ({"scale_pos_weight": 3, "pos_bagging_fraction": 0.8, "neg_bagging_fraction": 0.2}, 12),
        ({"neg_bagging_fraction": 0.2, "bagging_freq": 0}, 1),
    ],
)
def test_lightgbm_stops_on_the_log_loss_under_the_weights_of_training(params, weight):
    learner = GbmLearner({})
    booster = learner.train(RARE, learner.effective(params), 1)
    expected = log_loss(
        RARE.y_stop, booster.predict(RARE.x_stop), sample_weight=np.where(RARE.y_stop, weight, 1)
    )
    assert booster.best_score["valid_0"]["binary_logloss"] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    "estimator", [None, HGB + "Classifier", "xgboost.XGBClassifier", stopping_lightgbm()]
)
def test_a_fit_that_gains_nothing_on_the_stop_rows_has_not_learnt(estimator):
    assert fit(estimator, BINARY).diagnostics["learnt"] is True
    assert fit(estimator, replace(BINARY, y_stop=1 - BINARY.y_stop)).diagnostics["learnt"] is False


def test_a_constant_output_has_not_learnt():
    assert fit("sklearn.linear_model.Lasso", REGRESSION, alpha=100).diagnostics["learnt"] is False
    assert fit("sklearn.linear_model.Lasso", REGRESSION, alpha=0.01).diagnostics["learnt"] is True


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        HGB + "Regressor",
        "xgboost.XGBRegressor",
        "lightgbm.LGBMRegressor",
        "sklearn.linear_model.Ridge",
        "sklearn.ensemble.GradientBoostingRegressor",
    ],
)
def test_a_label_far_from_zero_is_predicted_as_well_as_one_near_it(estimator):
    near, far = (fit(estimator, inputs).outputs["test"][:, 0] for inputs in (REGRESSION, FAR))
    assert np.std(far - STAMP - VALUES) == pytest.approx(np.std(near - VALUES), rel=0.02)
    assert np.mean(far - STAMP) == pytest.approx(np.mean(near), abs=0.02)


def test_an_estimator_that_cannot_take_centred_labels_gets_them_as_they_are():
    logged = TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp)
    plain = fit(LinearRegression(), REGRESSION).outputs["test"]
    np.testing.assert_allclose(fit(logged, FAR).outputs["test"] - STAMP, plain, atol=1e-3)
    assert (fit(DummyRegressor(strategy="constant", constant=STAMP), FAR).outputs["test"] == STAMP).all()
    with pytest.raises(InputError, match="objective=l2"):
        fit(None, FAR, objective="poisson")


@pytest.mark.parametrize(
    ("inputs", "params"),
    [
        (BINARY, {}),
        (REGRESSION, {"objective": "poisson"}),
        (FAR, {}),
        (FAR, {"linear_tree": True}),
        (FAR, {"boosting": "rf", "feature_fraction": 0.6}),
        (FAR, {"min_data_in_leaf": 700}),
    ],
)
def test_saved_lightgbm_predicts_the_same_with_or_without_the_lab(inputs, params):
    fitted, x = fit(None, inputs, **params), inputs.parts["test"]
    files = fitted.model.save()
    plain = Booster(model_str=files["lightgbm.txt"].decode()).predict(x)
    for loaded in (plain, GbmLearner.load(files).predict(x)[:, 0]):
        np.testing.assert_allclose(loaded, fitted.outputs["test"][:, 0], rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("estimator", "inputs"),
    [
        (HGB + "Classifier", BINARY),
        (HGB + "Regressor", FAR),
        ("sklearn.svm.LinearSVC", BINARY),
        ("lab.learners.sklearn.linear.LinearClassifier", BINARY),
        ("xgboost.XGBClassifier", BINARY),
        (stopping_lightgbm(), BINARY),
    ],
)
def test_a_saved_estimator_keeps_its_preparation(estimator, inputs):
    fitted = fit(estimator, inputs)
    loaded = SklearnLearner.load(fitted.model.save())
    assert np.array_equal(loaded.predict(inputs.parts["test"]), fitted.outputs["test"])


def numbers(frame):
    return frame.iloc[:, :3].fillna(0)


def with_step(function):
    return fit(make_pipeline(FunctionTransformer(function), LinearRegression()), REGRESSION)


def test_the_users_code_loads_only_when_it_is_trusted():
    fitted = with_step(numbers)
    files = fitted.model.save()
    with pytest.raises(InputError, match=f"{__name__}.numbers"):
        SklearnLearner.load(files)
    loaded = SklearnLearner.load(files, [__name__])
    assert np.array_equal(loaded.predict(REGRESSION.parts["test"]), fitted.outputs["test"])


def test_a_lambda_cannot_be_saved_and_the_error_says_why():
    with pytest.raises(LabError, match=r"cannot be saved.*lambda"):
        with_step(lambda frame: numbers(frame)).model.save()


@pytest.mark.parametrize(
    "labels", [[1990, 2000, 2010], [5, 5, 5, 5, 6], [40.70, 40.75, 40.80], [2e7, 3e7, 9e7]]
)
def test_ordinary_labels_are_not_centred(labels):
    assert label_offset(np.array(labels)) == 0


def frame(label):
    x, noise = np.random.default_rng(0).normal(size=(2, 1_500))
    return pd.DataFrame({"x": x, "y": label(x, noise)})


def run(data, out, study="table", **options):
    return lab.run(
        study, data=data, target="y", trials=2, repeats=2, jobs=1, out=out, report=False, **options
    )


def test_a_study_scores_a_label_far_from_zero_as_one_near_it(tmp_path):
    near, far = (
        run(frame(lambda x, noise, at=at: at + 10 * x + 5 * noise), tmp_path / str(at)) for at in (0, STAMP)
    )
    scores = ["eval_mean", "test_mean", "test_single", "test_low"]
    np.testing.assert_allclose(far.trials[scores], near.trials[scores], rtol=1e-3)
    assert near.outputs(0, repeat=0)["output"].dtype == np.float32


def test_small_errors_survive_a_label_that_is_both_large_and_spread_out(tmp_path):
    data = frame(lambda x, noise: STAMP + 1e7 * x + noise)
    results = run(data, tmp_path, estimator=LinearRegression(), set={"data.keep": ["x"]})
    np.testing.assert_allclose(results.trials[["eval_mean", "test_mean"]], 1, rtol=0.15)


def test_the_objective_can_be_set_by_its_short_name(tmp_path):
    data = frame(lambda x, noise: x + np.exp(2 * noise))
    l2, l1 = (run(data, tmp_path, metric="mae", set={"objective": name}) for name in ("l2", "l1"))
    assert l1.trials["test_mean"].max() < l2.trials["test_mean"].min()


def test_a_regression_on_words_names_the_setting(tmp_path):
    with pytest.raises(InputError, match="'regression' needs a number"):
        run(
            frame(lambda x, noise: np.where(x > noise, "yes", "no")),
            tmp_path,
            set={"objective": "regression"},
        )
