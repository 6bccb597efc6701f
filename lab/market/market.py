"""What rules and agents share: the assets, their folds, the account, and the pools made of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lab.core.metric import Metric, find_metric
from lab.core.study import Study
from lab.core.task import Understanding
from lab.data.prices import PriceData, Prices, load_instruments, load_test_instruments
from lab.data.prices.clock import describe_step, usual_step
from lab.data.quality import vet
from lab.errors import InputError
from lab.market.actions import ActionScheme
from lab.market.features import CLOSE
from lab.market.ledger import Rules
from lab.market.options import PricesOptions
from lab.market.periods import Asset, Stretch
from lab.market.pool import Leg, MarketPool
from lab.market.trading import mark_control, one_history
from lab.market.walk import Fold, describe_walk, walk

MIN_QUOTES = 20  # of an asset that is listed after the first train period, for its spread


@dataclass(frozen=True, eq=False)
class Terms:
    """How positions are traded and scored."""

    metric: Metric
    rules: Rules  # with the mean spread of the assets of the first train period
    spreads: dict[str, float]  # by asset
    scheme: ActionScheme | None = None  # None: positions are shares of equity

    def pool(self, stretch: Stretch, train: Stretch, first: int = 0, span: int = 0) -> MarketPool:
        """The pool of a stretch in or after this train period."""
        rules, spans, scheme = self.rules, stretch.spans, self.scheme or ActionScheme(-1, 1, False)
        tested = stretch.calendar[0] >= train.calendar[-1]
        legs = [
            Leg(
                asset.name,
                last - begin,
                self.spreads.get(asset.name, float(rules.spread)),
                bool(tested and asset.times[begin] < train.calendar[-1]),
            )
            for asset, begin, last, _ in spans
        ]
        return MarketPool(
            legs=legs,
            period=np.concatenate([each.period for each in spans]),
            price=np.concatenate([each.asset.bars[each.first : each.last + 1, CLOSE] for each in spans]),
            decided=np.concatenate([each.asset.times[each.first : each.last] for each in spans]),
            time=stretch.calendar[1:],
            periods_per_year=train.periods_per_year,
            metric=self.metric,
            first=first,
            span=span,
            cash=rules.cash,
            commission=rules.commission,
            fee=rules.fee,
            spread=rules.spread,
            lot=rules.lot,
            fractional=self.scheme is None,
            lowest=scheme.lowest,
            highest=scheme.highest,
            stepwise=scheme.stepwise,
        )


class Market:
    """A study's prices, read and cut into folds. `warmup` and `need` are as in `Stretch` and `walk`."""

    def __init__(self, study: Study, options: PricesOptions, warmup: int, need: int) -> None:
        data = PriceData.parse(study.data, "data")
        metric, warnings = find_metric(options.metric, "returns"), one_history(study, walks=True)
        prices, later = load_instruments(data, study.seed), load_test_instruments(data)
        step = common_step(prices)
        if later and common_step(later) != step:
            raise InputError(
                f"The data has bars of {step}, but the test data has bars of {common_step(later)}."
            )
        notes, flaws = vet(prices, later)

        self.history = Stretch.of([*map(Asset.of, prices)], warmup)
        self.later = Stretch.of([*map(Asset.of, later)], warmup) if later else None
        self.folds: list[Fold] = walk(self.history, self.later, options, study, need)
        train = self.folds[0].train
        spreads = {each.name: _spread(each, train, options) for each in prices}
        spread = float(np.mean([spreads[span.asset.name] for span in train.spans]))
        self.terms = Terms(metric, Rules(options.cash, options.commission, options.fee, spread), spreads)

        notes += describe_walk(self.folds)
        if len(self.history.assets) > 1:
            notes += _describe_assets(self.history)
            warnings += _survivors(self.history)
        spelling = {"time", "target", "symbol"} if data.files else set()
        coding = {"data": data.model_dump(include=spelling, exclude_none=True), "step": step}
        self.understanding = Understanding(metric, notes, warnings + flaws, prices[0].label, coding=coding)
        if study.control:
            mark_control(self.understanding)

    def open_account(self, positions: str, scheme: ActionScheme | None = None, lot: float = 0.0) -> None:
        """Settle what may be held, which `positions` puts in words."""
        rules = self.terms.rules._replace(lots=scheme.lots if scheme else 1.0, lot=lot)
        self.terms = replace(self.terms, rules=rules, scheme=scheme)
        held: dict[str, Any] = {"rules": list(rules), "scheme": scheme and vars(scheme)}
        self.understanding.coding |= held
        owner = "The account" if len(self.history.assets) == 1 else "Each asset's ledger"
        mean = "mean " if len(set(self.terms.spreads.values())) > 1 else ""
        self.understanding.notes.append(
            f"{owner} opens with {rules.cash:,.2f}. It {positions}. "
            f"Commission is {rules.commission * 100:.4g}%, the fee for a trade {rules.fee:g} "
            f"and the {mean}spread {rules.spread * 100:.4g}%."
        )


def common_step(instruments: list[Prices]) -> str:
    """The length of their bars, in words."""
    steps = {describe_step(usual_step(prices.times)): prices.name for prices in instruments}
    if len(steps) > 1:
        (step, name), (other_step, other) = list(steps.items())[:2]
        raise InputError(
            f"{name} has bars of {step}, but {other} has bars of {other_step}. One account needs bars of "
            f"one length. Choose an instrument with --set data.symbol={name}. If one is a price index, give "
            "it as --set data.cpi=FILE."
        )
    return next(iter(steps))


def _spread(prices: Prices, train: Stretch, options: PricesOptions) -> float:
    prices = prices[prices.tradable]
    spread = prices[
        : max(int(np.searchsorted(prices.times, train.calendar[-1], "right")), MIN_QUOTES)
    ].mean_spread
    if options.spread is None:
        return spread
    # Without an ask, the file's spread is each bar's smallest, so it is only a floor.
    return max(options.spread, spread) if prices.ask is None else options.spread


def _describe_assets(history: Stretch) -> list[str]:
    traded = {span.asset.name for span in history.spans}
    short = [asset.name for asset in history.assets if asset.name not in traded]
    return [
        f"Parameters are selected on the {len(traded)} assets together. The account's return on each bar is "
        "the mean over the assets that are then listed, and moving money between them costs nothing."
        + (f" Too short to trade: {', '.join(short)}." if short else "")
    ]


def _survivors(history: Stretch) -> list[str]:
    recent = history.calendar[-1 - history.periods // 100]
    alive = sum(asset.times[-1] >= recent for asset in history.assets)
    if 2 * alive <= len(history.assets):
        return []
    count = "All" if alive == len(history.assets) else f"{alive} of the"
    return [
        f"{count} {len(history.assets)} assets are still listed at the end. If they were picked from today's "
        "survivors, that flatters buy-and-hold and any other position that is mostly long."
    ]
