import itertools
import json
import tomllib

import numpy as np
import optuna
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_regression
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV, RepeatedKFold, ShuffleSplit

import lab
from lab.audits.best_trials import study_fragment
from lab.audits.fold_scores import bbc_f
from lab.report import page

X, Y = make_regression(120, 8, noise=60, random_state=0)
GRID = {"alpha": [0.1, 1, 30.0, 300.0], "fit_intercept": [True, False], "max_iter": [None]}
SCORES = np.random.default_rng(0).normal(0.7, 0.02, (20, 5))
FOLDS = pd.DataFrame(SCORES).add_prefix("fold_").assign(depth=range(2, 22))
optuna.logging.set_verbosity(optuna.logging.ERROR)


@pytest.fixture
def audit(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_draw", lambda plot, label, formats: dict.fromkeys(formats, b""))
    return lambda files, **options: lab.audit(files, **{"out": tmp_path / "out"} | options)


def sample(result):
    return result.summary["samples"][0]


def test_the_correction_agrees_with_a_plain_loop_over_every_resample():
    scores, left_out = SCORES[:8], []
    variances = []
    for drawn in itertools.product(range(5), repeat=5):
        if rest := [fold for fold in range(5) if fold not in drawn]:
            winner = max(scores, key=lambda row: sum(row[fold] for fold in drawn))
            left_out.append(np.mean(winner[rest]))
            variances.append(np.var(winner, ddof=1))
    found = bbc_f(scores)
    assert found.value == pytest.approx(np.mean(left_out), abs=4 * np.std(left_out) / 1000**0.5)
    assert found.high - found.value == pytest.approx(2.776 * (np.mean(variances) / 5) ** 0.5, rel=0.05)


@pytest.mark.parametrize("folds", [5, 10])
@pytest.mark.parametrize("signal", [0.0, 0.5, 2.0])
@pytest.mark.parametrize("shared", [0.0, 1.0])
def test_the_corrected_interval_covers_the_winners_true_score(folds, signal, shared):
    rng, covered, errors = np.random.default_rng(1), [], []
    for _ in range(400):
        truth = signal * rng.normal(size=50)
        scores = truth[:, None] + rng.normal(size=(50, folds)) + shared * rng.normal(size=folds)
        found, true = bbc_f(scores), truth[scores.mean(axis=1).argmax()]
        covered.append(found.low <= true <= found.high)
        errors.append(found.value - true)
    assert np.mean(covered) >= 0.91
    assert np.mean(errors) < 0.1  # uncorrected, noise gives 0.7 to 1.0


@given(st.integers(0, 1000), st.sampled_from([0.5, 4.0]), st.floats(-5, 5))
@settings(max_examples=15, deadline=None, derandomize=True)
def test_the_correction_follows_the_scale_of_the_scores(seed, scale, shift):
    scores = np.random.default_rng(seed).normal(size=(6, 5))
    assert bbc_f(scale * scores + shift).value == pytest.approx(scale * bbc_f(scores).value + shift)


@pytest.mark.parametrize("kept_as", ["steps", "attributes", "list", "curve"])
def test_an_optuna_study_is_taken_as_it_is(audit, kept_as):
    def objective(trial):
        trial.suggest_int("depth", 1, 9), trial.suggest_categorical("kind", ["1", None, True])
        scores = SCORES[trial.number]
        for fold, score in enumerate(scores):
            if kept_as in ("steps", "curve"):
                trial.report(score, fold)
            elif kept_as == "attributes":
                trial.set_user_attr(f"fold_{fold}", score)
        if kept_as == "list":
            trial.set_user_attr("scores", list(scores))
        if trial.number < 3:
            raise optuna.TrialPruned if trial.number else ValueError
        return scores[-1] if kept_as == "curve" else scores.mean()

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, 20, catch=ValueError)
    result = audit(study)
    assert result.summary["left_out"] == {"pruned": 2, "fail": 1}
    assert (result.summary["higher_is_better"], result.summary["adaptive"]) == (False, False)
    assert sample(result)["selected"]["trial"] == study.best_trial.number
    assert repr(result.best_trials(1)) == repr([study.best_params])
    expected = None if kept_as == "curve" else pytest.approx(-bbc_f(-SCORES[3:]).value)
    assert sample(result)["corrected"] == expected
    with pytest.raises(lab.InputError, match="minimised 'value'"):
        audit(study, minimize=False)


def test_what_has_no_one_winner_stops(audit):
    for source, message in [
        (optuna.create_study(directions=["minimize", "maximize"]), "2 objectives"),
        (optuna.create_study(), "no complete trial"),
        (GridSearchCV(Ridge(), GRID), "Fit the search"),
        (3, "cannot be audited"),
    ]:
        with pytest.raises(lab.InputError, match=message):
            audit(source)


@pytest.mark.parametrize(
    ("search", "interval"),
    [
        (GridSearchCV(Ridge(), GRID, return_train_score=True), True),
        (GridSearchCV(Ridge(), GRID, scoring=["r2", "neg_max_error"], refit="neg_max_error"), True),
        (HalvingGridSearchCV(Ridge(), GRID, random_state=0), True),
        (GridSearchCV(Ridge(), GRID, cv=RepeatedKFold(n_splits=2, n_repeats=3, random_state=0)), False),
        (GridSearchCV(Ridge(), GRID, cv=ShuffleSplit(5, random_state=0)), False),
    ],
)
def test_a_fitted_search_is_taken_as_it_is(audit, tmp_path, search, interval):
    result = audit(search.fit(X, Y))
    found = json.loads((tmp_path / "out/summary.json").read_text())["samples"][0]
    assert (found["selected"]["trial"], found["selected"]["eval"]) == (search.best_index_, search.best_score_)
    assert repr(result.best_trials(2)[0]) == repr(search.best_params_)
    assert found["corrected"] == pytest.approx(search.best_score_, rel=0.1)
    assert ("corrected" in found["intervals"]) == interval


def test_a_file_of_folds_alone_gives_the_corrected_score(audit, tmp_path):
    FOLDS.to_csv(tmp_path / "folds.csv", index=False, sep=";", decimal=",")
    found = sample(audit(tmp_path / "folds.csv", minimize=False))
    assert found["corrected"] == pytest.approx(bbc_f(SCORES).value)
    assert list(found["selected"]["params"]) == ["depth"]
    tested = audit(FOLDS.assign(auc=SCORES.mean(axis=1).round(3), test=SCORES[:, 0]), eval="auc")
    assert sample(tested)["corrected"] == pytest.approx(found["corrected"])
    other = sample(audit(FOLDS.assign(auc=SCORES.max(axis=1)), eval="auc"))
    assert "do not average" in other["reasons"]["corrected"]


def test_one_score_a_trial_still_reports_and_says_what_is_missing(audit, tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text("params.depth,params.share,auc,run\n3,sqrt,0.7,a\n,0.5,0.9,a\n5,None,0.8,a\n4,1,0.6,b\n")
    result = audit(path, eval="auc", draw="run")
    assert sample(result)["selected"]["test"] is sample(result)["corrected"] is None
    assert all(words in " ".join(result.verdict) for words in ("each fold", "--test COL", "best_trials"))
    assert (tmp_path / "out/figures/search-progress.png").exists()
    assert result.trials["test_rank"].isna().all()
    assert repr(result.best_trials(2)) == repr([{"share": 0.5}, {"depth": 5, "share": None}])


def test_the_best_trials_run_as_a_study(audit, cheap_run):
    best = audit(pd.DataFrame({"shrink": [1.0, 5.0, 2.0], "auc": [0.6, 0.8, 0.7]}), eval="auc").best_trials(2)
    assert cheap_run(trials=best).trials["shrink"].tolist() == [5, 2]
    params = {"a.b": [1, 2], "c": 'say "x"', "d": True, "e": 1e-7}
    assert tomllib.loads(study_fragment({3: params})) == {"named": {"trial-3": params}}
    assert study_fragment({3: {"depth": None}}) == ""


def test_the_sweep_of_a_tpe_search_follows_its_order(audit):
    def objective(trial):
        score = -sum((trial.suggest_float(name, -1, 1) - 0.3) ** 2 for name in "abc")
        trial.set_user_attr("test", score)
        return score

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(objective, 60)
    table = study.trials_dataframe()
    so_far = table["value"].cummax()
    for source in (study, table, table.filter(regex="value|params|test")):
        sweep = audit(source, test="user_attrs_test", minimize=False).tables["trial-sweep"]
        assert sweep["Selected test"].tolist() == pytest.approx(so_far.tolist())
    shuffled = table.filter(regex="value|params|test").sample(frac=1, random_state=0)
    assert not audit(shuffled, test="user_attrs_test", minimize=False).summary["adaptive"]
