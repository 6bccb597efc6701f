import pytest

import lab
from lab.api.request import Request
from lab.api.run import prepare
from lab.core.space import Dimension
from lab.core.study import Trial
from lab.search.racing import race
from lab.search.rounds import Standing, Told
from tests.support import churn

DATA = {"data": churn(400), "target": "churned", "time": "signup_date"}


@pytest.mark.parametrize("study", ["table", "table-hgb", "table-linear", "table-compare"])
def test_the_table_studies_are_raced_and_make_a_model(study):
    resolved = Request(study).resolve()
    assert resolved.race and resolved.model and resolved.folds == "auto"


@pytest.mark.parametrize("target", ["churned", "monthly_spend"])
def test_every_family_fits_classes_and_numbers(tmp_path, target):
    small = {"n_estimators": 5, "max_iter": 5, "max_rounds": 5, "references": []}
    options = {"trials": 4, "repeats": 1, "folds": 1, "jobs": 1, "report": False, "quiet": True}
    results = lab.run("table-compare", **DATA | {"target": target}, set=small, out=tmp_path, **options)
    assert not results.run.failures
    assert [each.learner for each in results.run.samples[0].trials] == ["lightgbm", "hgb", "forest", "linear"]


def test_a_short_key_reaches_every_family_that_has_it():
    changes = {"learning_rate": 0.2, "patience": 7, "families.forest.params.max_features": 0.3, "gap": 3}
    study = Request("table-compare", set=changes | {"families.linear": None}).resolve()
    assert {name: each.params.get("learning_rate") for name, each in study.families.items()} == {
        "lightgbm": 0.2,
        "hgb": 0.2,
        "forest": None,
    }
    assert study.families["lightgbm"].learner["patience"] == 7 and study.data["gap"] == 3
    assert "max_features" not in study.families["forest"].space
    with pytest.raises(lab.InputError, match=r"families\.lightgbm\.params\.max_bin=9"):
        Request("table-compare", set={"max_bin": 9}).resolve()


def test_a_space_goes_to_the_family_that_it_names_and_an_estimator_replaces_them_all():
    study = Request("table-compare", space={"linear": {"alpha": [1.0, 2.0]}}).resolve()
    assert study.families["linear"].space["alpha"].choices == [1.0, 2.0]
    with pytest.raises(lab.InputError, match="under its family's name"):
        Request("table-compare", space={"alpha": [1.0]}).resolve()
    alone = Request("table-compare", estimator="sklearn.svm.SVC", space={"C": [1.0]}).resolve()
    assert list(alone.learners) == [""] and list(alone.space) == ["C"]


def test_a_grid_is_run_whole_or_names_the_ranges_that_it_cannot_list():
    space = {"num_leaves": [2, 4, 8, 16, 32, 64], "max_depth": [1, 2, 3, 4, 5]}
    assert len(prepare(Request("table", search="grid", space=space, **DATA)).trials) == 30
    with pytest.raises(lab.InputError, match="float range for learning_rate"):
        prepare(Request("table", search="grid", **DATA))


def test_a_range_follows_the_size_of_the_sample():
    leaves = Dimension(low=4, high=64, log=True, rows=2000, growth=0.5)
    assert [leaves.for_size(size).high for size in (1, 500, 2000, 32_000)] == [4, 32, 64, 256]
    plan = prepare(Request("table", size=125, trials=200, **DATA))
    assert max(trial.params["num_leaves"] for trial in plan.trials) == 16


def test_a_race_cuts_no_trial_before_any_has_a_score():
    rounds = race([Standing(Trial(number, {})) for number in range(10)], [1, 2])
    assert len(rounds.send([Told(float("nan"), {})] * len(next(rounds)))) == 10
