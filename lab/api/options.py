"""The options of `run` and `audit`, declared once for the Python call, its help and the command line.

It imports nothing heavy, so that `lab --help` is quick.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from pathlib import Path
from typing import Annotated, Any


@dataclass(frozen=True)
class Option:
    help: str
    metavar: str = ""
    parsed: Any = str  # what the command line takes; None if only Python has the option
    key: str = ""  # the key of a study file that it is short for
    off: str = ""  # the flag that gives a switch the value False


def declared(options: type) -> dict[str, Option]:
    return {item.name: item.type.__metadata__[0] for item in fields(options)}  # type: ignore[union-attr]


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


Drop = Annotated[str | Sequence[str], Option("Columns to leave out.", "COL", list[str])]
Folder = str | os.PathLike[str] | None


@dataclass
class RunOptions:
    study: Annotated[
        str | Path | None,
        Option("A shipped name or a path. By default flights, or table if there is data.", "[STUDY]"),
    ] = None
    _: KW_ONLY
    size: Annotated[
        int | str | Sequence[int | str] | None,
        Option("Rows or bars in a sample; several sizes make a sweep.", "10K,100K", key="size"),
    ] = None
    trials: Annotated[
        int | Sequence[Mapping[str, Any]] | None,
        Option("How many combinations of parameters to try or, in Python, a list of them.", "N", int),
    ] = None
    repeats: Annotated[int | None, Option("80-10-10 splits of each sample.", "N", int)] = None
    draws: Annotated[int | None, Option("Samples of each size.", "N", int, "draws")] = None
    folds: Annotated[
        int | None, Option("Train periods, each with its own search and test period.", "N", int, "folds")
    ] = None
    search: Annotated[
        str | None, Option("How trials are chosen: random, grid or tpe.", "NAME", key="search")
    ] = None
    race: Annotated[
        bool | None,
        Option("Whether only the leading trials get every repeat.", "", bool, "race", "--no-race"),
    ] = None
    full: Annotated[bool, Option("Take the study's full budget; it reuses the quick cells.", parsed=bool)] = (
        False
    )
    seed: Annotated[int | None, Option("The seed that all others derive from.", "N", int, "seed")] = None
    control: Annotated[
        str | None,
        Option("'shuffled' destroys the signal, to see what luck finds.", "shuffled", key="control"),
    ] = None
    data: Annotated[
        Any,
        Option("Your table or prices: files or, in Python, DataFrames.", "FILE", list[Path], "data.files"),
    ] = None
    test_data: Annotated[
        Any, Option("The test period, from a file of its own.", "FILE", Path, "data.test_file")
    ] = None
    target: Annotated[
        str | None, Option("The label column, or the price column.", "COL", key="data.target")
    ] = None
    time: Annotated[str | None, Option("The column that orders rows in time.", "COL", key="data.time")] = None
    group: Annotated[
        str | None,
        Option("The column whose groups stay on one side of every random split.", "COL", key="data.group"),
    ] = None
    weight: Annotated[str | None, Option("The column of row weights.", "COL", key="data.weight")] = None
    horizon: Annotated[
        float | None,
        Option(
            "How many days apart two rows are unrelated; by default estimated from the labels.",
            "N",
            float,
            "data.horizon",
        ),
    ] = None
    strategy: Annotated[
        Any,
        Option("Your trading rule, as a function of the bars.", "MODULE:FUNCTION", key="learner.strategy"),
    ] = None
    drop: Drop = ()
    metric: Annotated[
        Any,
        Option(
            "The score that selects: a name or, in Python, a scorer or a function.", "NAME", key="task.metric"
        ),
    ] = None
    set: Annotated[
        Mapping[str, Any] | None, Option("Keys of the study file to change.", "KEY=VALUE", list[str])
    ] = None
    jobs: Annotated[
        int | None, Option("Worker processes; by default every usable core is used.", "N", int)
    ] = None
    scheduler: Annotated[str | None, Option("Run the cells on this Dask scheduler.", "ADDRESS")] = None
    out: Annotated[Folder, Option("The output folder; by default results/runs/STUDY.", "DIR", Path)] = None
    estimator: Annotated[Any, Option("A scikit-learn estimator or pipeline to tune.", parsed=None)] = None
    space: Annotated[
        Mapping[str, Any] | None, Option("The search space, in the shape of a study file's.", parsed=None)
    ] = None
    report: Annotated[bool, Option("Whether to write the report.", parsed=None)] = True
    quiet: Annotated[bool, Option("Whether to print nothing.", parsed=None)] = False


@dataclass
class AuditOptions:
    files: Annotated[
        Any,
        Option(
            "Tables of trials or returns, which make one: files or, in Python, DataFrames, an Optuna study "
            "or a fitted scikit-learn search.",
            "FILE...",
            list[Path],
        ),
    ]
    _: KW_ONLY
    eval: Annotated[str | None, Option("The column of the score that the search selected by.", "COL")] = None
    test: Annotated[
        str | None, Option("The column of the score on data that the search never saw.", "COL")
    ] = None
    minimize: Annotated[
        bool | None,
        Option(
            "Whether lower scores are better. Needed unless the eval column's name says.",
            "",
            bool,
            off="--maximize",
        ),
    ] = None
    eval_se: Annotated[str | None, Option("The column of the eval score's standard error.", "COL")] = None
    test_sd: Annotated[str | None, Option("The column of the test score's standard deviation.", "COL")] = None
    draw: Annotated[str | None, Option("The column that says which train sample a row used.", "COL")] = None
    drop: Drop = ()
    returns: Annotated[bool, Option("The table holds dates and each strategy's returns.", parsed=bool)] = (
        False
    )
    benchmark: Annotated[
        str | None, Option("The column of returns that the strategies must beat.", "COL")
    ] = None
    out: Annotated[Folder, Option("The output folder; by default results/runs/audit-FILE.", "DIR", Path)] = (
        None
    )
    set: Annotated[
        Mapping[str, Any] | None,
        Option("How to read the files, such as data.decimal.", "KEY=VALUE", list[str]),
    ] = None
