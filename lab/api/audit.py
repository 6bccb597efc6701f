"""Audits a search, or a backtest, that was run elsewhere."""

from pathlib import Path
from typing import Any

import pandas as pd

from lab.api.options import AuditOptions
from lab.api.public import public, takes
from lab.audits.searches import as_search
from lab.audits.trial_tables import FLAGS
from lab.data.read import ReadOptions
from lab.data.read.options import as_list
from lab.errors import InputError
from lab.lazy import load
from lab.report.folder import check_folder
from lab.report.page import Written


@public
@takes(AuditOptions)
def audit(asked: AuditOptions) -> Written:
    """Write the report for a search's trials or, with `returns`, for a table of strategies' returns.

    The result for a search also has `best_trials(n)`, a list that `lab.run` takes as its `trials`.
    """
    files, minimize, out = asked.files, asked.minimize, asked.out
    listed: list[Any] = list(files) if isinstance(files, list | tuple) else [files]
    searches = [as_search(source) for source in listed]
    sources = [search.table for search in searches]
    if not sources:
        raise InputError("Name at least one file to audit.")
    names = dict(zip(FLAGS, (asked.eval, asked.eval_se, asked.test, asked.test_sd, asked.draw), strict=True))
    options = ReadOptions.parse(
        {key.removeprefix("data."): value for key, value in (asked.set or {}).items()}, "data"
    )
    stem = "table" if isinstance(sources[0], pd.DataFrame) else _stem(Path(sources[0]))
    folder = Path("results", "runs", f"audit-{stem}") if out is None else Path(out).expanduser()
    check_folder(folder, sources)
    dropped = [str(name) for name in as_list(asked.drop)]
    if asked.returns:
        if idle := [FLAGS[role] for role, name in names.items() if name] + ["--minimize"] * bool(minimize):
            raise InputError(f"{idle[0]} is for a table of trials; it would do nothing with --returns.")
        return load("lab.api.returns:audit_returns")(sources, folder, options, dropped, asked.benchmark)
    if asked.benchmark is not None:
        raise InputError("--benchmark is for a table of returns. Add --returns, or leave it out.")

    return load("lab.audits.trials_audit:audit_trials")(
        searches, names, minimize, options, dropped, f"audit-{stem}", folder
    )


def _stem(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip") else path.stem
