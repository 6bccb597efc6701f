"""A sample of one asset's bars, with the pools of its windows and of the test period."""

from dataclasses import astuple, dataclass

from lab.core.keys import digest
from lab.core.metric import Metric
from lab.core.task import EVAL, TEST, Pool, Sample, Split
from lab.data.prices.clock import periods_per_year
from lab.market.actions import ActionScheme
from lab.market.inputs import HISTORY, Block, MarketInputs
from lab.market.ledger import Rules
from lab.market.periods import Period
from lab.market.pool import MarketPool
from lab.market.windows import SlidingWindows


@dataclass(frozen=True, eq=False)
class Market:
    """All that the samples of a study share."""

    train: Period
    test: Period
    layout: SlidingWindows
    rules: Rules
    scheme: ActionScheme
    metric: Metric

    def pool(self, period: Period, first: int = 0, span: int = 0) -> MarketPool:
        return MarketPool(
            price=period.block.price.copy(),
            decided=period.times[HISTORY:-1],
            time=period.times[HISTORY + 1 :],
            periods_per_year=periods_per_year(self.train.times),
            metric=self.metric,
            first=first,
            span=span,
            cash=self.rules.cash,
            commission=self.rules.commission,
            fee=self.rules.fee,
            spread=self.rules.spread,
            lot=self.rules.lot,
            lowest=self.scheme.lowest,
            highest=self.scheme.highest,
            stepwise=self.scheme.stepwise,
        )


class MarketSample(Sample):
    def __init__(self, market: Market, size: int, draw: int, windows: int) -> None:
        self.market, self.size, self.draw, self.windows = market, size, draw, windows
        layout = market.layout
        self.eval_to_fit = layout.block / layout.fit_rows(size)
        self.fingerprint = digest(
            [astuple(part) for part in (market.train, market.test, layout, market.scheme)],
            market.rules,
            size,
            windows,
        )
        self._test = market.pool(market.test)
        self._evals = [
            market.pool(
                self._periods(window)[2], (windows - 1 - window) * layout.block, windows * layout.block
            )
            for window in range(windows)
        ]
        fit, stop, evaluation = self._periods(0)
        self.notes = (
            f"The first repeat fits on {fit.block.rows:,} bars ({fit.dates()}), stops early on "
            f"{layout.block:,} ({stop.dates()}) and is evaluated on {layout.block:,} ({evaluation.dates()}), "
            f"with {layout.gap} bars between blocks.",
            f"Each repeat slides back by one eval block. {windows} windows fit; repeats beyond them are new "
            "seeds, and seeds on one window count as one observation."
            if windows > 1
            else "Only one window fits, so repeats differ by seed alone and count as one observation.",
        )

    def _periods(self, repeat: int) -> list[Period]:
        blocks = self.market.layout.blocks(self.size, repeat % self.windows)
        return [self.market.train.rows(*block) for block in blocks]

    def inputs(self, split: Split) -> MarketInputs:
        fit, stop, _ = self._periods(split.repeat)
        return MarketInputs(self.market.rules, self.market.scheme, fit.block, stop.block)

    def features(self, split: Split) -> dict[str, Block]:
        return {EVAL: self._periods(split.repeat)[2].block, TEST: self.market.test.block}

    def pools(self, split: Split) -> dict[str, Pool]:
        return {EVAL: self._evals[split.repeat % self.windows], TEST: self._test}
