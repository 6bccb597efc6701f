"""Which sections a study's report has. Each is a function (Run, Findings) -> Section.

A section that only some tasks can have names them in its attribute `tasks`.
"""

from typing import Any

from lab.core.registry import SECTIONS, TASKS
from lab.core.study import Study
from lab.errors import InputError

GENERAL = ("selection", "families", "gap", "parameters", "heat-map", "sweeps", "draws", "ensembles", "rules")


def check_sections(study: Study) -> None:
    """Refuse a section that does not exist or does not fit the task, before any fit."""
    for name in study.report.sections:
        tasks = getattr(SECTIONS[name], "tasks", None)
        if tasks and study.task["name"] not in tasks:
            raise InputError(f"The report section '{name}' needs the task {' or '.join(tasks)}.")


def sections_of(study: Study) -> list[Any]:
    check_sections(study)
    wanted = {*GENERAL, *TASKS[study.task["name"]].sections, *study.report.sections}
    return [SECTIONS[name] for name in SECTIONS.paths if name in wanted]
