"""The report of a search that was run elsewhere: a study's sections, as far as the table's columns allow."""

from pathlib import Path

from lab.analysis.findings import Findings
from lab.audits.trial_tables import TrialTable
from lab.report.blocks import Bullets, Section, missing
from lab.report.page import Written, write_page
from lab.report.sections import draws, parameters, selection, sweeps
from lab.report.summary import summarise
from lab.report.verdict import cautions, headline, verdict
from lab.report.wording import count

ROLES = {
    "eval_mean": "eval score",
    "eval_se": "its standard error",
    "test_mean": "test score",
    "test_sd": "its standard deviation",
    "draw": "draw",
}


def write_audit(table: TrialTable, findings: Findings, sources: list[str], out: Path) -> Written:
    sections = [part.section(None, findings) for part in (selection, parameters, sweeps, draws)]
    direction = "higher" if findings.metric.higher_is_better else "lower"
    names, failed = table.names, sum(table.left_out.values())
    causes = ", ".join(f"{cause}: {rows}" for cause, rows in table.left_out.items())
    rows = count(len(table.scores), "trial") + f"; {count(failed, 'row')} left out ({causes})" * bool(failed)
    scores = f"Eval is '{names['eval_mean']}' and test '{names['test_mean']}'"
    notes = [
        f"Read {', '.join(sources)}: {rows}.",
        *table.notes,
        f"Columns: {'; '.join(f'{ROLES[role]}, {name!r}' for role, name in names.items())}.",
        f"Taken as parameters: {', '.join(table.params) or 'none'}.",
        *[f"Only copied to trials.csv: {', '.join(table.others)}."] * bool(table.others.shape[1]),
    ]
    beyond = missing(
        "The gap's terms, ensembles and selection rules", "They need each model's output for each row"
    )
    summary = {"failed_rows": failed, "left_out": table.left_out, "columns": names}
    understood = f"{rows}. {scores}; {direction} is better."
    return write_page(
        out,
        title=f"Audit of {sources[0]}" + f" and {len(sources) - 1} more" * (len(sources) > 1),
        subtitle=understood,
        headline=headline(findings.main),
        verdict=[*verdict(findings), f"Read {understood}"],
        warnings=cautions(findings),
        sections=[*sections, Section("What was read", [Bullets(notes), beyond], summary=summary)],
        summary=summarise(findings),
        trials=findings.trials,
    )
