"""What all trading tasks share: one history, and pools of net returns in time, resampled in blocks."""

import math
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lab.core.study import Study
from lab.core.task import Pool, Understanding
from lab.errors import InputError
from lab.market.ledger import Rules

CASH, BUY_AND_HOLD = "cash", "buy-and-hold"
TABLES = {name: f"lab.market.accounts.records:{name}" for name in ("positions", "trades", "returns")}
MAX_UNITS = 5_000  # beyond this many periods, neighbours share a weight, which bounds a bootstrap's memory


def one_history(study: Study, walks: bool = False) -> list[str]:
    """Refuse what a split by time cannot do, and return the warnings about what it does differently."""
    if study.splits == "reshuffled":
        raise InputError('Prices are split by time, so splits = "reshuffled" would do nothing; remove it.')
    if not walks and study.folds not in (1, "auto"):
        raise InputError(
            "This study has one test period; only rules and agents walk forward. Remove --folds."
        )
    overlap = "A market has one history: its draws overlap completely and differ by seed alone."
    return [overlap] if study.draws > 1 else []


def mark_control(understanding: Understanding, how: str = "returns are permuted within each period") -> None:
    """So that no verdict, figure or table of a control passes for a real run's."""
    understanding.warnings.insert(0, f"Control: {how}, so timing can earn nothing.")
    understanding.label = ", ".join(filter(None, [understanding.label, "shuffled returns"]))


@dataclass(frozen=True)
class Frictions:
    """Departures from the study's own costs and fills."""

    commission: float | None = None  # in place of the study's, as a share of the value traded
    cost_scale: float = 1.0  # multiplies commission, fees and spread alike
    delay: int = 0  # bars from a decision to its fill

    def applied_to(self, rules: Rules) -> Rules:
        commission = rules.commission if self.commission is None else self.commission
        scale = self.cost_scale
        return rules._replace(
            commission=scale * commission, fee=scale * rules.fee, spread=scale * rules.spread
        )


AS_STUDIED = Frictions()


class Trading(NamedTuple):
    """The whole account: one value for each period of a pool."""

    returns: np.ndarray  # simple returns of the account, net of costs
    turnover: np.ndarray  # value traded over equity
    exposure: np.ndarray  # the share of equity that is invested during the period; negative when short
    gross: np.ndarray  # what that exposure earned, before costs


class AssetTrading(NamedTuple):
    """One asset on its own ledger, over all folds: one value for each of its bars, in order of time.

    `pool.combine(values)` turns values of these bars into the account's.
    """

    name: str
    period: np.ndarray  # the pool's period that the bar ends
    decided: np.ndarray  # datetime64: the close at which the position is taken
    time: np.ndarray  # datetime64: the next close, at which it is valued
    price: np.ndarray  # at `decided`; trades fill at it
    move: np.ndarray  # the simple return of the price from `decided` to `time`
    position: np.ndarray  # the share of the asset's equity held from `decided`, once costs are paid
    traded: np.ndarray  # value bought (+) or sold (-) at `decided`, over the equity before; 0 is no trade
    returns: np.ndarray  # net of costs
    equity: np.ndarray  # at `time`, of a ledger that opened with the pool's `cash`

    @property
    def gross(self) -> np.ndarray:
        return self.position * self.move

    @property
    def costs(self) -> np.ndarray:
        return self.gross - self.returns


@dataclass(frozen=True, eq=False, kw_only=True)
class TradingPool(Pool):
    """A subclass adds its fields, `shape`, `trade` and `baselines` (CASH, and BUY_AND_HOLD if it has one)."""

    time: np.ndarray  # datetime64: when each period ends
    periods_per_year: float
    commission: float = 0.0  # the study's, as a share of the value traded
    cash: float = 10_000.0  # the opening account, for showing returns as money
    period_name: str = "bar"
    # Eval pools that slide in time lie in one stretch of `span` periods, from its period `first`.
    first: int = 0
    span: int = 0  # 0: the pool's own periods

    @abstractmethod
    def trade(self, output: np.ndarray, frictions: Frictions = AS_STUDIED) -> Trading:
        """Put an output through the ledger."""

    def returns(self, output: np.ndarray, frictions: Frictions = AS_STUDIED) -> np.ndarray:
        return self.trade(output, frictions).returns

    def assets(self, output: np.ndarray, frictions: Frictions = AS_STUDIED) -> list[AssetTrading]:
        """Each asset's own record. A pool whose trades overlap, as episodes and forex do, has none."""
        return []

    def combine(self, values: Iterable[np.ndarray]) -> np.ndarray:
        """For each period, the mean over the living assets of `values`: an array for each of `assets`."""
        raise NotImplementedError(f"A {type(self).__name__} keeps no record for each asset.")

    @property
    def market(self) -> np.ndarray:
        """Each period's return of being fully invested, in all assets equally and without costs."""
        return self.trade(self.baselines()[BUY_AND_HOLD], Frictions(cost_scale=0)).gross

    def equity(self, returns: np.ndarray) -> np.ndarray:
        """At the opening, then at the end of each period. An account that has lost everything stays at 0."""
        return self.cash * np.cumprod(np.r_[1.0, np.maximum(1 + returns, 0)])

    @property
    def account(self) -> str:
        """What `equity` follows, to end the phrase "P&L is ..."."""
        return f"on an account of {self.cash:,.0f}"

    @property
    def periods(self) -> int:
        return len(self.time)

    @property
    def block(self) -> int:
        """The mean length of a resampled block, in periods: the usual cube root, in whole units."""
        return self._unit_length * max(1, round(self.periods ** (1 / 3) / self._unit_length))

    @property
    def _unit_length(self) -> int:
        return math.ceil((self.span or self.periods) / MAX_UNITS)

    @property
    def units(self) -> int:
        return math.ceil((self.span or self.periods) / self._unit_length)

    @property
    def independent_units(self) -> int:
        return max(2, self.periods // self.block)

    @property
    def unit_name(self) -> str:
        return f"blocks of {self.block} {self.period_name}s on average, out of {self.periods:,}"

    def draw_weights(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return stationary_weights(self.units, self.block / self._unit_length, count, rng)

    @cached_property
    def _unit(self) -> np.ndarray:
        """Of each period, counted from the pool's first."""
        return (self.first % self._unit_length + np.arange(self.periods)) // self._unit_length

    def moments(self, returns: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the mean square of the returns under each row of `weights`."""
        unit, first = self._unit, self.first // self._unit_length
        sums = np.column_stack([np.bincount(unit), np.bincount(unit, returns), np.bincount(unit, returns**2)])
        count, total, squares = (weights[:, first : first + len(sums)] @ sums).T
        count = np.where(count > 0, count, np.nan)
        return total / count, squares / count


def stationary_weights(units: int, block: float, count: int, rng: np.random.Generator) -> np.ndarray:
    """How often each unit is drawn in `count` stationary bootstraps (Politis and Romano 1994).

    Blocks start anywhere, have geometric lengths of mean `block`, and wrap round the end.
    """
    expected = units / block
    lengths = rng.geometric(1 / block, (count, math.ceil(expected + 6 * math.sqrt(expected)) + 1))
    ends = np.minimum(lengths.cumsum(axis=1), units)
    ends[:, -1] = units
    starts = rng.integers(units, size=ends.shape)
    stops = starts + np.diff(ends, axis=1, prepend=0)
    wrapped = stops >= units
    row = units * np.arange(count)[:, None]
    steps = np.bincount((row + starts).ravel(), minlength=count * units)
    steps -= np.bincount((row + stops - units * wrapped).ravel(), minlength=count * units)
    steps[::units] += wrapped.sum(axis=1)
    return steps.reshape(count, units).cumsum(axis=1).astype(np.float64)
