"""Random walks with momentum features and overlapping labels: no model can truly beat chance."""

import numpy as np
import pandas as pd


def walks(seed=0, stocks=10, days=750, ahead=21, shared=0.0):
    """`shared` is the share of each return's variance that all stocks have in common."""
    rng = np.random.default_rng(seed)
    steps = rng.normal(size=(days + 60 + ahead, stocks + 1))
    price = (np.sqrt(1 - shared) * steps[:, 1:] + np.sqrt(shared) * steps[:, :1]).cumsum(axis=0)
    now = np.arange(60, 60 + days)
    columns = {f"momentum_{back}": price[now] - price[now - back] for back in (5, 20, 60)}
    columns["up"] = (price[now + ahead] > price[now]).astype(int)
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()}).assign(
        date=pd.bdate_range("2018-01-01", periods=days).repeat(stocks),
        ticker=np.tile([f"S{number}" for number in range(stocks)], days),
    )
