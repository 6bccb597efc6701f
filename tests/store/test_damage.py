import shutil
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import lab

SECTOR = 4096


def everything(results):
    """Reads every output and pool."""
    parts = ("eval", "row_holdout", "day_holdout", "test")
    return pd.concat([results.outputs(trial, part) for trial in range(4) for part in parts])


def test_no_zeroed_sector_moves_a_number_and_the_next_run_mends_each(cheap_run, tmp_path):
    sound = cheap_run(out=tmp_path / "sound")
    outputs, cells = everything(sound), sound.cells.drop(columns="seconds")
    content = (tmp_path / "sound/store.sqlite").read_bytes()
    refused = 0
    for start in range(2 * SECTOR, len(content), SECTOR):  # the first page is SQLite's own
        out = tmp_path / "out"
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()
        (out / "store.sqlite").write_bytes(content[:start] + bytes(SECTOR) + content[start + SECTOR :])
        try:
            results = lab.load(out)
            assert everything(results).equals(outputs), start
            assert results.cells.drop(columns="seconds").equals(cells), start
        except lab.InputError as error:
            assert "damaged" in str(error), start
            refused += 1
        assert everything(cheap_run()).equals(outputs), start
    assert refused > 5


@pytest.mark.parametrize(("table", "kind"), [("blobs", "test"), ("records", "cell"), ("records", "scores")])
def test_a_damaged_cell_is_named_and_alone_refitted(cheap_run, fits, tmp_path, capsys, table, kind):
    sound = cheap_run().trials.drop(columns="seconds")
    with closing(sqlite3.connect(tmp_path / "out/store.sqlite")) as db, db:
        first = f"(SELECT min(rowid) FROM {table} WHERE kind = '{kind}')"
        db.execute(f"UPDATE {table} SET data = zeroblob(length(data)) WHERE rowid = {first}")
    with pytest.raises(lab.InputError, match=r"damaged.*trial 0, repeat 0"):
        lab.load(tmp_path / "out").write_report()
    mended = cheap_run(quiet=False)
    assert "fitted again: trial 0, repeat 0" in capsys.readouterr().out
    assert len(fits) == 9
    pd.testing.assert_frame_equal(mended.trials.drop(columns="seconds"), sound)
