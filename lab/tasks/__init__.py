"""Kinds of problem. A task knows how to sample, split, score and resample; it loads by name."""

from lab.errors import unknown
from lab.lazy import load
from lab.tasks.base import Pool, Task

TASKS = {
    "table": ("lab.tasks.table.task:TableTask", "lab.tasks.table.pool:TablePool"),
    "market": ("lab.tasks.market.task:MarketTask", "lab.tasks.market.pool:MarketPool"),
    "episodes": ("lab.tasks.episodes.task:EpisodesTask", "lab.tasks.episodes.pool:EpisodesPool"),
    "forex": ("lab.tasks.forex.task:ForexTask", "lab.tasks.forex.pool:ForexPool"),
}


def task_class(name: str) -> type[Task]:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return load(TASKS[name][0])


def pool_class(name: str) -> type[Pool]:
    return load(TASKS[name][1])
