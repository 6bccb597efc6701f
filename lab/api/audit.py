"""Audits a search, or a backtest, that was run elsewhere."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from lab.api.options import AuditOptions
from lab.api.public import public, takes
from lab.audits.score_names import is_gain, is_loss, is_plain_score, words
from lab.audits.trial_tables import FLAGS, TrialTable, read_trials
from lab.core.metric import Metric
from lab.data.read import ReadOptions, source_name
from lab.data.read.options import as_list
from lab.errors import InputError
from lab.lazy import load
from lab.report.folder import check_folder
from lab.report.page import Written


@public
@takes(AuditOptions)
def audit(asked: AuditOptions) -> Written:
    """Write the report for a table of trials or, with `returns`, for a table of strategies' returns."""
    files, minimize, out = asked.files, asked.minimize, asked.out
    listed: list[Any] = list(files) if isinstance(files, list | tuple) else [files]
    sources = [pd.DataFrame(source) if isinstance(source, Mapping) else source for source in listed]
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

    table = read_trials(sources, names, options, dropped)
    metric = Metric(table.names["eval_mean"], "score", higher_is_better=_higher_is_better(table, minimize))
    frame, parameters = table.frame()
    analyse = load("lab.audits.trials_analysis:analyse_trials")
    findings = analyse(frame, parameters, metric, f"audit-{stem}", _warnings(table, metric), table.in_order)
    return load("lab.audits.trials_report:write_audit")(table, findings, [*map(source_name, sources)], folder)


def _stem(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() in (".gz", ".bz2", ".xz", ".zip") else path.stem


def _higher_is_better(table: TrialTable, minimize: bool | None) -> bool:
    """As asked, unless the table shows otherwise. Unasked, only the eval score's name or ranks settle it."""
    ranked, named = _ranked_higher_first(table), _named_higher(table, minimize)
    if minimize is None and ranked is None and not named:
        name = table.names["eval_mean"]
        doubt = "reads like a loss" if is_loss(name) else "could be a loss or a score to raise"
        raise InputError(f"'{name}' {doubt}. Say which way is better: add --minimize, or else --maximize.")
    if ranked is not None and ranked == bool(minimize):
        advice = "higher scores first; leave out" if ranked else "lower scores first; add"
        raise InputError(f"The table's eval_rank puts {advice} --minimize.")
    return not minimize


def _ranked_higher_first(table: TrialTable) -> bool | None:
    """Which way our own trials.csv ranks its scores; None for any other table."""
    if table.names["eval_mean"] != "eval_mean" or "eval_rank" not in table.others:
        return None
    ranks = pd.to_numeric(table.others["eval_rank"], errors="coerce")
    samples = table.scores.groupby(["size", "draw"], dropna=False).ngroup()
    steps = table.scores["eval_mean"][ranks.sort_values().index].groupby(samples).diff().dropna()
    rises, falls = bool((steps > 0).any()), bool((steps < 0).any())
    return None if rises == falls else falls


def _named_higher(table: TrialTable, minimize: bool | None) -> bool:
    """Whether the names say that higher is better. Refuses names and signs that contradict each other."""
    lower, higher, from_sklearn = [], [], []
    for role in ("eval_mean", "test_mean"):
        name, scores = table.names[role], table.scores[role]
        # Scikit-learn negates a loss, and so do many who maximise one. Those who minimise negate a gain.
        negative = (scores < 0).all()
        scorer = name.startswith("mean_test_") and name.replace("mean", "rank", 1) in table.others
        negated = name.startswith("mean_test_") or (is_loss(name) and {"neg", "negative"} & {*words(name)})
        if scorer or (negative and negated):
            higher.append(name)
            from_sklearn.append(name)
        elif is_loss(name) and (scores >= 0).all():
            lower.append(name)
        elif is_gain(name) and not negative:
            higher.append(name)
    eval_name, evals, tests = table.names["eval_mean"], table.scores["eval_mean"], table.scores["test_mean"]
    opposite = (lower and higher) or ((lower or higher) and (evals < 0).all() and (tests > 0).all())
    if opposite and minimize is not False:
        raise InputError(
            f"'{eval_name}' and '{table.names['test_mean']}' point in opposite directions, "
            "going by their names and signs. Give both the same metric and sign; for plain losses, add "
            "--minimize. If higher is better in both, add --maximize."
        )
    if from_sklearn and minimize:
        raise InputError(f"Higher is better in '{from_sklearn[0]}'. Leave out --minimize.")
    return not lower and (eval_name in higher or is_plain_score(eval_name))


def _warnings(table: TrialTable, metric: Metric) -> list[str]:
    name, warnings = table.names["eval_mean"], []
    if not metric.higher_is_better and is_gain(name):
        warnings.append(f"Lower was taken as better, as asked, though '{name}' reads like a score to raise.")
    if (metric.sign * table.left_out_evals > (metric.sign * table.scores["eval_mean"]).max()).any():
        warnings.append(
            "The trial with the best eval score has no test score and is left out, so the selected trial "
            "here is not the one that the search picked."
        )
    return warnings
