"""From a vendor's stamps to New York time, in which the currency market's day and week end at 17:00.

Files rarely name their clock, and vendors' notes can mislead: HistData's 2018 files keep New York time and
its 2019 files London time less five hours. So the clock is read off the weekly closes, year by year.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

NEW_YORK = "America/New_York"
CLOSE = 17 * 60
WEEKEND = np.timedelta64(36, "h")
QUIET = 20  # the week's last quote comes at most this many minutes before the close
HOUR = np.timedelta64(1, "h")


class Clock(NamedTuple):
    """The wall time of a zone, plus some hours."""

    zone: str
    hours: int = 0

    def __str__(self) -> str:
        return f"{self.zone} {self.hours:+d} h" if self.hours else self.zone

    def to_new_york(self, times: np.ndarray) -> np.ndarray:
        """NaT for a stamp that a change of the clock repeats or skips."""
        stamps = pd.DatetimeIndex(times - self.hours * HOUR)
        aware = stamps.tz_localize(self.zone, ambiguous="NaT", nonexistent="NaT")
        return aware.tz_convert(NEW_YORK).tz_localize(None).to_numpy("datetime64[m]")


UTC = Clock("UTC")
# No daylight saving, the American kind and the European kind. Of equally good clocks, the first wins.
CANDIDATES = [
    Clock(zone, hours)
    for hours in sorted(range(-12, 19), key=abs)
    for zone in ("UTC", NEW_YORK, "Europe/London")
]


def find_clocks(times: np.ndarray) -> dict[int, Clock]:
    """The clock of each year that puts most weekly closes at 17:00 on Friday; empty if none does."""
    closes = times[:-1][np.diff(times) > WEEKEND]
    fits = np.array([_at_the_close(clock.to_new_york(closes)) for clock in CANDIDATES])
    overall = fits.sum(1) / (len(closes) + 1)  # below one vote: it settles ties, and years without a weekend
    clocks = {year: (fits[:, _years(closes) == year].sum(1) + overall).argmax() for year in _span(times)}
    agreed = sum(fits[best, _years(closes) == year].sum() for year, best in clocks.items())
    return {year: CANDIDATES[best] for year, best in clocks.items()} if 2 * agreed > len(closes) else {}


def new_york_time(times: np.ndarray, clocks: Clock | dict[int, Clock]) -> np.ndarray:
    if isinstance(clocks, Clock):
        return clocks.to_new_york(times)
    years = _years(times)
    return np.concatenate([clock.to_new_york(times[years == year]) for year, clock in clocks.items()])


def _at_the_close(times: np.ndarray) -> np.ndarray:
    stamps = pd.DatetimeIndex(times)
    early = CLOSE - (60 * stamps.hour + stamps.minute)
    return (stamps.day_of_week == 4) & (early >= 0) & (early <= QUIET)


def _years(times: np.ndarray) -> np.ndarray:
    return times.astype("datetime64[Y]").astype(int) + 1970


def _span(times: np.ndarray) -> range:
    first, last = _years(times[[0, -1]])
    return range(first, last + 1)
