"""The [data] and [task] sections of a forex study."""

from typing import Literal, Self
from zoneinfo import available_timezones

from pydantic import Field, field_validator, model_validator

from lab.core.settings import Settings
from lab.core.sizes import Size
from lab.data.prices import PriceData
from lab.errors import unknown


class ForexData(PriceData):
    """The minute bars of a forex study. It has the keys of other prices too, but for `cpi`.

    Attributes:
        source: The market to use when there are no files.
        pairs: The number of synthetic pairs.
        bars: The minutes of each synthetic pair.
        volatility: Their standard deviation a minute.
        edge: A synthetic minute's expected return is this times the mean of the ten before it.
    """

    source: Literal["synthetic"] = "synthetic"  # type: ignore[assignment]
    pairs: int = Field(3, ge=1, le=26)
    bars: Size = Field(288_000, ge=14_400, le=5_000_000)
    volatility: float = Field(1e-4, gt=0, le=2e-3)
    edge: float = Field(0.0, ge=0, le=0.9)

    @model_validator(mode="after")
    def _all_act(self) -> Self:
        if self.files:
            idle, reason = {"pairs", "bars", "volatility", "edge"}, "shapes only the synthetic market"
        else:
            idle, reason = {"test_file", "time", "target", "symbol", "start", "end"}, "needs files (--data)"
        if found := [
            name for name in sorted(idle & self.model_fields_set) if getattr(self, name) is not None
        ]:
            raise ValueError(f"{found[0]} {reason}.")
        if self.stock_splits != "stop" and not self.files:
            raise ValueError("stock_splits needs files (--data).")
        if self.cpi is not None:
            raise ValueError("no position is held overnight, so cpi would do nothing; remove it.")
        return self


class ForexOptions(Settings):
    """The account and the periods of a forex study.

    Attributes:
        metric: `net_return`, in basis points an hour, or `sharpe`.
        leverage: The leverage of a trade of size 1.
        spread: Ask less bid over the price, for a series without an ask. At a leverage of 50, the default is
            the source's cost of 0.0025.
        commission: A share of the value traded, on top of the spread.
        every: The minutes between scored decisions. With 1, the store is five times as large.
        volume: Whether volume is an input. Turn it off when two vendors count it differently.
        test_days: The days of the test period. By default the data decide.
        block_days: The days of each stop block and eval block. By default the data decide.
        clock: The zone of stamps that name none, such as `Europe/Athens` or `Etc/GMT+5` (UTC-5). By default
            it is found from the weekly closes.
        test_clock: The same, for the test file.
    """

    metric: str = "net_return"
    leverage: float = Field(50, gt=0, le=500)
    spread: float = Field(5e-5, ge=0, le=0.01)
    commission: float = Field(0, ge=0, le=0.01)
    every: Literal[1, 5] = 5
    volume: bool = True
    test_days: int | None = Field(None, ge=1)
    block_days: int | None = Field(None, ge=1)
    clock: str | None = None
    test_clock: str | None = None

    @field_validator("clock", "test_clock")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in available_timezones():
            raise unknown("time zone", zone, available_timezones())
        return zone
