"""Runs a study: plan, fit what is missing, report."""

from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from lab.api.narrator import Narrator
from lab.api.options import RunOptions
from lab.api.public import public, takes
from lab.api.refresh import Refresher
from lab.api.request import Request
from lab.api.results import Results
from lab.api.stored import NothingFinishedError, Recorder
from lab.api.terminal import progress
from lab.core.learner import Learner
from lab.core.registry import LEARNERS, TASKS
from lab.core.study import Study, Trial
from lab.core.study_files import FILE_KEYS, find_study
from lab.core.task import UNTUNED
from lab.data.read.options import as_list
from lab.engine.plan import Plan
from lab.engine.runner import check_disk, disk_need, run_cells, start_workers
from lab.engine.schedule import Schedule
from lab.engine.workers import usable_cores
from lab.errors import InputError, LabError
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
    check_folder(folder, _inputs(request, plan.study))
    narrator.understood(plan)
    with writing(folder) as store:
        schedule = Schedule(plan, store)
        need = disk_need(plan, schedule.queue.missing)
        narrator.planned(schedule, need, folder)
        check_disk(folder, need)
        recorder = Recorder(schedule, store, request.budget_name, request.command())
        refresher = Refresher(folder) if request.report else None
        try:
            slots = _fit(request, schedule, recorder, refresher, narrator)
        except (KeyboardInterrupt, LabError) as stop:
            if not isinstance(stop, InputError):
                _report_so_far(folder, refresher, narrator)
            raise
        if refresher:
            refresher.wait()
        results = Results(folder)
        if request.report:
            narrator.report(results)
            narrator.offer_full(plan, results, slots)
    return results


def prepare(request: Request) -> Plan:
    """Everything that can be refused is refused here, the quick checks before the data is read."""
    study = request.resolve()
    task_type = TASKS[study.task["name"]]
    check_sections(study)
    learners = {name: _learner(family.learner, study) for name, family in study.learners.items()}
    budget = request.budget(study)
    trials = make_trials(study, budget)
    learners[trials[0].learner].effective(trials[0].params)
    references: dict[str, list[Trial]] = (
        {UNTUNED: _untuned(study, learners)} if UNTUNED in study.references else {}
    )
    for role in sorted(task_type.references.keys() & study.references):
        learners[f"({role})"] = _learner(task_type.references[role], study)
        references[role] = [Trial(0, {}, role, f"({role})")]

    task = task_type(study)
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


def _fit(
    request: Request, schedule: Schedule, recorder: Recorder, refresher: Refresher | None, narrator: Narrator
) -> int:
    """Returns how many cells can run at once."""
    queue = schedule.queue
    if queue.is_empty:
        recorder.save()
        return usable_cores(request.jobs)
    with closing(
        start_workers(schedule.plan, len(queue.missing), request.jobs, request.scheduler)
    ) as workers:
        recorder.save()
        with progress(narrator.screen) as update:
            for slots in run_cells(schedule, workers):
                recorder.save()
                update(len(queue.missing), queue.done, queue.failed, slots, queue.seconds_left(slots))
                if queue.past_first_repeat and not queue.any_succeeded:
                    break  # a whole repeat failed, and so would the rest
                if refresher and queue.past_first_repeat and not queue.is_empty:
                    refresher.poke()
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
