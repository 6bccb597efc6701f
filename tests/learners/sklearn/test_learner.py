import random
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, StackingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from lab.errors import InputError
from lab.learners.sklearn import SklearnLearner
from lab.learners.sklearn.features import to_frame
from lab.testing import LearnerCase, LearnerContract
from tests.learners.tables import SHAPES, make_inputs
from tests.support import Predicted

BINARY, LABELS = make_inputs()
REGRESSION, VALUES = make_inputs("regression")
HGB = "sklearn.ensemble.HistGradientBoosting"
LINEAR = "lab.learners.sklearn.linear.Linear"


def fit(estimator, inputs=BINARY, params=None, **options):
    learner = SklearnLearner({"estimator": estimator, **options})
    return Predicted(learner.fit(inputs, learner.effective(params or {}), 1, 1), inputs.parts)


def output(*arguments, **options):
    return fit(*arguments, **options).outputs["test"][:, 0]


class TestSklearn(LearnerContract):
    @pytest.fixture(scope="class")
    @classmethod
    def case(cls):
        learner = SklearnLearner({"estimator": RandomForestClassifier(5, random_state=0, n_jobs=2)})
        return LearnerCase(learner, BINARY, BINARY.parts, SHAPES, {"max_depth": 4}, {"max_depth": 2})


@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression,
        "sklearn.svm.LinearSVC",
        "sklearn.neighbors.KNeighborsClassifier",
        "sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
        HGB + "Classifier",
        make_pipeline(StandardScaler(), LogisticRegression()),
        make_pipeline(StandardScaler(), HistGradientBoostingClassifier()),
    ],
    ids=str,
)
def test_estimators_learn_from_categories_and_missing_values(estimator):
    predicted = output(estimator)
    assert roc_auc_score(LABELS, predicted) > 0.7
    assert predicted.min() >= 0 and predicted.max() <= 1


@pytest.mark.parametrize(("family", "params"), [(HGB, {"max_depth": 1}), (LINEAR, {"alpha": 1})])
def test_the_label_chooses_between_classifier_and_regressor(family, params):
    for inputs, truth, score, least in (
        (BINARY, LABELS, roc_auc_score, 0.75),
        (REGRESSION, VALUES, r2_score, 0.1),
    ):
        plain, changed = (
            output(family + "Classifier", inputs, p, regressor=family + "Regressor") for p in ({}, params)
        )
        assert score(truth, plain) > least
        assert not np.array_equal(plain, changed)


def test_a_pipeline_gives_what_it_gives_outside_the_lab():
    columns = make_column_transformer((OneHotEncoder(), ["plan"]), (StandardScaler(), ["=1+1"]))
    pipeline = make_pipeline(columns, LogisticRegression())
    inside = output(pipeline, params={"logisticregression__C": 0.01})
    pipeline.set_params(logisticregression__C=0.01).fit(to_frame(BINARY.x_fit, BINARY.columns), BINARY.y_fit)
    outside = pipeline.predict_proba(to_frame(BINARY.parts["test"], BINARY.columns))[:, 1]
    np.testing.assert_allclose(inside, outside, rtol=1e-6)


class PlanRule(ClassifierMixin, BaseEstimator):
    def fit(self, x, y):
        return self

    def predict_proba(self, x):
        plus = (x["plan"].cat.as_ordered() == "plus").to_numpy(float)
        return np.column_stack([1 - plus, plus])


def test_without_encoding_an_estimator_gets_real_names_and_categories():
    assert np.array_equal(output(PlanRule(), encode=False), BINARY.parts["test"][:, 3] == 1)


def test_a_pipelines_own_imputer_is_not_made_inert():
    pipeline = make_pipeline(SimpleImputer(), LogisticRegression())
    mean, constant = (
        output(pipeline, params={"simpleimputer__strategy": way}) for way in ("mean", "most_frequent")
    )
    assert not np.array_equal(mean, constant)


def test_encoders_learn_from_fit_rows_only():
    test = BINARY.parts["test"]
    shifted = test + np.array([100, 0, 0, 0, 0])
    moved = replace(BINARY, x_stop=shifted[:200], parts={"test": np.vstack([test, shifted])})
    np.testing.assert_allclose(
        output(LogisticRegression(), moved)[: len(test)], output(LogisticRegression()), rtol=1e-6
    )


def test_more_categories_than_the_booster_takes_still_work():
    inputs, labels = make_inputs(cities=600)
    assert roc_auc_score(labels, output(HGB + "Classifier", inputs)) > 0.7


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: make_pipeline(StandardScaler(), model)])
def test_the_stop_rows_decide_when_boosting_stops(wrap):
    model = wrap(HistGradientBoostingClassifier())
    flipped = replace(BINARY, y_stop=1 - BINARY.y_stop)
    assert fit(model, flipped).diagnostics["trees"] == 10 < fit(model).diagnostics["trees"]


def test_early_stopping_can_be_switched_off():
    assert (
        fit(HGB + "Classifier", params={"early_stopping": False, "max_iter": 60}).diagnostics["trees"] == 60
    )


def test_seeds_reach_nested_estimators_and_splitters():
    tree = DecisionTreeClassifier(max_features=1, max_depth=3)
    model = StackingClassifier([("tree", tree)], cv=KFold(2, shuffle=True))
    assert np.array_equal(output(model), output(model))


def test_a_fit_that_did_not_converge_says_so():
    assert [fit(LogisticRegression(max_iter=count)).diagnostics["unconverged"] for count in (1, 500)] == [
        1,
        0,
    ]


def test_xgboost_takes_categories_any_column_name_and_the_stop_rows():
    pytest.importorskip("xgboost")
    fitted = fit("xgboost.XGBClassifier", params={"max_depth": 3})
    assert roc_auc_score(LABELS, fitted.outputs["test"]) > 0.75
    assert fitted.diagnostics["trees"] < 50
    assert r2_score(VALUES, output("xgboost.XGBRegressor", REGRESSION, {"max_depth": 2})) > 0.1


@pytest.mark.parametrize(
    ("estimator", "params", "message"),
    [
        ("os.abort", {}, "not a scikit-learn estimator"),
        ("pathlib.Path", {}, "not a scikit-learn estimator"),
        ("SVC", {}, "with its module"),
        ("no_such_package.Model", {}, "Cannot import no_such_package"),
        ("sklearn.svm.SVCC", {}, "nearest is 'SVC'"),
        ("sklearn.pipeline.Pipeline", {}, "needs arguments"),
        ("sklearn.preprocessing.StandardScaler", {}, "makes no predictions"),
        ("sklearn.linear_model.Ridge", {}, "needs a classifier"),
        (LogisticRegression, {"C": -1}, "'C' parameter"),
        (LogisticRegression, {"C": object()}, "must be a number"),
        (LogisticRegression, {"random_state": 3}, "study's seed"),
    ],
)
def test_what_cannot_run_is_refused(estimator, params, message):
    with pytest.raises(InputError, match=message):
        fit(estimator, params=params)


def test_class_weights_and_tuples_reach_the_estimator_as_given():
    model = make_pipeline(MinMaxScaler(), LogisticRegression())
    params = {"logisticregression__class_weight": {0: 1, 1: 9}, "minmaxscaler__feature_range": (-1, 1)}
    assert output(model, params=params).mean() > output(model).mean() + 0.1


@pytest.mark.parametrize("text", [object, ["object", "string"]])
def test_a_selector_of_text_columns_finds_the_categories(text):
    def pipeline(kind):
        columns = make_column_transformer(
            (SimpleImputer(), make_column_selector(dtype_exclude=kind)),
            (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include=kind)),
        )
        return make_pipeline(columns, LogisticRegression())

    np.testing.assert_array_equal(output(pipeline(text)), output(pipeline("category")))


def test_a_model_without_probabilities_survives_stop_rows_of_one_class():
    inputs = replace(BINARY, y_stop=np.zeros_like(BINARY.y_stop))
    expected = roc_auc_score(LABELS, output("sklearn.svm.LinearSVC"))
    assert roc_auc_score(LABELS, output("sklearn.svm.LinearSVC", inputs)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("XGBRFClassifier", {"n_estimators": 20}),
        ("XGBClassifier", {"booster": "gblinear"}),
        ("XGBClassifier", {"tree_method": "exact"}),
    ],
)
def test_xgboosts_other_models_learn_from_categories(name, params):
    pytest.importorskip("xgboost")
    fitted = fit(f"xgboost.{name}", params=params)
    assert roc_auc_score(LABELS, fitted.outputs["test"]) > 0.75
    assert fitted.diagnostics["learnt"]


@pytest.mark.parametrize("name", ["early_stopping_rounds", "n_iter_no_change"])
def test_lightgbms_estimator_stops_on_the_stop_rows_when_asked(name):
    model = LGBMClassifier(n_estimators=500, **{name: 5})
    fitted = fit(model)
    assert roc_auc_score(LABELS, fitted.outputs["test"]) > 0.75
    flipped = fit(model, replace(BINARY, y_stop=1 - BINARY.y_stop))
    assert flipped.diagnostics["trees"] == 1 < fitted.diagnostics["trees"] < 100


@pytest.mark.parametrize("given", [{}, {"n_jobs": -1}, {"nthread": 4}])
def test_lightgbms_estimator_trains_on_one_thread(given, monkeypatch):
    threads, train = [], lightgbm.sklearn.train

    def counted(params, **rest):
        threads.append(params["num_threads"])
        return train(params, **rest)

    monkeypatch.setattr(lightgbm.sklearn, "train", counted)
    monkeypatch.setattr(lightgbm.sklearn, "_LGBMCpuCount", lambda only_physical_cores: 8)
    fit(make_pipeline(StandardScaler(), LGBMClassifier(n_estimators=2, **given)))
    assert threads == [1]


class Dice(ClassifierMixin, BaseEstimator):
    def fit(self, x, y):
        self.level_ = random.random()
        return self

    def predict_proba(self, x):
        return self.level_ * np.random.rand(len(x), 2)  # noqa: NPY002


def test_the_global_generators_follow_the_seed_and_are_left_as_found():
    learner, outputs = SklearnLearner({"estimator": Dice()}), []
    for callers_seed, seed in ((5, 1), (6, 1), (6, 2)):
        np.random.seed(callers_seed)  # noqa: NPY002
        random.seed(callers_seed)
        outputs.append(learner.fit(BINARY, {}, seed, 1).predict(BINARY.parts["test"]))
        assert np.random.rand() == np.random.RandomState(callers_seed).rand()  # noqa: NPY002
        assert random.random() == random.Random(callers_seed).random()
    assert np.array_equal(outputs[0], outputs[1])
    assert not np.array_equal(outputs[1], outputs[2])
