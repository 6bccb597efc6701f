"""Fit, stop and eval blocks of whole days. Every pair is cut at the same New York close.

No trade spans a close, so the blocks need no gap between them.
"""

from dataclasses import replace

import numpy as np

from lab.core.keys import digest
from lab.core.task import EVAL, TEST, Pool, Sample, Split
from lab.market.forex.days import Days
from lab.market.forex.inputs import ForexInputs
from lab.market.forex.pool import ForexPool
from lab.market.forex.settings import ForexOptions
from lab.market.forex.trades import HORIZONS
from lab.market.windows import SlidingWindows


def describe(days: Days) -> str:
    if len(days) == 1:
        return f"1 day ({days.dates[0]})"
    return f"{len(days):,} days ({days.dates[0]} to {days.dates[-1]})"


class ForexSample(Sample):
    def __init__(
        self, train: Days, test: Days, block: int, windows: int, options: ForexOptions, size: int, draw: int
    ) -> None:
        self.size, self.draw, self.options, self.test = size, draw, options, test
        self.days = size * len(train) // train.bars
        self.windows = min(SlidingWindows(len(train), block, 0).windows(self.days), windows)
        needed = SlidingWindows.fit_rows(self.days) + (self.windows + 1) * block  # a worker is sent no more
        self.train = train[-needed:]
        self.layout = SlidingWindows(len(self.train), block, 0)
        self.eval_to_fit = block / SlidingWindows.fit_rows(self.days)
        self.fingerprint = digest(
            [(days.dates, days.features, days.half_spread, days.tradable) for days in (self.train, test)],
            options.model_dump(include={"leverage", "commission", "every"}),
            [block, self.days, HORIZONS, train.pairs],
        )
        self._test = ForexPool.of(test, options)
        self._evals = [
            ForexPool.of(
                self._blocks(window)[2], options, (self.windows - 1 - window) * block, self.windows * block
            )
            for window in range(self.windows)
        ]
        fit, stop, evaluation = map(describe, self._blocks(0))
        self.notes = (
            f"The first repeat fits on {fit}, stops early on {stop} and is evaluated on {evaluation}.",
            f"Each repeat slides back by one eval block, for {self.windows} windows. Further repeats are new "
            "seeds, and seeds on one window count as one observation."
            if self.windows > 1
            else "There is room for one window, so repeats differ by seed alone and are one observation.",
        )

    def _blocks(self, repeat: int) -> list[Days]:
        blocks = self.layout.blocks(self.days, repeat % self.windows)
        return [self.train[first : first + length] for first, length in blocks]

    def inputs(self, split: Split) -> ForexInputs:
        fit, stop, _ = self._blocks(split.repeat)
        # To a learner, commission is more spread.
        fit, stop = (
            replace(days, half_spread=days.half_spread + self.options.commission) for days in (fit, stop)
        )
        return ForexInputs(fit, stop, HORIZONS, self.options.leverage, self.options.every)

    def features(self, split: Split) -> dict[str, np.ndarray]:
        return {EVAL: self._blocks(split.repeat)[2].features, TEST: self.test.features}

    def pools(self, split: Split) -> dict[str, Pool]:
        return {EVAL: self._evals[split.repeat % self.windows], TEST: self._test}
