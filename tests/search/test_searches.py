from types import SimpleNamespace

import numpy as np
import optuna
import pandas as pd
import pytest
from scipy import stats

import lab
from lab.core.space import Dimension
from lab.search.racing import rungs
from tests.support import CheapLearner


def scores(results):
    return results.cells.drop(columns="seconds")


@pytest.mark.parametrize(
    ("repeats", "steps"), [(1, [1]), (2, [1, 2]), (3, [1, 3]), (10, [1, 3, 10]), (20, [1, 3, 9, 20])]
)
def test_rungs(repeats, steps):
    assert rungs(repeats) == steps


@pytest.mark.parametrize(("metric", "sign"), [("auc", 1), ("brier", -1)])
def test_a_race_is_the_full_block_replayed_by_a_plain_loop(cheap_run, fits, metric, sign):
    raced = cheap_run(trials=25, repeats=10, race=True, metric=metric)
    assert len(fits) == 25 + 10 * 2 + 4 * 7
    assert raced.summary["budget"]["complete"]
    assert raced.trials[["eval_mean", "test_mean"]].notna().all(axis=None)
    block = sign * cheap_run(trials=25, repeats=10, metric=metric).cells.pivot(
        index="trial", columns="repeat", values="eval"
    )
    alive, reached = block.index, pd.Series(1, block.index)
    for seen, kept, upto in ((1, 10, 3), (3, 4, 10)):
        alive = block.loc[alive].iloc[:, :seen].mean(axis=1).nlargest(kept).index
        reached[alive] = upto
    assert raced.trials["repeats"].tolist() == reached.tolist()
    assert raced.summary["samples"][0]["selected"]["trial"] == block.loc[alive].mean(axis=1).idxmax()


@pytest.mark.parametrize("search", ["random", "tpe"])
def test_a_kill_between_rungs_changes_no_number(cheap_run, monkeypatch, tmp_path, search):
    options = {"trials": 14, "repeats": 5, "race": True, "search": search}
    whole, calls = scores(cheap_run(**options, out=tmp_path / "whole")), iter(range(999))

    def interrupt(params):
        if next(calls) in (5, 26):
            raise KeyboardInterrupt

    monkeypatch.setattr(CheapLearner, "before_fit", staticmethod(interrupt))
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            cheap_run(**options)
        assert not lab.load(tmp_path / "out").summary["budget"]["complete"]
    pd.testing.assert_frame_equal(scores(cheap_run(**options)), whole)


def test_tpe_moves_towards_what_scores_well_and_leaves_optunas_log_alone(cheap_run):
    space, level = {"noise": {"low": 0.0, "high": 3.0}}, optuna.logging.get_verbosity()
    late = {
        search: cheap_run(search=search, trials=32, space=space, metric="brier").trials["noise"][16:].median()
        for search in ("random", "tpe")
    }
    assert late["tpe"] < late["random"] / 2
    assert optuna.logging.get_verbosity() == level


def test_references_are_fitted_beside_the_search_and_stay_out_of_it(cheap_run, fits):
    results = cheap_run(set={"references": ["untuned", "linear"]})
    assert fits[8:] == [{"shrink": 1.0, "noise": 0.0}] * 2
    assert len(results.trials) == 4
    references = results.run.samples[0].folds[0].references
    assert {role: fold.cells for role, fold in references.items()} == {"untuned": 2, "linear": 1}


def test_families_take_turns_and_each_keeps_its_best_trial_in_a_race(cheap_run):
    families = {
        name: {
            "learner": {"name": "cheap"},
            "params": {"noise": noise},
            "space": {"shrink": {"low": 1.0, "high": 9.0}},
        }
        for name, noise in (("good", 0.0), ("bad", 30.0))
    }
    results = cheap_run(
        set={"learner": None, "space": None, "families": families}, trials=12, repeats=3, race=True
    )
    fold = results.run.samples[0].folds[0]
    assert [trial.learner for trial in fold.trials] == ["good", "bad"] * 6
    assert (fold.reached[1::2] == 3).sum() >= 1


def test_a_list_of_trials_is_run_as_it_is(cheap_run):
    listed = [{"shrink": shrink} for shrink in (1.0, 2.0, 3.0, 4.0, 5.0)]
    assert cheap_run(trials=listed).trials["shrink"].tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("given", "twin"),
    [
        (stats.loguniform(0.01, 10), stats.loguniform(0.01, 10)),
        (stats.uniform(0.5, scale=0.25), stats.uniform(0.5, 0.25)),
        (stats.randint(2, 9), stats.randint(2, 9)),
        (optuna.distributions.FloatDistribution(0.01, 10, log=True), stats.loguniform(0.01, 10)),
        (optuna.distributions.IntDistribution(2, 8), stats.randint(2, 9)),
        (optuna.distributions.IntDistribution(0, 20, step=5), SimpleNamespace(ppf=lambda q: 5 * int(5 * q))),
        (
            optuna.distributions.FloatDistribution(0, 1, step=0.25),
            SimpleNamespace(ppf=lambda q: int(5 * q) / 4),
        ),
        (optuna.distributions.CategoricalDistribution([7, 8]), stats.randint(7, 9)),
    ],
)
def test_a_space_takes_scipys_and_optunas_distributions(given, twin):
    dimension = Dimension.model_validate(Dimension.model_validate(given).model_dump())
    for quantile in np.random.default_rng(0).random(20):
        assert dimension.at(quantile) == pytest.approx(twin.ppf(quantile), rel=1e-5)


def test_later_rungs_keep_a_quarter(cheap_run):
    repeats = cheap_run(trials=100, repeats=20, race=True, size=300).cells.groupby("trial").size()
    assert repeats.value_counts().to_dict() == {1: 60, 3: 24, 9: 12, 20: 4}
