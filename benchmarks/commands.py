"""Every command and Python call, on small and large generated files, as the tables of docs/performance.md.

A command is timed as a fresh process, imports included, with the peak memory of it and its workers. A call
is timed in this process, after the libraries have loaded. Each row also goes to stderr as it is measured.

    python -m benchmarks.commands [--only small|large] [--matching TEXT]
"""

import argparse
import compileall
import contextlib
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import optuna
import pandas as pd
import psutil
from lightgbm import LGBMClassifier

import lab
from benchmarks.inputs import FILES, write
from lab.api.request import Request

# The subject is the time outside the cells, so they are few, and short for a large table or an agent.
FEW = {"trials": 4, "repeats": 2}
TABLE = FEW | {"target": "label", "time": "date"}
LARGE = TABLE | {"folds": 1, "set": {"learner.max_rounds": 10, "model": 1}}
AGENTS = FEW | {"folds": 1, "set": {"steps": 20_000}}
RUNS: list[tuple[str, str, dict[str, Any]]] = [
    ("table", "small", TABLE),
    ("table", "wide", LARGE),
    ("table", "categories", LARGE),
    ("table", "classes", LARGE),
    ("table", "long", LARGE | {"size": "1M"}),
    ("rules", "days", {"trials": 10}),
    ("rules", "minutes", {"trials": 10}),
    ("rules", "assets", {"trials": 10}),
    ("ppo", "days", AGENTS),
    ("ppo", "minutes", AGENTS),
    ("forex-transformer", "minutes", FEW),
]
AUDITS: list[tuple[list[str], dict[str, Any], tuple[str, ...]]] = [
    (
        ["--eval", "cv", "--test", "holdout", "--maximize"],
        {"eval": "cv", "test": "holdout", "minimize": False},
        ("few-trials", "many-trials"),
    ),
    (["--maximize"], {"minimize": False}, ("few-folds", "many-folds")),
    (["--returns"], {"returns": True}, ("few-returns", "many-strategies", "many-periods")),
]

COMMANDS = ("what", "input", "command / call", "GB")
STUDIES = ("study", "input", "run", "limit", "resume", "`lab report`", "GB")
CALLS = ("Python call", "input", "seconds")
Rows = Iterator[tuple[tuple[str, ...], list[str]]]  # each with the header of its table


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


def time_call(call: Callable[[], object]) -> str:
    start = time.perf_counter()
    call()
    return f"{time.perf_counter() - start:.2f}"


def both(words: list[Any], call: Callable[[], object] | None = None) -> list[str]:
    """The seconds of `lab ...` and of its call, and the command's gigabytes."""
    seconds, peak = time_process("-m", "lab", *words)
    return [f"{seconds:.2f}" + (f" / {time_call(call)}" if call else ""), f"{peak:.2f}"]


def calls(file: Path, named: dict[str, Callable[[], object]]) -> Rows:
    for name, call in named.items():
        yield CALLS, [name, FILES[file.stem].title, time_call(call)]


def basics(_: Path, out: Path) -> Rows:
    yield COMMANDS, ["`import lab`", "", *(f"{each:.2f}" for each in time_process("-c", "import lab"))]
    for flag in ("--help", "--version"):
        yield COMMANDS, [f"`lab {flag}`", "", *both([flag])]
    yield COMMANDS, ["`lab list`", "", *both(["list"], lab.studies)]
    yield COMMANDS, ["`lab init`", "", *both(["init", out / "a"], lambda: lab.init(out / "b"))]


def check(file: Path, _: Path) -> Rows:
    yield COMMANDS, ["`lab check`", FILES[file.stem].title, *both(["check", file], lambda: lab.check(file))]


def audit(flags: list[str], options: dict[str, Any], file: Path, out: Path) -> Rows:
    times = both(["audit", file, *flags, "--out", out], lambda: lab.audit(file, out=out, **options))
    yield COMMANDS, [f"`lab audit{' --returns' * ('returns' in options)}`", FILES[file.stem].title, *times]


def audit_optuna(file: Path, out: Path) -> Rows:
    table = pd.read_csv(file)
    params, folds = table.filter(like="params_"), table.filter(like="fold_").to_numpy()
    space = dict.fromkeys(params, optuna.distributions.FloatDistribution(0, 1))
    search = optuna.create_study(direction="maximize")
    search.add_trials(
        optuna.trial.create_trial(
            params=own, distributions=space, value=scores.mean(), user_attrs={"folds": scores.tolist()}
        )
        for own, scores in zip(params.to_dict("records"), folds, strict=True)
    )
    name = "`lab.audit` of an Optuna study, and `best_trials`"
    yield from calls(file, {name: lambda: lab.audit(search, out=out).best_trials()})


def search_cv(file: Path, out: Path) -> Rows:
    rows = pd.read_csv(file).drop(columns="date")
    labels = rows.pop("label")
    rows = rows.astype(dict.fromkeys(rows.filter(like="of_"), "category"))
    estimator = LGBMClassifier() if FILES[file.stem].small else LGBMClassifier(n_estimators=20)
    search = lab.SearchCV(estimator, n_iter=4, scoring="roc_auc", random_state=0)
    named = {
        "`SearchCV.fit`": lambda: search.fit(rows, labels),
        "`SearchCV.predict_proba`": lambda: search.predict_proba(rows),
        "`SearchCV.write_report`": lambda: search.write_report(out / "report"),
        "`lab.audit` of a fitted search": lambda: lab.audit(search, out=out / "audit"),
    }
    yield from calls(file, named)


def study(name: str, options: dict[str, Any], file: Path, out: Path) -> Rows:
    """To save time, a large study is run and reported by the command alone, and resumed by the call."""
    folder, (title, _, small) = out / "run", FILES[file.stem]
    words = shlex.split(Request(name, data=[file], out=folder, **options).command())[1:]
    run = partial(lab.run, name, data=file, out=folder, quiet=True, **options)
    first, peak = both(words, partial(run, out=out / "again") if small else None)
    resume = both(words, run)[0] if small else f"- / {time_call(run)}"
    report, _ = both(["report", folder], (lambda: lab.load(folder).write_report()) if small else None)
    limit = f"{cell_seconds(folder) / joblib.cpu_count():.1f}"
    yield STUDIES, [f"`{name}`", title, first, limit, resume, report, peak]

    if lab.load(folder).run.study.model:
        words = ["predict", folder, file, "--out", out / "a.csv"]
        times = both(words, lambda: lab.predict(folder, file, out=out / "b.csv"))
        yield COMMANDS, [f"`lab predict`, {name}", title, *times]
    if file.stem in ("small", "long"):
        yield from results(folder, file)
        # A smaller run fits nothing, and leaves the first one's other cells to be pruned.
        run(report=False, trials=2, repeats=1, set=options.get("set", {}) | {"model": 0})
        yield from history(folder, out / "copy", title)


def history(folder: Path, copy: Path, title: str) -> Rows:
    shutil.copytree(folder, copy)
    for what, words, call in (
        ("report --run", ["report", folder, "--run", 1], lambda: lab.load(copy, run=1).write_report()),
        ("runs", ["runs", folder], lambda: lab.runs(copy)),
        ("prune", ["prune", folder, "--keep", 1], lambda: lab.prune(copy, 1)),
    ):
        yield COMMANDS, [f"`lab {what}`", title, *both(words, call)]


def cell_seconds(folder: Path) -> float:
    searches = [search for sample in lab.load(folder).run.samples for search in sample.searches]
    return sum(np.nansum(fold.seconds) for each in searches for fold in (each, *each.references.values()))


def results(folder: Path, file: Path) -> Rows:
    loaded, rows = lab.load(folder), pd.read_csv(file)
    named = {
        "`lab.load`": lambda: lab.load(folder),
        "`results.cells`, `.trials`": lambda: (loaded.cells, loaded.trials),
        "`results.summary`, `.verdict`, `.tables`": lambda: (loaded.summary, loaded.verdict, loaded.tables),
        "`results.outputs`": lambda: loaded.outputs("selected"),
        "`results.model`, `.write_model`": lambda: (loaded.model, loaded.write_model()),
        "`model.transform`": lambda: loaded.model.transform(rows),
        "`model.predict`": lambda: loaded.model.predict(rows),
        "`model.predict_proba`": lambda: loaded.model.predict_proba(rows),
        "`model.predict_proba` of one row": lambda: loaded.model.predict_proba(rows[:1]),
    }
    yield from calls(file, named)


def warm_up(names: set[str], files: Path, out: Path) -> None:
    """Load the libraries into this process, and fill the caches on disk: Python's, numba's and JAX's."""
    compileall.compile_dir(Path(lab.__file__).parent, quiet=1)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    lab.audit(write("few-returns", files), returns=True, out=out / "audit")
    for name, file, options in RUNS:
        if name in names and (FILES[file].small or name == "forex-transformer"):
            lab.run(name, data=write(file, files), out=out / name, quiet=True, **options | {"repeats": 1})


def line(cells: Any) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=Path, help="keep the generated files in this folder")
    parser.add_argument("--only", choices=["small", "large"], help="of the inputs")
    parser.add_argument("--matching", default="", help="a part of the names, such as 'audit' or 'table wide'")
    arguments = parser.parse_args()
    work: list[tuple[str, str, Callable[[Path, Path], Rows]]] = [
        ("basics", "small", basics),
        *(("check", file, check) for file in ("days", "minutes", "assets")),
        *(("audit", file, partial(audit, *how)) for *how, files in AUDITS for file in files),
        *((name, file, partial(study, name, options)) for name, file, options in RUNS),
        *(("SearchCV", file, search_cv) for file in ("small", "categories")),
        *(("Optuna", file, audit_optuna) for file in ("few-folds", "many-folds")),
    ]
    work = [
        (name, file, measure)
        for name, file, measure in work
        if arguments.only in (None, "small" if FILES[file].small else "large")
        and arguments.matching in f"{name} {file}"
    ]
    tables: dict[tuple[str, ...], list[list[str]]] = {COMMANDS: [], STUDIES: [], CALLS: []}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        files = arguments.files or scratch
        files.mkdir(parents=True, exist_ok=True)
        warm_up({name for name, _, _ in work}, files, scratch / "warm")
        for _, file, measure in work:
            with tempfile.TemporaryDirectory(dir=scratch) as out:
                for header, row in measure(write(file, files), Path(out)):
                    tables[header].append(row)
                    print(line(row), file=sys.stderr)
    for header, rows in tables.items():
        if rows:
            print("", *map(line, [header, ["---"] * len(header), *rows]), sep="\n")


if __name__ == "__main__":
    main()
