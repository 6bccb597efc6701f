"""The market task: one asset, an earlier train period and a later test period."""

from datetime import timedelta

import numpy as np

from lab.core.keys import derive_rng
from lab.core.metric import find_metric
from lab.core.study import Study
from lab.core.task import Sample, Task, Understanding
from lab.data.prices import PriceData, Prices, load_prices, load_test_instruments, only
from lab.data.prices.clock import describe_step, usual_step
from lab.data.quality import vet
from lab.errors import InputError
from lab.market.inputs import HISTORY, MIN_FIT_ROWS
from lab.market.ledger import Rules
from lab.market.options import MIN_BLOCK, MarketOptions
from lab.market.periods import Period
from lab.market.pool import MarketPool
from lab.market.sample import Market, MarketSample
from lab.market.trading import TABLES, mark_control, one_history
from lab.market.windows import SlidingWindows

WINDOWS = 5  # the default size leaves room for this many
MIN_TEST = 30


class MarketTask(Task):
    Data = PriceData
    Options = MarketOptions
    Pool = MarketPool
    sections = ("learning", "equity", "costs", "backtest")
    tables = TABLES

    def __init__(self, study: Study) -> None:
        options = MarketOptions.parse(study.settings("task"), "task")
        data = PriceData.parse(study.data, "data")
        metric, warnings = find_metric(options.metric, "returns"), one_history(study)
        prices = load_prices(data, study.seed)
        later = only(load_test_instruments(data)) if data.test_file is not None else None
        notes, flaws = vet([prices], [] if later is None else [later])
        warnings += flaws

        train, test = _periods(prices, later, options, study)
        layout = _layout(train.block.rows, options)
        rules = _rules(prices, train, options)
        self._market = Market(train, test, layout, rules, options.scheme, metric)
        self.default_size = min(10 * layout.block, layout.largest_size)
        # One number of windows for all sizes, so that a repeat has the same stop and eval dates in each.
        fitting = [size for size in study.size if size <= layout.largest_size]
        self._windows = layout.windows(max([self.default_size, *fitting]))

        notes += [
            f"Train period: {train.block.rows:,} bars ({train.dates()}), after {HISTORY} of warm-up. "
            f"Test period: {test.block.rows:,} bars ({test.dates()}).",
            _describe_account(rules, options),
        ]
        if (
            rules.lot
            and (dearest := max(train.block.price.max(), test.block.price[0])) * rules.lot > rules.cash
        ):
            warnings.append(
                f"At a price of {dearest:,.2f} the opening cash cannot buy one lot; lower task.lot."
            )
        facts = {"vote_threshold": options.vote_threshold}
        self.understanding = Understanding(metric, notes, warnings, prices.label, facts)
        if study.control:
            mark_control(self.understanding)

    def sample(self, size: int, draw: int) -> Sample:
        layout = self._market.layout
        if size > layout.largest_size:
            raise InputError(
                f"Size {size:,} is beyond the train period of {layout.rows:,} bars "
                f"({self._market.train.dates()}); the largest size is {layout.largest_size:,}."
            )
        if layout.fit_rows(size) < MIN_FIT_ROWS:
            raise InputError(
                f"Size {size} leaves too few bars to fit on; the smallest is {MIN_FIT_ROWS * 10 // 8}."
            )
        return MarketSample(self._market, size, draw, min(self._windows, layout.windows(size)))


def _periods(
    prices: Prices, later: Prices | None, options: MarketOptions, study: Study
) -> tuple[Period, Period]:
    history = Period.of(prices)
    if later is None:
        share = round(len(history) * options.test_share)
        start = history.before(options.test_start) if options.test_start else len(history) - share
        test = history[max(start - HISTORY, 0) :]
    else:
        test = Period.of(later)
        _check_test_file(history, test, options)
        # Training ends before the first bar that is traded in the test, even if the two files overlap.
        start = int(np.searchsorted(history.times, test.times[HISTORY]))

    end = max(start - options.gap, 0)
    if options.train_end:
        end = min(end, history.before(options.train_end + timedelta(days=1)))
    need = HISTORY + 1 + 2 * options.gap + 8 * MIN_BLOCK + 2 * (options.block or MIN_BLOCK)
    if end < need or test.block.rows < MIN_TEST:
        tested = len(history) - start if later is None else len(test) - HISTORY
        raise InputError(
            f"The history of {prices.name} is too short. Of its {len(history):,} bars ({history.dates(0)}), "
            f"{end:,} fall in the train period, which needs {need:,} ({HISTORY} of them to warm up the "
            f"features); the test period has {tested:,} and needs {MIN_TEST + 1}."
        )
    if not study.control:
        return history[:end], test
    rng = derive_rng(study.seed, "control")
    return history[:end].shuffled(rng), test.shuffled(rng)


def _check_test_file(history: Period, test: Period, options: MarketOptions) -> None:
    if idle := {"test_start", "test_share"} & options.model_fields_set:
        raise InputError(
            f"The test data is the test period, so task.{min(idle)} would do nothing; remove it."
        )
    if test.block.rows < MIN_TEST:
        raise InputError(
            f"The test data is too short: it has {len(test):,} bars ({test.dates(0)}) and needs "
            f"{HISTORY + MIN_TEST + 1}, {HISTORY} of them to warm up the features."
        )
    steps = [describe_step(usual_step(period.times)) for period in (history, test)]
    if steps[0] != steps[1]:
        raise InputError(f"The data has bars of {steps[0]}, but the test data has bars of {steps[1]}.")


def _layout(rows: int, options: MarketOptions) -> SlidingWindows:
    tenth = (rows - 2 * options.gap) // (9 + WINDOWS)
    step = 10 ** max(len(str(tenth)) - 2, 0)  # two significant digits make a round default size
    return SlidingWindows(rows, options.block or max(tenth // step * step, MIN_BLOCK), options.gap)


def _rules(prices: Prices, train: Period, options: MarketOptions) -> Rules:
    spread = prices[prices.tradable & (prices.times <= train.times[-1])].mean_spread
    if options.spread is not None:
        # Without an ask, the file's spread is each bar's smallest, so it is only a floor.
        spread = max(options.spread, spread) if prices.ask is None else options.spread
    return Rules(
        options.cash, options.commission, options.fee, spread, options.scheme.lots, options.lot or 0.0
    )


def _describe_account(rules: Rules, options: MarketOptions) -> str:
    lot = f"{options.lot:g} shares each" if options.lot else f"{rules.lots} stake all its equity"
    positions = {
        "in_out": "is all in or all out",
        "long_short": "is short, flat or long with all its equity",
        "shares": f"holds {-options.max_short} to {options.max_shares} lots ({lot}) and trades one a bar",
    }
    return (
        f"The account opens with {rules.cash:,.2f}. It {positions[options.actions]}. "
        f"Commission is {rules.commission * 100:.4g}%, the fee for a trade {rules.fee:g} "
        f"and the spread {rules.spread * 100:.4g}%."
    )
