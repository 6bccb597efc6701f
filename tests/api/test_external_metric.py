"""A metric from outside the lab: its results are stored with the run, and replayed without it."""

import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn import metrics

import lab
from lab.api.stored import NothingFinishedError, read_run
from lab.store.store import Store
from tests.tables.test_labels import run, table

WITH_MODEL = {"model": 2, "references": ["untuned", "linear"]}


def squared_miss(y_true, y_pred, sample_weight=None):
    return np.average((y_true - y_pred) ** 2, weights=sample_weight)


def hits(y_true, y_pred):
    return np.mean(y_true == y_pred)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    return run(table("regression"), folder, True, WITH_MODEL, metric=squared_miss, trials=3, repeats=2)


def test_the_headline_and_references_equal_those_of_the_same_metric_of_our_own(own, tmp_path):
    twin = run(table("regression"), tmp_path, True, WITH_MODEL, metric="mse", trials=3, repeats=2)
    ours, theirs = twin.findings.main, own.findings.main
    assert theirs.winner.test.value == pytest.approx(ours.winner.test.value)
    assert theirs.winner.test.has_interval
    assert theirs.model.test.value == pytest.approx(ours.model.test.value)
    assert theirs.model.test.has_interval
    for role, reference in ours.references.items():
        gain = theirs.references[role].gain
        assert (gain.low, gain.high) == pytest.approx((reference.gain.low, reference.gain.high))
    np.testing.assert_allclose(own.trials["test_mean"], twin.trials["test_mean"])
    assert theirs.beats_baseline == ours.beats_baseline
    assert "is slow" in own.summary["samples"][0]["reasons"]["corrected"]


def test_a_new_process_gives_the_same_summary_without_the_function(own):
    code = (
        "import json, sys, lab; summary = lab.load(sys.argv[1]).summary; "
        "assert not any(name.startswith('tests') for name in sys.modules); print(json.dumps(summary))"
    )
    said = subprocess.run([sys.executable, "-c", code, own.folder], capture_output=True, check=True)
    assert json.loads(said.stdout) == json.loads(json.dumps(own.summary))


def test_a_run_that_has_not_ended_says_why_it_has_no_report(own):
    store = Store(own.folder)
    with pytest.raises(NothingFinishedError, match="stored when the run ends"):
        read_run(store, store.run(store.runs()[-1]) | {"ended": False})


def test_a_name_that_only_scikit_learn_has(tmp_path):
    run(table("regression"), tmp_path, metric="neg_median_absolute_error")
    rows = (results := lab.load(tmp_path)).outputs(0)
    expected = metrics.median_absolute_error(rows.label, rows.output)
    assert results.findings.main.winner.test.value == pytest.approx(expected)


def test_a_function_of_decisions_gets_a_threshold_and_must_take_weights(tmp_path):
    rows = (results := run(table("binary"), tmp_path, metric=hits)).outputs(0)
    assert results.findings.main.winner.test.value == pytest.approx(hits(rows.label, rows.output > 0.5))
    assert results.cells["threshold"][0] != 0.5
    with pytest.raises(lab.InputError, match="must take sample_weight"):
        run(table("binary"), tmp_path, True, metric=hits)
