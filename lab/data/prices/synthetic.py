"""Seeded prices whose truth is known."""

import numpy as np

from lab.core.keys import derive_rng
from lab.data.prices.bars import Prices


def random_walk(bars: int = 5_000, seed: int = 0, volatility: float = 0.01) -> Prices:
    """Every position has an expected return of zero before costs."""
    return planted_signal(bars, seed, volatility, edge=0.0)


def planted_signal(bars: int = 5_000, seed: int = 0, volatility: float = 0.01, edge: float = 0.5) -> Prices:
    """Each return is noise, plus `edge` times the noise's deviation in the direction of the return before."""
    # One row of draws a bar, so a longer series begins with the shorter one.
    noise, above, below, activity = derive_rng(seed, "prices").standard_normal((bars, 4)).T
    moves = noise.tolist()
    if edge:
        for bar in range(1, bars):
            moves[bar] += edge if moves[bar - 1] > 0 else -edge
    close = 100 * np.cumprod(1 + volatility * np.array(moves))
    opening = np.r_[100.0, close[:-1]]
    truth = f"each return follows the last one's sign by {edge:g} deviations" if edge else "a random walk"
    return Prices(
        name="planted signal" if edge else "random walk",
        times=np.busday_offset(np.array("2000-01-03", "datetime64[D]"), np.arange(bars)).astype(
            "datetime64[ns]"
        ),
        close=close,
        open=opening,
        high=np.maximum(opening, close) * np.exp(volatility * np.abs(above) / 2),
        low=np.minimum(opening, close) * np.exp(-volatility * np.abs(below) / 2),
        volume=np.round(1e6 * np.exp(0.3 * activity)),
        notes=(f"The prices are synthetic: {truth}.",),
        label="synthetic data",
    )
