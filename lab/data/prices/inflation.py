"""Prices in the money of the latest month of a consumer price index.

Each price is multiplied by the latest index over the index of its own month. A month without a value takes
the one before, for up to a year. A monthly `--data` file with CPI, HICP or inflation in its name or header
is taken as the index; name any other with `data.cpi`.
"""

import re
from dataclasses import replace

import numpy as np

from lab.data.prices.bars import Prices
from lab.data.prices.clock import DAY, stamp, usual_step
from lab.data.prices.stamps import read_stamps
from lab.data.read import Reading, ReadOptions
from lab.errors import InputError

CPI_NAME = re.compile(r"(?i)(?<![a-z])(cpi|hicp|inflation|consumer.?price)")
MAX_MONTHS_BEHIND = 12


def is_cpi(reading: Reading, options: ReadOptions) -> bool:
    """Named like a price index, and monthly or slower."""
    columns = reading.frame.columns
    if len(columns) > 3 or not any(map(CPI_NAME.search, (reading.source, *columns))):
        return False
    times = read_stamps(reading, options).times
    return bool(usual_step(np.sort(times[~np.isnat(times)])) >= 28 * DAY)


def deflated(prices: Prices, cpi: Prices) -> Prices:
    """Each price times the latest index, over the index of its own month."""
    if np.abs(np.diff(np.log(cpi.close))).max() > np.log(2):
        raise InputError(
            f"{cpi.name} doubles or halves in one step. Give the index's level, not a rate of inflation."
        )
    months, known = prices.times.astype("datetime64[M]"), cpi.times.astype("datetime64[M]")
    at = np.searchsorted(known, months, "right") - 1
    behind = (months - known[at]).astype(int)
    if (uncovered := (at < 0) | (behind > MAX_MONTHS_BEHIND)).any():
        raise InputError(
            f"{cpi.name} runs from {known[0]} to {known[-1]} and has no value for {uncovered.sum():,} bars "
            f"of {prices.name}, the first at {stamp(prices.times[uncovered][0])}. Give a longer index, or "
            "cut the prices with data.start and data.end."
        )
    note = f"{prices.name} is adjusted for inflation with {cpi.name}, to the money of {known[-1]}."
    if late := np.count_nonzero(months > known[-1]):
        note += f" The {late:,} bars after that month are left as they are."
    return replace(prices.scaled(cpi.close[-1] / cpi.close[at]), notes=(*prices.notes, note))
