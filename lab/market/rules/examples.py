"""The rule of the shipped study `rules`. After changing it, raise `VERSION` in learner.py."""

import pandas as pd


def crossover(bars: pd.DataFrame, fast: int = 50, slow: int = 200) -> pd.Series:
    """Long while the mean of the last `fast` closes is above that of the last `slow`, and else in cash."""
    close = bars["close"]
    return close.rolling(fast).mean() > close.rolling(slow).mean()
