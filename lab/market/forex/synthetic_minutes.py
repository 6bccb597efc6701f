"""A seeded currency market: minute quotes with a daily rhythm, calm and wild spells, gaps and spreads."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from lab.data.prices import Prices, Side
from lab.market.forex.days import MINUTES
from lab.market.forex.new_york import CLOSE, NEW_YORK

FIRST_DAY = "2001-01-02"
MEMORY = 10  # minutes
SPREAD = 5e-5
MISSING = 0.01  # of all minutes
SPELL = 0.995  # how much of the log volatility lasts from one minute to the next


def synthetic_pair(name: str, days: int, volatility: float, edge: float, rng: np.random.Generator) -> Prices:
    """Weekdays of quotes, stamped in UTC. `volatility` is that of a typical minute.

    A minute's expected return is `edge` times the mean of the MEMORY returns before it.
    """
    count = days * MINUTES
    hours = np.tile(np.arange(MINUTES) / 60, days)  # since the close
    rhythm = 1 + 0.4 * np.cos(2 * np.pi * (hours - 15) / 24)
    spells = lfilter([0.3 * np.sqrt(1 - SPELL**2)], [1, -SPELL], rng.normal(size=count))
    activity = rhythm * np.exp(spells)
    sd = volatility * activity
    returns = lfilter([1], np.r_[1, np.full(MEMORY, -edge / MEMORY)], sd * rng.normal(size=count))
    close = np.exp(np.cumsum(returns))
    opening = np.r_[1, close[:-1]]
    above, below = np.exp(0.4 * sd * rng.exponential(size=(2, count)))
    mid = {
        "open": opening,
        "high": np.maximum(opening, close) * above,
        "low": np.minimum(opening, close) / below,
        "close": close,
    }
    half = SPREAD / 2 * (1 + 4 * np.exp(-np.minimum(hours, 3 * (24 - hours)) / 0.7))

    closes = (pd.bdate_range(FIRST_DAY, periods=days) + pd.Timedelta(minutes=CLOSE)).tz_localize(NEW_YORK)
    times = closes.tz_convert(None).to_numpy("datetime64[ns]")[:, None] + np.arange(-MINUTES, 0).astype(
        "m8[m]"
    )
    bid = {field: price * (1 - half) for field, price in mid.items()}
    ask = Side(**{field: price * (1 + half) for field, price in mid.items()})
    prices = Prices(
        name,
        times.ravel(),
        close=bid["close"],
        open=bid["open"],
        high=bid["high"],
        low=bid["low"],
        volume=rng.poisson(60 * activity).astype(float),
        ask=ask,
        utc=True,
        label="synthetic data",
    )
    return prices[rng.random(count) >= MISSING]
