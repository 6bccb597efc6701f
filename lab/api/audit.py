"""Audits a search, or a backtest, that was run elsewhere."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from lab.audits.trial_tables import FLAGS, TrialTable, read_trials
from lab.core.metric import Metric
from lab.data.read import ReadOptions, Source, source_name
from lab.errors import InputError
from lab.lazy import load
from lab.report.folder import check_folder
from lab.report.page import Written

LOSS = re.compile(
    r"loss|brier|(?<![a-z])(?:r?msl?e|mae|mape|err(?:or)?|deviance|perplexity)(?![a-z])", re.IGNORECASE
)
GAIN = re.compile(r"accuracy|precision|recall|(?<![a-z])(?:auc|auroc|acc|f1|r2)(?![a-z\d])", re.IGNORECASE)


def audit(
    files: Source | Mapping[str, Any] | Sequence[Source],
    *,
    eval: str | None = None,
    test: str | None = None,
    minimize: bool | None = None,
    eval_se: str | None = None,
    test_sd: str | None = None,
    draw: str | None = None,
    returns: bool = False,
    out: str | os.PathLike[str] | None = None,
    set: Mapping[str, Any] | None = None,
) -> Written:
    """Write the report for a table of trials or, with `returns`, for a table of strategies' returns.

    `files` is a path, a DataFrame, a `cv_results_` dict, or a list of them, which make one table. `eval`,
    `test`, `eval_se`, `test_sd` and `draw` name columns. `set` holds the reader's settings, as in a study.
    Without `minimize`, higher is better, and a column named like a loss is refused.
    """
    listed: list[Any] = list(files) if isinstance(files, list | tuple) else [files]
    sources = [pd.DataFrame(source) if isinstance(source, Mapping) else source for source in listed]
    if not sources:
        raise InputError("Name at least one file to audit.")
    names = dict(zip(FLAGS, (eval, eval_se, test, test_sd, draw), strict=True))
    options = ReadOptions.parse(
        {key.removeprefix("data."): value for key, value in (set or {}).items()}, "data"
    )
    stem = "table" if isinstance(sources[0], pd.DataFrame) else _stem(Path(sources[0]))
    folder = Path("results", "runs", f"audit-{stem}") if out is None else Path(out).expanduser()
    _check_out(folder, sources)
    if returns:
        if idle := [FLAGS[role] for role, name in names.items() if name] + ["--minimize"] * bool(minimize):
            raise InputError(f"{idle[0]} is for a table of trials; it would do nothing with --returns.")
        return load("lab.api.returns:audit_returns")(sources, out=folder, options=options)

    table = read_trials(sources, names, options)
    metric = Metric(table.names["eval_mean"], "score", higher_is_better=not minimize)
    _check_ranks(table, metric)
    _check_names(table, minimize)
    frame, parameters = table.frame()
    analyse = load("lab.audits.trials_analysis:analyse_trials")
    findings = analyse(frame, parameters, metric, f"audit-{stem}", warnings=_warnings(table, metric))
    return load("lab.audits.trials_report:write_audit")(table, findings, [*map(source_name, sources)], folder)


def _stem(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip") else path.stem


def _check_out(folder: Path, sources: list[Source]) -> None:
    check_folder(folder)
    places = (folder.resolve(), folder.resolve() / "tables")
    for source in sources:
        path = None if isinstance(source, pd.DataFrame) else Path(source).expanduser().resolve()
        if path and (path == places[0] / "trials.csv" or path.parent == places[1]):
            raise InputError(
                f"The report could replace {source}, which it reads. Name another folder with --out."
            )


def _check_ranks(table: TrialTable, metric: Metric) -> None:
    """Refuse where the table itself shows that the worst trial would be taken for the best."""
    evals = table.scores["eval_mean"]
    if table.names["eval_mean"] == "eval_mean" and "eval_rank" in table.others:
        ranks = pd.to_numeric(table.others["eval_rank"], errors="coerce")
        samples = table.scores.groupby(["size", "draw"], dropna=False).ngroup()
        by_rank = (metric.sign * evals)[ranks.sort_values().index].groupby(samples).diff().dropna()
        if (by_rank >= 0).all() and by_rank.any():
            advice = (
                "lower scores first; add" if metric.higher_is_better else "higher scores first; leave out"
            )
            raise InputError(f"The table's eval_rank puts {advice} --minimize.")


def _check_names(table: TrialTable, minimize: bool | None) -> None:
    """Refuse a direction that the columns' names and signs speak against, unless told to maximise."""
    lower, higher, from_sklearn = [], [], []
    for role in ("eval_mean", "test_mean"):
        name, scores = table.names[role], table.scores[role]
        # Scikit-learn negates a loss, and so do many who maximise one.
        scorer = name.startswith("mean_test_") and name.replace("mean", "rank", 1) in table.others
        negated = (scores < 0).all() and re.search(r"(?<![a-z])neg|^mean_test_", name, re.IGNORECASE)
        if LOSS.search(name) and (scores >= 0).all() and not scorer:
            lower.append(name)
        elif scorer or negated or (GAIN.search(name) and not LOSS.search(name)):
            higher.append(name)
            if scorer or negated:
                from_sklearn.append(name)
    evals, tests = table.scores["eval_mean"], table.scores["test_mean"]
    opposite = (lower and higher) or ((lower or higher) and (evals < 0).all() and (tests > 0).all())
    if opposite and minimize is not False:
        raise InputError(
            f"'{table.names['eval_mean']}' and '{table.names['test_mean']}' point in opposite directions, "
            "going by their names and signs. Give both the same metric and sign; for plain losses, add "
            "--minimize. If higher is better in both, add --maximize."
        )
    if lower and minimize is None:
        raise InputError(
            f"'{lower[0]}' reads like a loss. Say which way is better: add --minimize, or else --maximize."
        )
    if from_sklearn and minimize:
        raise InputError(f"Higher is better in '{from_sklearn[0]}'. Leave out --minimize.")


def _warnings(table: TrialTable, metric: Metric) -> list[str]:
    name, warnings = table.names["eval_mean"], []
    if not metric.higher_is_better and GAIN.search(name) and not LOSS.search(name):
        warnings.append(f"Lower was taken as better, as asked, though '{name}' reads like a score to raise.")
    if (metric.sign * table.left_out_evals > (metric.sign * table.scores["eval_mean"]).max()).any():
        warnings.append(
            "The trial with the best eval score has no test score and is left out, so the selected trial "
            "here is not the one that the search picked."
        )
    return warnings
