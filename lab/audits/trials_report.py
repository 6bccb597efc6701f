"""The report of a search that was run elsewhere: a study's sections, as far as the table's columns allow."""

from pathlib import Path

from lab.analysis.findings import Findings
from lab.audits import eval_section
from lab.audits.fold_scores import Folds
from lab.audits.trial_tables import TrialTable
from lab.audits.trials_verdict import verdict
from lab.core.settings import Params
from lab.report.blocks import Bullets, Section
from lab.report.page import Written, write_page
from lab.report.sections import draws, parameters, selection, sweeps
from lab.report.summary import summarise
from lab.report.verdict import cautions
from lab.report.wording import count

ROLES = {
    "eval_mean": "eval score",
    "eval_se": "its standard error",
    "test_mean": "test score",
    "test_sd": "its standard deviation",
    "draw": "draw",
}


def write_audit(
    table: TrialTable, findings: Findings, sources: list[str], best: dict[int, Params], out: Path
) -> Written:
    """`best` has the parameters of the best trials, by their numbers."""
    sample, tested = findings.main, "test_mean" in table.names
    corrected, doubts = eval_section.correction(sample, table)
    if tested:
        sections = [part.section(None, findings) for part in (selection, parameters, sweeps, draws)]
        sections += [Section("Corrected for selection", verdict=corrected)]
    else:
        sections = [eval_section.search(findings, corrected), parameters.section(None, findings)]
    sections.append(eval_section.next_study(best))
    direction = "higher" if findings.metric.higher_is_better else "lower"
    names, failed = table.names, sum(table.left_out.values())
    causes = ", ".join(f"{cause}: {rows}" for cause, rows in table.left_out.items())
    rows = count(len(table.scores), "trial") + f"; {count(failed, 'row')} left out ({causes})" * bool(failed)
    scores = f"Validation is '{names['eval_mean']}'" + f" and test '{names.get('test_mean')}'" * tested
    folds = table.folds if isinstance(table.folds, Folds) else None
    notes = [
        f"Read {', '.join(sources)}: {rows}.",
        *table.notes,
        f"Columns: {'; '.join(f'{ROLES[role]}, {name!r}' for role, name in names.items())}.",
        *([f"The scores of {folds.scores.shape[1]} folds: {folds.name}."] if folds else []),
        *["Earlier scores may have steered later trials, so sweeps follow the order of the run."]
        * (sample.adaptive and tested),
        f"Taken as parameters: {', '.join(table.params) or 'none'}.",
        *[f"Only copied to trials.csv: {', '.join(table.others)}."] * bool(table.others.shape[1]),
    ]
    summary = {
        "failed_rows": failed,
        "left_out": table.left_out,
        "columns": names,
        "adaptive": sample.adaptive,
    }
    understood = f"{rows}. {scores}; {direction} is better."
    return write_page(
        out,
        title=f"Audit of {sources[0]}" + f" and {len(sources) - 1} more" * (len(sources) > 1),
        subtitle=understood,
        verdict=verdict(sample, failed),
        warnings=[*cautions(findings), *doubts],
        sections=[*sections, Section("What was read", [Bullets(notes)], summary=summary)],
        summary=summarise(findings),
        trials=findings.trials,
    )
