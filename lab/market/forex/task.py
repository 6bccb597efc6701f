"""The forex task: minute bars of several pairs, an earlier train period and a later test period."""

from dataclasses import replace

import numpy as np

from lab.core.keys import derive_rng
from lab.core.metric import find_metric
from lab.core.sizes import parse_size
from lab.core.study import Study
from lab.core.task import Sample, Task, Understanding
from lab.data.prices import load_instruments, load_test_instruments
from lab.data.quality import vet
from lab.errors import InputError
from lab.market.forex.days import MINUTES, VOLUME, Days
from lab.market.forex.history import in_order_of, prepare, synthetic_market, widen
from lab.market.forex.pool import ForexPool
from lab.market.forex.sample import ForexSample, describe
from lab.market.forex.settings import ForexData, ForexOptions
from lab.market.trading import TABLES, mark_control, one_history
from lab.market.windows import SlidingWindows

# These bound the defaults: every cell scores the test days and stores nine sizes a decision.
TEST_DAYS = 65
BLOCK_BARS = 30_000
BLOCKS = 14  # of the train period: ten make a window, and four more let it slide
MAX_WINDOWS = 20
FEWEST_DAYS = 2  # of a sample; eight tenths of that is one day to fit on
VOLUME_RATIO = 3


class ForexTask(Task):
    Data = ForexData
    Options = ForexOptions
    Pool = ForexPool
    sections = ("equity", "costs", "backtest", "forex-trades", "scaling")
    tables = TABLES

    def __init__(self, study: Study) -> None:
        options = self._options = ForexOptions.parse(study.settings("task"), "task")
        data = ForexData.parse(study.data, "data")
        metric, warnings = find_metric(options.metric, "returns"), one_history(study)
        series = load_instruments(data, study.seed) if data.files else synthetic_market(data, study.seed)
        later = in_order_of(tuple(prices.name for prices in series), load_test_instruments(data))
        history = prepare(series, options)
        notes, flaws = vet(series, later)
        notes, warnings = notes + history.notes, warnings + flaws + history.warnings

        days = tested = history.days
        if later:
            other = prepare(later, options, "test_clock")
            notes += [f"Test data: {note}" for note in other.notes]
            tested = widen(other.days, days.pairs)
            warnings += [f"Test data: {flaw}" for flaw in other.warnings] + _unlike_volume(days, tested)
        self._train, self._test = _periods(days, tested, options.test_days)
        if study.control:
            self._train = self._train.with_random_signs(derive_rng(study.seed, "control", "train"))
            self._test = self._test.with_random_signs(derive_rng(study.seed, "control", "test"))

        self._day = MINUTES * len(days.pairs)
        usual = min(len(self._train) // BLOCKS, max(round(BLOCK_BARS / self._day), 5))
        self._layout = SlidingWindows(len(self._train), options.block_days or max(usual, 1), 0)
        if self._layout.largest_size < FEWEST_DAYS:
            raise InputError(
                f"The history is too short. Of its {describe(days)}, {len(self._train)} come before the "
                f"test period, and the fit, stop and eval blocks need {2 * self._layout.block + FEWEST_DAYS}."
            )
        self.default_size = self._day * min(10 * self._layout.block, self._layout.largest_size)
        # One number of windows for all sizes, so that a repeat has the same stop and eval dates in each.
        largest = min(max(study.size, default=0) // self._day, self._layout.largest_size)
        self._windows = min(self._layout.windows(largest), MAX_WINDOWS)

        notes += [
            f"Train period: {describe(self._train)}. Test period: {describe(self._test)}. Every pair is cut "
            f"at the same New York close, and a day is {self._day:,} bars.",
            f"Trades open every {options.every} min at up to {options.leverage:g}x leverage, share one "
            "account and are closed by the end of the day.",
            *_caps(study),
        ]
        if not data.files:
            planted = f"a planted edge of {data.edge:g}" if data.edge else "no edge to find"
            notes.insert(0, f"Synthetic data: a seeded market with {planted}. Use --data for real files.")
        metric = replace(metric, label=metric.label.replace("a bar", "an hour"))
        self.understanding = Understanding(metric, notes, warnings, series[0].label)
        if study.control:
            mark_control(self.understanding, "a coin sets the sign of every bar's return")

    def sample(self, size: int, draw: int) -> Sample:
        if size // self._day > self._layout.largest_size:
            raise InputError(
                f"Size {size:,} is beyond the train period of {describe(self._train)}; the largest size is "
                f"{self._day * self._layout.largest_size:,}."
            )
        if size // self._day < FEWEST_DAYS:
            raise InputError(
                f"Size {size:,} leaves no day to fit on; the smallest is {self._day * FEWEST_DAYS:,}."
            )
        return ForexSample(
            self._train, self._test, self._layout.block, self._windows, self._options, size, draw
        )


def _periods(days: Days, tested: Days, wanted: int | None) -> tuple[Days, Days]:
    """The test period is `tested` past the end of `days`, or else its end. Training ends before it."""
    beyond = int((tested.dates > days.dates[-1]).sum())
    fifth = round(len(np.union1d(days.dates, tested.dates)) / 5)
    count = wanted or min(max(beyond, fifth, 1), TEST_DAYS)
    first = max(len(tested) - max(beyond, count), 0)
    test = tested[first : first + count]
    return days[: np.searchsorted(days.dates, test.dates[0])], test


def _unlike_volume(days: Days, tested: Days) -> list[str]:
    """Vendors count volume in their own units, and the scale is fitted on the train vendor's."""
    both = days.tradable.any((0, 2)) & tested.tradable.any((0, 2))
    ours, theirs = (part.features[..., VOLUME].std((0, 2)) for part in (days, tested))
    unlike = both & (ours > 0) & ((theirs > VOLUME_RATIO * ours) | (ours > VOLUME_RATIO * theirs))
    return [
        f"The test data's volume of {days.pairs[pair]} is missing or in other units, so the model is tested "
        "on inputs unlike those it learned from. Set task.volume = false to leave volume out."
        for pair in np.flatnonzero(unlike)
    ]


def _caps(study: Study) -> list[str]:
    if not (tokens := study.params.get("tokens")):
        return []
    return [f"Training is capped at {parse_size(tokens):,} tokens (bars seen) a cell (--set tokens=N)."]
