import pandas as pd
import pytest

import lab
from tests.support import CheapLearner, churn


def broken(params):
    raise ZeroDivisionError("planted")


def test_a_finished_run_stays_within_reach_after_new_data_and_after_a_failure(
    cheap_run, tmp_path, monkeypatch
):
    out, first = tmp_path / "out", cheap_run().trials
    second = cheap_run(data=churn(seed=1)).trials
    monkeypatch.setattr(CheapLearner, "before_fit", staticmethod(broken))
    with pytest.raises(lab.InputError, match=r"planted.*run=2"):
        cheap_run(seed=5)
    assert lab.runs(out)[["run", "cells"]].to_numpy().tolist() == [
        [1, "8 of 8"],
        [2, "8 of 8"],
        [3, "0 of 8"],
    ]
    pd.testing.assert_frame_equal(lab.load(out, run=1).trials, first)
    with pytest.raises(lab.InputError, match="runs 1 to 3"):
        lab.load(out, run=0)
    assert lab.prune(out, keep=1)["cells"].tolist() == ["8 of 8"]
    pd.testing.assert_frame_equal(lab.load(out).trials, second)


def test_pruning_frees_the_disk_and_keeps_shared_cells(cheap_run, fits, tmp_path):
    store = tmp_path / "out/store.sqlite"
    cheap_run(data=churn(9000, seed=1), repeats=6)
    cheap_run()
    cheap_run(repeats=3, metric="brier")
    before, fitted = store.stat().st_size, len(fits)
    assert len(lab.prune(store.parent, keep=1)) == 1
    assert store.stat().st_size < before / 2
    cheap_run(repeats=3)
    assert len(fits) == fitted


def test_the_same_study_is_one_run(cheap_run, tmp_path):
    cheap_run()
    cheap_run(seed=1)
    cheap_run(quiet=False)
    assert len(lab.runs(tmp_path / "out")) == 2
    assert lab.load(tmp_path / "out").run.study.seed == 0


def test_pruning_refuses_to_keep_nothing_or_to_make_a_store(cheap_run, tmp_path):
    with pytest.raises(lab.InputError, match="keep= must be 1 or more"):
        lab.prune(cheap_run().folder, keep=0)
    with pytest.raises(lab.InputError, match=r"no store\.sqlite"):
        lab.prune(tmp_path / "elsewhere", keep=1)
    assert not (tmp_path / "elsewhere").exists()
