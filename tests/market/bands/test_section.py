import pytest

import lab

SMALL = {"data.source": "random-walk", "data.bars": 1_200, "task.days": 80, "learner.runs": 2}


def run(folder, **changes):
    return lab.run(
        "quartile-bands",
        trials=14,
        repeats=2,
        set=SMALL | changes,
        jobs=1,
        out=folder,
        report=False,
        quiet=True,
    )


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run(tmp_path_factory.mktemp("bands"))


def test_each_policy_shows_its_best_trial_on_eval_beside_buy_and_hold(results):
    *policies, holding = results.summary["bands"]["policies"]
    trials = results.trials.sort_values("eval_mean", ascending=False, kind="stable").drop_duplicates("policy")
    assert [row["trial"] for row in policies] == list(trials["trial"])
    assert [row["test"]["value"] for row in policies] == pytest.approx(list(trials["test_mean"]))
    assert holding["policy"] == "buy-and-hold"
    for row in policies:
        assert row["over_holding"]["value"] == pytest.approx(row["test"]["value"] - holding["test"]["value"])


def test_a_duel_compares_the_best_fit_gains_with_and_without_chance(results):
    cells = results.cells.merge(results.trials[["trial", "policy"]])
    best = cells.groupby(["policy", "trial"])[["fit", "twin_fit"]].mean().groupby("policy").max()
    duels = results.summary["bands"]["determinism"]
    assert {duel["policy"] for duel in duels} == set(best.index) - {"thresholds"}
    for duel in duels:
        assert [duel["fit"], duel["twin_fit"]] == pytest.approx(list(best.loc[duel["policy"]]))
        assert set(duel["twin_chances"].values()) <= {0, 1}


def test_the_other_split_is_what_a_run_under_it_selects(tmp_path):
    certain = {"space": {"policy": ["thresholds"], "buy_at": [0.3, 1, 2], "sell_at": [0.5, 1.5]}}
    disjoint = run(tmp_path / "disjoint", **certain)
    published = run(tmp_path / "published", **certain, **{"task.split": "published"})
    selected = published.findings.main.selected
    assert "no forecast" in published.verdict[0] and "task.split=disjoint" in published.verdict[-1]
    assert "Expect" in disjoint.verdict[0] and "rely on this policy to beat" in disjoint.verdict[-1]
    splits = disjoint.summary["bands"]["splits"]
    assert splits["published"]["trial"] == selected.trial
    assert splits["published"]["test"]["value"] == pytest.approx(selected.test.value)
    assert splits["published"]["shared"] == pytest.approx(78 / 179)
    assert splits["disjoint"]["shared"] == 0
    assert "bands-splits" in disjoint.tables


def test_averaging_gains_exactly_nothing_where_the_score_is_linear(tmp_path):
    results = run(tmp_path, space={"policy": ["baskets2"], "p1": [0.1, 0.3, 0.5]})
    (sample,) = results.summary["samples"]
    assert results.cells["test"].nunique() == len(results.cells)
    assert [sample["gap"]["bagging"], *sample["intervals"]["gap.bagging"]] == [0, 0, 0]
