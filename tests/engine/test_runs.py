import shutil
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import lab
from lab.api.stored import largest_whole_study
from lab.tables import task
from tests.support import CheapLearner, churn


def scores(results):
    return results.cells.drop(columns="seconds")


def fail_on(monkeypatch, calls, error):
    """Make the fits with these numbers (from 0) raise."""
    seen = []

    def before_fit(params):
        seen.append(params)
        if len(seen) - 1 in calls:
            raise error

    monkeypatch.setattr(CheapLearner, "before_fit", staticmethod(before_fit))
    return seen


def test_a_rerun_fits_nothing_and_more_repeats_or_trials_fit_only_the_new_cells(cheap_run, fits):
    first = scores(cheap_run(repeats=3))
    assert len(fits) == 12
    cheap_run(repeats=3)
    assert len(fits) == 12
    cheap_run(repeats=5)
    assert len(fits) == 20
    longer = scores(cheap_run(trials=6, repeats=5))
    assert len(fits) == 30
    pd.testing.assert_frame_equal(longer.query("trial < 4 and repeat < 3").reset_index(drop=True), first)


def test_the_full_budget_reuses_the_quick_cells(cheap_run, fits):
    cheap_run()
    assert len(cheap_run(full=True).cells) == len(fits) == 18


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"size": 500},
        {"drop": "age"},
        {"control": "shuffled"},
        {"data": churn(seed=1)},
        {"set": {"test_rows": 100}},
        {"set": {"splits": "reshuffled"}},
        {"set": {"split": "random"}},
    ],
    ids=lambda change: str(next(iter(change.get("set", change)))),
)
def test_other_settings_neither_reuse_nor_destroy_cells(cheap_run, fits, tmp_path, change):
    first = scores(cheap_run())
    changed = scores(cheap_run(**change))
    assert len(fits) == 16
    assert not changed.equals(first)
    pd.testing.assert_frame_equal(scores(lab.load(tmp_path / "out")), changed)
    pd.testing.assert_frame_equal(scores(cheap_run()), first)
    assert len(fits) == 16


def test_a_new_learner_version_refits_with_the_same_seeds(cheap_run, fits, monkeypatch):
    first = scores(cheap_run())
    monkeypatch.setattr(CheapLearner, "version", 2)
    pd.testing.assert_frame_equal(scores(cheap_run()), first)
    assert len(fits) == 16


def test_a_sweep_holds_the_single_sizes_cells(cheap_run, fits):
    alone = scores(cheap_run(size=400))
    swept = scores(cheap_run(size="200,400", draws=2))
    assert len(fits) == 32
    pd.testing.assert_frame_equal(swept.query("size == 400 and draw == 0").reset_index(drop=True), alone)


@pytest.mark.parametrize(("splits", "distinct"), [("shared", 1), ("reshuffled", 4)])
def test_trials_share_their_splits_unless_reshuffled(cheap_run, splits, distinct):
    results = cheap_run(set={"splits": splits})
    assert len({tuple(results.outputs(trial, "eval", repeat=0)["row"]) for trial in range(4)}) == distinct
    assert results.run.samples[0].folds[0].paired == (splits == "shared")


def test_scores_follow_from_the_outputs_and_the_users_own_rows(cheap_run):
    results, labels = cheap_run(), churn()["churned"] == "yes"

    def auc(rows):
        return roc_auc_score(labels[rows["row"]], rows["output"])

    for trial, row in results.trials.set_index("trial").iterrows():
        by_repeat = [auc(rows) for _, rows in results.outputs(trial, "eval").groupby("repeat")]
        assert row["eval_mean"] == pytest.approx(np.mean(by_repeat))
        assert row["test_mean"] == pytest.approx(auc(results.outputs(trial)))


def test_permuting_the_test_labels_changes_no_selection(cheap_run):
    train, test = churn(), churn(600, seed=1)
    permuted = test.assign(churned=np.random.default_rng(0).permutation(test["churned"]))
    options = {"data": train, "time": None, "drop": "signup_date", "trials": 12}
    real, scrambled = (cheap_run(test_data=rows, **options) for rows in (test, permuted))
    assert real.trials["eval_mean"].equals(scrambled.trials["eval_mean"])
    assert not real.trials["test_mean"].equals(scrambled.trials["test_mean"])
    real, scrambled = (results.summary["samples"][0] for results in (real, scrambled))
    assert real["selected"]["trial"] == scrambled["selected"]["trial"]


def test_a_failed_cell_is_recorded_counted_and_tried_again(cheap_run, monkeypatch):
    seen = fail_on(monkeypatch, {1}, ZeroDivisionError("planted"))
    broken = cheap_run()
    assert [failure["error"] for failure in broken.run.failures] == ["ZeroDivisionError: planted"]
    assert len(broken.trials) == 3
    mended = cheap_run()
    assert (len(seen), len(mended.trials), mended.run.failures) == (9, 4, [])


def test_a_run_ends_when_a_whole_first_repeat_fails(cheap_run, monkeypatch):
    seen = fail_on(monkeypatch, range(99), ZeroDivisionError("planted"))
    with pytest.raises(lab.LabError, match=r"No cell succeeded.*planted"):
        cheap_run(repeats=10)
    assert len(seen) == 4


def test_an_interrupted_study_is_a_smaller_whole_study(cheap_run, monkeypatch, tmp_path):
    fail_on(monkeypatch, {9}, KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        cheap_run(repeats=5)
    smaller = cheap_run(repeats=2, out=tmp_path / "smaller")
    pd.testing.assert_frame_equal(scores(lab.load(tmp_path / "out")), scores(smaller))


@pytest.mark.parametrize(
    ("finished", "asked", "kept"),
    [
        ([2, 2, 1], [3, 3, 3], [2, 2, 0]),
        ([1, 1, 2], [3, 3, 3], [1, 1, 1]),
        ([0, 3], [3, 3], [0, 3]),
        ([1, 9, 3, 1], [1, 9, 3, 1], [1, 9, 3, 1]),
        ([1, 4, 3, 3], [1, 9, 3, 9], [1, 3, 3, 3]),
    ],
)
def test_a_report_takes_the_largest_whole_study_among_the_finished_cells(finished, asked, kept):
    assert largest_whole_study(np.array(finished), np.array(asked)).tolist() == kept


def test_another_metric_scores_the_stored_cells_and_fits_nothing(cheap_run, fits, tmp_path):
    by_auc, by_loss = scores(cheap_run()), scores(cheap_run(metric="logloss"))
    assert len(fits) == 8
    assert not by_loss.equals(by_auc)
    pd.testing.assert_frame_equal(by_loss, scores(cheap_run(metric="logloss", out=tmp_path / "fresh")))
    pd.testing.assert_frame_equal(scores(lab.load(tmp_path / "out", run=1)), by_auc)


def test_rewording_what_is_resampled_orphans_no_cell(cheap_run, fits, monkeypatch):
    cheap_run()
    units = task.TableTask._units
    monkeypatch.setattr(task.TableTask, "_units", lambda *given: units(*given)._replace(name="other words"))
    assert cheap_run().summary["samples"][0]["resampled_units"] == "other words"
    assert len(fits) == 8


def test_a_short_disk_is_refused_before_any_fit(cheap_run, fits, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: namedtuple("Usage", "free")(1_000_000))
    with pytest.raises(lab.LabError, match=r"needs .* MB of disk.*1.0 MB free"):
        cheap_run()
    assert not fits
