"""The package of docs/extending.md, installed as pip would leave it."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]


def install(project, source, site):
    info = site / "toy-1.dist-info"
    info.mkdir(parents=True)
    (site / "toy.py").write_text(source)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toy\nVersion: 1\n")
    lines = []
    for group, entries in tomllib.loads(project)["project"]["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {path}" for name, path in entries.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))


def test_an_outside_learner_metric_and_section_run_through_the_cli(tmp_path):
    page = (ROOT / "docs" / "extending.md").read_text("utf-8")
    project, source, study = re.findall(r"(?s)```\w+\n(.*?)```", page)
    install(project, source, tmp_path / "site")
    (tmp_path / "line.toml").write_text(study)
    x, noise = np.random.default_rng(0).normal(size=(2, 2_000))
    pd.DataFrame({"x": x, "y": x + noise}).to_csv(tmp_path / "rows.csv", index=False)

    arguments = "run line.toml --data rows.csv --target y --metric quartic --set shrink=0 --jobs 1 --out out"
    done = subprocess.run(
        [sys.executable, "-m", "lab", *arguments.split()],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), str(ROOT)])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    out = tmp_path / "out"
    assert "quartic" in json.dumps(json.loads((out / "summary.json").read_text("utf-8"))["metric"])
    trials = pd.read_csv(out / "trials.csv")
    assert trials["test_mean"].iloc[0] == pytest.approx(3, rel=0.5)  # a normal's fourth moment
    assert "This section comes from the toy package." in (out / "report.html").read_text("utf-8")
