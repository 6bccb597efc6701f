"""Runs a study: plan, fit what is missing, report."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from lab.api.narrator import Narrator
from lab.api.refresh import Refresher
from lab.api.request import Request
from lab.api.results import Results
from lab.api.stored import NothingFinishedError, describe_run
from lab.api.terminal import progress
from lab.core.registry import LEARNERS, TASKS
from lab.core.study import Study
from lab.core.study_files import FILE_KEYS, find_study
from lab.core.task import Understanding
from lab.data.read.options import as_list
from lab.engine.plan import Plan, plan_cells
from lab.engine.queue import CellQueue
from lab.engine.runner import check_disk, disk_need, run_cells, start_workers
from lab.engine.workers import usable_cores
from lab.errors import InputError, LabError
from lab.report.folder import check_folder
from lab.report.registry import check_sections
from lab.search.trials import make_trials
from lab.store.store import Store, writing


def run(
    study: str | Path | None = None,
    *,
    size: int | str | Sequence[int | str] | None = None,
    trials: int | None = None,
    repeats: int | None = None,
    draws: int | None = None,
    full: bool = False,
    seed: int | None = None,
    control: str | None = None,
    data: Any = None,
    test_data: Any = None,
    target: str | None = None,
    time: str | None = None,
    group: str | None = None,
    drop: str | Sequence[str] = (),
    metric: str | None = None,
    set: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | None = None,
    estimator: Any = None,
    space: Mapping[str, Any] | None = None,
    report: bool = True,
    quiet: bool = False,
) -> Results:
    """Run a study (a shipped name or a path), fitting only the cells that its folder lacks.

    The options are those of `lab run`. `data` and `test_data` take paths or DataFrames, `estimator` a
    scikit-learn estimator or pipeline, and `space` a search space in the shape of a study file's.
    Without a study, `data` means `table` and no data means `flights`.
    """
    request = Request(
        study or ("flights" if data is None else "table"),
        size=size,
        trials=trials,
        repeats=repeats,
        draws=draws,
        full=full,
        seed=seed,
        control=control,
        data=None if data is None else list(data) if isinstance(data, list | tuple) else [data],
        test_data=test_data,
        target=target,
        time=time,
        group=group,
        drop=[drop] if isinstance(drop, str) else list(drop),
        metric=metric,
        set=dict(set or {}),
        jobs=jobs,
        scheduler=scheduler,
        out=None if out is None else Path(out),
        estimator=estimator,
        space=None if space is None else dict(space),
    )
    narrator = Narrator(request, quiet)
    plan, understanding = prepare(request)
    folder = request.folder(plan.study)
    check_folder(folder, _inputs(request, plan.study))
    narrator.understood(plan, understanding)
    with writing(folder) as store:
        queue = CellQueue(plan, store.cells(cell.key for cell in plan.cells))
        need = disk_need(plan, queue.missing)
        narrator.planned(plan, len(queue.missing), need, folder)
        check_disk(folder, need)
        record = describe_run(plan, understanding, request.budget_name, request.command())
        refresher = Refresher(folder) if report else None
        try:
            slots = _fit(request, plan, queue, store, record, refresher, narrator)
        except (KeyboardInterrupt, LabError) as stop:
            if not isinstance(stop, InputError):
                _report_so_far(folder, refresher, narrator)
            raise
        if refresher:
            refresher.wait()
        results = Results(folder)
        if report:
            narrator.report(results)
            narrator.offer_full(plan, results, slots)
    return results


def prepare(request: Request) -> tuple[Plan, Understanding]:
    """Everything that can be refused is refused here, the quick checks before the data is read."""
    study = request.resolve()
    check_sections(study)
    task_type, learner_type = TASKS[study.task["name"]], LEARNERS[study.learner["name"]]
    if learner_type.task != study.task["name"]:
        raise InputError(f"The learner '{study.learner['name']}' needs the task '{learner_type.task}'.")
    learner = learner_type(study.settings("learner"))
    budget = request.budget(study)
    trials = make_trials(study, budget)
    learner.effective(trials[0].params)
    task = task_type(study)
    if request.size_is_shipped and len(study.size) == 1 and study.size[0] > task.default_size:
        study = study.model_copy(update={"size": ()})
    sizes = study.size or (task.default_size,)
    samples = [task.sample(size, draw) for size in sizes for draw in range(study.draws)]
    if budget.trials and len(trials) < budget.trials:
        task.understanding.notes.append(
            f"The search holds {len(trials)} distinct trials, not the {budget.trials} asked for."
        )
    return plan_cells(study, learner, samples, trials, budget.repeats), task.understanding


def _inputs(request: Request, study: Study) -> list[Any]:
    data = [source for key in FILE_KEYS for source in as_list(study.data.get(key))]
    return [find_study(request.study), *data]


def _fit(
    request: Request,
    plan: Plan,
    queue: CellQueue,
    store: Store,
    record: dict[str, Any],
    refresher: Refresher | None,
    narrator: Narrator,
) -> int:
    """Returns how many cells can run at once."""
    if not queue.missing:
        store.add_run(record)
        return usable_cores(request.jobs)
    with closing(start_workers(plan, len(queue.missing), request.jobs, request.scheduler)) as workers:
        store.add_run(record)
        with progress(narrator.screen, len(queue.missing)) as update:
            for tick in run_cells(plan, queue, workers, store):
                update(tick.done, tick.failed, tick.slots, queue.seconds_left(tick.slots))
                if queue.whole_repeats and not queue.any_succeeded:
                    break  # a whole repeat failed, and so would the rest
                if refresher and 0 < queue.whole_repeats < plan.repeats:
                    refresher.poke()
    return tick.slots if request.scheduler else usable_cores(request.jobs)


def _report_so_far(folder: Path, refresher: Refresher | None, narrator: Narrator) -> None:
    narrator.stopping()
    if refresher:
        refresher.wait()
        try:
            narrator.report(Results(folder))
        except (NothingFinishedError, OSError) as error:
            narrator.screen.print(f"No report was written: {error}")
    narrator.offer_resume()
