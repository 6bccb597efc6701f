"""What a run of time stamps says about its period."""

import numpy as np
import pandas as pd

SECOND, MINUTE, HOUR, DAY = (np.timedelta64(1, unit) for unit in ("s", "m", "h", "D"))
NO_TIME = 0 * SECOND
YEAR = np.timedelta64(31_557_600, "s")
UNITS = {"year": 365 * DAY, "month": 28 * DAY, "week": 7 * DAY, "day": DAY, "hour": HOUR, "minute": MINUTE}


def usual_step(times: np.ndarray) -> np.timedelta64:
    """The median time from one of the sorted stamps to the next."""
    steps = np.diff(times)
    middle = (len(steps) - 1) // 2
    return np.partition(steps, middle)[middle] if len(steps) else DAY


def periods_per_year(times: np.ndarray) -> float:
    """Counted from the stamps, so that closed nights, weekends and holidays are left out."""
    return float((len(times) - 1) / ((times[-1] - times[0]) / YEAR)) if len(times) > 1 else 1.0


def describe_step(step: np.timedelta64) -> str:
    """Such as "1 day" or "15 minutes"."""
    unit, length = next(((unit, span) for unit, span in UNITS.items() if step >= span), ("second", SECOND))
    count = round(step / length) if unit in ("year", "month") else float(step / length)
    text = f"{count:.3g}"
    return f"{text} {unit}{'' if text == '1' else 's'}"


def stamp(time: np.datetime64) -> str:
    return str(pd.Timestamp(time)).removesuffix(" 00:00:00")
