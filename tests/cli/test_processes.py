"""The real command, with real worker processes, stopped in the ways that runs get stopped."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import pandas as pd
import psutil
import pytest

import lab

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

# A fixed, large number of rounds keeps each cell busy long enough to be interrupted.
STUDY = """
[task]
name = "table"
[learner]
name = "lightgbm"
[params]
min_data_in_leaf = 2
learning_rate = 0.005
[space]
num_leaves = { low = 8, high = 24 }
bagging_fraction = [0.6, 0.9]
[budget]
quick = { trials = 6, repeats = 5 }
"""
CELLS = 30


def wait_for(condition):
    for _ in range(12_000):
        if found := condition():
            return found
        time.sleep(0.01)
    raise TimeoutError


def stored(out):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{out}/store.sqlite?mode=ro", uri=True)) as db,
    ):
        return db.execute("SELECT count(*) FROM records WHERE kind = 'cell'").fetchone()[0]
    return 0


def scores(out):
    return lab.load(out).cells.filter(
        ["trial", "repeat", "eval", "row_holdout", "day_holdout", "test", "trees"]
    )


@contextmanager
def started(*words, mode="-m"):
    process = subprocess.Popen(
        [sys.executable, mode, *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    with process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def workers_of(process):
    return [
        child
        for child in psutil.Process(process.pid).children()
        if "LokyProcess" in " ".join(child.cmdline())
    ]


@pytest.fixture(autouse=True)
def ctrl_c_is_heard():
    """A shell starts background jobs deaf to Ctrl-C, and their children inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(scope="module")
def study(tmp_path_factory, churn_csv):
    path = tmp_path_factory.mktemp("study") / "small.toml"
    path.write_text(f'{STUDY}\n[data]\nfiles = ["{churn_csv}"]\ntarget = "churned"\ntime = "signup_date"\n')
    return path


@pytest.fixture(scope="module")
def expected(study):
    lab.run(study, jobs=1, out=study.parent / "alone", report=False, quiet=True)
    return scores(study.parent / "alone")


def test_a_killed_driver_leaves_no_workers_and_a_rerun_gives_the_one_job_scores(study, expected, tmp_path):
    with started("lab", "run", study, "--jobs", 2, "--out", tmp_path) as process:
        wait_for(lambda: stored(tmp_path) >= 2)
        workers = workers_of(process)
        process.kill()
        assert len(workers) == 2
        wait_for(lambda: all(not w.is_running() or w.status() == psutil.STATUS_ZOMBIE for w in workers))
    assert stored(tmp_path) < CELLS
    lab.run(study, jobs=2, out=tmp_path, report=False, quiet=True)
    pd.testing.assert_frame_equal(scores(tmp_path), expected, check_exact=True)


@pytest.mark.parametrize(
    ("stop", "code", "message"),
    [
        (lambda process: os.killpg(process.pid, signal.SIGINT), 130, "Stopped early"),
        (lambda process: workers_of(process)[0].kill(), 1, "A worker process was killed"),
    ],
    ids=["ctrl-c", "killed worker"],
)
def test_a_stopped_run_keeps_its_cells_reports_and_says_how_to_resume(study, tmp_path, stop, code, message):
    with started("lab", "run", study, "--jobs", 2, "--repeats", 500, "--out", tmp_path) as process:
        before = wait_for(lambda: (tmp_path / "report.html").exists() and stored(tmp_path))
        stop(process)
        said = process.communicate(timeout=120)[0]
    assert process.returncode == code, said
    assert message in said
    assert "Traceback" not in said
    assert f"lab run {study} --repeats 500 --jobs 2 --out {tmp_path}" in said
    assert before <= stored(tmp_path) < 3000
    assert list((tmp_path / "figures").glob("*.png"))


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
def test_a_run_can_be_stopped_while_its_workers_start(study, tmp_path, sent, code):
    with started("lab", "run", study, "--jobs", 2, "--out", tmp_path) as process:
        wait_for(lambda: workers_of(process))
        os.killpg(process.pid, sent)
        said = process.communicate(timeout=60)[0]  # this waits for the workers too, which share the pipe
    assert process.returncode == code, said
    assert sent != signal.SIGINT or "Traceback" not in said


@contextmanager
def cluster(folder, workers):
    """The address, the scheduler's process and the workers' processes."""
    from distributed import Client

    card = folder / "scheduler.json"
    local = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        card,
    ]
    worker = ["dask", "worker", *local, "--nthreads", 1, "--no-nanny", "--local-directory", folder]
    with ExitStack() as stack:
        scheduler = stack.enter_context(started("dask", "scheduler", *local, "--port", 0))
        processes = [stack.enter_context(started(*worker)) for _ in range(workers)]
        with Client(scheduler_file=str(card), timeout=120) as client:
            client.wait_for_workers(workers, timeout=120)
            address = client.scheduler.address
        yield address, scheduler, processes


def test_a_frozen_scheduler_ends_the_run_and_the_cells_stay(study, tmp_path):
    impatient = (
        "import lab.cli, lab.engine.cluster as c; c.SILENT_SECONDS = 3; c.CONNECT_SECONDS = 2; lab.cli.main()"
    )
    with cluster(tmp_path, 1) as (address, scheduler, _):
        command = ["run", study, "--repeats", 500, "--scheduler", address, "--out", tmp_path / "out"]
        with started(impatient, *command, mode="-c") as process:
            before = wait_for(lambda: stored(tmp_path / "out"))
            scheduler.send_signal(signal.SIGSTOP)
            during = process.communicate(timeout=120)[0], process.returncode
        with started(impatient, *command, mode="-c") as process:
            from_the_start = process.communicate(timeout=120)[0], process.returncode
    for said, code in (during, from_the_start):
        assert code == 1, said
        assert "the scheduler gave no answer for 3 s" in said
        assert "Traceback" not in said
    assert stored(tmp_path / "out") >= before


def test_a_cluster_gives_the_local_scores_though_a_worker_dies(study, expected, tmp_path):
    out = tmp_path / "out"
    with (
        cluster(tmp_path, 2) as (address, _, (doomed, _)),
        started("lab", "run", study, "--scheduler", address, "--out", out) as process,
    ):
        wait_for(lambda: stored(out) >= 2)
        doomed.kill()
        assert stored(out) < CELLS
        said = process.communicate(timeout=240)[0]
    assert process.returncode == 0, said
    pd.testing.assert_frame_equal(scores(out), expected, check_exact=True)


def test_a_worker_with_another_version_of_the_estimators_library_stops_the_run(
    churn_csv, tmp_path, monkeypatch
):
    xgboost = pytest.importorskip("xgboost")
    monkeypatch.setattr(xgboost, "__version__", "0.1")
    options = {"target": "churned", "trials": 1, "repeats": 1, "space": {"max_depth": [2]}, "quiet": True}
    options |= {"data": churn_csv, "estimator": xgboost.XGBClassifier(n_estimators=2), "report": False}
    options |= {"folds": 1}
    with cluster(tmp_path, 1) as (address, _, _):
        with pytest.raises(lab.LabError, match="A worker has other library versions"):
            lab.run(scheduler=address, out=tmp_path / "out", **options)
        assert stored(tmp_path / "out") == 0
        monkeypatch.undo()
        assert len(lab.run(scheduler=address, out=tmp_path / "out", **options).cells) == 1


def test_an_unreachable_scheduler_is_an_input_error(study, tmp_path, monkeypatch):
    monkeypatch.setattr("lab.engine.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf, pytest.raises(lab.InputError, match="Cannot reach a Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        lab.run(study, scheduler=f"127.0.0.1:{deaf.getsockname()[1]}", out=tmp_path, quiet=True)
