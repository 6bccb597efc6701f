"""Runs a study: plan, fit what is missing, report."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from lab.api.forecast import Forecast, asked, forecast
from lab.api.model import FOLDER, INDEX, NoModelError, UnloadableError
from lab.api.narrator import Narrator
from lab.api.options import RunOptions
from lab.api.public import public, takes
from lab.api.refresh import Refresher
from lab.api.request import Request
from lab.api.results import Results
from lab.api.stored import NothingFinishedError, Recorder
from lab.api.terminal import progress
from lab.core.learner import Learner, Model
from lab.core.registry import LEARNERS, TASKS
from lab.core.study import Study, Trial
from lab.core.study_files import FILE_KEYS, find_study
from lab.core.task import FINAL_MODEL, UNTUNED
from lab.data.read.options import as_list
from lab.engine.plan import Plan
from lab.engine.runner import TICK_SECONDS, check_disk, run_cells, start_workers
from lab.engine.schedule import Schedule
from lab.engine.workers import usable_cores
from lab.errors import InputError, LabError, UnsoundError
from lab.report.folder import check_folder
from lab.report.registry import check_sections
from lab.search.trials import make_trials
from lab.store.store import writing


@public
@takes(RunOptions)
def run(options: RunOptions) -> Results:
    """Run a study, fitting only the cells that its output folder lacks, and return its results."""
    request = Request(**vars(options))
    narrator = Narrator(request)
    plan = prepare(request)
    folder = request.folder(plan.study)
    check_folder(folder, _inputs(request, plan.study), _further_files(plan.study))
    narrator.understood(plan)
    with writing(folder) as store:
        schedule = Schedule(plan, store)
        ahead = forecast(schedule)
        narrator.planned(schedule, ahead, folder)
        check_disk(folder, ahead.disk)
        recorder = Recorder(schedule, store, request.budget_name, request.command())
        refresher = Refresher(folder) if request.report else None
        try:
            slots = _fit(request, schedule, recorder, refresher, narrator, ahead)
        except UnsoundError:
            recorder.discard()
            raise
        except (KeyboardInterrupt, LabError) as stop:
            if not isinstance(stop, InputError):
                _report_so_far(folder, refresher, narrator)
            raise
        if refresher:
            refresher.wait()
        results = Results(folder)
        results.refit = _refitter(schedule)
        try:
            results.write_model()
            lacking = None
        except (NoModelError, UnloadableError) as error:
            lacking = error
        if request.report:
            narrator.report(results)
        if plan.study.model:
            narrator.model(folder, lacking)
        if request.report:
            narrator.offer_full(plan, results, slots)
    return results


def prepare(request: Request) -> Plan:
    """Everything that can be refused is refused here, the quick checks before the data is read."""
    study = request.resolve()
    task_type = TASKS[study.task["name"]]
    check_sections(study)
    learners = {name: _learner(family.learner, study) for name, family in study.learners.items()}
    budget = request.budget(study)
    budget = budget if task_type.repeatable else budget.model_copy(update={"repeats": 1})
    trials = make_trials(study, budget)
    learners[trials[0].learner].effective(trials[0].params)
    references: dict[str, list[Trial]] = (
        {UNTUNED: _untuned(study, learners)} if UNTUNED in study.references else {}
    )
    for role in sorted(task_type.references.keys() & study.references):
        learners[f"({role})"] = _learner(task_type.references[role], study)
        references[role] = [Trial(0, {}, role, f"({role})")]

    task = task_type(study)
    task.understanding.facts["default_size"] = task.default_size  # so that the verdict can offer a larger one
    if request.size_is_shipped and len(study.size) == 1 and study.size[0] > task.default_size:
        study = study.model_copy(update={"size": ()})
    sizes = study.size or (task.default_size,)
    if (sized := study.for_size(max(sizes))).learners != study.learners:
        study, trials = sized, make_trials(sized, budget)
    samples = [fold for size in sizes for draw in range(study.draws) for fold in task.folds(size, draw)]
    if budget.trials and len(trials) < budget.trials:
        task.understanding.notes.append(
            f"The search holds {len(trials)} distinct trials, not the {budget.trials} asked for."
        )
    return Plan(study, task.understanding, learners, samples, trials, budget.repeats, references)


def _learner(section: dict[str, Any], study: Study) -> Learner:
    kind = LEARNERS[section["name"]]
    if kind.task != study.task["name"]:
        raise InputError(f"The learner '{section['name']}' needs the task '{kind.task}'.")
    return kind({key: value for key, value in section.items() if key != "name"})


def _untuned(study: Study, learners: dict[str, Learner]) -> list[Trial]:
    """Each learner with its fixed parameters alone, unless it has no defaults for the others."""
    trials: list[Trial] = []
    for name, family in study.learners.items():
        with suppress(InputError):
            learners[name].effective(family.params)
            trials.append(Trial(len(trials), family.params, UNTUNED, name))
    return trials


def _inputs(request: Request, study: Study) -> list[Any]:
    data = [source for key in FILE_KEYS for source in as_list(study.data.get(key))]
    return [find_study(request.study), *data]


def _further_files(study: Study) -> list[str]:
    tables = [f"{name}.csv" for name in TASKS[study.task["name"]].tables]
    return tables + [f"{FOLDER}/{INDEX}"] * bool(study.model)


def _refitter(schedule: Schedule) -> Callable[[], list[Model]] | None:
    """Fits the model's members again, in this process. A cell depends on its key alone, so none differs."""
    plan = schedule.plan
    cells = [
        plan.cell(at, ask)
        for at in range(len(plan.samples))
        for ask, _ in schedule.asked(at)
        if ask.role == FINAL_MODEL
    ]
    if not cells:
        return None
    sample, learners = plan.samples[cells[0].sample], plan.learners
    return lambda: [
        learners[cell.learner].refit(sample.inputs(cell.split), cell.params, cell.lesson, cell.seed, 1)
        for cell in cells
    ]


def _fit(
    request: Request,
    schedule: Schedule,
    recorder: Recorder,
    refresher: Refresher | None,
    narrator: Narrator,
    ahead: Forecast,
) -> int:
    """Returns how many cells can run at once."""
    queue, rounds, later = schedule.queue, schedule.rounds, ahead.whole - asked(schedule)
    left, due = None, 0.0
    if queue.is_empty:
        recorder.save()
        return usable_cores(request.jobs)
    with closing(
        start_workers(schedule.plan, len(queue.missing) + ahead.later, request.jobs, request.scheduler)
    ) as workers:
        recorder.save()
        with progress(narrator.screen) as update:
            for slots in run_cells(schedule, workers):
                recorder.save()
                if rounds != schedule.rounds:
                    rounds, later = schedule.rounds, ahead.whole - asked(schedule)
                if left is None or time.monotonic() > due:  # it reads every trial, so not at every cell
                    left, due = queue.seconds_left(slots, later), time.monotonic() + TICK_SECONDS
                total = len(queue.missing) + (0 if queue.is_empty else later.total())
                update(total, queue.done, queue.failed, slots, left)
                if queue.past_first_repeat and not queue.any_succeeded:
                    break  # a whole repeat failed, and so would the rest
                if refresher and queue.past_first_repeat and not queue.is_empty:
                    refresher.poke(left or 0)
    return slots if request.scheduler else usable_cores(request.jobs)


def _report_so_far(folder: Path, refresher: Refresher | None, narrator: Narrator) -> None:
    narrator.stopping()
    if refresher:
        refresher.wait()
        try:
            narrator.report(Results(folder))
        except (NothingFinishedError, OSError) as error:
            narrator.screen.print(f"No report was written: {error}")
    narrator.offer_resume()
