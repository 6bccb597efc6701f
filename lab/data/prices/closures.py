"""Bars that a vendor wrote for hours when the market was closed."""

import numpy as np
import pandas as pd

from lab.data.prices.clock import DAY, usual_step

HOURS = 7 * 24
CLOSED = 0.9  # the share of idle bars at which an hour of the week is closed
WEEKS = 4  # in which a closure must recur where no volume shows that nothing was traded


def closed_bars(rows: pd.DataFrame) -> np.ndarray:
    """Which of the sorted rows only repeat the last close through a weekly closure.

    In a file that fills closures so, any such bar without volume is one too, as on a holiday.
    """
    times, close = rows["time"].to_numpy(), rows["close"].to_numpy()
    volume = np.nan_to_num(rows["volume"].to_numpy()) if "volume" in rows else np.zeros(len(rows))
    idle = (np.diff(close, prepend=close[0]) == 0) & (volume == 0)
    if "high" in rows:
        idle &= (rows["high"] == rows["low"]).to_numpy()
    hours = times.astype("datetime64[h]").astype(np.int64)
    slot = hours % HOURS
    regular = np.bincount(slot, idle, HOURS) >= CLOSED * np.bincount(slot, minlength=HOURS)
    if not volume.any():
        regular &= np.bincount(pd.unique(hours) % HOURS, minlength=HOURS) >= WEEKS
    closed = idle & regular[slot]
    # A price that seldom moves at any hour is stale, which is another flaw.
    lively = (~idle).sum() >= max(2, (~closed).sum() / 2)
    if closed.sum() < 2 or not lively or usual_step(times) > DAY:
        return np.zeros(len(rows), bool)
    return idle if volume.any() else closed
