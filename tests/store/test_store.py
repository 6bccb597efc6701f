import sqlite3

import pytest

import lab
from lab.store import database
from lab.store.store import writing
from tests.support import churn


def test_a_busy_folder_is_refused(cheap_run, fits, tmp_path):
    with writing(tmp_path / "out"), pytest.raises(lab.InputError, match="Another run is writing"):
        cheap_run()
    assert not fits


def test_a_disk_that_fills_up_loses_no_finished_cell(cheap_run, fits, monkeypatch):
    connect = sqlite3.connect

    def small_disk(*args, **options):
        db = connect(*args, **options)
        db.execute("PRAGMA max_page_count = 16")
        return db

    with monkeypatch.context() as patch:
        patch.setattr(database.sqlite3, "connect", small_disk)
        with pytest.raises(lab.LabError, match="disk is full"):
            cheap_run(repeats=20)
    assert 1 < len(fits) < 80
    assert len(cheap_run(repeats=20).cells) == 80
    assert len(fits) == 81


def test_the_store_takes_at_most_4_4_bytes_an_output(cheap_run, tmp_path):
    results = cheap_run(data=churn(60_000), size="20K", trials=10, repeats=3)
    outputs = sum(len(results.outputs(0, part, repeat=0)) for part in results.run.samples[0].folds[0].scores)
    size = sum(path.stat().st_size for path in (tmp_path / "out").glob("store.sqlite*"))
    assert size <= 4.4 * outputs * len(results.cells)


def test_a_newer_or_foreign_store_is_refused(cheap_run, tmp_path):
    cheap_run()
    db = sqlite3.connect(tmp_path / "out/store.sqlite")
    db.execute("PRAGMA user_version = 99")
    db.close()
    for use in (cheap_run, lambda: lab.load(tmp_path / "out")):
        with pytest.raises(lab.InputError, match=r"format 99.*Upgrade"):
            use()
    (tmp_path / "store.sqlite").write_text("something else, and long enough to be a header\n" * 9)
    with pytest.raises(lab.InputError, match="not a results store"):
        lab.load(tmp_path)
