import json
import os
import re
import shlex
import subprocess
import sys
from importlib.metadata import version

import pandas as pd
import pytest

from lab.cli import main
from lab.core.study_files import shipped


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `lab ...` in this process, in an empty folder; gives the exit code and all that was printed."""
    monkeypatch.chdir(tmp_path)

    def call(line):
        monkeypatch.setattr(sys, "argv", ["pytest", *shlex.split(line)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return call


def test_the_version_is_the_installed_one(command):
    assert command("--version") == (0, f"Overfit Lab {version('overfit-lab')}\n")


def test_a_name_beyond_the_consoles_code_page_is_still_printed(tmp_path):
    prices = pd.DataFrame({"date": pd.bdate_range("2020-01-01", periods=50), "close": range(100, 150)})
    prices.to_csv(tmp_path / "株価.csv", index=False)
    done = subprocess.run(
        [sys.executable, "-m", "lab", "check", str(tmp_path / "株価.csv")],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert rb"\u682a\u4fa1: 50 bars" in done.stdout


def test_a_table_runs_from_one_line_and_reports_again_from_its_store(command, churn_csv, tmp_path):
    line = (
        f"run table --data '{churn_csv}' --target churned --time signup_date --trials 4 --repeats 2 --jobs 1"
    )
    code, said = command(line)
    assert code == 0, said
    assert "4 trials x up to 2 repeats" in said
    assert said.index("customer_id") < re.search(r"(\d+)/\1 cells", said).start() < said.index("Verdict")
    assert re.search(r"^Report: .*report.html$", said, re.MULTILINE)
    assert said.count("lab predict") == 1
    offer = said.splitlines()[-1]
    assert "100 trials x 20 repeats" in offer
    assert "--full" in offer
    assert "--trials" not in offer

    out = tmp_path / "results/runs/table-churn"
    columns = pd.read_csv(out / "trials.csv").columns.tolist()
    assert columns[:3] == ["size", "draw", "trial"]
    assert columns[columns.index("eval_mean") :][:4] == ["eval_mean", "eval_se", "test_mean", "test_sd"]
    summary = json.loads((out / "summary.json").read_text())
    (out / "summary.json").unlink()
    assert command("report results/runs/table-churn")[0] == 0  # the verdict names the folder as it is given
    assert json.loads((out / "summary.json").read_text()) == summary


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run flihgts", "nearest is 'flights'"),
        ("run nowhere.toml", "no study file"),
        ("run flights --size 1M", "largest size"),
        ("run flights --size lots", "not a size"),
        ("run flights --trials 0", "trials"),
        ("run flights --jobs 0", "--jobs"),
        ("run flights --control mixed", "shuffled"),
        ("run flights --set num_leavs=5", "nearest is 'num_leaves'"),
        ("run flights --set task.test_row=5", "nearest is 'test_rows'"),
        ("run flights --set seed", "KEY=VALUE"),
        ("run flights --set seed.x=1", "seed"),
        ("run flights --set space=1 --set params.x=2", "space"),
        ("report .", "no store.sqlite"),
    ],
)
def test_a_fault_of_the_input_exits_2_with_a_message_and_writes_nothing(command, tmp_path, line, message):
    code, said = command(line)
    assert code == 2
    assert message in said
    assert not list(tmp_path.iterdir())


def test_list_names_every_shipped_study(command):
    code, said = command("list")
    assert code == 0
    assert set(shipped()) <= set(said.split())


def test_init_writes_a_study_that_runs_and_never_overwrites(command, churn_csv, tmp_path):
    assert command("init mine")[0] == 0
    assert "#" in (tmp_path / "mine.toml").read_text()
    code, said = command(f"run mine.toml --data '{churn_csv}' --target churned --trials 1 --repeats 1")
    assert code == 0, said
    (tmp_path / "mine.toml").write_text("my edits")
    assert command("init mine.toml")[0] == 2
    assert (tmp_path / "mine.toml").read_text() == "my edits"


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import lab.cli", {"numpy", "pandas", "pydantic"}),
        (
            "import lab; lab.run(data=sys.argv[1], target='churned', trials=2, repeats=1, jobs=1)",
            {"jax", "arch", "gymnasium", "distributed"},
        ),
    ],
    ids=["help", "table study"],
)
def test_only_the_needed_libraries_load(code, absent, churn_csv, tmp_path):
    script = f"import sys; {code}; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, churn_csv], cwd=tmp_path, capture_output=True, text=True
    )
    assert "lab.errors" in done.stdout.split(), done.stderr
    assert not absent & set(done.stdout.split())
