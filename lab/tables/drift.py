"""The selected trial's score over the test period, a stretch of time at a time."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lab.analysis.pooled import Bootstrap, Picks, Pooled
from lab.stats.estimate import MIN_UNITS, Estimate
from lab.tables.pool import TablePool

MAX_STRETCHES = 6


@dataclass(frozen=True)
class Stretch:
    start: Any  # its first time
    rows: int
    score: Estimate  # of single models, as on a holdout


def stretches(test: Pooled, picks: Picks, starts: list[Any]) -> list[Stretch]:
    """As many runs of units as can have intervals, but two at least. `starts` has each unit's first time."""
    pool = test.pool
    assert isinstance(pool, TablePool)
    count, held = min(MAX_STRETCHES, max(2, test.units // MIN_UNITS)), np.unique(pool.unit)
    if len(held) < count:
        return []
    runs = np.array_split(held, count)
    rows = [np.flatnonzero(np.isin(pool.unit, units)) for units in runs]
    views = [
        Bootstrap(
            replace(pool.take(at), unit=np.searchsorted(units, pool.unit[at]), unit_count=len(units)),
            test.widening,
        )
        for units, at in zip(runs, rows, strict=True)
    ]
    for view in views:  # neighbouring units may amount to fewer than their number
        view.units = min(view.units, test.units // count)
    by_repeat = [
        [view.scores(output[at]) for view, at in zip(views, rows, strict=True)]
        for output in test.single_outputs(picks)
    ]
    return [
        Stretch(starts[units[0]], len(at), view.level(np.mean(scores, axis=0)))
        for units, at, view, *scores in zip(runs, rows, views, *by_repeat, strict=True)
    ]
