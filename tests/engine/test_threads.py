"""A short LightGBM run uses threads of the calling process, and gives the numbers of one job."""

import threading

import joblib
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import lab
from lab.engine import runner, workers
from lab.engine.worker import Job
from lab.learners.gbm import learner


@pytest.fixture
def run(churn_csv, tmp_path, monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 3)
    budget = {"trials": 3, "repeats": 2, "folds": 1, "report": False, "quiet": True}
    return lambda out, **options: lab.run(
        "table", data=churn_csv, target="churned", out=tmp_path / out, **budget, **options
    )


def test_threads_change_no_number_and_leave_other_learners_to_the_caller(run, monkeypatch):
    alone, places, attempt = run("alone", jobs=1), set(), Job.attempt

    def watched(job, cell, threads):
        places.add((cell.learner, threading.current_thread() is threading.main_thread()))
        return attempt(job, cell, threads)

    monkeypatch.setattr(Job, "attempt", watched)
    limits = [pool["num_threads"] for pool in threadpool_info()]
    together = run("together")
    assert places == {("", False), ("(linear)", True)}
    assert [pool["num_threads"] for pool in threadpool_info()] == limits
    times = ["seconds", "train_seconds"]
    pd.testing.assert_frame_equal(
        *(each.cells.drop(columns=times) for each in (alone, together)), check_exact=True
    )
    models = [{file.name for file in each.folder.glob("model/*.txt")} for each in (alone, together)]
    assert models[0] == models[1] != set()  # the names are checksums


def test_an_interrupt_ends_the_fits_in_threads_after_their_round(run, monkeypatch):
    started, ends, train = threading.Event(), [], learner.GbmLearner.train

    def watched(*arguments):
        started.set()
        try:
            ends.append(train(*arguments))
        except InterruptedError as error:
            ends.append(error)
            raise

    def interrupt(*_):
        assert started.wait(60)
        raise KeyboardInterrupt

    monkeypatch.setattr(learner.GbmLearner, "train", watched)
    monkeypatch.setattr(runner, "wait", interrupt)
    with pytest.raises(KeyboardInterrupt):
        run("out", set={"learner.patience": 100_000, "learner.max_rounds": 100_000})
    assert {type(end) for end in ends} == {InterruptedError}


@pytest.mark.parametrize(
    ("limit", "options"),
    [
        ((learner, "LIGHT_VALUES"), {}),
        ((runner, "MOST_THREADED_CELLS"), {}),
        (None, {"jobs": 2}),
        (None, {"metric": "jaccard"}),
    ],
    ids=["many rows", "many cells", "jobs", "an outside metric"],
)
def test_any_other_run_starts_processes(run, monkeypatch, limit, options):
    def started(*_):
        raise ChildProcessError

    monkeypatch.setattr(workers, "Processes", started)
    if limit:
        monkeypatch.setattr(*limit, 5)
    with pytest.raises(ChildProcessError):
        run("out", **options)
