"""`lab audit`. Imports wait for the call, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lab
from lab.cli.options import option


def audit(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Tables of trials; several make one.")],
    eval: Annotated[str | None, option("COL", "The score that the search selected by.")] = None,
    test: Annotated[str | None, option("COL", "The score on data that the search never saw.")] = None,
    minimize: Annotated[
        bool | None, Option("--minimize/--maximize", help="Lower, or higher, scores are better.")
    ] = None,
    eval_se: Annotated[str | None, option("COL", "The standard error of the eval score.")] = None,
    test_sd: Annotated[str | None, option("COL", "The standard deviation of the test score.")] = None,
    draw: Annotated[str | None, option("COL", "Which sample of training data a row used.")] = None,
    drop: Annotated[list[str] | None, option("COL", "Leave a column out; repeatable.")] = None,
    returns: Annotated[
        bool, Option("--returns", help="FILE holds dates and each strategy's returns.")
    ] = False,
    out: Annotated[
        Path | None, option("DIR", "The output folder; by default results/runs/audit-FILE.")
    ] = None,
    set: Annotated[list[str] | None, option("KEY=VALUE", "How to read FILE, as data.decimal=,")] = None,
) -> None:
    """Audit a search or a backtest that was run elsewhere."""
    from lab.api.terminal import console, show_report
    from lab.core.overrides import parse_assignment

    columns = {"eval": eval, "test": test, "eval_se": eval_se, "test_sd": test_sd, "draw": draw}
    settings = dict(map(parse_assignment, set or []))
    written = lab.audit(
        files, **columns, minimize=minimize, drop=drop or [], returns=returns, out=out, set=settings
    )
    show_report(console(), written)
