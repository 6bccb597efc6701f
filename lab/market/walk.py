"""Folds in time: each tests on the bars that follow its train period, and the next begins where it ends."""

import itertools
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd

from lab.core.study import Study
from lab.data.prices.clock import stamp
from lab.errors import InputError
from lab.market.options import PricesOptions
from lab.market.periods import Stretch

FOLDS = 5  # for folds = "auto"
TEST_SHARE, WALKED_SHARE = 0.2, 0.5  # of the bars: with one fold, and with several
MIN_TEST = 30  # periods in a fold's test period


class Fold(NamedTuple):
    train: Stretch
    test: Stretch


def walk(
    history: Stretch, later: Stretch | None, options: PricesOptions, study: Study, need: int
) -> list[Fold]:
    """`later` is the test data, if there is any, and `need` the fewest bars to train on, with the warm-up."""
    if later is not None:
        _check_test_file(later, options, study)
        # Training ends before the first bar that is traded in the test, even if the two files overlap.
        starts = [history.before(later.calendar[0])]
    elif options.fold_starts:
        if study.folds not in ("auto", 1, len(options.fold_starts)):
            raise InputError(
                f"task.fold_starts has {len(options.fold_starts)} dates, but --folds is {study.folds}."
            )
        starts = [history.before(pd.Timestamp(start).to_datetime64()) for start in options.fold_starts]
    elif study.folds != "auto":
        starts = _starts(history, options, study.folds)
    else:
        walks = study.data.get("files") and not (options.test_start or options.train_end)
        fitting = (_starts(history, options, count) for count in range(FOLDS if walks else 1, 1, -1))
        starts = next(
            (each for each in fitting if not _too_short(history, each, options, need)),
            _starts(history, options, 1),
        )
    if len(starts) > 1 and options.train_end:
        raise InputError("task.train_end would stop the folds from walking forward; remove it.")
    if fault := _too_short(history, starts, options, need, later):
        raise InputError(fault)
    return [
        Fold(
            history.part(0, _train_periods(history, start, options)),
            later or history.part(start, end - start),
        )
        for start, end in itertools.pairwise([*starts, history.periods])
    ]


def describe_walk(folds: list[Fold]) -> list[str]:
    train, test = folds[0]
    warmup = f", after {train.warmup} of warm-up" if train.warmup else ""
    if len(folds) == 1:
        return [
            f"Train period: {train.periods:,} bars ({train.dates()}){warmup}. "
            f"Test period: {test.periods:,} bars ({test.dates()})."
        ]
    starts = [stamp(fold.test.calendar[0]) for fold in folds]
    pinned = ",".join(f'"{start}"' for start in starts)
    return [
        f"The study walks forward in {len(folds)} folds, each of which selects on its own past alone. The "
        f"first train period has {train.periods:,} bars ({train.dates()}){warmup}. The test periods are "
        f"joined: {sum(fold.test.periods for fold in folds):,} bars ({starts[0]} to "
        f"{stamp(folds[-1].test.calendar[-1])}). A last search on all bars gives the parameters to use.",
        f"To keep these folds, and their cells, when you append bars: --set 'task.fold_starts=[{pinned}]'",
    ]


def _starts(history: Stretch, options: PricesOptions, count: int) -> list[int]:
    """The first decision of each test period."""
    if options.test_start:
        first = history.before(options.test_start)
    else:
        share = options.test_share or (TEST_SHARE if count == 1 else WALKED_SHARE)
        first = len(history.calendar) - round(_bars(history) * share)
    return np.linspace(first, history.periods, count + 1)[:-1].round().astype(int).tolist()


def _bars(history: Stretch) -> int:
    return max(
        len(history.calendar) + history.warmup * bool(len(history.calendar)), *map(len, history.assets)
    )


def _train_periods(history: Stretch, start: int, options: PricesOptions) -> int:
    periods = min(start - options.gap - 1, history.periods)
    if options.train_end:
        periods = min(periods, history.before(options.train_end + timedelta(days=1)) - 1)
    return periods


def _too_short(
    history: Stretch, starts: list[int], options: PricesOptions, need: int, later: Stretch | None = None
) -> str:
    periods = _train_periods(history, starts[0], options)
    trained = periods + 1 + history.warmup if periods > 0 else 0
    tested = later.periods if later else int(np.diff([*starts, history.periods]).min())
    if trained >= need and tested >= MIN_TEST:
        return ""
    assets = history.assets
    name = assets[0].name if len(assets) == 1 else f"the {len(assets)} assets"
    warmup = f" ({history.warmup} of them to warm up the features)" if history.warmup else ""
    first, shortest = ("the", "the") if len(starts) == 1 else ("the first", "the shortest")
    return (
        f"The history of {name} is too short. Of its {_bars(history):,} bars "
        f"({Stretch.of(assets, 0).dates()}), {trained:,} fall in {first} train period, which needs "
        f"{need:,}{warmup}; {shortest} test period has {max(tested + 1, 0):,} and needs {MIN_TEST + 1}."
        + " Use fewer --folds."
        * (len(starts) > 1)
    )


def _check_test_file(test: Stretch, options: PricesOptions, study: Study) -> None:
    if idle := {"test_start", "test_share", "fold_starts"} & options.model_fields_set:
        raise InputError(
            f"The test data is the test period, so task.{min(idle)} would do nothing; remove it."
        )
    if study.folds not in ("auto", 1):
        raise InputError("The test data is the one test period. To walk forward, give all bars with --data.")
    if test.periods < MIN_TEST:
        warmup = f", {test.warmup} of them to warm up the features" if test.warmup else ""
        raise InputError(
            f"The test data is too short: it has {_bars(test):,} bars ({Stretch.of(test.assets, 0).dates()}) "
            f"and needs {test.warmup + MIN_TEST + 1}{warmup}."
        )
