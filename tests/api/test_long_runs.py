from types import SimpleNamespace

import pytest

import lab
from lab.api import narrator, terminal
from lab.api.request import Request
from lab.api.run import prepare
from tests.support import churn


def test_a_large_default_size_is_announced_before_any_fit(cheap_run, monkeypatch, capsys):
    monkeypatch.setattr(narrator, "FIRST_LOOK", 200)
    cheap_run(quiet=False)
    said = capsys.readouterr().out
    assert said.index("can take hours: about 4 times") < said.index("1/8 cells")
    cheap_run(quiet=False, size=800)
    assert "hours" not in capsys.readouterr().out


def test_slow_first_cells_give_a_floor_for_the_time_left(monkeypatch, capsys):
    clock = iter([0, 5, 60, 61])
    monkeypatch.setattr(terminal, "time", SimpleNamespace(monotonic=clock.__next__))
    with terminal.progress(terminal.console()) as update:
        for _ in range(3):
            update(60, 0, 0, 2, None)
    assert capsys.readouterr().out == "0/60 cells, 60 s gone, over 29 min left at this pace\n"


def test_a_shipped_size_yields_to_a_smaller_file_and_an_asked_one_does_not(churn_csv):
    own = {"source": None, "target": "churned", "time": "signup_date"}
    options = {"data": [churn_csv], "set": {"data": own | {"files": [churn_csv]}}}
    plan = prepare(Request("flights", **options))
    assert 800 < plan.samples[0].size < 1000
    with pytest.raises(lab.InputError, match="beyond the data"):
        prepare(Request("flights", size="100K", **options))


def test_a_slow_first_cell_does_not_inflate_the_full_protocols_time(cheap_run, tmp_path, capsys):
    results = cheap_run(repeats=3)
    results.run.samples[0].folds[0].seconds[:] = 2
    results.run.samples[0].folds[0].seconds[0, 0] = 500
    request = Request(
        tmp_path / "cheap.toml", repeats=3, data=[churn()], target="churned", time="signup_date"
    )
    narrator.Narrator(request).offer_full(prepare(request), results, slots=2)
    assert "(6 trials x 3 repeats) takes about 6 s more" in capsys.readouterr().out
