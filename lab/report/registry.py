"""The sections of a study's report, in page order. Each is a function (Run, Findings) -> Section."""

from typing import NamedTuple

from lab.core.study import Study
from lab.core.tasks import TASKS
from lab.errors import unknown


class Entry(NamedTuple):
    path: str  # module:function, loaded at the moment of need
    tasks: tuple[str, ...] = ()  # the tasks that always get it; any study may name it in [report] sections


EVERY_TASK = tuple(TASKS)

SECTIONS = {
    "selection": Entry("lab.report.sections.selection:section", EVERY_TASK),
    # Sections of one task or study go here, between the headline result and the general findings.
    "vote": Entry("lab.market.votes.section:section"),
    "remedies": Entry("lab.market.agents.remedies_section:section"),
    "learning": Entry("lab.market.agents.learning_section:section", ("market",)),
    "bands": Entry("lab.market.bands.section:section", ("episodes",)),
    "equity": Entry("lab.market.accounts.equity_section:section", ("market", "episodes", "forex")),
    "costs": Entry("lab.market.accounts.costs_section:section", ("market", "episodes", "forex")),
    "backtest": Entry("lab.market.backtests.section:section", ("market", "episodes", "forex")),
    "forex-trades": Entry("lab.market.forex.trades_section:section", ("forex",)),
    "scaling": Entry("lab.market.forex.scaling_section:section", ("forex",)),
    "gap": Entry("lab.report.sections.gap:section", EVERY_TASK),
    "parameters": Entry("lab.report.sections.parameters:section", EVERY_TASK),
    "sweeps": Entry("lab.report.sections.sweeps:section", EVERY_TASK),
    "draws": Entry("lab.report.sections.draws:section", EVERY_TASK),
    "ensembles": Entry("lab.report.sections.ensembles:section", EVERY_TASK),
    "rules": Entry("lab.report.sections.rules:section", EVERY_TASK),
}


def check_sections(study: Study) -> None:
    """Refuse a section that does not exist, before any fit."""
    for name in study.report.sections:
        if name not in SECTIONS:
            raise unknown("report section", name, SECTIONS)


def section_paths(study: Study) -> list[str]:
    check_sections(study)
    return [
        entry.path
        for name, entry in SECTIONS.items()
        if study.task["name"] in entry.tasks or name in study.report.sections
    ]
