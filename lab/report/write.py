"""The report of a study."""

from pathlib import Path

import pandas as pd

from lab.analysis.evidence import Evidence, Run
from lab.analysis.findings import Findings
from lab.analysis.wording import count
from lab.core.sizes import format_size
from lab.report.blocks import Block, Bullets, Paragraph, Section, Table
from lab.report.names import sample_name
from lab.report.page import Written, write_page
from lab.report.registry import sections_of

MAX_ERRORS = 10


def write_report(run: Run, findings: Findings, out: Path | None, *, interim: bool = False) -> Written:
    """Write the report into `out`, if given. A thread may write an interim one while the run goes on."""
    sections = [section(run, findings) for section in sections_of(run.study)]
    return write_page(
        out,
        title=run.study.title or run.study.name,
        subtitle=_budget(run),
        verdict=findings.verdict,
        warnings=findings.warnings,
        sections=[*sections, _what_was_run(run)],
        summary=findings.summary,
        label=run.understanding.label,
        trials=findings.trials,
        interim=interim,
    )


def _whole(run: Run, sample: Evidence) -> bool:
    return (len(sample.trials), sample.repeats) == (run.planned_trials, run.planned_repeats)


def _complete(run: Run) -> bool:
    return len(run.samples) == run.planned_samples and all(_whole(run, sample) for sample in run.samples)


def _budget(run: Run) -> str:
    sizes = ", ".join(map(format_size, run.study.size or (run.samples[0].size,)))
    draws = f" x {run.study.draws} draws" if run.study.draws > 1 else ""
    planned = (
        f"{count(run.planned_trials, 'trial')} x {count(run.planned_repeats, 'repeat')}{draws} at {sizes}"
    )
    failed = f" {count(len(run.failures), 'cell')} failed." if run.failures else ""
    if _complete(run):
        return f"{run.budget.capitalize()} budget, complete: {planned}."
    used = "; ".join(
        f"{count(len(sample.trials), 'trial')} x {count(sample.repeats, 'repeat')} at "
        f"{sample_name(run, sample)}"
        for sample in run.samples[:4]
    )
    more = "; ..." if len(run.samples) > 4 else ""
    return (
        f"{run.budget.capitalize()} budget, NOT complete: {planned} planned. This report uses "
        f"{used}{more}.{failed}"
    )


def _what_was_run(run: Run) -> Section:
    blocks: list[Block] = [Paragraph(_budget(run)), Bullets(run.notes), *_failures(run)]
    blocks += [Paragraph(run.command, "code")] if run.command else []
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    blocks.append(Paragraph(f"Seed {run.study.seed}." + f" Versions: {versions}." * bool(versions)))
    budget = {"name": run.budget, "trials": run.planned_trials, "repeats": run.planned_repeats}
    summary = {
        "budget": budget | {"draws": run.study.draws, "complete": _complete(run)},
        "failed_cells": len(run.failures),
        "command": run.command,
        "versions": run.versions,
    }
    return Section("What was run", blocks, summary=summary)


def _failures(run: Run) -> list[Block]:
    if not run.failures:
        return []
    by_error = pd.DataFrame(run.failures).groupby("error", sort=False)["trial"]
    frame = pd.DataFrame(
        {"Cells": len(trials), "Trials": ", ".join(map(str, trials.unique())), "Error": error}
        for error, trials in by_error
    )
    caption = "The cells that failed, by error. Their trials are left out, and the next run tries them again."
    return [Table("failures", caption, frame, shown=range(min(len(frame), MAX_ERRORS)))]
