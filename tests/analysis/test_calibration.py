"""The calibration's own parts. How often intervals cover takes too many studies for a test."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.calibration.__main__ import read, simulate
from benchmarks.calibration.checks import COVERS, FALSE, FOUND, alarm, covers
from benchmarks.calibration.scenarios import SCENARIOS
from benchmarks.calibration.tally import Rate, rates
from benchmarks.calibration.worlds import Stocks
from lab.core.registry import LEARNERS
from lab.stats.estimate import Estimate

BY_NAME = {scenario.name: scenario for scenario in SCENARIOS}


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(LEARNERS, "paths", dict(LEARNERS.paths))


@pytest.mark.parametrize("name", ["walks", "classes", "threshold-weights", "raced", "tpe", "rules", "agents"])
def test_each_kind_of_scenario_gives_intervals_near_its_truths(name):
    intervals = [each for each in BY_NAME[name].run(0).values() if each.get("truth") is not None]
    assert intervals
    for each in intervals:
        assert abs(each["value"] - each["truth"]) <= each["high"] - each["low"] + 1e-12


def test_the_gains_of_a_search_that_is_not_raced_are_left_to_other_seeds():
    outcomes = BY_NAME["seeds"].run(0)
    assert {each["truth"] for each in outcomes.values()} == {None}
    assert outcomes["tuning gain"]["low"] < outcomes["tuning gain"]["high"]


def test_the_stand_in_can_be_fooled_by_overlapping_labels():
    """Without the dates, nothing keeps neighbouring days apart, and the truth is still 0.5."""
    blind = replace(BY_NAME["walks"], options={"drop": ["ticker", "date"]})
    assert all(blind.run(seed)["edge"]["sounded"] for seed in range(2))


def test_a_planted_signal_has_the_stated_strength():
    world, rng = Stocks(400, 500, 21, signal=0.35), np.random.default_rng(0)
    expected = 2 * (0.25 + np.arcsin(0.35 / np.sqrt(2)) / np.pi)  # of a normal score, against a normal's sign
    for rows in (world.table(rng), world.fresh(50_000, rng)):
        assert roc_auc_score(rows["y"], rows["x_signal"]) == pytest.approx(expected, abs=0.01)


def test_an_open_end_covers_and_a_study_without_an_interval_does_not_count():
    estimates = [Estimate(1, 0, 2), Estimate(1, 0, None), Estimate(1, 0, 4), Estimate(1), Estimate(3, 3, 3)]
    studies = {
        seed: {"score": covers(each, 3), "edge": alarm(seed == 0)} for seed, each in enumerate(estimates)
    }
    assert rates(studies) == [Rate("score", COVERS, 2, 3), Rate("edge", FALSE, 1, 5)]


def test_a_procedures_truth_leaves_out_the_study_that_it_judges():
    studies = {seed: {"gain": covers(Estimate(0, -0.1, 0.1))} for seed in range(20)}
    studies[0] = {"gain": covers(Estimate(1, 0.04, 2))}  # it would cover a mean that it had a part in
    studies[50] = studies[1]  # alone on its table
    assert rates(studies) == [Rate("gain", COVERS, 19, 20)]


@pytest.mark.parametrize(
    ("kind", "hits", "missed"),
    [
        (COVERS, 355, False),
        (COVERS, 350, True),
        (COVERS, 400, True),
        (FALSE, 38, False),
        (FALSE, 40, True),
        (FOUND, 300, True),
    ],
)
def test_a_miss_needs_the_binomial_interval_to_exclude_the_target(kind, hits, missed):
    assert Rate("", kind, hits, 400).missed is missed


def test_a_run_resumes_in_rounds(tmp_path):
    path, scenarios = tmp_path / "outcomes.jsonl", [BY_NAME["noise"], BY_NAME["near-perfect"]]
    simulate(scenarios[:1], range(1), path, minutes=9)
    simulate(scenarios, range(2), path, minutes=9)
    lines = [(line["scenario"], line["seed"]) for line in map(json.loads, path.read_text().splitlines())]
    assert lines == [("noise", 0), ("near-perfect", 0), ("noise", 1), ("near-perfect", 1)]
    assert [*read(path, range(1))["noise"]] == [0]
