"""One instrument's bars, in order of time."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from lab.core.keys import digest
from lab.data.prices.clock import periods_per_year, usual_step

FIELDS = ("open", "high", "low", "close")
EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class Side:
    """The ask side of a quote."""

    close: np.ndarray
    open: np.ndarray | None = None
    high: np.ndarray | None = None
    low: np.ndarray | None = None


@dataclass(frozen=True)
class Finding:
    """One kind of flaw in a series, or one fact about it."""

    instrument: str
    check: str
    count: int | None  # None for a fact about the whole series
    message: str
    examples: tuple[str, ...] = ()
    warning: bool = False  # it can fake a profit, so it reaches a study's verdict
    value: float | None = None  # an autocorrelation, a correlation or an offset in hours

    @property
    def sentence(self) -> str:
        examples = f" For example: {'; '.join(self.examples)}." if self.examples else ""
        lead = "" if self.count is None else f"{self.check} ({self.count:,} found): "
        return f"{lead}{self.message}.{examples}"

    def __str__(self) -> str:
        return f"{self.instrument}: {self.sentence}"


@dataclass(frozen=True, eq=False)
class Prices:
    """Prices are float64, finite and above zero. Open, high and low are all there or all None.

    With an `ask`, the plain fields are the bid, and no ask is below its bid.
    """

    name: str
    times: np.ndarray  # datetime64[ns], strictly increasing
    close: np.ndarray
    open: np.ndarray | None = None
    high: np.ndarray | None = None
    low: np.ndarray | None = None
    volume: np.ndarray | None = None  # None where the file has none, or only zeros
    ask: Side | None = None
    stated_spread: np.ndarray | None = None  # without an ask: the bar's lowest over the price, or NaN
    untradable: np.ndarray | None = None  # bool: the quote was crossed or its time is in doubt
    utc: bool = False  # False: the vendor's own clock, or dates
    bid_only: bool = False
    notes: tuple[str, ...] = ()  # what was understood, in sentences
    repairs: tuple[Finding, ...] = ()  # the flaws that reading mended
    label: str = ""  # "synthetic data" where it is

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, bars: slice | np.ndarray) -> Self:
        """The bars that a slice or a mask picks."""
        ask = self.ask and replace(self.ask, **{key: row[bars] for key, row in _arrays(self.ask).items()})
        return replace(self, ask=ask, **{key: row[bars] for key, row in _arrays(self).items()})

    def scaled(self, factor: np.ndarray) -> Self:
        """Every price of each bar times that bar's factor."""

        def times_factor(side: Any) -> dict[str, Any]:
            return {key: row * factor for key, row in _arrays(side).items() if key in FIELDS}

        return replace(
            self, ask=self.ask and replace(self.ask, **times_factor(self.ask)), **times_factor(self)
        )

    @property
    def symbol(self) -> str:
        """The name without the vendor that `lab check` adds to tell two series apart."""
        return self.name.partition(" (")[0]

    @property
    def mid(self) -> np.ndarray:
        return self.close if self.ask is None else (self.close + self.ask.close) / 2

    @property
    def spread(self) -> np.ndarray:
        """Ask less bid, as a share of the price; NaN where it is not known."""
        if self.ask is not None:
            return 2 * (1 - self.close / self.mid)
        return np.full(len(self), np.nan) if self.stated_spread is None else self.stated_spread

    @property
    def mean_spread(self) -> float:
        """Over the bars that have one; 0 if none does."""
        known = self.spread[~np.isnan(self.spread)]
        return float(known.mean()) if len(known) else 0.0

    @property
    def tradable(self) -> np.ndarray:
        return np.ones(len(self), bool) if self.untradable is None else ~self.untradable

    @cached_property
    def step(self) -> np.timedelta64:
        return usual_step(self.times)

    @property
    def periods_per_year(self) -> float:
        return periods_per_year(self.times)

    @cached_property
    def fingerprint(self) -> str:
        return digest(_arrays(self), self.ask and _arrays(self.ask), self.utc)


def _arrays(holder: Any) -> dict[str, Any]:
    values = {item.name: getattr(holder, item.name) for item in fields(holder)}
    return {key: value for key, value in values.items() if isinstance(value, np.ndarray)}
