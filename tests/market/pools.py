"""Daily market pools on prices that a test chooses."""

import numpy as np

from lab.core.registry import METRICS
from lab.market.pool import MarketPool


def make_pool(price, metric="net_return", **fields):
    times = np.datetime64("2000-01-01") + np.arange(len(price))
    price = np.array(price, float)
    return MarketPool(
        METRICS[metric], price=price, decided=times[:-1], time=times[1:], periods_per_year=365, **fields
    )


def table(holdings):
    """The output of a policy that wants these holdings, whatever it holds."""
    return np.repeat(np.array(holdings, float)[:, None], 2, axis=1)
