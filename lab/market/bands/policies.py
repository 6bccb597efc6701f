"""The six policies. Each becomes a table: for every state and day, the chance of moving to each state."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, NonNegativeFloat

from lab.core.settings import Params, Settings
from lab.jit import njit
from lab.market.bands.inputs import HISTORY
from lab.market.bands.whole_shares import ALL_IN, HALF_BOUGHT, HALF_SOLD, OUT, STATES

QUARTILES = (63, 126, 189)  # positions among the sorted days of the window
BASKETS = {"baskets1": (1, 2, 3), "baskets2": (0.1, 0.4, 0.7, 1)}  # where each starts, in quartile distances
PROBABILITIES = ("p1", "p2", "p3", "p4", "half_buy", "half_sell")

_RUNS = {
    "half_buy": 1.0,
    "half_sell": 1.0,
    "bear_add": 0.75,
    "bear_exit": 1.11,
    "bull_add": 0.89,
    "bull_exit": 1.25,
}
# The parameters that each policy reads, at the source's values.
DEFAULTS: dict[str, Params] = {
    "baskets1": {"p1": 0.1, "p2": 0.5, "p3": 0.8},
    "baskets2": {"p1": 0.2, "p2": 0.5, "p3": 0.8, "p4": 1.0},
    "thresholds": {"buy_at": 0.95, "sell_at": 1.05},
    "three_states": {"half_buy": 0.7, "half_sell": 0.75, "add_below": 0.88, "exit_above": 1.11},
    "memory": _RUNS,
    "sentiment": _RUNS | {"lookback": 252, "flat": 0.03},
}

Probability = Annotated[float, Field(ge=0, le=1)]
Below = Annotated[float, Field(gt=0, le=1)]  # times the lower quartile
Above = Annotated[float, Field(ge=1)]  # times the upper quartile


class BandsParams(Settings):
    policy: Literal["baskets1", "baskets2", "thresholds", "three_states", "memory", "sentiment"]
    p1: Probability | None = None
    p2: Probability | None = None
    p3: Probability | None = None
    p4: Probability | None = None
    buy_at: NonNegativeFloat | None = None
    sell_at: NonNegativeFloat | None = None
    half_buy: Probability | None = None
    half_sell: Probability | None = None
    add_below: Below | None = None
    exit_above: Above | None = None
    bear_add: Below | None = None
    bear_exit: Above | None = None
    bull_add: Below | None = None
    bull_exit: Above | None = None
    lookback: int | None = Field(None, ge=2, le=HISTORY)
    flat: NonNegativeFloat | None = None


def complete(params: Params) -> Params:
    """One space serves all six policies, so a parameter that this one does not read is left out."""
    given = BandsParams.parse(params).model_dump(exclude_none=True)
    used = {name: given.get(name, default) for name, default in DEFAULTS[given["policy"]].items()}
    return {"policy": given["policy"], **used}


class Bands(NamedTuple):
    """A value for each day of a block."""

    price: np.ndarray
    past: np.ndarray  # the HISTORY days before it, itself excluded
    lower: np.ndarray
    median: np.ndarray
    upper: np.ndarray

    @classmethod
    def of(cls, prices: np.ndarray) -> "Bands":
        past = sliding_window_view(prices[:-1], HISTORY)
        return cls(prices[HISTORY:], past, *np.sort(past)[:, QUARTILES].T)

    def distance(self) -> np.ndarray:
        """From the median, where 1 is that side's quartile."""
        reach = np.where(self.price < self.median, self.median - self.lower, self.upper - self.median)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.nan_to_num(np.abs(self.price - self.median) / reach)

    def sentiment(self, lookback: int, flat: float) -> np.ndarray:
        """1, 0 or -1: the later half of the past `lookback` days stood above the earlier, level, or below."""
        half = lookback // 2
        trend = self.past[:, -half:].mean(axis=1) / self.past[:, -lookback:-half].mean(axis=1) - 1
        return np.sign(trend) * (np.abs(trend) > flat)


def moves(bands: Bands, params: Params) -> np.ndarray:
    table = np.zeros((len(STATES), len(bands.price), len(STATES)))
    policy = params["policy"]
    if policy in BASKETS:
        chances = np.array([0, *(params[name] for name in DEFAULTS[policy])])
        chance = chances[np.searchsorted(BASKETS[policy], bands.distance())]
        _all_at_once(table, bands, chance, chance)
    elif policy == "thresholds":
        distance = bands.distance()
        _all_at_once(table, bands, distance > params["buy_at"], distance > params["sell_at"])
    else:
        _by_halves(table, bands, params)
    return table


def _all_at_once(table: np.ndarray, bands: Bands, buy: np.ndarray, sell: np.ndarray) -> None:
    table[OUT, :, ALL_IN] = buy * (bands.price < bands.median)
    table[ALL_IN, :, OUT] = sell * (bands.price > bands.median)


def _by_halves(table: np.ndarray, bands: Bands, params: Params) -> None:
    cheap, dear = bands.price < bands.lower, bands.price > bands.upper
    table[OUT, :, HALF_BOUGHT], table[OUT, :, ALL_IN] = np.outer(
        [params["half_buy"], 1 - params["half_buy"]], cheap
    )
    table[ALL_IN, :, HALF_SOLD], table[ALL_IN, :, OUT] = np.outer(
        [params["half_sell"], 1 - params["half_sell"]], dear
    )
    for state, run in ((HALF_BOUGHT, -1), (HALF_SOLD, 1)):
        if params["policy"] == "three_states":
            add, leave = params["add_below"], params["exit_above"]
        else:
            # Memory infers a bear or a bull run from its own last trade; sentiment reads the prices.
            mood = (
                run if params["policy"] == "memory" else bands.sentiment(params["lookback"], params["flat"])
            )
            add = np.interp(mood, [-1, 1], [params["bear_add"], params["bull_add"]])
            leave = np.interp(mood, [-1, 1], [params["bear_exit"], params["bull_exit"]])
        table[state, :, ALL_IN] = bands.price < add * bands.lower
        table[state, :, OUT] = bands.price > leave * bands.upper


@njit(nogil=True)
def mean_shares(table: np.ndarray) -> np.ndarray:
    """The share of equity held after each day, from cash, as a mean over all that chance might do."""
    chances, held = np.zeros(len(table)), np.empty(table.shape[1])
    chances[OUT] = 1
    for day in range(len(held)):
        flows = chances.reshape(-1, 1) * table[:, day]
        chances += flows.sum(axis=0) - flows.sum(axis=1)
        held[day] = min(max(chances[ALL_IN] + (chances[HALF_BOUGHT] + chances[HALF_SOLD]) / 2, 0), 1)
    return held
