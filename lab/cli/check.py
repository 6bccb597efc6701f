"""`lab check`. Imports wait for the call, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lab.cli.options import option


def check(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Price files: bars or ticks.")],
    as_json: Annotated[bool, Option("--json", help="Print the findings as JSON.")] = False,
    target: Annotated[str | None, option("COL", "The price column.")] = None,
    time: Annotated[str | None, option("COL", "The column of times.")] = None,
    set: Annotated[list[str] | None, option("KEY=VALUE", "How to read FILE, as data.decimal=,")] = None,
) -> None:
    """Look for flaws in price files that would fake a profit."""
    import json

    from lab.api import check as api
    from lab.api.terminal import console
    from lab.core.overrides import parse_assignment

    columns = {key: name for key, name in {"target": target, "time": time}.items() if name}
    checked = api.check(files, dict(map(parse_assignment, set or [])) | columns)
    if as_json:
        print(json.dumps(checked.to_dict(), indent=2, allow_nan=False))
    else:
        screen = console()
        for line, style in checked.lines():
            screen.print(line, style=style)
