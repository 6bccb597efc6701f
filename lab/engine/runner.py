"""Runs the missing cells and stores each as it finishes. The driver is the only writer."""

import shutil
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from math import prod
from pathlib import Path

from lab.core.task import Split
from lab.engine.plan import Cell, Plan
from lab.engine.schedule import Schedule
from lab.engine.worker import Job
from lab.engine.workers import Workers, local_workers
from lab.errors import LabError
from lab.lazy import load
from lab.store.store import BYTES_PER_OUTPUT, CellResult

TICK_SECONDS = 0.5
MOST_THREADED_CELLS = 200  # beyond them, waiting for the interpreter costs more than starting processes
DISK_RESERVE = 30_000_000  # for the write-ahead log and the report


def disk_need(plan: Plan, cells: list[Cell]) -> int:
    """Bytes that the store will grow by."""
    examples = {cell.sample: cell.split for cell in cells}
    outputs = {
        sample: sum(prod(pool.shape) for pool in plan.samples[sample].pools(split).values())
        for sample, split in examples.items()
    }
    return round(BYTES_PER_OUTPUT * sum(outputs[cell.sample] for cell in cells))


def format_bytes(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{max(count / 1e6, 0.1):.1f} MB"


def check_disk(folder: Path, need: int) -> None:
    free = shutil.disk_usage(folder).free
    if free < need + DISK_RESERVE:
        raise LabError(
            f"This run needs {format_bytes(need + DISK_RESERVE)} of disk, and {folder} has "
            f"{format_bytes(free)} free. Free some space, choose another --out, or run fewer cells."
        )


def start_workers(plan: Plan, cells: int, jobs: int | None, scheduler: str | None) -> Workers:
    job = Job(plan.learners, plan.samples)
    if scheduler:
        return load("lab.engine.cluster:Cluster")(job, scheduler)
    short = jobs is None and cells <= MOST_THREADED_CELLS and not job.uses_jax
    return local_workers(job, cells, jobs, _light_learners(plan) if short else ())


def _light_learners(plan: Plan) -> set[str]:
    """The trials' learners, if all are light on the most rows that they get, and the metric is our own."""
    names = {trial.learner for trial in plan.trials}
    if plan.understanding.metric.external:
        return set()
    largest = max(reversed(plan.samples), key=lambda sample: sample.size)
    splits = [Split(0, 0)] + [Split(0, 0, "all")] * bool(plan.study.model)
    light = (plan.learners[name].is_light(inputs) for inputs in map(largest.inputs, splits) for name in names)
    return names if all(light) else set()


def run_cells(schedule: Schedule, workers: Workers) -> Iterator[int]:
    """Yields the number of slots after each wait. Few cells are in flight, so memory stays bounded."""
    running: dict[Future[CellResult], Cell] = {}
    while not schedule.queue.is_empty:
        slots, lost = workers.slots(), None
        try:
            while len(running) < slots + workers.backlog and (cell := schedule.queue.take()):
                running[workers.submit(cell)] = cell
        except LabError as error:
            lost = error
        for future in wait(running, TICK_SECONDS, FIRST_COMPLETED).done:
            cell = running.pop(future)
            try:
                result = workers.result(future)
            except LabError as error:
                lost = error  # store the other finished cells first
            else:
                schedule.finish(cell, result)
        if lost:
            raise lost
        yield slots
