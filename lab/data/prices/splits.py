"""Stock splits that a file's prices were not adjusted for. Left in, each is scored as a gain or a loss.

A step counts as a split when it is over 10 times the deviation of the 30 moves on each side, is not undone
within a few bars, does not span a gap of over 30 days, and has a split's ratio. The ratio is taken from the
last close to the open, from close to close, or between the medians of five closes on each side.

- With volume, the ratio is within 8% of 3-for-2, 5-for-2 or a whole number, or of their reverse, and the
  bar's volume is under three times the usual one. A lasting rise of the volume with the number of shares
  counts as usual. Apple's real fall by half on 2000-09-29 came on over 20 times the usual volume, and runs.
- Without volume, the ratio is within 2% of a whole number or its reverse. A step of over 20 deviations that
  meets only the 8% rule is a warning, "possible splits".

Smaller splits such as 5-for-4 are not found, nor is a split on a day of heavy news, and a large move on the
day of a split can make `adjust` take a neighbouring ratio. The report gives each ratio and the move that it
leaves. Where you know the splits, state them by date.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd

from lab.data.prices.bars import Finding, Prices
from lab.data.prices.clock import DAY, stamp

UNADJUSTED = "unadjusted splits"
USUAL_RATIOS = (1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100, 200, 1_000)
# How far a step may be from a split's ratio. Without volume, the ratio is all that tells it from a crash.
WITH_VOLUME, WITHOUT_VOLUME = 0.08, 0.02
LARGE, HUGE = 10, 20  # a step in local deviations
SURGE = 3  # times the usual volume, which news brings and a split does not
NEIGHBOURS = 30  # bars on each side that show the usual move and volume
LEVEL = 5  # bars on each side whose median is the price's level
LONG_GAP = 30 * DAY  # over which a price may go anywhere


class Split(NamedTuple):
    bar: int  # the first at the new price
    ratio: float  # new shares for each old one
    sure: bool = True


def settle_splits(prices: Prices, choice: str | Mapping[str, float]) -> Prices:
    """Adjust the splits that `choice` (`data.stock_splits`) asks for, and record those that remain."""
    if choice == "accept":
        return prices
    stated = [] if isinstance(choice, str) else list(_stated(prices, choice))
    found = [split for split in find_splits(prices) if split.bar not in {known.bar for known in stated}]
    sure, doubtful = ([split for split in found if split.sure is flag] for flag in (True, False))
    if choice == "adjust":
        stated, sure = sure, []
    findings = []
    if sure:
        message = (
            "the price steps as it does at a stock split, which would be scored as a gain or a loss. Give "
            "adjusted prices, or adjust these with --set data.stock_splits=adjust. If the move is real, "
            "accept it with --set data.stock_splits=accept"
        )
        findings.append(_finding(prices, UNADJUSTED, sure, message))
    if doubtful:
        first = doubtful[0]
        message = (
            "a step that may be a stock split is scored as a real move, since there is no volume to tell. "
            f'If it is a split, use --set \'data.stock_splits={{"{stamp(prices.times[first.bar])}"='
            f"{first.ratio:.8g}}}'"
        )
        findings.append(_finding(prices, "possible splits", doubtful, message))
    for split in stated:
        prices = _adjusted(prices, split) if split.ratio != 1 else prices
    return replace(prices, repairs=(*prices.repairs, *findings))


def find_splits(prices: Prices) -> Iterator[Split]:
    """Steps that dwarf the moves around them, stay, bring no surge of volume and have a split's ratio."""
    close = prices.close
    moves = np.abs(np.diff(np.log(close)))
    moved = np.flatnonzero(moves)  # on a coarse price grid most closes repeat, and the rest move far
    unbroken = np.diff(prices.times) <= max(LONG_GAP, 3 * prices.step)
    for at in np.flatnonzero((moves > np.log(USUAL_RATIOS[0]) - WITH_VOLUME) & unbroken):
        bar = int(at) + 1
        around = moves[np.concatenate(_sides(moved, int(np.searchsorted(moved, at)), NEIGHBOURS))]
        deviations = moves[at] / (1.48 * np.median(around)) if len(around) > LEVEL else 0
        if deviations < LARGE:
            continue
        step = close[at] / close[bar]
        level = np.divide(*map(np.median, _sides(close, bar, LEVEL)))
        if np.log(level) / np.log(step) < 0.5:  # a misprint, soon undone
            continue
        # The day's own move blurs the ratio. The open comes before most of it, and the levels average it.
        steps = [step, level] if prices.open is None else [close[at] / prices.open[bar], step, level]
        surge = _surge(prices, bar, step)
        near = _ratio(steps, WITH_VOLUME, USUAL_RATIOS)
        if surge is not None:
            if near and surge < SURGE:
                yield Split(bar, near)
        elif whole := _ratio(steps, WITHOUT_VOLUME, tuple(n for n in USUAL_RATIOS if n % 1 == 0)):
            yield Split(bar, near or whole)
        elif near and deviations > HUGE:
            yield Split(bar, near, sure=False)


def _sides(values: np.ndarray, bar: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    return values[max(bar - count, 0) : bar], values[bar : bar + count]


def _ratio(steps: list[float], tolerance: float, usual: tuple[float, ...]) -> float | None:
    """The ratio of the first step that is near a usual one or, failing that, near any whole number."""
    for step in steps:
        size = max(step, 1 / step)
        for ratio in (min(usual, key=lambda ratio: abs(np.log(size / ratio))), round(size)):
            if ratio > 1 and abs(size / ratio - 1) <= tolerance:
                return ratio if step > 1 else 1 / ratio
    return None


def _volume_growth(volume: np.ndarray, bar: int) -> float:
    """The usual volume from a bar on, over that before it; 1 where either is unknown."""
    before, after = map(np.median, _sides(volume, bar, NEIGHBOURS))
    return float(after / before) if before and after else 1.0


def _surge(prices: Prices, bar: int, step: float) -> float | None:
    """A bar's volume over the usual one, which may grow for good with the number of shares."""
    if prices.volume is None or not (usual := np.median(_sides(prices.volume, bar, NEIGHBOURS)[0])):
        return None
    growth = max(min(_volume_growth(prices.volume, bar), step), 1)
    return float(prices.volume[bar] / (usual * growth)) or None


def _stated(prices: Prices, ratios: Mapping[str, float]) -> Iterator[Split]:
    for date, ratio in sorted(ratios.items()):
        bar = int(np.searchsorted(prices.times, pd.Timestamp(date).to_datetime64()))
        if 0 < bar < len(prices):  # the others belong to the test data, or to a part that was cut
            yield Split(bar, ratio)


def _adjusted(prices: Prices, split: Split) -> Prices:
    """Earlier bars in the new shares. Some vendors adjust the volume alone, so it follows if it steps."""
    shares = np.where(np.arange(len(prices)) < split.bar, split.ratio, 1.0)
    volume = prices.volume
    if volume is not None and np.log(_volume_growth(volume, split.bar)) / np.log(split.ratio) > 0.5:
        volume = volume * shares
    adjusted = prices.scaled(1 / shares)
    note = (
        f"{prices.name} is adjusted for a {_name(split)} split on {stamp(prices.times[split.bar])}, which "
        f"leaves a move of {_move(adjusted, split)} on that bar."
    )
    return replace(adjusted, volume=volume, notes=(*prices.notes, note))


def _finding(prices: Prices, check: str, splits: list[Split], message: str) -> Finding:
    examples = tuple(
        f"{stamp(prices.times[split.bar])} ({_move(prices, split)}, near {_name(split)})" for split in splits
    )
    return Finding(prices.name, check, len(splits), message, examples[:10], warning=True)


def _move(prices: Prices, split: Split) -> str:
    return f"{prices.close[split.bar] / prices.close[split.bar - 1] - 1:+.1%}"


def _name(split: Split) -> str:
    new, old = Fraction(split.ratio).limit_denominator(10_000).as_integer_ratio()
    return f"{new}-for-{old}"
