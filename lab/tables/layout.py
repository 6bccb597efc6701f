"""Which rows of the train period form a sample, and which its two holdouts.

The train period is laid out in this order:

1. A fifth of its days (without a time column, of its groups) is set aside as the day holdout. With neither
   column, or fewer than five days or groups (20 days for a split in time), there is none. On your own table
   the days are up to ten evenly spread stretches, with the horizon left out beside them.
2. The sample is `size` of the other rows, and 50 at least. The default is nine tenths of them. It is more
   where a tenth exceeds `holdout_rows`, and all of them where there is no row holdout. A smaller sample is
   part of a larger one. Draws share no row while the rows last, and the report says when they must overlap.
3. The rows left over are the row holdout.
"""

from dataclasses import dataclass

import numpy as np

from lab.core.keys import derive_rng
from lab.data.table import Period
from lab.tables.splits import Splitter
from lab.tables.timing import Timing

HELD_SHARE = 5  # one day, or group, in this many is set aside
MAX_STRETCHES = 10
PURGED_SHARE = 0.1  # of the train period, beside the stretches


@dataclass(frozen=True)
class Draw:
    rows: np.ndarray
    row_holdout: np.ndarray
    day_holdout: np.ndarray
    disjoint: bool  # from the earlier draws of its size


class RowSampler:
    """A smaller sample is the start of a larger one, and draws are disjoint while the rows last."""

    def __init__(self, train: Period, seed: int, splitter: Splitter, hold: bool = True) -> None:
        """Without `hold`, no days or groups are set aside."""
        self._train, self._seed, timing = train, seed, splitter.timing
        # Known groups will be scored again, and so may stand on both sides of a boundary in time.
        self._known = train.group is not None and not timing.new_groups
        self._together = None if self._known and splitter.in_time else train.together
        self.held_by = ""  # "days", "groups", or nothing where there are too few of either
        self._held = np.zeros(len(train.y), bool)
        days = None if train.time is None else timing.steps(train.time)
        groups = None if train.group is None or self._known else train.together
        self._free = ~self._held
        fewest = HELD_SHARE * (4 if splitter.in_time else 1)  # a split in time needs most of a few days
        for name, codes in (("days", days), ("groups", groups)):
            if hold and codes is not None and len(values := np.unique(codes)) >= fewest:
                self._set_aside(name, codes, values, timing)
                break
        # Where eval rows share no day with the fit rows, a row holdout would, and show a false overlap.
        self.has_row_holdout = not splitter.in_time or (self.held_by != "days" and not timing.dependent)
        self.available = int(self._free.sum())
        self._first_order = self._order(0)

    def _set_aside(self, name: str, codes: np.ndarray, values: np.ndarray, timing: Timing) -> None:
        rng, count = derive_rng(self._seed, "day holdout"), round(len(values) / HELD_SHARE)
        self.held_by, time = name, self._train.time
        if name == "groups" or not timing.guarded:
            self._held = np.isin(codes, rng.permutation(values)[:count])
            self._free = ~self._held
            return
        assert time is not None
        span = np.ptp(values)
        purge = timing.purge(span * PURGED_SHARE)
        # Evenly spread from a random start, and so few that the purges on their two sides cost little.
        stretches = min(MAX_STRETCHES, count, span * PURGED_SHARE // (2 * purge) if purge else count)
        laps = np.arange(len(values)) * max(stretches, 1) / len(values)
        self._held = np.isin(codes, values[np.argsort((laps + rng.random()) % 1, kind="stable")[:count]])
        self._free = ~self._held & ~timing.near(time, time[self._held], purge)
        if self._free.mean() < 0.5:  # the horizon that was asked for makes a holdout too dear
            self.held_by, self._held, self._free = "", np.zeros(len(time), bool), np.ones(len(time), bool)

    def _order(self, draw: int) -> np.ndarray:
        """The train period's rows at random, those that stay together next to each other."""
        rng, together = derive_rng(self._seed, "sample", draw), self._together
        order = rng.permutation(len(self._held))
        if together is not None:
            codes = np.unique(together, return_inverse=True)[1]
            order = order[np.argsort(rng.permutation(codes.max() + 1)[codes[order]], kind="stable")]
        return order

    def draw(self, size: int, draw: int, holdout_rows: int) -> Draw:
        disjoint = (draw + 1) * size <= self.available
        order = self._first_order if disjoint else self._order(draw)
        start = draw * size if disjoint else 0
        rows = order[self._free[order]][start : start + size]
        # A holdout row must be as new to the model as an eval row is, so none belongs with a sample row.
        identity = np.arange(len(order)) if self._together is None else self._together
        spare = order[~np.isin(identity, identity[rows])[order]][::-1]
        later = order[::-1] if self._known else spare
        day_holdout = later[self._held[later]][: holdout_rows // 2]
        row_holdout = spare[self._free[spare]][: (holdout_rows - len(day_holdout)) * self.has_row_holdout]
        return Draw(rows, np.sort(row_holdout), np.sort(day_holdout), disjoint)
