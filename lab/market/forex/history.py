"""From files or the synthetic market to days on the New York grid, with what was understood on the way."""

from dataclasses import dataclass, replace
from string import ascii_uppercase

import numpy as np

from lab.core.keys import derive_rng
from lab.data.prices import Prices
from lab.data.prices.clock import describe_step
from lab.errors import InputError
from lab.market.forex.days import FEWEST_BARS, MINUTES, Days, make_days
from lab.market.forex.new_york import UTC, Clock, find_clocks, new_york_time
from lab.market.forex.settings import ForexData, ForexOptions
from lab.market.forex.synthetic_minutes import synthetic_pair

MAX_BARS = 200_000_000  # on the grid, at 25 bytes each


@dataclass(frozen=True)
class History:
    days: Days
    notes: list[str]
    warnings: list[str]


def synthetic_market(data: ForexData, seed: int) -> list[Prices]:
    return [
        synthetic_pair(
            name, data.bars // MINUTES, data.volatility, data.edge, derive_rng(seed, "market", name)
        )
        for name in (f"synthetic {letter}" for letter in ascii_uppercase[: data.pairs])
    ]


def prepare(series: list[Prices], options: ForexOptions, setting: str = "clock") -> History:
    """`setting` is the option in which the user may name these series' clock."""
    zone, spread = getattr(options, setting), options.spread
    if not options.volume:
        series = [replace(prices, volume=None) for prices in series]
    notes, warnings, times = [], [], []
    for prices in series:
        if len(prices) < FEWEST_BARS:
            raise InputError(f"{prices.name} has {len(prices):,} bars; a day needs {FEWEST_BARS} minutes.")
        if prices.step != np.timedelta64(1, "m"):
            raise InputError(
                f"Minute bars or ticks are needed; {prices.name} has bars of {describe_step(prices.step)}."
            )
        clocks = UTC if prices.utc else Clock(zone) if zone else find_clocks(prices.times)
        if not clocks:
            clocks = UTC
            warnings.append(
                f"The stamps of {prices.name} name no time zone and show no regular weekly close, so they "
                f"are read as UTC. If that is wrong, days are cut at the wrong hour: set task.{setting}."
            )
        elif isinstance(clocks, dict):
            notes.append(f"Clock of {prices.name}, from its weekly closes: {_describe(clocks)}.")
        times.append(new_york_time(prices.times, clocks))
    span = len(np.unique(np.concatenate([np.unique(stamps.astype("datetime64[D]")) for stamps in times])))
    if span * len(series) * MINUTES > MAX_BARS:
        raise InputError(f"{len(series)} pairs over {span:,} days are beyond the limit of {MAX_BARS:,} bars.")

    days = make_days(series, times, spread)
    for pair, prices in enumerate(series):
        if not days.tradable[:, pair].any():
            raise InputError(f"{prices.name} has no day with {FEWEST_BARS} sound minute bars.")
        tradable = days.tradable[:, pair]
        mean = f"{2e4 * days.half_spread[:, pair][tradable].mean():.2f} bp on average"
        paid = f"its own spread ({mean}), not task.spread"
        if prices.ask is None:
            paid = f"an assumed spread of {1e4 * spread:.2f} bp (task.spread)"
            if prices.mean_spread:
                paid += f" or the lowest spread that the bar states, whichever is more ({mean})"
            paid += ", and having no ask is closed from 16:00 to 19:00 New York time"
        notes.append(
            f"{prices.name} pays {paid}. No trade is made on {1 - tradable.mean():.1%} of "
            f"its {len(days) * MINUTES:,} minutes: filled, crossed or closed."
        )
    return History(days, notes, warnings)


def in_order_of(pairs: tuple[str, ...], series: list[Prices]) -> list[Prices]:
    """The test data's series, matched to the pairs that the model is trained on."""
    if len(pairs) == len(series) == 1:
        return series
    by_name = {prices.name: prices for prices in series}
    if stray := sorted(by_name.keys() - set(pairs)):
        raise InputError(f"The test data holds {stray[0]}, but the data holds only {', '.join(pairs)}.")
    return [by_name[name] for name in pairs if name in by_name]


def widen(days: Days, pairs: tuple[str, ...]) -> Days:
    """The same days with a place for each of `pairs`. One that they lack is never tradable."""
    if len(days.pairs) == len(pairs):
        return replace(days, pairs=pairs)

    def placed(array: np.ndarray) -> np.ndarray:
        wide = np.zeros((len(days), len(pairs), *array.shape[2:]), array.dtype)
        wide[:, [pairs.index(name) for name in days.pairs]] = array
        return wide

    return Days(days.dates, pairs, placed(days.features), placed(days.half_spread), placed(days.tradable))


def _describe(clocks: dict[int, Clock]) -> str:
    changes = [(year, clock) for year, clock in clocks.items() if clock != clocks.get(year - 1)]
    return ", ".join(f"{clock} from {year}" if len(changes) > 1 else str(clock) for year, clock in changes)
