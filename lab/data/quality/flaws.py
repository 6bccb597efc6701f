"""Flaws in single bars and short runs of them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from lab.data.prices.bars import EXAMPLES, Finding, Prices
from lab.data.prices.clock import DAY, HOUR, MINUTE, describe_step, stamp

SPIKE = 10  # local deviations
NEIGHBOURS = 32  # bars
JUMP, WILD_JUMP = 1.4, 2.5  # the ratio of two closes; a real crash has halved a large share in a day
STALE_DAYS, STALE_BARS = 5, 10
COPIED_BARS = 3
MATERIAL = 0.05  # the share of bars beyond which a flaw is a warning


def gaps(prices: Prices) -> Iterator[Finding]:
    """Missing bars, other than the market's regular nights, weekends and (in daily bars) holidays."""
    times, step = prices.times, prices.step
    at = np.flatnonzero(np.diff(times) > step * 1.5)
    start, end = times[at], times[at + 1]
    days = times.astype("datetime64[D]")
    first_day, last_day = days[at], days[at + 1]
    regular = np.zeros(len(at), bool)
    if step < 2 * DAY and np.is_busday(days, weekmask="Sat").mean() < 0.05:
        if step >= 20 * HOUR:
            regular |= np.busday_count(first_day, last_day) <= 3
        else:
            weekend = np.busday_count(first_day, last_day + DAY, weekmask="Sat") > 0
            regular |= weekend & (end - start > DAY) & (np.busday_count(first_day + DAY, last_day) == 0)
    if step < 20 * HOUR:
        # A nightly break ends at the same time on most days; summer time may split that in two.
        nightly = (end - start > 30 * MINUTE) & (end - start < DAY)
        resumes = pd.Series(end - last_day).where(nightly)
        open_days = np.count_nonzero(np.diff(days))
        regular |= (resumes.map(resumes.value_counts()) > max(1, open_days / 5)).to_numpy()
    start, end = start[~regular], end[~regular]
    if len(start):
        longest = np.argmax(end - start)
        message = (
            "bars are missing outside regular closures, at the longest for "
            f"{describe_step((end - start)[longest])} from {stamp(start[longest])}"
        )
        examples = tuple(f"{stamp(a)} to {stamp(b)}" for a, b in zip(start[:EXAMPLES], end, strict=False))
        yield Finding(prices.name, "gaps", len(start), message, examples)


def spikes(prices: Prices) -> Iterator[Finding]:
    """A spike is undone by the next bar, as a misprint is. A jump stays, as an unadjusted split does."""
    moves = np.diff(np.log(prices.mid))
    size = np.abs(moves)
    if not size.any():
        return
    typical = 1.48 * np.median(size[size > 0])
    blocks = np.pad(size, (0, -len(size) % NEIGHBOURS), "reflect").reshape(-1, NEIGHBOURS)
    local = np.repeat(1.48 * np.median(blocks, axis=1), NEIGHBOURS)[: len(size)]
    large = size > SPIKE * np.maximum(local, typical)
    undone = np.r_[np.abs(moves[1:] + moves[:-1]) < 0.3 * size[:-1], False]
    spike = large & undone
    spike[1:] &= ~spike[:-1]
    jump = large & ~undone & ~np.r_[False, spike[:-1]] & (size > np.log(JUMP))

    def examples(found: np.ndarray) -> tuple[str, ...]:
        first = np.flatnonzero(found)[:EXAMPLES]
        return tuple(f"{stamp(prices.times[at + 1])} ({np.expm1(moves[at]):+.2%})" for at in first)

    if spike.any():
        # Material if trading back from the spikes earns half of what luck does over the whole history.
        material = size[spike].sum() > 0.5 * typical * np.sqrt(len(size))
        message = "a large move that the next bar undoes; trading against a misprint is a false profit"
        yield Finding(prices.name, "spikes", int(spike.sum()), message, examples(spike), bool(material))
    if jump.any():
        message = "a very large move that stays; if it is a split or a change of unit, use adjusted prices"
        wild = size[jump].max() > np.log(WILD_JUMP)
        yield Finding(prices.name, "jumps", int(jump.sum()), message, examples(jump), bool(wild))


def stale_runs(prices: Prices) -> Iterator[Finding]:
    shortest = STALE_DAYS if prices.step >= 20 * HOUR else STALE_BARS
    starts, lengths = _runs(np.diff(prices.mid) == 0, shortest - 1)
    if len(starts):
        share = (lengths + 1).sum() / len(prices)
        message = f"{shortest} or more equal closes in a row, in {share:.2%} of the bars"
        examples = _run_examples(prices, starts, lengths + 1)
        yield Finding(prices.name, "stale runs", len(starts), message, examples, bool(share > MATERIAL))


def copied_bars(prices: Prices) -> Iterator[Finding]:
    """A stretch that replays an earlier one, as when a vendor changes its time zone."""
    if prices.open is None or prices.high is None or prices.low is None or prices.volume is None:
        return
    bars = pd.DataFrame(dict(enumerate((prices.open, prices.high, prices.low, prices.close, prices.volume))))
    seen = pd.util.hash_pandas_object(bars, index=False).duplicated().to_numpy()
    starts, lengths = _runs(seen & (prices.open != prices.close) & (prices.volume > 0), COPIED_BARS)
    if count := int(lengths.sum()):
        message = "the prices and volume of earlier bars, at another time"
        examples = _run_examples(prices, starts, lengths)
        yield Finding(prices.name, "copied bars", count, message, examples, count > MATERIAL * len(prices))


def _runs(flags: np.ndarray, shortest: int) -> tuple[np.ndarray, np.ndarray]:
    starts, ends = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).T
    long = ends - starts >= shortest
    return starts[long], (ends - starts)[long]


def _run_examples(prices: Prices, starts: np.ndarray, lengths: np.ndarray) -> tuple[str, ...]:
    first = zip(starts[:EXAMPLES], lengths, strict=False)
    return tuple(f"{stamp(prices.times[start])} ({length:,} bars)" for start, length in first)
