"""The sentences that a run prints before and after its cells."""

import os
import shutil
import sys
from itertools import chain
from pathlib import Path

import numpy as np

from lab.api.request import Request
from lab.api.results import Results
from lab.api.terminal import console, format_duration, show_report
from lab.core.sizes import format_size
from lab.engine.plan import Plan
from lab.engine.runner import disk_need, format_bytes
from lab.engine.schedule import Schedule
from lab.report.wording import count
from lab.search.rounds import Ask
from lab.search.trials import make_trials
from lab.shell import shell_line

MAX_NAMED = 10
FIRST_LOOK = 100_000  # rows at which a quick budget takes minutes


class Narrator:
    def __init__(self, request: Request) -> None:
        self._request = request
        self.screen = console(request.quiet)

    def understood(self, plan: Plan) -> None:
        understanding = plan.understanding
        label = f" ({understanding.label})" if understanding.label else ""
        self.screen.print(f"{plan.study.title or plan.study.name}{label}", style="bold")
        for note in dict.fromkeys(chain(understanding.notes, *(sample.notes for sample in plan.samples))):
            self.screen.print(f"  {note}")
        for warning in dict.fromkeys(
            chain(understanding.warnings, *(sample.warnings for sample in plan.samples))
        ):
            self.screen.print(f"  Warning: {warning}", style="yellow")

    def planned(self, schedule: Schedule, need: int, folder: Path) -> None:
        plan, missing = schedule.plan, len(schedule.queue.missing)
        if schedule.damaged:
            names = [
                f"trial {ask.trial.number}, repeat {ask.repeat} at size {plan.samples[at].size:,}"
                for at, ask in schedule.damaged[:MAX_NAMED]
            ]
            self.screen.print(
                f"Warning: the store is damaged, so {count(len(schedule.damaged), 'cell')} will be "
                f"fitted again: {'; '.join(names)}{' and more' * (len(schedule.damaged) > MAX_NAMED)}.",
                style="yellow",
            )
        cells = sum(len(schedule.asked(position)) for position in range(len(plan.samples)))
        sizes = ", ".join(dict.fromkeys(format_size(sample.size) for sample in plan.samples))
        draws = f" x {plan.study.draws} draws" if plan.study.draws > 1 else ""
        work = (
            f"{missing} to fit, which need {format_bytes(need)} of disk"
            if missing
            else "all stored, nothing to fit"
        )
        self.screen.print(
            f"Budget ({self._request.budget_name}): {count(len(plan.trials), 'trial')} x "
            f"{count(plan.repeats, 'repeat')}{draws} at size {sizes}. "
            f"{count(cells, 'cell')} in {folder}: {work}."
        )
        size = plan.samples[0].size
        if missing and not plan.study.size and plan.study.task["name"] == "table" and size >= 3 * FIRST_LOOK:
            self.screen.print(
                f"Warning: without --size, every cell has {size:,} rows, so this run can take hours: about "
                f"{size // FIRST_LOOK} times as long as at --size {format_size(FIRST_LOOK)}, or more. "
                "An estimate follows. Ctrl-C keeps the finished cells.",
                style="yellow",
            )

    def stopping(self) -> None:
        self.screen.print("Stopped early. Finished cells are kept.")

    def report(self, results: Results) -> None:
        show_report(self.screen, results.write_report())

    def offer_resume(self) -> None:
        command = _runnable(self._request.command())
        self.screen.print(f"To resume, run: {command}" if command else "To resume, make the same call again.")

    def offer_full(self, plan: Plan, results: Results, slots: int) -> None:
        request = self._request.in_full()
        budget = request.budget(plan.study)
        trials = len(make_trials(plan.study, budget))
        more = trials * budget.repeats - min(trials, len(plan.trials)) * min(budget.repeats, plan.repeats)
        if not more:
            return
        # Each trial's median, since a worker's first cell also loads libraries and compiles.
        folds = (fold for sample in results.run.samples for fold in (*sample.folds, sample.final) if fold)
        usual = (np.nanquantile(fold.seconds, 0.5, axis=1, method="lower") for fold in folds)
        seconds = more * sum(each.mean() for each in usual) / slots
        disk = more * disk_need(
            plan, [plan.cell(at, Ask(plan.trials[0], 0)) for at in range(len(plan.samples))]
        )
        self.screen.print(
            f"The full protocol ({trials} trials x {budget.repeats} repeats) takes about "
            f"{format_duration(seconds)} more and {format_bytes(disk)}: "
            f"{_runnable(request.command()) or 'the same call with full=True'}"
        )


def _runnable(command: str) -> str:
    """With the path of `lab`, where it runs from an environment that is not active, as under make."""
    program = Path(sys.argv[0])
    if not command or program.stem != "lab" or shutil.which("lab"):
        return command
    path = os.path.relpath(program) if program.absolute().is_relative_to(Path.cwd()) else str(program)
    return shell_line([path]) + command.removeprefix("lab")
