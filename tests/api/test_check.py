import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from lab.api.check import check
from lab.cli import app

FLAWED = "date,close\n2020-01-01,5\n2020-01-02,0\n2020-01-03,6\n2020-01-03,7\n2020-01-04,6\n"


def test_faults_that_stop_a_study_are_listed(tmp_path):
    (tmp_path / "p.csv").write_text(FLAWED, encoding="utf-8")
    printed = json.loads(CliRunner().invoke(app, ["check", str(tmp_path / "p.csv"), "--json"]).stdout)
    warned = {finding["check"]: finding["count"] for finding in printed["findings"] if finding["warning"]}
    assert warned == {"prices at or below zero": 1, "conflicting stamps": 1}
    assert "line 3 of p.csv" in CliRunner().invoke(app, ["check", str(tmp_path / "p.csv")]).stdout


@pytest.mark.parametrize("words", [["--target", "b"], ["--set", "data.symbol=b"]])
def test_options_choose_what_is_checked(tmp_path, words):
    (tmp_path / "p.csv").write_text("date,a,b\n2020-01-01,5,1\n2020-01-02,6,2\n", encoding="utf-8")
    printed = json.loads(CliRunner().invoke(app, ["check", str(tmp_path / "p.csv"), "--json", *words]).stdout)
    assert [instrument["name"] for instrument in printed["instruments"]] == ["b"]


def test_what_instruments_share_is_said_once():
    days = pd.bdate_range("2020-01-06", periods=300).delete(range(100, 110))
    moves = np.random.default_rng(0).normal(0, 0.01, (len(days), 20))
    moves[200:206, 3] = moves[50:58, 7] = 0
    checked = check(pd.DataFrame(50 * np.exp(moves.cumsum(0)), days).add_prefix("S"))
    text = repr(checked)
    assert len(text.splitlines()) == 9
    assert [text.count(words) for words in ("290 bars", "time from", "bars are missing", "equal closes")] == [
        1
    ] * 4
    assert "all 20 instruments (1): 2020-05-22 to 2020-06-08" in text
    assert f"S3 (1): in 2.41% of the bars; {days[199]:%Y-%m-%d} (7 bars)" in text
    assert (checked.findings["check"] == "gaps").sum() == 20


def test_a_clean_frame_gives_an_empty_table():
    findings = check(pd.DataFrame({"close": [1.0, 1.1, 1.05]}, pd.date_range("2020", periods=3))).findings
    assert findings.empty
    assert {"instrument", "check", "count", "examples", "warning"} <= set(findings)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("forex/fxcm-gbpusd-*", {"crossed quotes": 5_838}),
        ("forex/HISTDATA*EURUSD*2019.zip", {"repeated stamps": 60, "bid only": None, "false dip": None}),
        ("crypto/*", {"copied bars": 5}),
        ("equities/*", {"jumps": 1}),
    ],
)
def test_known_flaws_are_found_and_no_real_series_is_called_predictable(reference_data, pattern, expected):
    counts = {finding.check: finding.count for finding in check(sorted(reference_data.glob(pattern))).found}
    assert expected.items() <= counts.items()
    assert not counts.keys() & {"predictable returns", "clock offset"}


def test_two_vendors_are_five_hours_apart(reference_data):
    values = check(sorted(reference_data.glob("forex/eurusd-2014-05-*"))).findings.set_index("check")["value"]
    assert values["clock offset"] == 5
    assert values["agreement"] > 0.98
