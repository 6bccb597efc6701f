"""The [task] section of a study on prices."""

import re
from datetime import date
from typing import Annotated, Any, Self

import pandas as pd
from pydantic import BeforeValidator, Field, field_validator, model_validator

from lab.core.settings import Settings
from lab.core.sizes import Size
from lab.core.study import MAX_FOLDS
from lab.market.actions import ActionScheme, SchemeName

MIN_BLOCK = 20
MAX_SHARES = 50


def _as_texts(value: Any) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list | tuple) else [value])]


class PricesOptions(Settings):
    """The account and the folds, for rules and agents alike.

    Attributes:
        metric: `net_return` is the mean simple return after costs, in basis points a bar. `sharpe` is annual,
            over a cash rate of 0.
        cash: The money that the account opens with.
        commission: The cost of a trade, as a share of the value traded.
        fee: The cost of each trade in money.
        spread: Ask less bid over the price, of which a trade pays half. By default it is the mean of the
            train period's quotes, or 0.
        test_share: The newest share of the bars that is tested: by default 0.2, or 0.5 with several folds.
        test_start: The first date of the test period, in place of a share.
        fold_starts: The date of each fold's first test decision, in place of a share.
        train_end: The last date of the train period.
        gap: The bars left out between blocks, and before the test period.
    """

    metric: str = "net_return"
    cash: float = Field(10_000.0, gt=0)
    commission: float = Field(0.001, ge=0, lt=0.1)
    fee: float = Field(0.0, ge=0)
    spread: float | None = Field(None, ge=0, lt=0.1)

    test_share: float | None = Field(None, gt=0, lt=1)
    test_start: date | None = None
    fold_starts: Annotated[tuple[str, ...], BeforeValidator(_as_texts)] = Field((), max_length=MAX_FOLDS)
    train_end: date | None = None
    gap: int = Field(0, ge=0)

    @field_validator("fold_starts")
    @classmethod
    def _in_order(cls, starts: tuple[str, ...]) -> tuple[str, ...]:
        for start in starts:
            if not re.fullmatch(r"(1[7-9]|2[01])\d\d-\d\d-\d\d([ T][\d:.]+)?", start):
                raise ValueError(f"write '{start}' as 2019-06-30 or 2019-06-30 16:00.")
        if sorted(set(times := [*map(pd.Timestamp, starts)])) != times:
            raise ValueError("each date must come after the one before it.")
        return starts

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if (
            len(
                given := [name for name in ("test_start", "test_share", "fold_starts") if getattr(self, name)]
            )
            > 1
        ):
            raise ValueError(f"give {given[0]} or {given[1]}, not both.")
        if self.fee >= self.cash:
            raise ValueError("the fee for one trade would take all the cash.")
        return self


class MarketOptions(PricesOptions):
    """The settings of a market for agents, which also has those of the `rules` task.

    Attributes:
        actions: `in_out` holds all or nothing. `long_short` may also sell short as much as the equity.
            `shares` buys a lot, holds or sells a lot.
        max_shares: With `shares`: the most lots held long.
        max_short: With `shares`: the most lots held short.
        lot: With `shares`: a fixed number of shares in a lot. A purchase that the cash does not cover is then
            refused. By default a purchase spends an equal part of the cash that is left, and a sale sells an
            equal part of the shares. The largest holding is then all in at any price, so years compare.
        block: The bars in a stop block and in an eval block. By default it is a tenth of the default size.
        gap: The bars left out between blocks, and before the test period.
        vote_threshold: The thresholded vote trades when one side leads by more than this.
    """

    actions: SchemeName = "in_out"
    max_shares: int = Field(5, ge=1, le=MAX_SHARES)
    max_short: int = Field(0, ge=0, le=MAX_SHARES)
    lot: float | None = Field(None, gt=0)

    block: Size | None = Field(None, ge=MIN_BLOCK)
    gap: int = Field(5, ge=0)

    vote_threshold: int = Field(1, ge=0)

    @model_validator(mode="after")
    def _all_act(self) -> Self:
        idle = {"max_shares", "max_short", "lot"} & self.model_fields_set
        if idle and self.actions != "shares":
            raise ValueError(f'{min(idle)} acts only with actions = "shares".')
        return self

    @property
    def scheme(self) -> ActionScheme:
        return ActionScheme.named(self.actions, self.max_shares, self.max_short)
