"""Whether two series agree, and whether their clocks do."""

from collections.abc import Iterator

import numpy as np
from scipy import fft

from lab.data.prices.bars import Finding, Prices
from lab.data.prices.clock import DAY, HOUR, SECOND, describe_step

REACH = 26 * HOUR  # the widest difference between time zones
MAX_STEPS = 2**19  # of the shared stretch, from its end: a year of minutes
FEWEST = 30  # shared returns
AGREE = 0.9
SURE = 8.0  # z of a correlation; thousands of shifts are tried


def compare(first: Prices, second: Prices) -> Iterator[Finding]:
    step = max(first.step, second.step, SECOND)
    if step > DAY:
        return
    reach = max(2, int(REACH // step))
    end = min(first.times[-1], second.times[-1]) + reach * step
    start = max(first.times[0], second.times[0]) - reach * step
    if (end - start) // step > MAX_STEPS:  # counted in steps: that many days would overflow nanoseconds
        start = end - MAX_STEPS * step
    start = start.astype("datetime64[D]")
    if end - start < FEWEST * step:
        return
    a, b = (_on_grid(prices, start, int((end - start) // step) + 1, step) for prices in (first, second))
    shifts = np.arange(-reach, reach + 1)
    correlation, shared = _correlations(np.diff(a), np.diff(b), shifts)
    if shared.max() < FEWEST:
        return
    z = correlation * np.sqrt(shared)
    best = int(np.abs(z).argmax())
    if abs(z[best]) < SURE or abs(correlation[best]) < max(0.25, 1.5 * abs(correlation[reach])):
        best = reach
    apart = np.abs(a - np.roll(b, -shifts[best]))
    apart = apart[np.isfinite(apart)]
    distance = float(np.median(apart)) if len(apart) else np.inf
    same = first.symbol == second.symbol or (distance < 0.01 and correlation[best] > 0.5)
    name = f"{first.name} and {second.name}"

    # Markets on different continents lead each other by a day, without any fault.
    if best != reach and (same or step < 20 * HOUR):
        offset = shifts[best] * step
        message = (
            f"the second's clock is {describe_step(abs(offset))} "
            f"{'ahead of' if shifts[best] > 0 else 'behind'} the first's: returns correlate "
            f"{correlation[reach]:.3f} as stamped and {correlation[best]:.3f} shifted"
        )
        an_hour_off = np.abs((shifts - shifts[best]) * step) == HOUR
        if step < HOUR and (np.abs(correlation[an_hour_off]) > 0.2).any():
            message += ", and for part of the time the offset differs by an hour of summer time"
        message += ". Joined as stamped, one would show the other's future"
        yield Finding(name, "clock offset", None, message, warning=True, value=float(offset / HOUR))
    if same and shared[best] >= FEWEST:
        message = (
            f"{'on one clock, ' if best != reach else ''}returns correlate {correlation[best]:.3f} over "
            f"{shared[best]:,.0f} shared bars, and prices differ by a median of {1e4 * distance:,.2f} bp"
        )
        low = bool(correlation[best] < AGREE)
        message += ". Vendors that agree so little cannot both be right" if low else ""
        yield Finding(name, "agreement", None, message, warning=low, value=float(correlation[best]))


def _on_grid(prices: Prices, start: np.datetime64, steps: int, step: np.timedelta64) -> np.ndarray:
    """The log of the last price in each step, NaN where there is none."""
    at = (prices.times - start) // step
    last = (at >= 0) & (at < steps) & np.r_[np.diff(at) > 0, True]
    grid = np.full(steps, np.nan)
    grid[at[last]] = np.log(prices.mid[last])
    return grid


def _correlations(a: np.ndarray, b: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a[t] with b[t + shift], where both are known; and how many such t there are."""
    length = fft.next_fast_len(len(a) + len(shifts), real=True)
    (has_a, a1, a2), (has_b, b1, b2) = (
        fft.rfft([np.isfinite(row), np.nan_to_num(row), np.nan_to_num(row) ** 2], length) for row in (a, b)
    )
    shared, product, power_a, power_b = (
        fft.irfft(left.conj() * right, length)[shifts]
        for left, right in ((has_a, has_b), (a1, b1), (a2, has_b), (has_a, b2))
    )
    shared = np.round(shared)
    known = (shared >= FEWEST) & (np.minimum(power_a, power_b) > 1e-14)
    return product / np.sqrt(np.where(known, power_a * power_b, np.inf)), shared
