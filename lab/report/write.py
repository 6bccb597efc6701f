"""The report of a study.

These are the names in `figures/` and `tables/`, by section:

- Validation against test has the figures `test-against-eval`, `eval-by-rank` and `test-by-rank`, and the
  tables `selected-and-best`, `references`, `published`, `top-trials` and `baselines`.
- The gap has the figure `gap`, and the tables `gap`, `gap-scores` and `gap-by-sample`.
- Drift has the figure `drift`, and the tables `drift-stretches` and `drift-columns`.
- The sweeps have the figures `trial-sweep`, `repeat-sweep`, `size-sweep` and `test-against-eval-by-sample`,
  and the tables `doublings`, `trial-sweep`, `repeat-sweep` and `samples`.
- Train draws have the figure `draws`, and the tables `draw-agreement` and `draw-variance`. Where several
  sizes have draws, these names end in the size, as in `draws-10k`.
- The other general sections have the figures `families`, `parameters`, `ensembles` and `rules`, and the
  tables `families`, `top-k`, `rules` and `failures`.

A trading study adds these tables:

- `accounts` has P&L, net return, Sharpe ratio, drawdown and yearly turnover on test, beside the baselines.
  `fold-accounts` has each fold's dates, winner and result, and `assets` each asset against its own
  buy-and-hold.
- `commission` has P&L at other commissions, with fees and spread unchanged. `frictions` has it without
  costs, with costs doubled and with fills one bar late, each with the interval of its change.
- `attribution`, `remedy-attribution` and `vote-attribution` split gains into exposure, timing and costs.
- `votes` has the scores of every member and vote, and `vote-accounts` the chosen vote beside its best
  member, the four-day rule and the baselines. `agreement` says how often members make the same move, and
  how often they would by chance.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from lab.analysis.evidence import Run
from lab.analysis.findings import RunFindings
from lab.core.sizes import format_size
from lab.core.task import FINAL_MODEL
from lab.report.blocks import Block, Bullets, Paragraph, Section, Table
from lab.report.estimates import sample_title
from lab.report.next_step import Outcome
from lab.report.page import Written, write_page
from lab.report.registry import sections_of
from lab.report.summary import summarise
from lab.report.verdict import cautions, verdict
from lab.report.wording import count

MAX_ERRORS = 10
MAX_SAMPLES = 4  # named in the line under the title


def write_report(
    run: Run,
    findings: RunFindings,
    out: Path | None,
    *,
    interim: bool = False,
    folder: Path | None = None,
    number: int | None = None,
) -> Written:
    """Write the report into `out`, if given. A thread may write an interim one while the run goes on.

    `folder` is the run's output folder, if that is not `out`, and `number` names an earlier run in it.
    """
    # Every section but the first is about the selected trial.
    wanted = sections_of(run.study)[: None if findings.main.selected else 1]
    sections = [*(section(run, findings) for section in wanted), _what_was_run(run, findings)]
    gain = next((section.gain for section in sections if section.gain), ())
    summary = summarise(findings)
    for section in sections:
        summary["samples"][findings.samples.index(findings.main)] |= section.sample
    return write_page(
        out,
        title=run.study.title or run.study.name,
        subtitle=_budget(run, findings),
        verdict=verdict(Outcome(run, findings, folder or out, number), gain),
        warnings=cautions(findings),
        sections=sections,
        summary=summary,
        label=run.understanding.label,
        trials=findings.trials,
        interim=interim,
    )


def _budget(run: Run, findings: RunFindings) -> str:
    sizes = ", ".join(map(format_size, run.study.size or (run.samples[0].size,)))
    draws = f" x {run.study.draws} draws" if run.study.draws > 1 else ""
    folds = f" x {many} folds" if (many := len(findings.main.evidence.folds)) > 1 else ""
    planned = f"{count(run.planned_trials, 'trial')} x {count(run.planned_repeats, 'repeat')}"
    planned += f"{folds}{draws} at {sizes}"
    if run.complete:
        return f"{run.budget.capitalize()} budget, complete: {planned}."
    used = [
        f"{count(len(sample.trials), 'trial')} x "
        f"{'up to ' * (sample.evidence.block.repeats < sample.repeats)}"
        f"{count(sample.repeats, 'repeat')} at {sample_title(findings, sample)}"
        for sample in findings.samples
    ]
    used[MAX_SAMPLES:] = ["..."] * (len(used) > MAX_SAMPLES)
    failed = f" {count(len(run.failures), 'cell')} failed." if run.failures else ""
    start = f"{run.budget.capitalize()} budget, NOT complete: {planned} planned."
    return f"{start} This report uses {'; '.join(used)}.{failed}"


def _what_was_run(run: Run, findings: RunFindings) -> Section:
    def blocks() -> Iterator[Block]:
        yield from (Paragraph(_budget(run, findings)), Bullets(run.notes))
        if run.failures:
            yield _failures(run)
        if run.command:
            yield Paragraph(run.command, "code")
        versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
        yield Paragraph(f"Seed {run.study.seed}." + f" Versions: {versions}." * bool(versions))

    warnings = []
    if run.failures:
        warnings.append(
            f"{count(len(run.failures), 'cell')} failed. The first error: {run.failures[0]['error']}"
        )
    if run.cells < run.planned_cells:
        warnings.append(
            f"These findings rest on {run.cells:,} of the {run.planned_cells:,} cells that were planned."
        )
    for final in filter(None, (sample.last_search.references.get(FINAL_MODEL) for sample in run.samples)):
        reasons = (cells[0].get("unsaved") for cells in final.diagnostics)
        warnings += [f"The model was not saved. {reason}" for reason in reasons if reason]
    budget = {"name": run.budget, "trials": run.planned_trials, "repeats": run.planned_repeats}
    summary = {
        "budget": budget | {"draws": run.study.draws, "complete": run.complete},
        "control": run.study.control,
        "failed_cells": len(run.failures),
        "command": run.command,
        "versions": run.versions,
    }
    return Section("What was run", blocks, warnings=warnings, summary=summary)


def _failures(run: Run) -> Table:
    by_error = pd.DataFrame(run.failures).groupby("error", sort=False)["trial"]
    frame = pd.DataFrame(
        {"Cells": len(trials), "Trials": ", ".join(map(str, trials.unique())), "Error": error}
        for error, trials in by_error
    )
    caption = (
        "The cells that failed, by error. The findings do without them, and the next run tries them again."
    )
    return Table("failures", caption, frame, shown=range(min(len(frame), MAX_ERRORS)))
