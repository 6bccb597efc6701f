"""The [data] and [task] sections of a forex study."""

from typing import Literal, Self
from zoneinfo import available_timezones

from pydantic import Field, field_validator, model_validator

from lab.core.settings import Settings
from lab.core.sizes import Size
from lab.data.prices import PriceData
from lab.errors import unknown


class ForexData(PriceData):
    source: Literal["synthetic"] = "synthetic"  # type: ignore[assignment]  # when there are no files
    pairs: int = Field(3, ge=1, le=26)  # this and the next three shape the synthetic market
    bars: Size = Field(288_000, ge=14_400, le=5_000_000)  # of each pair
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
    metric: str = "net_return"
    leverage: float = Field(50, gt=0, le=500)
    spread: float = Field(5e-5, ge=0, le=0.01)  # where a file has no ask; 50 times this is the source's cost
    commission: float = Field(0, ge=0, le=0.01)
    every: Literal[1, 5] = 5  # minutes between scored decisions; it divides every horizon
    volume: bool = True  # as an input
    test_days: int | None = Field(None, ge=1)
    block_days: int | None = Field(None, ge=1)  # of a stop block, and of an eval block
    clock: str | None = None  # the time zone of stamps that name none
    test_clock: str | None = None

    @field_validator("clock", "test_clock")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and zone not in available_timezones():
            raise unknown("time zone", zone, available_timezones())
        return zone
