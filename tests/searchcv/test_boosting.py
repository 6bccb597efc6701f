import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn.metrics import log_loss, roc_auc_score

from lab import SearchCV
from lab.searchcv.boosting import (
    Stopping,
    StoppingClassifier,
    StoppingRegressor,
    default_candidates,
    table_study,
)
from lab.searchcv.portfolio import PERCENTILES, portfolio

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=900), "b": pd.Categorical(RNG.choice(["p", "q", "r", None], 900))})
SIGNAL = (X["a"] + 2 * (X["b"] == "q") + RNG.normal(size=900) / 2).to_numpy()
WORDS = np.where(SIGNAL > 1, "yes", "no")
QUICK = {"n_iter": 3, "cv": 2, "random_state": 0}


@pytest.mark.parametrize("labels", [WORDS, np.digitize(SIGNAL, [0, 1.5]) * 10])
def test_a_classifier_needs_no_space_and_predicts_with_its_best_trials(labels):
    search = SearchCV(LGBMClassifier(n_jobs=1), scoring="neg_log_loss", **QUICK).fit(X[:400], labels[:400])
    search, new = pickle.loads(pickle.dumps(search)), X[400:]
    members = search.model_.members_
    assert members[0] is search.best_estimator_ and isinstance(members[0], LGBMClassifier)
    assert members[0].num_leaves == search.best_params_["num_leaves"]
    assert members[0].n_estimators > search.best_params_["n_estimators"]
    assert members[0].learning_rate < search.best_params_["learning_rate"]
    chances = search.predict_proba(new)
    shares = zip(search.model_.weights, members, strict=True)
    np.testing.assert_allclose(chances, sum(weight * each.predict_proba(new) for weight, each in shares))
    assert (search.predict(new) == labels[400:]).mean() > 0.7
    assert search.score(new, labels[400:]) == pytest.approx(-log_loss(labels[400:], chances))
    assert abs(search.expected_score_ - search.score(new, labels[400:])) < 0.2


def test_a_ranking_score_is_that_of_the_average():
    search = SearchCV(LGBMClassifier(n_jobs=1), scoring="roc_auc", **QUICK).fit(X, WORDS)
    assert search.score(X, WORDS) == pytest.approx(roc_auc_score(WORDS, search.predict_proba(X)[:, 1]))


@pytest.mark.parametrize("rows", [60, 2_000, 1_000_000])
def test_the_portfolio_sets_every_dimension_of_the_space_and_stays_inside_it(rows):
    space = table_study().for_size(rows).space
    for params in portfolio(space):
        assert params.keys() == space.keys() and all(space[name].holds(params[name]) for name in space)


def test_only_the_candidates_after_the_portfolio_depend_on_the_seed():
    count = len(PERCENTILES)
    one, other = (default_candidates(LGBMRegressor(), 2_000, count + 5, seed) for seed in (0, 1))
    assert len(one) == count + 5 and one[:count] == other[:count] and one[count] != other[count]
    assert default_candidates(LGBMRegressor(), 2_000, 3, 0) == one[:3]


def test_no_candidate_is_tried_twice_when_little_is_left_to_search():
    fixed = {name: each.at(0.3) for name, each in table_study().space.items() if name != "extra_trees"}
    model = LGBMRegressor(**fixed)
    assert default_candidates(model, 2_000, 10, 0) == [{"extra_trees": False}, {"extra_trees": True}]


@pytest.mark.parametrize("scoring", ["neg_root_mean_squared_error", "r2"])
def test_the_blend_weighs_candidates_that_err_in_opposite_ways_and_drops_a_poor_one(scoring):
    """The labels are skewed, so their mean lies between two quantiles, and far from a third."""
    labels = np.random.default_rng(1).exponential(size=900)
    model = LGBMRegressor(objective="quantile", num_leaves=2, n_jobs=1)
    search = SearchCV(model, {"alpha": [0.999, 0.4, 0.85]}, scoring=scoring, **QUICK).fit(X, labels)
    assert [member.alpha for member in search.model_.members_] == [0.4, 0.85]
    assert search.model_.weights == pytest.approx([4 / 6, 2 / 6])  # of 0.51 and 1.90, for a mean of 1
    assert search.predict(X).mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("scoring", ["accuracy", "f1_weighted"])
def test_without_outputs_to_weigh_the_best_three_count_alike(scoring):
    search = SearchCV(LGBMClassifier(n_jobs=1), scoring=scoring, **QUICK | {"n_iter": 4}).fit(X, WORDS)
    assert search.model_.weights == pytest.approx([1 / 3] * 3)
    assert search.best_estimator_.num_leaves == search.best_params_["num_leaves"]


@pytest.mark.parametrize(("searched", "refitted"), [(0.06, 0.03), (0.12, 0.04), (0.5, 0.1)])
def test_a_refit_lowers_a_high_rate_further(searched, refitted):
    search = SearchCV(LGBMRegressor(num_leaves=3, n_jobs=1), {"learning_rate": [searched]}, n_iter=1, cv=2)
    assert search.fit(X, SIGNAL).best_estimator_.learning_rate == pytest.approx(refitted)


def test_what_the_estimator_sets_is_kept():
    model = LGBMRegressor(min_data_in_leaf=7, n_estimators=12, learning_rate=0.05, objective="l1", n_jobs=1)
    search = SearchCV(model, **QUICK).fit(X, SIGNAL)
    assert not {"min_child_samples", "learning_rate"} & search.best_params_.keys()
    best = search.best_estimator_
    assert (best.n_estimators, best.objective, best.min_data_in_leaf) == (12, "l1", 7)


def test_weights_reach_the_fits_and_the_scores():
    spoilt = np.arange(900) % 2 == 0
    search = SearchCV(LGBMRegressor(n_jobs=1), {"num_leaves": [4, 6, 8]}, **QUICK)
    search.fit(X, SIGNAL + 50 * spoilt, sample_weight=1.0 - spoilt)
    assert search.best_params_.keys() == {"num_leaves"}
    assert search.best_score_ > 0.7 and search.score(X, SIGNAL) > 0.7


def test_a_scorer_that_is_a_function_sees_the_columns():
    def scorer(model, x, y):
        return -np.abs(model.predict(x) - y)[x["b"] == "q"].mean()

    assert -0.6 < SearchCV(LGBMRegressor(n_jobs=1), scoring=scorer, **QUICK).fit(X, SIGNAL).best_score_ < 0


@pytest.mark.parametrize(
    ("space", "x"),
    [({"n_estimators": [3, 4, 5]}, X), ({"num_leaves": [2, 3, 4]}, sparse.csr_matrix(X[["a"]]))],
)
def test_what_the_fast_path_cannot_do_is_fitted_as_given(space, x):
    search = SearchCV(LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1), space, **QUICK).fit(x, SIGNAL)
    assert search.model_ is search.best_estimator_ and search.best_estimator_.learning_rate == 0.1


@pytest.mark.parametrize(("kind", "labels"), [(StoppingRegressor, SIGNAL + 1e9), (StoppingClassifier, WORDS)])
def test_few_rows_and_many_are_predicted_alike(kind, labels):
    model, x = kind({}, {}).fit(X[["a"]].to_numpy(), labels), np.linspace(-2, 2, 1_000)[:, None]
    np.testing.assert_allclose(model._output(x[:50]), model._output(x)[:50], rtol=0, atol=1e-5)


@pytest.mark.parametrize("ordered", [False, True])
def test_categories_are_split_as_the_estimator_would(ordered):
    x = pd.DataFrame({"level": pd.Categorical(np.arange(900) % 3, ordered=ordered)})
    stump, labels = {"num_leaves": [2], "learning_rate": [1.0]}, (x["level"] == 1).to_numpy(float)
    model = LGBMRegressor(n_estimators=1, n_jobs=1, verbose=-1)
    ours = SearchCV(model, stump, n_iter=1, cv=2).fit(x, labels)
    assert ours.best_score_ == pytest.approx(ours.score(x, labels), abs=0.02)


def test_stop_rows_are_whole_groups_or_the_latest_rows():
    groups, labels = np.arange(200) % 40, np.zeros(200)
    stop = Stopping()._stop_rows(labels, groups)
    assert stop.sum() == 20 and not set(groups[stop]) & set(groups[~stop])
    assert np.flatnonzero(Stopping(in_time=True)._stop_rows(labels, None)).tolist() == list(range(180, 200))
