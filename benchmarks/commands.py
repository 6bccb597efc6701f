"""Every command and its Python call, on small and large generated files.

A command is timed as a fresh process, imports included, with the peak memory of it and its workers. The call
is timed in this process, after the libraries have loaded. A run is timed again as a resume and as a report.

    python -m benchmarks.commands [--only small|large] [--matching TEXT]
"""

import argparse
import contextlib
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
from lightgbm import LGBMClassifier

import lab
from benchmarks.inputs import write
from lab.api.request import Request

TABLE = {"target": "label", "time": "date", "trials": 4, "repeats": 2}
AGENTS = {"trials": 4, "repeats": 2}
RUNS: list[tuple[str, str, dict[str, Any]]] = [
    ("table", "small", TABLE),
    ("table", "wide", TABLE),
    ("table", "categories", TABLE),
    ("table", "long", TABLE | {"size": "1M"}),
    ("ppo", "days", AGENTS),
    ("ppo", "minutes", AGENTS),
    ("rules", "days", {"trials": 20}),
    ("rules", "minutes", {"trials": 20}),
    ("forex-transformer", "minutes", AGENTS),
]
SMALL = ("small", "days", "few-trials", "few-returns")


def time_process(*arguments: str | Path) -> tuple[float, float]:
    """Seconds and peak gigabytes of `python ...`."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        with contextlib.suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
            process.wait(min(0.2, (time.perf_counter() - start) / 20))
    assert process.returncode == 0, f"{arguments} failed"
    return time.perf_counter() - start, peak / 1e9


def time_call(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def row(title: str, arguments: list[Any], call: Callable[[], object] | None = None) -> None:
    seconds, peak = time_process(*arguments)
    called = f"{time_call(call):.2f}" if call else ""
    print(f"| {title} | {seconds:.2f} | {called} | {peak:.2f} |", flush=True)


def command(title: str, words: list[Any], call: Callable[[], object] | None = None) -> None:
    row(title, ["-m", "lab", *words], call)


def study(name: str, options: dict[str, Any], file: Path, out: Path) -> None:
    words = shlex.split(Request(name, data=[file], out=out / "command", **options).command())[1:]

    def call() -> None:
        lab.run(name, data=file, out=out / "call", quiet=True, **options)

    title = f"{name}, {file.stem}"
    command(f"run {title}", words, call)
    command(f"resume {title}", words, call)
    command(f"report {title}", ["report", out / "command"], lambda: lab.load(out / "call").write_report())
    fitting = lab.load(out / "command").cells["seconds"].sum()
    print(f"| (cells of {title}, summed over the workers) | {fitting:.2f} | | |", flush=True)
    if lab.load(out / "command").run.study.model:
        command(
            f"predict {title}",
            ["predict", out / "command", file, "--out", out / "command.csv"],
            lambda: lab.predict(out / "call", file, out=out / "call.csv"),
        )
    command(f"runs {title}", ["runs", out / "command"], lambda: lab.runs(out / "call"))
    # A second, smaller run leaves the first one's other cells to be removed.
    for folder in ("command", "call"):
        lab.run(name, data=file, out=out / folder, quiet=True, report=False, **options | {"trials": 1})
    command(f"prune {title}", ["prune", out / "command", "--keep", 1], lambda: lab.prune(out / "call", 1))


def search(file: Path, out: Path) -> None:
    rows = pd.read_csv(file).drop(columns="date")
    labels = rows.pop("label")
    rows = rows.astype(dict.fromkeys(rows.filter(like="of_"), "category"))
    searcher = lab.SearchCV(LGBMClassifier(), n_iter=4, scoring="roc_auc", random_state=0)
    calls = {
        "fit": lambda: searcher.fit(rows, labels),
        "predict_proba": lambda: searcher.predict_proba(rows),
        "write_report": lambda: searcher.write_report(out),
    }
    for name, call in calls.items():
        print(f"| SearchCV.{name} {file.stem} | | {time_call(call):.2f} | |", flush=True)


def audit(file: Path, out: Path) -> None:
    of_trials = "trials" in file.stem
    options: dict[str, Any] = (
        {"eval": "cv", "test": "holdout", "minimize": False} if of_trials else {"returns": True}
    )
    flags = ["--eval", "cv", "--test", "holdout", "--maximize"] if of_trials else ["--returns"]
    words = ["audit", file, *flags, "--out", out]
    command(f"audit {file.stem}", words, lambda: lab.audit(file, out=out, **options))


def check(file: Path) -> None:
    command(f"check {file.stem}", ["check", file], lambda: lab.check(file))


def basics(out: Path) -> None:
    row("import lab", ["-c", "import lab"])
    command("--help", ["--help"])
    command("list", ["list"], lab.studies)
    command("init", ["init", out / "a"], lambda: lab.init(out / "b"))


def warm_up(names: set[str], files: Path, out: Path) -> None:
    """Load the libraries into this process, and fill numba's and JAX's caches on disk."""
    lab.audit(write("few-returns", files), returns=True, out=out / "audit")
    for name, file, options in RUNS:
        if name in names and (file in SMALL or name == "forex-transformer"):
            lab.run(name, data=write(file, files), out=out / name, quiet=True, **options | {"repeats": 1})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=Path, help="keep the generated files in this folder")
    parser.add_argument("--only", choices=["small", "large"], help="of the inputs")
    parser.add_argument("--matching", default="", help="only what has this in its name, such as 'table'")
    arguments = parser.parse_args()
    audited = ("few-trials", "many-trials", "few-returns", "many-strategies", "many-periods")
    work: list[tuple[str, str, Callable[..., None]]] = [
        ("basics", "small", lambda file, out: basics(out)),
        *(("check", file, lambda file, out: check(file)) for file in ("days", "minutes")),
        *(("audit", file, audit) for file in audited),
        *(("SearchCV", file, search) for file in ("small", "categories")),
        *((name, file, partial(study, name, options)) for name, file, options in RUNS),
    ]
    work = [
        (name, file, measure)
        for name, file, measure in work
        if arguments.only in (None, "small" if file in SMALL else "large") and arguments.matching in name
    ]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        files = arguments.files or scratch
        files.mkdir(parents=True, exist_ok=True)
        warm_up({name for name, _, _ in work}, files, scratch / "warm")
        print("| what | command, s | Python call, s | command's peak GB |\n| --- | --- | --- | --- |")
        for number, (_, file, measure) in enumerate(work):
            measure(write(file, files), scratch / str(number))


if __name__ == "__main__":
    main()
