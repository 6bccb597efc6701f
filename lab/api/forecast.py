"""How many cells a study will ask for. A race asks round by round, so its searches are rehearsed."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from lab.core.task import Refit, Split
from lab.engine.plan import Cell, Plan
from lab.engine.runner import disk_need
from lab.engine.schedule import Schedule
from lab.search.rounds import Ask, Told

Counts = Counter[tuple[int, Refit]]  # by the sample's position, and the rows of a refit


class Forecast(NamedTuple):
    cells: int  # of the whole study
    later: int  # of those, the ones that no search has asked for yet; the store may have some
    disk: int  # bytes, for the missing and the later cells
    whole: Counts  # as `cells`, by kind


def forecast(schedule: Schedule) -> Forecast:
    if schedule.queue.is_empty:
        return Forecast(asked(schedule).total(), 0, 0, asked(schedule))
    later = expected(schedule.plan) - asked(schedule)
    missing = Counter((cell.sample, cell.split.refit) for cell in schedule.queue.missing)
    whole = asked(schedule) + later
    return Forecast(whole.total(), later.total(), disk(schedule.plan, missing + later), whole)


def asked(schedule: Schedule) -> Counts:
    positions = range(len(schedule.plan.samples))
    return Counter((at, ask.refit) for at in positions for ask, _ in schedule.asked(at))


def expected(plan: Plan) -> Counts:
    """Exact unless cells fail, or a race keeps one trial more as its family's best."""
    return Counter((at, ask.refit) for at in range(len(plan.samples)) for ask in rehearse(plan, at))


def rehearse(plan: Plan, position: int) -> Iterator[Ask]:
    """What a sample's search would ask for if every earlier trial beat every later one."""
    search = plan.procedure(position)
    try:
        asks = next(search)
        while True:
            yield from asks
            asks = search.send([Told(-ask.trial.number, {}) for ask in asks])
    except StopIteration:
        return


def disk(plan: Plan, counts: Counts) -> int:
    return sum(
        count * disk_need(plan, [Cell("", position, Split(0, 0, refit), "", {}, 0)])
        for (position, refit), count in counts.items()
    )
