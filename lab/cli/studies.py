"""`lab run`, `report`, `list` and `init`. Imports wait for the call, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lab
from lab.cli.options import option


def run(
    study: Annotated[
        str | None,
        Argument(metavar="[STUDY]", help="A shipped name or a path; flights, or table with --data."),
    ] = None,
    size: Annotated[str | None, option("10K,100K", "Rows or bars in a sample; several make a sweep.")] = None,
    trials: Annotated[int | None, option("N", "Combinations of parameters.")] = None,
    repeats: Annotated[int | None, option("N", "80-10-10 splits of each sample.")] = None,
    draws: Annotated[int | None, option("N", "Samples of each size.")] = None,
    full: Annotated[
        bool, Option("--full", help="The study's full budget; it reuses the quick cells.")
    ] = False,
    seed: Annotated[int | None, option("N", "The seed that all others derive from.")] = None,
    jobs: Annotated[int | None, option("N", "Worker processes; by default one for each usable core.")] = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Run the cells on this Dask scheduler.")] = None,
    out: Annotated[Path | None, option("DIR", "The output folder; by default results/runs/STUDY.")] = None,
    set: Annotated[
        list[str] | None, option("KEY=VALUE", "Change a key of the study file; repeatable.")
    ] = None,
    control: Annotated[str | None, option("shuffled", "Destroy the signal, to see what luck finds.")] = None,
    data: Annotated[list[Path] | None, option("FILE", "Your table or prices; repeatable.")] = None,
    test_data: Annotated[Path | None, option("FILE", "The test period, from a file of its own.")] = None,
    target: Annotated[str | None, option("COL", "The label column, or the price column.")] = None,
    time: Annotated[str | None, option("COL", "The column that orders rows in time.")] = None,
    group: Annotated[str | None, option("COL", "Keep each group's rows on one side of every split.")] = None,
    drop: Annotated[list[str] | None, option("COL", "Leave a column out; repeatable.")] = None,
    metric: Annotated[str | None, option("NAME", "The score that selects, such as auc or rmse.")] = None,
) -> None:
    """Run a study and write its report. Only the missing cells are fitted."""
    options: dict[str, Any] = dict(locals())
    from lab.core.overrides import parse_assignment

    options.update(set=dict(map(parse_assignment, set or [])), drop=drop or [], data=data or None)
    lab.run(**options)


def report(folder: Annotated[Path, Argument(metavar="DIR", help="An output folder of `lab run`.")]) -> None:
    """Write a folder's report again from its store, without fitting."""
    from lab.api.terminal import console, show_report

    results = lab.load(folder)
    show_report(console(), results.write_report(), results.findings.headline)


def list_studies() -> None:
    """List the shipped studies, with their budgets as trials x repeats."""
    from lab.api.terminal import console, frame_table

    console().print(frame_table(lab.studies()), soft_wrap=False)


def init(study: Annotated[Path, Argument(help="A new name, or a shipped study to copy.")]) -> None:
    """Write a commented study file to edit."""
    path = lab.init(study)
    print(f"Wrote {path}. Edit it, then run: lab run {path}")
