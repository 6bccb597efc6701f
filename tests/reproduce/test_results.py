import itertools
import json
import re
import sys

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

import lab
from lab.core.study_files import shipped
from lab.stats.estimate import Estimate
from reproduce import __main__ as command
from reproduce import suite
from reproduce.pages import RESULTS, expect, pages
from reproduce.published import Published, less
from reproduce.runs import REFERENCES, Reference, as_flights
from reproduce.verdicts import Claim

FILES = [path for each in REFERENCES for path in (RESULTS / each.name).rglob("*") if path.is_file()]


def test_the_pages_quote_the_committed_results():
    stale = [path.name for path, text in pages().items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "python -m reproduce --only"


@pytest.mark.parametrize("reference", REFERENCES, ids=lambda reference: reference.name)
def test_each_result_is_whole_and_comes_from_its_command(reference):
    run = Published(RESULTS / reference.name)
    assert run.summary["command"] == reference.command
    assert run.summary["budget"]["complete"]
    for at, sample in enumerate(run.samples):
        trials = run.trials(at)
        if "--folds" not in reference.command:  # each fold has its own winner and correlation
            assert trials["eval_mean"].max() == pytest.approx(sample["selected"]["eval"])
            assert trials["eval_mean"].corr(trials["test_mean"]) == pytest.approx(sample["pearson"])


def test_results_are_small_and_hold_no_store_or_local_path():
    assert sum(path.stat().st_size for path in FILES) < 15e6
    assert {path.suffix for path in FILES} == {".csv", ".json", ".md", ".png", ".tex"}
    texts = (path for path in FILES if path.suffix != ".png")
    assert [path for path in texts if re.search(r"[\s\"']/\w+/", path.read_text(encoding="utf-8"))] == []


def test_every_trading_study_has_a_result_on_real_data():
    trading = {
        name
        for name, path in shipped().items()
        if re.search(r'name = "(market|episodes|forex)"', path.read_text(encoding="utf-8"))
    }
    real = {each.study for each in REFERENCES if each.files or "stocks" in each.command}
    assert real >= trading != set()


@pytest.mark.parametrize(
    ("estimate", "bounds", "verdict"),
    [
        (Estimate(2, 1, 3), {"above": 0}, "holds"),
        (Estimate(2, 1, 3), {"below": 0}, "does not hold"),
        (Estimate(2, 1, 3), {"above": 3.5}, "does not hold"),
        (Estimate(2, -1, 5), {"above": 0}, "cannot tell"),
        (Estimate(-2, -5, 1), {"below": 0}, "cannot tell"),
        (Estimate(0, 0, 0), {"above": 0}, "cannot tell"),
        (Estimate(2), {"above": 0}, "cannot tell"),
        (Estimate(2, 1, 3), {"above": 0, "margin": 3.1}, "no effect that matters"),
        (Estimate(0, -1, 1), {"below": 0, "margin": 1.1}, "no effect that matters"),
        (Estimate(2, 1, 3), {"above": 0, "margin": 2.5}, "holds"),
        (Estimate(-1, -3, 1), {"above": 0, "margin": 2}, "cannot tell"),
        (Estimate(0, 0, 0), {"above": 0, "margin": 1}, "cannot tell"),
        (Estimate(2, 1, 3), {"above": 0, "strict": Estimate(2, -1, 5)}, "cannot tell"),
    ],
)
def test_a_claim_needs_the_whole_interval_on_one_side(estimate, bounds, verdict):
    assert Claim(estimate, **bounds).verdict == verdict


@pytest.mark.parametrize("value", [-0.9, -0.1, 0.05, 0.4, 2.0])
@pytest.mark.parametrize("margin", [0, 0.5])
def test_the_data_that_an_open_claim_needs_just_closes_it(value, margin):
    def claim(times):
        estimate = Estimate(value, value - 3 / times**0.5, value + 4 / times**0.5)
        return Claim(estimate, above=0, margin=margin)

    needed = claim(1).times_the_data
    assert claim(0.99 * needed).verdict == "cannot tell" != claim(1.01 * needed).verdict


def test_a_headline_is_refused_when_its_verdict_has_changed():
    with pytest.raises(SystemExit, match="rests on 'holds'"):
        expect(Estimate(1, -1, 3), "holds", above=0)


def test_flights_are_late_from_fifteen_minutes_and_keep_no_delay(tmp_path):
    times = pd.to_datetime(["2001-01-01 00:05", "2001-03-31 17:45"])
    given = {"date": times, "delay": [14, 15], "distance": 9, "origin": "LAS", "destination": "PHL"}
    pd.DataFrame(given).to_parquet(tmp_path / "flights.parquet")
    table = as_flights(tmp_path / "flights.parquet")
    assert table[["Late", "DepTime", "DayOfWeek", "DayofMonth"]].to_numpy().tolist() == [
        [0, 5, 1, 1],
        [1, 1745, 6, 31],
    ]
    assert "delay" not in table


def test_the_suites_longer_search_agrees_with_every_subset_of_trials(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(500, 3)), columns=[*"abc"])
    table.assign(target=table["a"] * table["b"] + rng.normal(size=500)).to_parquet(tmp_path / "t.parquet")
    small = {"TABLES": ["regression-t"], "NEEDS": ["t.parquet"], "SIZES": [200], "TRIALS": 6, "REPEATS": 1}
    for name, value in (small | {"FEWER_TRIALS": 2}).items():
        monkeypatch.setattr(suite, name, value)
    (row,) = suite.run(tmp_path, tmp_path, jobs=1).to_dict("records")
    trials = lab.load(tmp_path / "suite" / "regression-t-200", run=1).trials.sort_values("eval_mean")
    shorter = np.array([first for first, _ in itertools.combinations(trials["test_mean"], 2)])
    loss = trials["test_mean"].iloc[0]
    assert row["loss"] == pytest.approx(loss)
    assert row["longer"] == pytest.approx(1 - loss / shorter.mean())
    assert row["chance_longer_hurts"] == pytest.approx((shorter < loss).mean())


def test_a_difference_of_two_wilson_intervals_is_newcombes():
    first, second = (
        Estimate(k / n, *proportion_confint(k, n, method="wilson")) for k, n in [(9, 10), (3, 40)]
    )
    difference = less(first, second)
    expected = confint_proportions_2indep(9, 10, 3, 40, method="newcomb")
    assert (difference.low, difference.high) == pytest.approx(expected)


def test_a_parameters_effect_is_found_beside_one_that_goes_with_it(tmp_path):
    rng = np.random.default_rng(0)
    leaves = rng.choice([10, 20], 400)
    rate = np.where(rng.random(400) < leaves / 25, 0.1, 0.3)
    score = 0.01 * (leaves == 20) + rate + rng.normal(0, 0.005, 400)
    trials = pd.DataFrame({"size": 9, "draw": 0, "leaves": leaves, "rate": rate, "test_mean": score})
    trials.to_csv(tmp_path / "trials.csv")
    sample = {"size": 9, "draw": 0, "selected": {"params": {"leaves": 10, "rate": 0.1}}}
    (tmp_path / "summary.json").write_text(json.dumps({"samples": [sample]}))
    effect = Published(tmp_path).effect("test_mean", "leaves", 20, over=10)
    assert 0.008 < effect.low < 0.01 < effect.high < 0.012


def test_reproduce_publishes_resumes_and_names_absent_files(tmp_path, monkeypatch, capsys):
    options = {"size": 500, "trials": 2, "repeats": 1, "set": {"data.rows": 2_000}}
    references = [Reference("tiny", "synthetic", "", options), Reference("coins", "ppo", "", {}, ["btc.csv"])]
    monkeypatch.setattr(command, "REFERENCES", references)
    monkeypatch.setattr(command, "NAMES", ["tiny", "coins"])
    monkeypatch.setattr(command, "RESULTS", tmp_path)
    monkeypatch.setattr("reproduce.pages.RESULTS", tmp_path)
    monkeypatch.setattr(sys, "argv", ["reproduce", "--data", str(tmp_path), "--jobs", "1"])
    published = []
    for work in ("4 to fit", "nothing to fit"):
        with pytest.raises(SystemExit, match=r"coins needs .*btc.csv"):
            command.main()
        said = capsys.readouterr().out
        assert work in said
        assert "The pages are left as they were" in said
        published.append({path: path.read_bytes() for path in (tmp_path / "tiny").rglob("*.*")})
    assert published[0] == published[1]
    assert tmp_path / "tiny" / "figures" / "test-against-eval.png" in published[0]
    assert not any(str(tmp_path).encode() in content for content in published[0].values())
