"""The `lab` command: it parses, and calls the same API that Python users call."""

import errno
import io
import sys
from typing import Annotated, NoReturn

import typer

from lab.cli.commands import audit, check, init, list_studies, predict, prune, report, run, runs
from lab.errors import LabError
from lab.lazy import missing_extra, spare_imports

app = typer.Typer(
    help="Overfit Lab: how much of my tuned score is real?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (run, predict, report, runs, prune, audit, check, init):
    app.command()(command)
app.command("list")(list_studies)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # `lab --help` would wait for it

        print(f"Overfit Lab {version('overfit-lab')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    """Exit codes: 0 done, 2 the input or the study is at fault, 1 anything else, 130 interrupted."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a column's name may be beyond a Windows code page
    spare_imports()
    try:
        app()
    except LabError as error:
        _fail(error)
    except ModuleNotFoundError as error:
        if explained := missing_extra(error.name or ""):
            _fail(explained)
        raise
    except OSError as error:
        advice = " The disk is full; finished cells are safe." if error.errno == errno.ENOSPC else ""
        _fail(LabError(f"{error}.{advice}"))


def _fail(error: LabError) -> NoReturn:
    print(f"Error: {error}", file=sys.stderr)
    sys.exit(error.exit_code)
