"""`lab predict` beside a script of `pandas.read_csv` and `Booster.predict`.

Both are whole commands, with the same members, coding and output file. They are timed in CPU seconds, since
both use every core. Memory is the peak of the process; a file of half the rows shows how it grows.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import lab

PEER = """
import json, sys
import lightgbm, numpy as np, pandas as pd

folder, source, out = sys.argv[1:]
saved = json.load(open(f"{folder}/model.json"))
columns = saved["coding"]["columns"]
kinds = {each["name"]: "category" if each["categories"] else float for each in columns}
rows = pd.read_csv(source, usecols=["id", *kinds], dtype=kinds)
for each in columns:
    if each["categories"]:
        rows[each["name"]] = rows[each["name"]].cat.set_categories(each["categories"]).cat.codes
x = np.ascontiguousarray(rows[list(kinds)], float)
files = [member["files"]["lightgbm.txt"] for member in saved["members"]]
chance = np.mean([lightgbm.Booster(model_file=f"{folder}/{name}").predict(x) for name in files], axis=0)
labels = np.array(saved["classes"])[(chance > 0.5).astype(int)]
pd.DataFrame({"id": rows["id"], "prediction": labels, "probability": chance}).to_csv(out, index=False)
"""
# A child's peak starts from its parent's size, so a small process stands between.
METER = """
import resource, subprocess, sys

subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def table(rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x, codes = rng.normal(size=(8, rows)).round(4), rng.integers(0, [[5], [40]], (2, rows))
    score = x[0] + np.sin(2 * x[1]) + x[2] * x[3] + np.abs(x[4]) + np.cos(codes).sum(axis=0) - 1
    columns = {"id": np.arange(rows)} | {f"x{at}": values for at, values in enumerate(x)}
    for name, code in zip(("kind", "place"), codes, strict=True):
        columns[name] = pd.Categorical.from_codes(code, [f"{name}{at}" for at in range(40)])
    return pd.DataFrame(columns | {"label": np.where(score + rng.normal(size=rows) > 0, "yes", "no")})


def measure(*arguments: str | Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes of `python ...`."""
    command = [sys.executable, "-c", METER, sys.executable, *map(str, arguments)]
    seconds, peak = map(float, subprocess.check_output(command).split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run, source, ours, theirs = (folder / name for name in ("run", "new.csv", "ours.csv", "theirs.csv"))
        small = {"trials": 6, "repeats": 1, "folds": 1, "jobs": 1, "report": False, "quiet": True}
        results = lab.run(data=table(5_000, 0), target="label", set={"model": 3}, out=run, **small)
        print("Trees of the members:", [member.diagnostics["trees"] for member in results.model.members])
        for count in (100, rows // 2, rows):  # the first fills numba's cache
            pyarrow.csv.write_csv(pa.Table.from_pandas(table(count, 1).drop(columns="label")), source)
            seconds, memory = measure("-m", "lab", "predict", run, source, "--id", "id", "--out", ours)
            size = source.stat().st_size / 1e6
            print(f"lab predict, {count:,} rows ({size:.0f} MB): {seconds:.1f} s, {memory:.0f} MB")
        peer, memory = measure("-c", PEER, run / "model", source, theirs)
        print(f"pandas and LightGBM, {rows:,} rows: {peer:.1f} s, {memory:.0f} MB")
        pd.testing.assert_frame_equal(pd.read_csv(ours), pd.read_csv(theirs), atol=1e-6)
        print(f"The outputs agree, and lab predict is {peer / seconds:.1f} times as fast.")


if __name__ == "__main__":
    main()
