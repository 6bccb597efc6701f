"""The commands. Imports wait for the call, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import lab
from lab.api.options import AuditOptions, RunOptions
from lab.cli.options import flags_of, given, option

Folder = Annotated[Path, Argument(metavar="DIR", help="An output folder of `lab run`.")]


def _api(name: str) -> Any:
    """The Python call, with errors that name flags."""
    return getattr(lab, name).__wrapped__


@flags_of(RunOptions)
def run(**values: Any) -> None:
    """Run a study and write its report. Only the missing cells are fitted."""
    _api("run")(**given(values))


def predict(
    folder: Annotated[Path, Argument(metavar="DIR", help="An output folder of `lab run`, or its model/.")],
    file: Annotated[Path, Argument(metavar="FILE", help="New rows or bars.")],
    out: Annotated[Path, option("FILE", "The CSV, TSV or Parquet file to write.")],
    id: Annotated[list[str] | None, option("COL", "A column to copy to the output. May repeat.")] = None,
    trust: Annotated[
        list[str] | None, option("MODULE", "Code that the model may import. May repeat.")
    ] = None,
    run: Annotated[int | None, option("N", "A number from `lab runs`; by default the latest run.")] = None,
    set: Annotated[list[str] | None, option("KEY=VALUE", "How to read FILE, as data.decimal=,")] = None,
) -> None:
    """Apply a study's model to a new file."""
    from lab.api.predict import predictions

    if trust:
        sys.path.append(str(Path.cwd()))  # last, so that a file here cannot stand in for a library
    frame, doubts = predictions(folder, file, out, id or (), trust or (), run, given({"set": set}).get("set"))
    for doubt in doubts:
        print(f"Warning: {doubt}", file=sys.stderr)
    print(f"Wrote {len(frame):,} {'row' if len(frame) == 1 else 'rows'} to {out}.")


def report(
    folder: Folder,
    run: Annotated[int | None, option("N", "A number from `lab runs`; by default the latest run.")] = None,
) -> None:
    """Write a folder's report again from its store, without fitting."""
    from lab.api.terminal import console, show_report

    results = _api("load")(folder, run=run)
    show_report(console(), results.write_report())


def runs(folder: Folder) -> None:
    """List the runs that a folder's store holds, oldest first."""
    _show(_api("runs")(folder))


def prune(folder: Folder, keep: Annotated[int, option("N", "How many runs with results to keep.")]) -> None:
    """Remove a folder's older runs, and the cells that only they need."""
    _show(_api("prune")(folder, keep=keep))


@flags_of(AuditOptions)
def audit(**values: Any) -> None:
    """Audit a search or a backtest that was run elsewhere."""
    from lab.api.terminal import console, show_report

    written, screen = _api("audit")(**given(values)), console()
    if written.subtitle:
        screen.print(f"Read {written.subtitle}")
    show_report(screen, written)


def check(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Price files: bars or ticks.")],
    as_json: Annotated[bool, Option("--json", help="Print the findings as JSON.")] = False,
    target: Annotated[str | None, option("COL", "The price column.")] = None,
    time: Annotated[str | None, option("COL", "The column of times.")] = None,
    set: Annotated[list[str] | None, option("KEY=VALUE", "How to read FILE, as data.decimal=,")] = None,
) -> None:
    """Look for flaws in price files that would fake a profit."""
    import json

    from lab.api.terminal import console

    settings = given({"target": target, "time": time, "set": set})
    checked = _api("check")(files, settings.pop("set", {}) | settings)
    if as_json:
        print(json.dumps(checked.to_dict(), indent=2, allow_nan=False))
    else:
        screen = console()
        for line, style in checked.lines():
            screen.print(line, style=style)


def init(study: Annotated[Path, Argument(help="A new name, or a shipped study to copy.")]) -> None:
    """Write a commented study file to edit."""
    path = lab.init(study)
    print(f"Wrote {path}. Edit it, then run: lab run {path}")


def list_studies() -> None:
    """List the shipped studies, with their budgets as trials x repeats."""
    _show(lab.studies())


def _show(frame: Any) -> None:
    from lab.api.terminal import console, frame_table

    console().print(frame_table(frame), soft_wrap=False)
