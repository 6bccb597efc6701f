"""What a table's splits and intervals must know about time.

The horizon is estimated from the autocorrelation of the train period's labels, less any trend or season.
`--horizon` replaces the estimate, and `gap` sets a least value. Of the two, the larger counts. Folds
that walk forward share one estimate, from the first four fifths of the table, so it has met the labels of the
earlier folds' test rows. With `--horizon`, it takes no length from them.

- That much time is left out before the test period, beside the day holdout, and around the eval and stop
  rows, which become blocks of time. Where rows of one day share their labels, no day stands on two sides.
- Intervals resample blocks of the test period. Their number is about 1.5 times the square root of the
  horizons that it spans. Weak dependence gets shorter blocks. With fewer than five horizons, there is no
  interval and no claim.
- With groups too, the blocks are of time. Whole groups are resampled only if they are short or new, spread
  over the period, and share no luck within a day. One interval never covers both new groups and new times.
- A horizon over a tenth of the train period may be left out only in part, so that rows remain, and is a
  warning.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lab.data.labelled.dates import label_horizon
from lab.data.labelled.settings import TableData
from lab.data.table import Table
from lab.stats.horizon import MIN_DAYS, MIN_GROUP


def clock(time: np.ndarray) -> np.ndarray:
    """In days, or as they are for plain numbers."""
    return (time - np.datetime64(0, "D")) / np.timedelta64(1, "D") if time.dtype.kind == "M" else time


@dataclass(frozen=True)
class Timing:
    """Lengths are in days, or in the units of a time column of plain numbers."""

    horizon: float = 0.0  # rows further apart are unrelated
    memory: float = 0.0  # the length that sizes blocks; less than the horizon where the dependence is weak
    same_day: bool = False  # rows of one step of time are alike
    asked: float = 0.0  # the part of the horizon that the user set
    guarded: bool = True  # whether splits heed the horizon; a built-in source keeps its published ones
    weak: bool = False  # as in `Horizon`, unless the user's own length sizes the blocks
    by_day: bool = True  # whether a step of time is a calendar day, or else one time stamp
    series: bool = False  # whether the groups are long series that go on into the test period
    new_groups: bool = False  # whether a group must not be scored by a model that has met it

    @classmethod
    def of(cls, table: Table, data: TableData) -> Self:
        train = table.train
        if train.time is None:
            return cls(new_groups=True)
        found, asked = label_horizon(train, table.objective), max(data.gap, data.horizon or 0)
        length, memory = (found.length, found.memory) if data.horizon is None else (0, 0)
        dated = train.time.dtype.kind == "M"
        # Within a few days, labels that follow each other by the hour are a series of their own.
        hourly = dated and (0 < max(length, asked) < 1 or (found.same_day and not max(length, asked)))
        if hourly:
            stamps = np.unique(clock(train.time))
            hourly = len(np.unique(stamps // 1)) < min(MIN_DAYS, len(stamps))
        groups = 0 if train.group is None else len(np.unique(train.group))
        return cls(
            max(length, asked),
            max(memory, asked),
            found.same_day,
            asked,
            guarded=data.source is None or bool(data.horizon),
            weak=found.weak and memory > asked,
            by_day=dated and not hourly,
            series=0 < groups <= len(train.y) / MIN_GROUP and not data.new_groups,
            new_groups=data.new_groups,
        )

    @property
    def dependent(self) -> bool:
        return self.horizon > 0 or self.same_day

    def steps(self, time: np.ndarray) -> np.ndarray:
        return np.floor(clock(time)) if self.by_day else clock(time)

    def purge(self, most: float) -> float:
        """How much time to leave out at a boundary. An estimate yields to `most`, so that rows are left."""
        return max(self.asked, min(self.horizon, most)) if self.guarded else self.asked

    def near(self, time: np.ndarray, others: np.ndarray, purge: float) -> np.ndarray:
        """Which of `time` lie within `purge` of one of `others`, or share a day with one where days leak."""
        mine, theirs = clock(time), np.r_[-np.inf, np.unique(clock(others)), np.inf]
        after = np.searchsorted(theirs, mine)
        near = (np.minimum(theirs[after] - mine, mine - theirs[after - 1]) <= purge + 1e-9) & (purge > 0)
        if self.same_day and self.guarded:
            near |= np.isin(self.steps(time), self.steps(others))
        return near

    def describe(self, time: np.ndarray) -> str:
        unit, step = ("days", "day") if time.dtype.kind == "M" else ("units of time", "time")
        length = f"{self.horizon:,.0f}" if self.horizon >= 100 else f"{self.horizon:.3g}"
        if not self.horizon:
            alike = f"Rows of one {step} share their labels, but beyond that the" if self.same_day else "The"
            return f"{alike} labels show no dependence in time. If they overlap, say how far with --horizon."
        how = (
            "as you set it" if self.horizon == self.asked else "estimated from the labels; --horizon sets it"
        )
        use = "is left out at every boundary in time, and sizes" if self.guarded else "sizes"
        return (
            f"Rows more than {length} {unit} apart count as unrelated ({how}). That horizon {use} the "
            "blocks that intervals resample."
        )
