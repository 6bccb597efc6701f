"""The audit of a search, from its sources to its report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from lab.audits.best_trials import typed_params
from lab.audits.direction import higher_is_better
from lab.audits.score_names import is_gain
from lab.audits.searches import Search
from lab.audits.trial_order import seems_adaptive
from lab.audits.trial_tables import TrialTable, read_trials
from lab.audits.trials_analysis import AuditFindings, analyse_trials
from lab.audits.trials_report import write_audit
from lab.core.metric import Metric
from lab.core.settings import Params
from lab.data.read import ReadOptions
from lab.errors import InputError
from lab.report.page import Written

BEST = 5


@dataclass(frozen=True, eq=False)
class Audit(Written):
    """The report of a search that was run elsewhere."""

    ranked: list[Params] = field(repr=False)

    def best_trials(self, n: int = BEST) -> list[Params]:
        """The parameters of the best `n` trials by eval score, best first, for `lab.run(trials=...)`."""
        if n < 1:
            raise InputError(f"best_trials needs a number of trials from 1 up, not {n}.")
        return [dict(params) for params in self.ranked[:n]]


def audit_trials(
    searches: Sequence[Search],
    names: dict[str, str | None],
    minimize: bool | None,
    options: ReadOptions,
    drop: Sequence[str],
    study: str,
    out: Path,
) -> Audit:
    """`names` has the user's column, or None, for each key of `trial_tables.FLAGS`."""
    first, alone = searches[0], len(searches) == 1
    names = names | {"eval_mean": names["eval_mean"] or first.eval}
    table = read_trials([search.table for search in searches], names, options, drop)
    own = [search for search in searches if search.eval == table.names["eval_mean"]]
    if len({search.minimize for search in own}) > 1:
        raise InputError("Some of these searches minimised and others maximised. Audit each by itself.")
    higher = higher_is_better(table, minimize, own[0].minimize if own else None)
    metric = Metric(table.names["eval_mean"], "score", higher_is_better=higher)
    frame, parameters = table.frame()
    findings = analyse_trials(
        frame,
        parameters,
        metric,
        study,
        _warnings(table, metric, first.winner if own and alone else None, asked=not own),
        table.in_order,
        adaptive=_adaptive(searches, table, metric),
        folds=table.folds,
        repeats=first.repeats if len({search.repeats for search in searches}) == 1 else None,
    )
    ranked = _ranked(findings.main, table, first.params if alone else {})
    best = dict(ranked[:BEST])
    written = write_audit(table, findings, [search.name for search in searches], best, out)
    return Audit(**vars(written), ranked=[params for _, params in ranked])


def _adaptive(searches: Sequence[Search], table: TrialTable, metric: Metric) -> bool:
    if None not in (known := {search.adaptive for search in searches}) or True in known:
        return True in known
    samples = table.scores.groupby(["size", "draw"], dropna=False)["eval_mean"]
    return table.in_order and any(
        seems_adaptive(metric.sign * evals.to_numpy(), list(table.others)) for _, evals in samples
    )


def _ranked(sample: AuditFindings, table: TrialTable, known: dict[int, Params]) -> list[tuple[int, Params]]:
    """Each trial's number and parameters, best first."""
    trials = sample.trials.sort_values("eval_rank")
    read = typed_params(trials[sample.parameters].set_axis(list(table.params), axis=1))
    return [(number, known.get(number, params)) for number, params in zip(trials["trial"], read, strict=True)]


def _warnings(table: TrialTable, metric: Metric, winner: int | None, *, asked: bool) -> Iterator[str]:
    name, evals = table.names["eval_mean"], metric.sign * table.scores["eval_mean"]
    if not metric.higher_is_better and is_gain(name) and asked:
        yield f"Lower was taken as better, as asked, though '{name}' reads like a score to raise."
    if (metric.sign * table.left_out_evals > evals.max()).any():
        yield (
            "The trial with the best eval score has no test score and is left out, so the selected trial "
            "here is not the one that the search picked."
        )
    elif winner is not None and evals[table.scores["trial"] == winner].max() < evals.max():
        yield f"The search picked trial {winner} by a rule of its own. This audit selects by the eval score."
