"""The market task: agents that learn on the past of one or more assets, and trade what follows."""

from typing import ClassVar

from lab.core.keys import derive_rng
from lab.core.study import Study
from lab.core.task import Sample, Task
from lab.data.prices import PriceData
from lab.errors import InputError
from lab.market.features import CLOSE
from lab.market.inputs import HISTORY, MIN_FIT_ROWS
from lab.market.market import Market
from lab.market.options import MIN_BLOCK, MarketOptions
from lab.market.periods import Stretch
from lab.market.pool import MarketPool
from lab.market.sample import MarketSample
from lab.market.trading import TABLES
from lab.market.walk import Fold
from lab.market.windows import SlidingWindows

WINDOWS = 5  # the default size leaves room for this many


class PricesTask(Task):
    """What the tasks of agents and of rules declare alike."""

    Data = PriceData
    Pool = MarketPool
    sections: ClassVar[tuple[str, ...]] = ("equity", "costs", "backtest")
    tables = TABLES
    predictor = "lab.market.predictor:Positions"

    def sample(self, size: int, draw: int) -> Sample:
        return self.folds(size, draw)[0]


class MarketTask(PricesTask):
    Options = MarketOptions
    subject = "agent"
    sections = ("learning", *PricesTask.sections)

    def __init__(self, study: Study) -> None:
        options = MarketOptions.parse(study.settings("task"), "task")
        need = HISTORY + 1 + 2 * options.gap + 8 * MIN_BLOCK + 2 * (options.block or MIN_BLOCK)
        market = Market(study, options, HISTORY, need)
        market.open_account(_positions(options), options.scheme, options.lot or 0.0)
        self._terms, self._folds, self._history = market.terms, market.folds, market.history
        if study.control:
            rng = derive_rng(study.seed, "control")
            self._folds = [Fold(train.shuffled(rng), test.shuffled(rng)) for train, test in self._folds]
            self._history = self._history.shuffled(rng)

        # The first fold sets the blocks of all, so that appending bars changes none of them.
        train, test = self._folds[0]
        self._layout = layout = _layout(train.periods, options)
        self.default_size = min(10 * layout.block, layout.largest_size)
        # One number of windows for all sizes, so that a repeat has the same stop and eval dates in each.
        fitting = [size for size in study.size if size <= layout.largest_size]
        self._windows = layout.windows(max([self.default_size, *fitting]))

        self.understanding = market.understanding
        self.understanding.facts["vote_threshold"] = options.vote_threshold
        if len(market.history.assets) > 1:
            self.understanding.notes.append("One agent learns from all the assets, and trades each of them.")
        if options.lot and (dearest := _dearest(train, test)) * options.lot > options.cash:
            self.understanding.warnings.append(
                f"At a price of {dearest:,.2f} the opening cash cannot buy one lot; lower task.lot."
            )

    def folds(self, size: int, draw: int) -> list[Sample]:
        layout = self._layout
        if size > layout.largest_size:
            raise InputError(
                f"Size {size:,} is beyond the train period of {layout.rows:,} bars "
                f"({self._folds[0].train.dates()}); the largest size is {layout.largest_size:,}."
            )
        if layout.fit_rows(size) < MIN_FIT_ROWS:
            raise InputError(
                f"Size {size} leaves too few bars to fit on; the smallest is {MIN_FIT_ROWS * 10 // 8}."
            )
        windows = min(self._windows, layout.windows(size))
        periods = [*self._folds, (self._history, None)] if len(self._folds) > 1 else self._folds
        return [
            MarketSample(self._terms, train, test, self._history, layout, windows, size, draw, fold)
            for fold, (train, test) in enumerate(periods)
        ]


def _layout(rows: int, options: MarketOptions) -> SlidingWindows:
    tenth = (rows - 2 * options.gap) // (9 + WINDOWS)
    step = 10 ** max(len(str(tenth)) - 2, 0)  # two significant digits make a round default size
    return SlidingWindows(rows, options.block or max(tenth // step * step, MIN_BLOCK), options.gap)


def _dearest(train: Stretch, test: Stretch) -> float:
    trained = (asset.bars[first : last + 1, CLOSE].max() for asset, first, last, _ in train.spans)
    return max(*trained, *(span.asset.bars[span.first, CLOSE] for span in test.spans))


def _positions(options: MarketOptions) -> str:
    lot = f"{options.lot:g} shares each" if options.lot else f"{options.scheme.lots} stake all its equity"
    return {
        "in_out": "is all in or all out",
        "long_short": "is short, flat or long with all its equity",
        "shares": f"holds {-options.max_short} to {options.max_shares} lots ({lot}) and trades one a bar",
    }[options.actions]
