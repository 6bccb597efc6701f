"""The units that a resample keeps whole: groups, blocks of days, days, sets of copies or rows."""

import numpy as np
import pandas as pd

# More units than this are dealt at random into this many bundles. A bundle of independent units is an
# independent unit, so intervals stay right, and a thousand resamples cost one small matrix product.
MAX_UNITS = 128
# The test period is cut into weeks where that gives between this many blocks and twice as many.
MIN_BLOCKS = 20
WEEK = 7
# Fewer days than this say too little about how days vary. Intervals then speak of those days alone.
MIN_DAYS = 5


def days_of(time: np.ndarray) -> np.ndarray:
    """A code for each row's calendar day (or distinct number), from 0 and in order of time."""
    days = time.astype("datetime64[D]") if time.dtype.kind == "M" else time
    return np.unique(days, return_inverse=True)[1]


def assign_units(
    rows: int,
    time: np.ndarray | None,
    group: np.ndarray | None,
    consecutive: bool,
    rng: np.random.Generator,
    together: np.ndarray | None = None,
) -> tuple[np.ndarray, int, str]:
    """Each row's unit, the number of units, and their name.

    `consecutive` says that the days follow each other, as in the test period, so that neighbours may be
    alike and are kept together. Leave `time` out for rows that were drawn at random from fixed days.
    Rows that share a code of `together`, by default the group's, always share a unit.
    """
    together = group if together is None else together
    smallest, small_noun = np.arange(rows), "row"
    if together is not None:
        smallest = np.unique(together, return_inverse=True)[1]
        small_noun = "distinct row" if group is None else "whole group"
    if group is not None or time is None:
        return _bundled(smallest, small_noun, rng)
    if together is not None:
        time = pd.Series(time).groupby(smallest).transform("min").to_numpy()
    day, noun = days_of(time), "day" if time.dtype.kind == "M" else "time value"
    days = int(day.max(initial=-1)) + 1
    if days < MIN_DAYS:
        unit, count, name = _bundled(smallest, small_noun, rng)
        return unit, count, f"{name}, and leave out how {noun}s vary, since there are too few ({days})"
    if not consecutive or days < 2 * MIN_BLOCKS:
        return _bundled(day, noun, rng)
    length = min(days // MIN_BLOCKS, WEEK * -(-days // (WEEK * 2 * MIN_BLOCKS)))
    blocks = days // length
    about = "about " if days % length else ""
    return day * blocks // days, blocks, f"{blocks} blocks of {about}{length:,} {noun}s"


def _bundled(code: np.ndarray, noun: str, rng: np.random.Generator) -> tuple[np.ndarray, int, str]:
    count = int(code.max(initial=-1)) + 1
    name = f"{count:,} {noun}{'' if count == 1 else 's'}"
    if count <= MAX_UNITS:
        return code, max(count, 1), name
    return (rng.permutation(count) % MAX_UNITS)[code], MAX_UNITS, f"{name}, in {MAX_UNITS} random bundles"
