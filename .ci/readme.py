"""Runs the README's three short examples in the current folder, with the lab that this Python has."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
TINY = ["--trials", "2", "--repeats", "1", "--folds", "1"]

runpy.run_path(str(ROOT / "tests" / "support.py"))["write_example_files"](Path.cwd())
readme = (ROOT / "README.md").read_text("utf-8")
blocks = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", readme)

for line in "".join(text for language, text in blocks if language == "sh").splitlines():
    if line.startswith("lab "):
        words = shlex.split(line, comments=True)
        subprocess.run([sys.executable, "-m", *words, *TINY * (words[1] == "run")], check=True)
program = "\n".join(text for language, text in blocks if language == "python")
subprocess.run([sys.executable, "-c", program], check=True)

for made in ("churn/report.html", "predictions.csv", "results/runs/rules-prices/report.html"):
    assert Path(made).stat().st_size, made
