"""The units that a resample keeps whole: blocks of time, days, groups, sets of copies or rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from lab.data.table import Period
from lab.stats.horizon import MAX_BLOCKS, MIN_BLOCKS, blocks
from lab.tables.timing import Timing

# More units than this are dealt at random into this many bundles. A bundle of independent units is an
# independent unit, so intervals stay right, and a thousand resamples cost one small matrix product.
MAX_UNITS = 128


class Units(NamedTuple):
    unit: np.ndarray  # each row's
    count: int  # type: ignore[assignment]
    name: str
    independent: int | None = None  # what blocks of time amount to; None where all units are independent
    in_time: bool = False  # whether the units are stretches of time, in order


def row_units(rows: Period, rng: np.random.Generator) -> Units:
    """For rows that were drawn at random from fixed days."""
    if rows.together is None:
        return _bundled(np.arange(len(rows.y)), "row", rng)
    return _bundled(rows.together, "distinct row" if rows.group is None else "whole group", rng)


def day_units(rows: Period, timing: Timing, rng: np.random.Generator) -> Units:
    """For days that were drawn at random."""
    assert rows.time is not None
    steps = timing.steps(rows.time)
    if len(np.unique(steps)) < MIN_BLOCKS:
        return row_units(rows, rng)
    return _bundled(steps, _noun(timing), rng)


def pool_units(rows: Period, timing: Timing, rng: np.random.Generator) -> Units:
    """For a period, or stretches of one, whose neighbouring days may be alike."""
    if rows.time is None:
        return row_units(rows, rng)
    steps, noun = timing.steps(rows.time), _noun(timing)
    if rows.together is not None:
        times = pd.Series(steps).groupby(rows.together)
        first, last = (times.transform(end).to_numpy() for end in ("min", "max"))
        if rows.group is None or np.mean(last - first) <= np.ptp(steps) / MAX_BLOCKS:
            steps = first  # then a block can hold each of them whole
        elif not (timing.same_day or timing.series):
            return row_units(rows, rng)  # groups that share no luck, and hold their own overlap
    days, day = np.unique(steps, return_inverse=True)
    if len(days) < MIN_BLOCKS and not timing.dependent:
        units = row_units(rows, rng)
        return units._replace(
            name=f"{units.name}, and leave out how {noun}s vary, since there are too few ({len(days)})"
        )
    if not timing.memory and len(days) < MAX_BLOCKS:
        return Units(day, len(days), _count(len(days), noun), None if len(days) >= MIN_BLOCKS else 0, True)
    # How many horizons each step adds. A hole, such as that between two stretches, adds one.
    adds = np.minimum(np.diff(days) / timing.memory, 1) if timing.memory else np.ones(len(days) - 1)
    ends = np.cumsum(np.r_[np.median(adds) if len(adds) else 1, adds])
    count, independent = blocks(ends[-1] + 1e-9, 1, len(days) * timing.weak)
    block = np.unique(((ends - ends[0]) / ends[-1] * count + 1e-9).astype(int), return_inverse=True)[1]
    count = int(block[-1]) + 1
    length = f"{'about ' * (np.ptp(np.bincount(block)) > 0).item()}{_count(round(len(days) / count), noun)}"
    return Units(block[day], count, f"{_count(count, 'block')} of {length}", min(independent, count), True)


def _noun(timing: Timing) -> str:
    return "day" if timing.by_day else "time value"


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _bundled(values: np.ndarray, noun: str, rng: np.random.Generator) -> Units:
    code = np.unique(values, return_inverse=True)[1]
    count = int(code.max(initial=-1)) + 1
    if count <= MAX_UNITS:
        return Units(code, max(count, 1), _count(count, noun))
    name = f"{_count(count, noun)}, in {MAX_UNITS} random bundles"
    return Units((rng.permutation(count) % MAX_UNITS)[code], MAX_UNITS, name)
