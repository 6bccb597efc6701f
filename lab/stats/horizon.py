"""How far apart in time two rows must be to count as unrelated, and the blocks that follow from that."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from lab.stats.estimate import ALPHA

STRICT = 0.001  # the level for a date column that the user did not name
MIN_BLOCKS, MAX_BLOCKS = 5, 40

MIN_DAYS = 50  # with fewer, the time stamps themselves are the steps
MIN_STEPS = 16  # of a series in which dependence is sought
MIN_GROUP = 50  # the rows from which a group has a level and a series of its own
MAX_GROUPS = 15  # the largest groups speak for the rest
# Correlation is followed down to this share of its first value, since nearer zero its noise takes over. That
# is about 0.75 of the length of an overlapping label, and the margin makes up the rest and errs long.
FADED, MARGIN = 0.2, 1.6
# A trend or season is real if the dependence is EXPLAINED times shorter without it, and either the series
# holds HORIZONS_PER_TERM for each term that was fitted, or only LITTLE_LEFT of its variance remains.
EXPLAINED, HORIZONS_PER_TERM, LITTLE_LEFT = 3, 5, 0.15
WEAK = 0.5  # the correlation of neighbouring steps below which blocks go by its strength too
WEAK_BLOCK = 2.5  # memories, or ten mean lags: such a block misses a tenth of the variance at most


@dataclass(frozen=True)
class Horizon:
    length: float  # in days, or in the units of a numeric time; 0 if neighbouring days are unrelated
    same_day: bool  # rows of one day (or one time value) are more alike than rows of different days
    memory: float = 0.0  # the length to give `blocks`: `length`, or less where the dependence is weak
    weak: bool = False  # neighbouring steps are only somewhat alike, as under a spell of weather


def estimate_horizon(
    labels: np.ndarray, time: np.ndarray, group: np.ndarray | None = None, level: float = ALPHA
) -> Horizon:
    """The reach of the labels' autocorrelation, less any trend or season.

    `labels` are numbers or two-valued, `time` is datetime64 or numeric, and `group` names each row's series
    in a panel; none has missing values, and rows come in any order. `level` bounds how often independent
    labels give a length above zero, and likewise `same_day`.
    """
    time = _as_numbers(time)
    _, value, ties = np.unique(labels, return_inverse=True, return_counts=True)
    if len(ties) < 2:
        return Horizon(0.0, False)
    # Ranks, so that a few extreme labels neither make nor hide a correlation.
    ranks = (np.cumsum(ties) - ties / 2)[value] / len(value) - 0.5
    own = [(0.0, 0.0, False)]
    if group is not None:
        _, member, sizes = np.unique(group, return_inverse=True, return_counts=True)
        ranks -= np.where(sizes >= MIN_GROUP, np.bincount(member, ranks) / sizes, 0)[member]
        # Labels that are ranked within each day have a level daily mean, and show only in their own series.
        largest = np.argsort(-sizes, kind="stable")[: min(MAX_GROUPS, (sizes >= MIN_GROUP).sum())]
        own = [_reach(ranks[member == one], time[member == one], level) for one in largest] or own
    usual = np.sort(own, axis=0)[(len(own) - 1) // 2]
    length, memory, strong = np.maximum(_reach(ranks, time, level), usual)
    return Horizon(float(length), _alike(ranks, time, level), float(memory), bool(length and not strong))


def blocks(span: float, horizon: float, weak_steps: int = 0) -> tuple[int, int]:
    """Into how many equal blocks to cut a period, and how many independent units they amount to.

    `span` and `horizon` are in the same units, and the horizon is at least one step of time. A period of
    fewer than MIN_BLOCKS horizons amounts to no units, so that no claim is made.

    Neighbouring blocks share labels at their edges, and persistent predictions tie them further. So blocks
    grow longer as well as more numerous, and three count as two, down to MIN_BLOCKS. Both factors were
    set by simulation.

    Where the dependence is weak, give the period's number of steps as `weak_steps`. Blocks then stop growing
    at WEAK_BLOCK horizons, but are never more than independent steps would get.
    """
    horizons = span / horizon
    if horizons < MIN_BLOCKS:
        return max(1, int(horizons)), 0
    count = max(1.5 * math.sqrt(horizons), min(horizons / WEAK_BLOCK, 1.5 * math.sqrt(weak_steps)))
    count = min(max(MIN_BLOCKS, int(count)), MAX_BLOCKS)
    return count, max(MIN_BLOCKS, math.ceil(2 * count / 3))


def _as_numbers(time: np.ndarray) -> np.ndarray:
    if time.dtype.kind != "M":
        return time.astype(np.float64)
    days = (time - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    return np.floor(days) if len(np.unique(np.floor(days))) >= MIN_DAYS else days


def _evidence(products: np.ndarray) -> float:
    """A z score for their sum. It uses their own scatter, so it suits rare classes and changing variance."""
    return products.sum() / max(math.sqrt(products @ products), np.finfo(float).eps)


def _alike(values: np.ndarray, time: np.ndarray, level: float) -> bool:
    """Whether pairs of rows at one time lie on the same side of the mean more often than by chance."""
    _, step, rows = np.unique(time, return_inverse=True, return_counts=True)
    values = values - values.mean()
    pairs = np.bincount(step, values) ** 2 - np.bincount(step, values**2)
    return bool(_evidence(pairs / rows) > -ndtri(level))


def _reach(values: np.ndarray, time: np.ndarray, level: float) -> tuple[float, float, bool]:
    """The horizon and the memory of one series, in the units of `time`, and whether it is strong."""
    times, step, rows = np.unique(time, return_inverse=True, return_counts=True)
    if len(times) < MIN_STEPS:
        return 0.0, 0.0, False
    # Over the root of their rows, the sums of all steps are equally noisy.
    weight = np.sqrt(rows)
    series = np.bincount(step, values - values.mean()) / weight
    lag = _lag(series, level)
    if not lag:
        return 0.0, 0.0, False
    along = (times - times[0]) / (times[-1] - times[0])

    def without(patterns: np.ndarray) -> np.ndarray:
        basis = patterns * weight[:, None]
        return series - basis @ np.linalg.lstsq(basis, series)[0]

    left = series
    trend = np.polynomial.legendre.legvander(2 * along - 1, 5)
    season = _strongest_cycle(without(trend[:, :3]), along)
    for patterns in (trend[:, :2], np.hstack([trend[:, :2], season]), np.hstack([trend, season])):
        # A fitted pattern always shortens the dependence, the more so the fewer horizons each term spans.
        rest = without(patterns)
        shorter = _lag(rest, level)
        sparing = HORIZONS_PER_TERM * patterns.shape[1] * shorter < len(series)
        if EXPLAINED * shorter < lag and (sparing or rest.var() < LITTLE_LEFT * series.var()):
            lag, left = shorter, rest
    lag *= 1 + 2 * lag / len(series)  # taking out the mean lowers every correlation of a short series
    steps = min(math.ceil(lag), len(times) - 1)
    length = float(np.mean(times[steps:] - times[: len(times) - steps]))
    share = _weak_share(left, steps)
    return length, length * (share or 1), share is None


def _weak_share(series: np.ndarray, steps: int) -> float | None:
    """The share of a horizon of `steps` that blocks must respect; None unless the dependence is weak.

    Blocks miss a share of the variance that grows with the mean lag of the autocovariance (Kuensch 1989).
    For overlapping labels that is a quarter of the estimated horizon, so four times it is the horizon of
    the overlapping labels that would do as much harm.
    """
    covariance = np.fft.irfft(np.abs(np.fft.rfft(series, 2 * len(series))) ** 2)[: steps + 1]
    total = 2 * covariance.sum() - covariance[0]
    if not steps or total <= 0 or covariance[1] >= WEAK * covariance[0]:
        return None
    mean_lag = 2 * covariance @ np.arange(steps + 1) / total
    return float(np.clip(4 * mean_lag, 1, steps) / steps)


def _strongest_cycle(series: np.ndarray, along: np.ndarray) -> np.ndarray:
    """The sines and cosines, with one overtone, of the strongest cycle that comes round at least once."""
    bins, fine = min(len(series), 4096), 32
    even = np.bincount(np.rint(along * (bins - 1)).astype(int), series)
    peak = fine + np.abs(np.fft.rfft(even, fine * bins))[fine:].argmax()
    angle = 2 * np.pi * peak / fine * (bins - 1) / bins * np.outer(along, [1, 2])
    waves = np.hstack([np.sin(angle), np.cos(angle)])
    return np.hstack([waves, along[:, None] * waves[:, ::2]])  # the last two absorb an error in the period


def _lag(series: np.ndarray, level: float) -> float:
    """The horizon in steps; 0 unless neighbours are alike.

    Weak, slow dependence shows only in sums of many steps, so it is read at the scale where it is clearest.
    """
    scales = [1]
    while len(series) >= 8 * scales[-1] * MIN_STEPS:
        scales.append(4 * scales[-1])
    summed = [np.add.reduceat(series, np.arange(0, len(series), scale)) for scale in scales]
    evidence = [_evidence(sums[1:] * sums[:-1]) for sums in summed]
    best = int(np.argmax(evidence))
    if evidence[best] < -ndtri(level / len(scales)):
        return 0.0
    sums = summed[best]
    covariance = np.fft.irfft(np.abs(np.fft.rfft(sums, 2 * len(sums))) ** 2)[1 : len(sums) + 1]
    excess = covariance - FADED * covariance[0]
    last = int(np.argmax(excess < 0))
    return MARGIN * scales[best] * float(last + excess[last - 1] / (excess[last - 1] - excess[last]))
