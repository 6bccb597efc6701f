import pickle
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification, make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, make_scorer
from sklearn.model_selection import GroupKFold, RandomizedSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import lab
from lab import SearchCV

X, Y = make_classification(240, 6, random_state=0)
X3, Y3 = make_classification(240, 6, n_informative=4, n_classes=3, random_state=0)
XR, YR = make_regression(240, 6, noise=30, random_state=0)
WEIGHTS, GROUPS = np.random.default_rng(0).uniform(0.1, 3, 240), np.arange(240) // 6
C, ALPHA = {"C": stats.loguniform(1e-3, 10)}, {"alpha": stats.loguniform(1e-2, 1e3)}
PIPELINE = Pipeline([("scale", StandardScaler()), ("model", LogisticRegression())])
CHOICES = [
    {"scale": [MinMaxScaler(), "passthrough"], "model__C": C["C"]},
    {"model": [DecisionTreeClassifier(random_state=0)], "model__max_depth": [1, 3]},
]
CASES = {
    "words": (LogisticRegression(), C, X, np.array(["no", "yes"])[Y], {}, {}),
    "sparse": (LogisticRegression(), C, sparse.csr_matrix(X), Y, {"scoring": "roc_auc"}, {}),
    "classes": (LogisticRegression(), C, X3, Y3, {"scoring": "neg_log_loss", "return_train_score": True}, {}),
    "pipeline": (PIPELINE, CHOICES, pd.DataFrame(X).add_prefix("x"), pd.Series(Y), {}, {}),
    "weights": (Ridge(), ALPHA, XR, YR, {"scoring": "neg_mean_absolute_error"}, {"sample_weight": WEIGHTS}),
    "step weights": (PIPELINE, {"model__C": C["C"]}, X, Y, {}, {"model__sample_weight": WEIGHTS}),
    "groups": (Ridge(), ALPHA, XR, YR, {"cv": GroupKFold(3)}, {"groups": GROUPS}),
    "time": (Ridge(), ALPHA, XR, YR, {"cv": TimeSeriesSplit(3)}, {}),
    "two labels": (Ridge(), ALPHA, XR, np.c_[YR, -YR], {}, {}),
    "kernel": (SVC(kernel="precomputed"), C, X @ X.T, Y, {"scoring": make_scorer(fbeta_score, beta=2)}, {}),
    "function": (Ridge(), ALPHA, XR, YR, {"scoring": lambda model, x, y: -abs(model.coef_).sum()}, {}),
    "several": (LogisticRegression(), C, X, Y, {"scoring": ["f1", "roc_auc"], "refit": "f1"}, {}),
    "no labels": (KMeans(n_init=1, random_state=0), {"n_clusters": [2, 3, 4, 5]}, X, None, {}, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_changing_the_name_changes_no_number(case):
    estimator, space, x, y, options, params = CASES[case]
    ours, theirs = (
        kind(estimator, space, **{"n_iter": 3, "cv": 3, "random_state": 1} | options).fit(x, y, **params)
        for kind in (SearchCV, RandomizedSearchCV)
    )
    assert ours.cv_results_.keys() == theirs.cv_results_.keys() | {"n_splits"}
    for key in (key for key in theirs.cv_results_ if "_test_" in key or "_train_" in key):
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], rtol=1e-9, atol=1e-12)
    assert (ours.best_index_, repr(ours.best_params_)) == (theirs.best_index_, repr(theirs.best_params_))
    np.testing.assert_allclose(ours.score(x, y), theirs.score(x, y))
    assert (ours.predict(x) == theirs.predict(x)).all()
    low, high = ours.expected_score_interval_
    assert low <= ours.expected_score_ <= high
    assert low <= ours.best_score_ <= high


def test_a_race_gives_every_split_to_the_leaders_alone():
    x, y = make_regression(600, 60, noise=200, random_state=0)
    raced, whole = (SearchCV(Ridge(), ALPHA, random_state=0, race=race).fit(x, y) for race in (True, False))
    table = pd.DataFrame(raced.cv_results_).sort_values("rank_test_score")
    assert table["n_splits"].tolist() == [5] * 3 + [3] + [1] * 6
    assert table["split4_test_score"].notna().tolist() == [True] * 3 + [False] * 7
    assert (whole.cv_results_["n_splits"] == 5).all()
    assert raced.best_score_ == whole.cv_results_["mean_test_score"][raced.best_index_]


@pytest.mark.parametrize("scoring", ["accuracy", "f1_weighted"])
def test_the_expected_score_takes_the_luck_out_of_a_search_on_noise(scoring):
    found = []
    for rng in map(np.random.default_rng, range(3)):
        space = {"random_state": range(99)}
        search = SearchCV(DecisionTreeClassifier(max_features=1), space, n_iter=15, scoring=scoring, cv=3)
        search.set_params(random_state=0).fit(rng.normal(size=(120, 30)), np.arange(120) % 2)
        found.append((search.best_score_, search.expected_score_))
    best, expected = np.mean(found, axis=0)
    assert best > 0.55 and expected == pytest.approx(0.5, abs=0.05)  # two standard errors


def test_groups_stay_whole_without_a_splitter_that_says_so():
    rng = np.random.default_rng(0)
    groups = np.tile(np.arange(60), 4)
    x, y = rng.normal(size=(60, 3))[groups], rng.integers(2, size=60)[groups]
    search = SearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [30]}, n_iter=1)
    assert search.fit(x, y).best_score_ == 1
    assert search.fit(x, y, groups=groups).best_score_ < 0.7


def test_a_failed_candidate_ranks_last_or_raises_its_own_error():
    search = SearchCV(Ridge(), {"alpha": [-1.0, 1.0]}, n_iter=2, cv=2, error_score=7)
    with pytest.warns(FitFailedWarning, match="2 fits failed out of 4"):
        search.fit(XR, YR)
    assert search.best_params_ == {"alpha": 1.0} and search.cv_results_["mean_test_score"][0] == 7
    with pytest.raises(sklearn.utils._param_validation.InvalidParameterError):
        search.set_params(error_score="raise").fit(XR, YR)
    with pytest.raises(ValueError, match="All the 2 fits failed"):
        SearchCV(Ridge(), {"alpha": [-1.0]}, n_iter=1, cv=2).fit(XR, YR)
    with pytest.raises(ValueError, match="Only a LightGBM estimator"):
        SearchCV(Ridge()).fit(XR, YR)


def test_it_nests_pickles_reports_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    search = SearchCV(Ridge(), ALPHA, n_iter=3, cv=2, random_state=0)
    assert cross_val_score(search, XR, YR, cv=2).min() > 0.5
    again = pickle.loads(pickle.dumps(clone(search).fit(XR, YR)))
    assert not list(tmp_path.iterdir())
    assert again.write_report("out").summary["expected_score"] == pytest.approx(again.expected_score_)
    assert "selection bias" in (tmp_path / "out/report.html").read_text("utf-8")


def test_routed_weights_reach_workers_and_workers_change_no_number():
    with sklearn.config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        ours, theirs = (
            kind(model, ALPHA, n_iter=2, cv=2, random_state=0, n_jobs=jobs).fit(XR, YR, sample_weight=WEIGHTS)
            for kind, jobs in ((SearchCV, 2), (RandomizedSearchCV, 1))
        )
    assert ours.best_score_ == pytest.approx(theirs.best_score_, rel=1e-12)


def test_importing_the_lab_does_not_load_it():
    assert "SearchCV" in dir(lab)
    subprocess.run([sys.executable, "-c", "import sys, lab; assert 'sklearn' not in sys.modules"], check=True)


QUICK = {"cv": 2, "n_iter": 2, "error_score": "raise", "random_state": 0}
AS_RANDOMIZED_SEARCH = {
    "check_supervised_y_2d": "DataConversionWarning not caught",
    "check_requires_y_none": "Doesn't fail gracefully",
}


@parametrize_with_checks(
    [
        SearchCV(Ridge(), {"alpha": [0.1, 1.0]}, **QUICK),
        SearchCV(LogisticRegression(), {"C": [0.1, 1.0]}, **QUICK),
    ],
    expected_failed_checks=lambda estimator: AS_RANDOMIZED_SEARCH,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
