"""Stores as earlier releases wrote them, from synthetic data. Never write these files again."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import lab
from lab.store.store import writing

RELEASED = Path(__file__).parent / "format-1"


def copy_of(task, folder):
    return Path(shutil.copy(RELEASED / task / "store.sqlite", folder))


def format_of(store):
    with closing(sqlite3.connect(store)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def assert_as_released(task, folder):
    results = lab.load(folder)
    scores = pd.read_csv(RELEASED / task / "scores.csv")
    outputs = pd.read_csv(RELEASED / task / "outputs.csv", index_col=0)
    pd.testing.assert_frame_equal(results.trials[scores.columns], scores, rtol=1e-12)
    pd.testing.assert_frame_equal(results.outputs(1).loc[outputs.index, outputs.columns], outputs, rtol=1e-12)


@pytest.mark.parametrize("task", ["table", "market", "episodes", "forex"])
def test_a_released_store_reports_its_scores_and_outputs_before_and_after_migration(task, tmp_path):
    store = copy_of(task, tmp_path)
    assert_as_released(task, tmp_path)
    lab.load(tmp_path).write_report(interim=True)
    assert store.read_bytes() == (RELEASED / task / "store.sqlite").read_bytes()
    with writing(tmp_path):
        pass
    assert format_of(store) == 2
    assert_as_released(task, tmp_path)


def test_it_opens_from_a_read_only_folder(tmp_path, monkeypatch):
    copy_of("table", tmp_path)
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind the superuser
    assert_as_released("table", tmp_path)
    assert lab.runs(tmp_path)["cells"].tolist() == ["8 of 8"]
    assert [path.name for path in tmp_path.iterdir()] == ["store.sqlite"]


def test_a_new_run_leaves_the_released_one_within_reach(cheap_run, tmp_path):
    (tmp_path / "out").mkdir()
    copy_of("table", tmp_path / "out")
    before = lab.load(tmp_path / "out")
    cheap_run()
    assert lab.runs(tmp_path / "out")["study"].tolist() == ["synthetic", "cheap"]
    pd.testing.assert_frame_equal(lab.load(tmp_path / "out", run=1).trials, before.trials)


KILLED = """
import os, sqlite3, sys
from pathlib import Path
from lab.store import database, store

class Dying(sqlite3.Connection):
    def backup(self, target):
        if sys.argv[2] == "replacing":
            super().backup(target, pages=3, progress=lambda status, left, total: left < 6 and os._exit(9))
        os._exit(9)

connect = sqlite3.connect
database.sqlite3.connect = lambda *given, **named: connect(*given, **named, factory=Dying)
store.Store(Path(sys.argv[1]), write=True)
"""


@pytest.mark.parametrize("moment", ["drafted", "replacing"])
def test_a_migration_that_is_killed_loses_nothing(moment, tmp_path):
    store = copy_of("table", tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path, moment]).returncode == 9
    assert format_of(store) == 1
    assert_as_released("table", tmp_path)
    with writing(tmp_path):
        pass
    assert format_of(store) == 2
    assert_as_released("table", tmp_path)
    assert not list(tmp_path.glob("*draft*"))
