"""The episodes task: one asset's daily prices, cut into fit, eval and test episodes."""

from functools import partial
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from lab.core.keys import derive_rng
from lab.core.metric import find_metric
from lab.core.settings import Settings
from lab.core.sizes import Size
from lab.core.study import Study
from lab.core.task import EVAL, TEST, Sample, Task, Understanding
from lab.data.prices import PriceData, Prices, load_prices
from lab.data.prices.clock import describe_step
from lab.data.quality import vet
from lab.errors import InputError
from lab.market.bands.inputs import FIT, HISTORY
from lab.market.bands.pool import EpisodesPool
from lab.market.bands.sample import EpisodeBlocks, EpisodesSample, SplitName
from lab.market.bands.whole_shares import affordable
from lab.market.ledger import Rules
from lab.market.trading import TABLES, mark_control, one_history

FEW_SHARES = 10


class EpisodesOptions(Settings):
    """The episodes and the account of the quartile bands.

    Attributes:
        metric: `gain`, or `net_return` or `sharpe` of the daily returns.
        split: `published` is the source's split, whose test episodes overlap those that select.
        days: The length of an episode.
        block: The days of the eval block and of the test block. By default it is a fifth of the history, and
            at least two episodes.
        cash: The money that an episode opens with.
        fee: The cost of each trade in money.
        commission: The cost of a trade, as a share of the value traded.
    """

    metric: str = "gain"
    split: SplitName = "disjoint"
    days: int = Field(507, ge=10)
    block: Size | None = None
    cash: float = Field(10_000.0, gt=0)
    fee: float = Field(9.99, ge=0)
    commission: float = Field(0.0, ge=0, lt=0.1)

    @model_validator(mode="after")
    def _block_holds_two_episodes(self) -> Self:
        if self.block is not None and self.block < 2 * self.days:
            raise ValueError(f"block must hold two episodes, which is {2 * self.days:,} days.")
        return self


class EpisodesTask(Task):
    Data = PriceData
    Options = EpisodesOptions
    Pool = EpisodesPool
    sections = ("bands", "equity", "costs", "backtest")
    tables = TABLES
    subject = "policy"

    def __init__(self, study: Study) -> None:
        options = EpisodesOptions.parse(study.settings("task"), "task")
        data = PriceData.parse(study.data, "data")
        metric, warnings = find_metric(options.metric, "episodes"), one_history(study)
        if data.test_file is not None:
            raise InputError(
                "Episodes are cut from one history; give all of it with --data, not --test-data."
            )
        prices = load_prices(data, study.seed)
        layout = _layout(prices, options)
        notes, flaws = vet([prices])
        warnings += flaws
        prices = prices[prices.tradable]
        self._blocks, self._days = layout.blocks(options.split), options.days
        self.default_size = self._blocks[EVAL].stop

        price = prices.mid
        if data.source == "sp500" and not data.files:
            price = price / 10
            notes.append("A share costs a tenth of the index, as a share of an index fund roughly does.")
        test_start = HISTORY + self._blocks[TEST].start
        if study.control:
            price = _shuffled(price, [HISTORY, test_start], derive_rng(study.seed, "control"))
        spread = prices[:test_start].mean_spread
        rules = Rules(options.cash, options.commission, options.fee, spread)
        notes.append(
            f"An episode opens with {rules.cash:,.2f}, trades whole shares for {options.days - 1} days and "
            f"then sells all. A trade costs {rules.fee:g} plus {rules.commission * 100:.4g}% commission"
            + (f" and half of a {spread * 100:.4g}% spread." if spread else ".")
        )
        if affordable(np, rules, rules.cash, price.max()) < FEW_SHARES:
            warnings.append(
                f"At a price of {price.max():,.2f} the cash buys fewer than {FEW_SHARES} shares, so rounding "
                "shapes the gains; raise task.cash."
            )
        if options.split == "published":
            warnings.append(
                "Under the published split, test episodes share most of their days with those that select "
                "the trial, so test scores are not out of sample."
            )
        facts = {"split": options.split}
        self.understanding = Understanding(metric, notes, warnings, prices.label, facts)
        if study.control:
            mark_control(self.understanding)
        self._sample = partial(EpisodesSample, price, prices.times, rules, metric, layout, options.split)

    @classmethod
    def unseen_test(cls, study: Study) -> dict[str, Any]:
        return {"task.split": "disjoint"} if study.task.get("split") == "published" else {}

    def sample(self, size: int, draw: int) -> Sample:
        smallest = self.default_size - self._blocks[FIT].stop + self._days
        if size > self.default_size:
            raise InputError(
                f"Size {size:,} is beyond the train period; the largest size is {self.default_size:,}."
            )
        if size < smallest:
            raise InputError(f"Size {size:,} leaves no fit episode; the smallest size is {smallest:,}.")
        return self._sample(size, draw)


def _layout(prices: Prices, options: EpisodesOptions) -> EpisodeBlocks:
    if len(prices) > 1 and not np.timedelta64(20, "h") < prices.step < np.timedelta64(2, "D"):
        raise InputError(
            f"Episodes need daily prices, but {prices.name} has bars of {describe_step(prices.step)}."
        )
    count = int(prices.tradable.sum())
    total = count - HISTORY
    layout = EpisodeBlocks(total, options.days, options.block or max(2 * options.days, total // 5))
    if missing := layout.shortfall(options.split):
        raise InputError(
            f"{prices.name} has {count:,} days, but episodes need {count + missing:,}, "
            f"{HISTORY} of them for the first quartiles. Give a longer one, or lower task.days."
        )
    return layout


def _shuffled(price: np.ndarray, cuts: list[int], rng: np.random.Generator) -> np.ndarray:
    """The same daily returns, permuted between the cuts."""
    growth = [rng.permutation(period) for period in np.split(price[1:] / price[:-1], cuts)]
    return np.cumprod(np.concatenate([price[:1], *growth]))
