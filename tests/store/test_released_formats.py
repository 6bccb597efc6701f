"""Stores as earlier releases wrote them, from synthetic data. Never write these files again."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import lab


@pytest.mark.parametrize("release", ["format-1/market", "format-1/table"])
def test_a_released_store_opens_and_reports_its_scores(release, tmp_path):
    store = Path(__file__).parent / release / "store.sqlite"
    shutil.copy(store, tmp_path)
    lab.load(tmp_path).write_report(interim=True)
    then = pd.read_csv(store.with_name("scores.csv"))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "trials.csv")[then.columns], then)
