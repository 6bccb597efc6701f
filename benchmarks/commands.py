"""Every command and its Python call, on small and large generated files.

A command is timed as a fresh process, imports included, with the peak memory of it and its workers. The call
is timed in this process, after the libraries have loaded. A run is timed again as a resume and as a report.
"""

import argparse
import contextlib
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil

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
    ("forex-transformer", "minutes", AGENTS),
]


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


def study(name: str, file: Path, options: dict[str, Any], out: Path) -> None:
    words = shlex.split(Request(name, data=[file], out=out / "command", **options).command())[1:]

    def call() -> None:
        lab.run(name, data=file, out=out / "call", quiet=True, **options)

    title = f"{name}, {file.stem}"
    command(f"run {title}", words, call)
    command(f"resume {title}", words, call)
    command(f"report {title}", ["report", out / "command"], lambda: lab.load(out / "call").write_report())
    fitting = lab.load(out / "command").cells["seconds"].sum()
    print(f"| (cells of {title}, summed over the workers) | {fitting:.2f} | | |", flush=True)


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


def warm_up(files: Path, out: Path) -> None:
    """Load the libraries into this process, and fill numba's and JAX's caches on disk."""
    lab.audit(write("few-returns", files), returns=True, out=out / "audit")
    for name, file, options in (RUNS[0], RUNS[4], RUNS[6]):
        lab.run(name, data=write(file, files), out=out / name, quiet=True, **options | {"repeats": 1})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=Path, help="keep the generated files in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        files = arguments.files or scratch
        files.mkdir(parents=True, exist_ok=True)
        warm_up(files, scratch / "warm")
        print("| what | command, s | Python call, s | command's peak GB |\n| --- | --- | --- | --- |")
        row("import lab", ["-c", "import lab"])
        command("--help", ["--help"])
        command("list", ["list"], lab.studies)
        command("init", ["init", scratch / "a"], lambda: lab.init(scratch / "b"))
        for file in ("days", "minutes"):
            check(write(file, files))
        for file in ("few-trials", "many-trials", "few-returns", "many-strategies", "many-periods"):
            audit(write(file, files), scratch / file)
        for number, (study_name, file, options) in enumerate(RUNS):
            study(study_name, write(file, files), options, scratch / str(number))


if __name__ == "__main__":
    main()
