"""Generated rows whose best possible AUC is known.

A row is positive when signal x score + day_effect x (its day's luck) + noise exceeds a threshold; luck and
noise are standard normal. Drift turns the test period's score towards one that is uncorrelated with it.

About 27% of the rows are positive. The score has a variance near 1, and six equal parts: a line in `slope`,
a sine of `wave`, the product of `left` and `right`, the logarithm of `amount` (5% are missing), and an
effect for each category of `kind` (5 categories) and of `place` (40). `noise` and `noise_code` (200
categories) play no part. Nor does `weather`, but it has one value a day, so a model can use it to memorise
a day's luck.

The run states the best possible AUC: what the true probabilities score on the test period, on average over
labels and days. With drift, it also states what a perfect model of the train period scores there.

Unless `rows` is set, it grows to 1.4 times the largest size. Up to a size of 1M it does not, so a sample is
the same whichever other sizes are run.
"""

import math

import numpy as np
from scipy.special import ndtr

from lab.core.keys import derive_rng
from lab.data.labelled.build import describe_columns
from lab.data.labelled.settings import TableData
from lab.data.read.options import MAX_ROWS
from lab.data.table import Column, Period, Table
from lab.errors import InputError

# Enough for a sample of 1M beside the holdouts, so that no sample up to that size depends on the others.
DEFAULT_ROWS = 1_500_000
MAX_TEST_ROWS = 200_000
THRESHOLD = 0.6  # in standard deviations: about 27% of rows are positive
FIRST_DAY = np.datetime64("2020-01-01")
LEVELS = {"kind": 5, "place": 40, "noise_code": 200}
NUMERIC = ("slope", "wave", "left", "right", "amount", "noise", "weather")
COLUMNS = (
    *map(Column, NUMERIC),
    *(
        Column(name, tuple(f"{name[0]}{level:03}" for level in range(count)))
        for name, count in LEVELS.items()
    ),
)


def load_synthetic(data: TableData, seed: int, largest: int | None) -> Table:
    rows = data.rows or max(DEFAULT_ROWS, math.ceil(1.4 * (largest or 0)))
    if rows > MAX_ROWS:
        raise InputError(f"The largest synthetic sample is {int(MAX_ROWS / 1.4):,} rows.")
    train = _period(data, seed, "train", rows, range(data.days))
    test_days = range(data.days, data.days + data.days // 2)
    test = _period(data, seed, "test", min(rows // 2, MAX_TEST_ROWS), test_days)
    table = Table(COLUMNS, "binary", train, test, label="synthetic data")
    chance = probability(test.x, data, data.drift)
    table.notes.extend(
        [
            f"Generated {rows:,} train rows over {data.days:,} days and {len(test.y):,} test rows over "
            f"{len(test_days):,} later days, with signal {data.signal:g}, drift {data.drift:g} and "
            f"day effect {data.day_effect:g}.",
            f"The best possible AUC on the test period is {expected_auc(chance, chance):.4f}: what the true "
            "probabilities score, on average over the luck of labels and days.",
        ]
    )
    if data.drift:
        stale = expected_auc(probability(test.x, data, 0), chance)
        table.notes.append(f"After the drift, a perfect model of the train period scores {stale:.4f} there.")
    table.notes.extend(describe_columns(table))
    return table


def probability(x: np.ndarray, data: TableData, drift: float) -> np.ndarray:
    """Each row's true chance of a positive label, on a day not seen before."""
    spread = math.hypot(1, data.day_effect)
    return ndtr(_margin(x, data, drift) / spread)


def expected_auc(predicted: np.ndarray, chance: np.ndarray) -> float:
    """The AUC over all pairs of rows, each weighted by its chance to be a positive and a negative."""
    _, tie = np.unique(predicted, return_inverse=True)
    positive, negative = np.bincount(tie, chance), np.bincount(tie, 1 - chance)
    own = chance @ (1 - chance)  # a row makes no pair with itself
    wins = positive @ (np.cumsum(negative) - negative / 2) - own / 2
    return float(wins / (positive.sum() * negative.sum() - own))


def _margin(x: np.ndarray, data: TableData, drift: float) -> np.ndarray:
    slope, wave, left, right, amount, _, _, kind, place, _ = x.T
    # Each term has mean 0 and a variance near 1.
    terms = (
        slope,
        math.sqrt(2) * np.sin(2 * wave),
        left * right,
        np.nan_to_num(np.log(amount)),
        (kind * 2 % 5 - 2) / math.sqrt(2),
        math.sqrt(2) * np.cos(2 * np.pi * (place * 17 % 40) / 40),
    )
    even, odd = sum(terms[::2], np.zeros(len(x))), sum(terms[1::2], np.zeros(len(x)))
    angle = drift * math.pi / 2
    score = (math.cos(angle) * (even + odd) + math.sin(angle) * (even - odd)) / math.sqrt(len(terms))
    return data.signal * score - THRESHOLD * math.hypot(1, data.signal, data.day_effect)


def _period(data: TableData, seed: int, name: str, rows: int, days: range) -> Period:
    rng = derive_rng(seed, "synthetic", name)
    # The weather says nothing by itself, but it lets a model recognise a day and remember that day's luck.
    weather, luck = rng.standard_normal((2, len(days)))
    day = np.arange(rows) * len(days) // rows
    x = np.empty((rows, len(COLUMNS)))
    x[:, :6] = rng.standard_normal((rows, 6), np.float32)
    x[:, 4] = np.where(rng.random(rows) < 0.05, np.nan, np.exp(x[:, 4]))
    x[:, 6] = weather[day]
    for at, count in enumerate(LEVELS.values(), len(NUMERIC)):
        x[:, at] = rng.integers(count, size=rows)
    margin = _margin(x, data, data.drift if name == "test" else 0)
    y = margin + data.day_effect * luck[day] + rng.standard_normal(rows) > 0
    return Period(
        x, y.astype(np.float64), FIRST_DAY + (days.start + day).astype("m8[D]"), row=np.arange(rows)
    )
