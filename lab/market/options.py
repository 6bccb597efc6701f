"""The [task] section of a market study."""

from datetime import date
from typing import Self

from pydantic import Field, model_validator

from lab.core.settings import Settings
from lab.core.sizes import Size
from lab.market.actions import ActionScheme, SchemeName

MIN_BLOCK = 20
MAX_SHARES = 50


class MarketOptions(Settings):
    metric: str = "net_return"
    actions: SchemeName = "in_out"
    max_shares: int = Field(5, ge=1, le=MAX_SHARES)  # this and the next two shape actions = "shares"
    max_short: int = Field(0, ge=0, le=MAX_SHARES)
    lot: float | None = Field(None, gt=0)  # shares a trade; by default the largest holding is all in

    cash: float = Field(10_000.0, gt=0)
    commission: float = Field(0.001, ge=0, lt=0.1)
    fee: float = Field(0.0, ge=0)
    spread: float | None = Field(None, ge=0, lt=0.1)  # by default that of the quotes, or 0

    test_share: float = Field(0.2, gt=0, lt=1)
    test_start: date | None = None
    train_end: date | None = None
    block: Size | None = Field(None, ge=MIN_BLOCK)  # by default a tenth of the default size
    gap: int = Field(5, ge=0)

    vote_threshold: int = Field(1, ge=0)  # the thresholded vote trades when one side leads by more than this

    @model_validator(mode="after")
    def _all_act(self) -> Self:
        idle = {"max_shares", "max_short", "lot"} & self.model_fields_set
        if idle and self.actions != "shares":
            raise ValueError(f'{min(idle)} acts only with actions = "shares".')
        if self.test_start and "test_share" in self.model_fields_set:
            raise ValueError("give test_start or test_share, not both.")
        if self.fee >= self.cash:
            raise ValueError("the fee for one trade would take all the cash.")
        return self

    @property
    def scheme(self) -> ActionScheme:
        return ActionScheme.named(self.actions, self.max_shares, self.max_short)
