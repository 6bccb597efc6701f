"""The rules of the shipped studies. After changing one, raise `VERSION` in learner.py."""

from typing import Any

import numpy as np
import pandas as pd

from lab.market.bands.inputs import HISTORY
from lab.market.bands.policies import Bands, complete, mean_shares, moves


def crossover(bars: pd.DataFrame, fast: int = 50, slow: int = 200) -> pd.Series:
    """Long while the mean of the last `fast` closes is above that of the last `slow`, and else in cash."""
    close = bars["close"]
    return close.rolling(fast).mean() > close.rolling(slow).mean()


def quartile_bands(bars: pd.DataFrame, policy: str = "memory", **params: Any) -> np.ndarray:
    """A policy of docs/quartile-bands.md, in one unending episode."""
    close, shares = bars["close"].to_numpy(), np.full(len(bars), np.nan)
    if len(close) > HISTORY:
        shares[HISTORY:] = mean_shares(moves(Bands.of(close), complete(params | {"policy": policy})))
    return shares
