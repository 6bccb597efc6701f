"""The sentences that a run prints before and after its cells."""

import os
import shutil
import sys
from collections import Counter
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from lab.api.forecast import Counts, Forecast, disk, expected, rehearse
from lab.api.model import FOLDER, INDEX
from lab.api.request import Request
from lab.api.results import Results
from lab.api.terminal import console, format_duration, show_report
from lab.core.sizes import format_size
from lab.engine.plan import Plan
from lab.engine.runner import format_bytes
from lab.engine.schedule import Schedule
from lab.errors import InputError
from lab.report.wording import count
from lab.search.trials import make_trials
from lab.shell import shell_line

MAX_NAMED = 10
FIRST_LOOK = 100_000  # rows at which a quick budget takes minutes


class Narrator:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._verdict: list[str] = []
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

    def planned(self, schedule: Schedule, ahead: Forecast, folder: Path) -> None:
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
        main = [sample for sample in plan.samples if not sample.final]
        folds = max(sample.fold for sample in main) + 1
        sizes = ", ".join(dict.fromkeys(format_size(size) for size in plan.study.size or [main[0].size]))
        times = "".join(
            f" x {n} {name}" for n, name in ((folds, "folds"), (plan.study.draws, "draws")) if n > 1
        )
        repeats = "up to " * (plan.study.race and plan.repeats > 1) + count(plan.repeats, "repeat")
        # A later round may turn out to be stored.
        bound = "up to " * bool(ahead.later and missing + ahead.later < ahead.cells)
        work = (
            f"{bound}{missing + ahead.later} to fit, which need {format_bytes(ahead.disk)} of disk"
            + " beside the saved model" * bool(plan.study.model)
            if missing
            else "all stored, nothing to fit"
        )
        about = "About " * bool(ahead.later and plan.study.race and plan.study.families)
        self.screen.print(
            f"Budget ({self._request.budget_name}): {count(len(plan.trials), 'trial')} x "
            f"{repeats}{times} at size {sizes}. {about}{count(ahead.cells, 'cell')} in {folder}: {work}."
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
        self._verdict = results.verdict

    def offer_resume(self) -> None:
        command = _runnable(self._request.command())
        self.screen.print(f"To resume, run: {command}" if command else "To resume, make the same call again.")

    def model(self, folder: Path, lacking: InputError | None) -> None:
        if lacking is None:
            if any("`lab predict" in part for part in self._verdict):
                return
            command = shell_line(["lab", "predict", str(folder), "FILE", "--out", "predictions.csv"])
            self.screen.print(f"Model: {folder / FOLDER}. To apply it, run: {_runnable(command)}")
            return
        kept = f" {folder / FOLDER} is still an earlier run's." * (folder / FOLDER / INDEX).exists()
        self.screen.print(f"Warning: {lacking}{kept}", style="yellow")

    def offer_full(self, plan: Plan, results: Results, slots: int) -> None:
        request = self._request.in_full()
        budget = request.budget(plan.study)
        trials = make_trials(plan.study, budget)
        if len(trials) <= len(plan.trials) and budget.repeats <= plan.repeats:
            return
        try:
            full = expected(replace(plan, trials=trials, repeats=budget.repeats))
        except InputError:  # the full budget is beyond a limit
            return
        # The winner may change, so no refit counts as done; nor does a trial or repeat beyond the budget.
        done: Counts = Counter(
            (at, ask.refit)
            for at in range(len(plan.samples))
            for ask in rehearse(plan, at)
            if not ask.refit and ask.trial.number < len(trials) and ask.repeat < budget.repeats
        )
        # Each trial's median, since a worker's first cell also loads libraries and compiles.
        searches = [search for sample in results.run.samples for search in sample.searches]
        if len(searches) != len(plan.samples):
            return
        usual = [np.nanquantile(each.seconds, 0.5, axis=1, method="lower").mean() for each in searches]
        more = full - done
        seconds = sum(cells * usual[position] for (position, _), cells in more.items()) / slots
        self.screen.print(
            f"The full protocol ({len(trials)} trials x {budget.repeats} repeats) takes about "
            f"{format_duration(seconds)} more and {format_bytes(disk(plan, more))}: "
            f"{_runnable(request.command()) or 'the same call with full=True'}"
        )


def _runnable(command: str) -> str:
    """With the path of `lab`, where it runs from an environment that is not active, as under make."""
    program = Path(sys.argv[0])
    if not command or program.stem != "lab" or shutil.which("lab"):
        return command
    path = os.path.relpath(program) if program.absolute().is_relative_to(Path.cwd()) else str(program)
    return shell_line([path]) + command.removeprefix("lab")
