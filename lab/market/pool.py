"""The bars of one or more assets, over one or more folds, on which positions are scored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from lab.market.actions import ActionScheme
from lab.market.ledger import Replay, Rules, follow, follow_returns, replay
from lab.market.trading import AS_STUDIED, BUY_AND_HOLD, CASH, AssetTrading, Frictions, Trading, TradingPool


class Leg(NamedTuple):
    """Consecutive bars of one asset, which are consecutive rows of an output."""

    name: str
    rows: int
    spread: float
    # Its first row began before its fold had selected, as in a halt, so the earlier position stands.
    late: bool = False


class _Asset(NamedTuple):
    """An asset's legs, end to end."""

    name: str
    rules: Rules
    rows: list[slice]  # of an output
    period: np.ndarray
    price: np.ndarray  # one more than the rows
    move: np.ndarray
    late: list[int]  # among its own rows

    def of(self, values: np.ndarray) -> np.ndarray:
        return np.concatenate([values[rows] for rows in self.rows])

    def under(self, frictions: Frictions) -> Rules:
        return self.rules if frictions is AS_STUDIED else frictions.applied_to(self.rules)

    def targets(self, output: np.ndarray) -> np.ndarray:
        if len(self.rows) == 1 and not self.late:
            return output[self.rows[0]]
        own = self.of(output)
        for row in self.late:
            own[row] = own[row - 1] if row else 0
        return own


@dataclass(frozen=True, eq=False, kw_only=True)
class MarketPool(TradingPool):
    """Each asset's ledger opens with `cash` at its first price, and is valued, not sold, at its last.

    The account's return in a period is the mean return of the ledgers that are then open. A ledger runs on
    from fold to fold, so it pays for the change of position between them.
    """

    price: np.ndarray  # of each leg in turn: one more than its rows
    decided: np.ndarray  # when each row begins
    legs: Sequence[Leg] = ()  # none: one asset, with a row for each period
    period: np.ndarray | None = None  # the period that each row ends, if there are legs
    fractional: bool = False  # an output is one column of shares of equity, and not a table of holdings
    lowest: int = 0
    highest: int = 1
    stepwise: bool = False
    fee: float = 0.0
    spread: float = 0.0  # of a pool without legs
    lot: float = 0.0

    @property
    def scheme(self) -> ActionScheme:
        return ActionScheme(self.lowest, self.highest, self.stepwise)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.decided), 1 if self.fractional else self.highest - self.lowest + 1

    @property
    def names(self) -> list[str]:
        """Of the assets, in the order of `assets`."""
        return [asset.name for asset in self._assets]

    @property
    def account(self) -> str:
        several = f", spread equally over {len(self._assets)} assets" if len(self._assets) > 1 else ""
        return super().account + several

    @classmethod
    def join(cls, pools: Sequence[Self]) -> Self:
        if len(pools) == 1:
            return pools[0]
        firsts = np.cumsum([0, *(pool.periods for pool in pools[:-1])])
        return replace(
            pools[-1],
            legs=[leg for pool in pools for leg in pool._legs],
            period=np.concatenate([first + pool._period for first, pool in zip(firsts, pools, strict=True)]),
            price=np.concatenate([pool.price for pool in pools]),
            decided=np.concatenate([pool.decided for pool in pools]),
            time=np.concatenate([pool.time for pool in pools]),
        )

    def replay(self, output: np.ndarray, frictions: Frictions = AS_STUDIED, asset: int = 0) -> Replay:
        """One asset's ledger."""
        own = self._assets[asset]
        rules = own.under(frictions)
        if self.fractional:
            return follow(own.targets(self._shares(output)), own.move, rules, frictions.delay)
        return replay(own.targets(output), own.price, rules, self.lowest, frictions.delay)

    def assets(self, output: np.ndarray, frictions: Frictions = AS_STUDIED) -> list[AssetTrading]:
        records = (self.replay(output, frictions, at) for at in range(len(self._assets)))
        return [
            AssetTrading(
                name=asset.name,
                period=asset.period,
                decided=asset.of(self.decided),
                time=self.time[asset.period],
                price=asset.price[:-1],
                move=asset.move,
                position=record.exposure.round(12) + 0.0,
                traded=record.traded,
                returns=record.returns,
                equity=record.equity,
            )
            for asset, record in zip(self._assets, records, strict=True)
        ]

    def trade(self, output: np.ndarray, frictions: Frictions = AS_STUDIED) -> Trading:
        assets = self.assets(output, frictions)
        return Trading(
            self.combine(asset.returns for asset in assets),
            self.combine(abs(asset.traded) for asset in assets),
            self.combine(asset.position for asset in assets),
            self.combine(asset.gross for asset in assets),
        )

    def returns(self, output: np.ndarray, frictions: Frictions = AS_STUDIED) -> np.ndarray:
        if not self.fractional:
            return self.combine(self.replay(output, frictions, at).returns for at in range(len(self._assets)))
        shares = self._shares(output)
        return self.combine(
            follow_returns(asset.targets(shares), asset.move, asset.under(frictions), frictions.delay)
            for asset in self._assets
        )

    @cached_property
    def market(self) -> np.ndarray:
        return self.combine(asset.move for asset in self._assets)

    @cached_property
    def alive(self) -> np.ndarray:
        """How many assets share the account in each period. One that lacks a bar keeps its share."""
        count = np.zeros(self.periods)
        for asset in self._assets:
            count[asset.period[0] : asset.period[-1] + 1] += 1
        return count

    def baselines(self) -> dict[str, np.ndarray]:
        # Buy-and-hold buys all that it can at once, even where agents move a share at a time.
        return {
            CASH: np.zeros(self.shape, np.float32),
            BUY_AND_HOLD: np.full(self.shape, self.highest, np.float32),
        }

    def describe(self) -> dict[str, np.ndarray]:
        names, rows, *_ = zip(*self._legs, strict=True)
        named = {"asset": np.repeat(names, rows)} if len(self._assets) > 1 else {}
        return {"time": self.decided, **named, "close": np.delete(self.price, np.cumsum(np.add(rows, 1)) - 1)}

    @property
    def _legs(self) -> list[Leg]:
        return [Leg(*leg) for leg in self.legs] or [Leg("", self.periods, self.spread)]

    @property
    def _period(self) -> np.ndarray:
        return np.arange(self.periods) if self.period is None else self.period

    @cached_property
    def _assets(self) -> list[_Asset]:
        places: dict[tuple[str, float], list[tuple[int, slice]]] = {}
        row, every = 0, self._legs
        for at, leg in enumerate(every):
            places.setdefault((leg.name, leg.spread), []).append((at, slice(row, row + leg.rows)))
            row += leg.rows
        assets = []
        for (name, spread), legs in places.items():
            prices = [self.price[rows.start + at : rows.stop + at + 1] for at, rows in legs]
            price = np.concatenate([prices[0], *(later[1:] for later in prices[1:])])
            period = np.concatenate([self._period[rows] for _, rows in legs])
            move = price[1:] / price[:-1] - 1
            firsts = np.cumsum([0, *(every[at].rows for at, _ in legs)])
            late = [int(first) for first, (at, _) in zip(firsts, legs, strict=False) if every[at].late]
            rules = Rules(
                float(self.cash), self.commission, float(self.fee), spread, self.scheme.lots, self.lot
            )
            assets.append(_Asset(name, rules, [rows for _, rows in legs], period, price, move, late))
        return assets

    def _shares(self, output: np.ndarray) -> np.ndarray:
        if output.shape != self.shape:
            raise ValueError(f"An output of shape {output.shape} does not fit a pool of {self.shape}.")
        return output[:, 0]

    def combine(self, values: Iterable[np.ndarray]) -> np.ndarray:
        total = np.zeros(self.periods)
        for asset, own in zip(self._assets, values, strict=True):
            first, last = asset.period[0], asset.period[-1]
            total[slice(first, last + 1) if last - first < len(own) else asset.period] += own
        return total / np.maximum(self.alive, 1)
