"""Kinds of problem. A task knows how to sample, split, score and resample; it loads by name."""

from lab.core.task import Pool, Task
from lab.errors import unknown
from lab.lazy import load

TASKS = {
    "table": ("lab.tables.task:TableTask", "lab.tables.pool:TablePool"),
    "market": ("lab.market.task:MarketTask", "lab.market.pool:MarketPool"),
    "episodes": ("lab.market.bands.task:EpisodesTask", "lab.market.bands.pool:EpisodesPool"),
    "forex": ("lab.market.forex.task:ForexTask", "lab.market.forex.pool:ForexPool"),
}


def task_class(name: str) -> type[Task]:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return load(TASKS[name][0])


def pool_class(name: str) -> type[Pool]:
    return load(TASKS[name][1])
