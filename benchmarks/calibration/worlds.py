"""Simulated tables and prices. Each table can make fresh rows, on which a model's true score is taken."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, logit

FEATURES = 6
DIRECTION = 0.7 ** np.arange(FEATURES) / np.linalg.norm(0.7 ** np.arange(FEATURES))
LOOKBACKS = (5, 20, 60)
PERSISTENCE = 0.95  # of a stock's signal, from one day to the next
LATER = 0.8  # the share of the days after which a drift sets in


@dataclass(frozen=True)
class Rows:
    """Gaussian features, and a label that follows one direction in them."""

    rows: int
    signal: float = 1.0  # the sd of the true log odds, log rate or mean
    label: str = "binary"  # or classes, normal, lognormal or counts
    rate: float = 0.3  # of positives, at the mean of the features
    idle: int = 0  # further features, which say nothing
    weighted: bool = False
    cluster: str = ""  # "customer" or "date": rows share half their features' variance, and some luck
    cluster_rows: int = 10
    drift: float = 0.0  # the share of the signal that is gone in the last fifth of the rows

    def table(self, rng: np.random.Generator) -> pd.DataFrame:
        x, luck, columns = rng.normal(size=(self.rows, FEATURES)), np.zeros(self.rows), dict[str, Any]()
        if self.cluster:
            cluster = np.arange(self.rows) // self.cluster_rows
            shared = rng.normal(size=(cluster[-1] + 1, FEATURES + 1))[cluster]
            x, luck = (x + shared[:, 1:]) / np.sqrt(2), 0.7 * shared[:, 0]
            dates = pd.Timestamp("2020") + pd.to_timedelta(cluster, "D")
            columns[self.cluster] = dates if self.cluster == "date" else cluster
        if self.weighted:
            columns["weight"] = np.exp(0.5 * x[:, 1] + 0.7 * rng.normal(size=self.rows))
        signal = self.signal * (1 - self.drift * (np.arange(self.rows) >= LATER * self.rows))
        columns["y"] = self._labels(signal * (x @ DIRECTION) + luck, signal * x[:, 3], rng)
        x = np.hstack([x, rng.normal(size=(self.rows, self.idle))])
        return pd.DataFrame({f"x{at}": column for at, column in enumerate(x.T)} | columns)

    def fresh(self, count: int, rng: np.random.Generator) -> pd.DataFrame:
        """Unrelated rows of the test period's kind."""
        # A squared error depends on the noise through its variance alone, and normal noise shows it sooner.
        label = "normal" if self.label == "lognormal" else self.label
        signal = self.signal * (1 - self.drift)
        return replace(self, rows=count, cluster_rows=1, signal=signal, drift=0, label=label).table(rng)

    def _labels(self, mean: np.ndarray, other: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.label == "binary":
            return (rng.random(len(mean)) < expit(logit(self.rate) + mean)).astype(int)
        if self.label == "classes":  # four, of which the rarest has about a tenth of the rows
            odds = np.column_stack([mean, 0.5 - mean, other - 0.5, 0 * mean - 0.7])
            return np.array([*"abcd"])[(odds + rng.gumbel(size=odds.shape)).argmax(axis=1)]
        if self.label == "counts":
            return rng.poisson(np.exp(2 + mean))
        noise = rng.normal(size=len(mean))
        if self.label == "lognormal":
            noise = (np.exp(noise) - np.exp(0.5)) / np.sqrt(np.e * (np.e - 1))
        return mean + noise


@dataclass(frozen=True)
class Stocks:
    """Random walks with momentum features, and labels that overlap: is the price higher `ahead` days on?"""

    stocks: int
    days: int
    ahead: int
    shared: float = 0.0  # the share of each return's variance that all stocks have in common
    signal: float = 0.0  # the correlation of one more feature with the return behind the label
    drift: float = 0.0  # the share of the signal that is gone in the last fifth of the days

    def table(self, rng: np.random.Generator) -> pd.DataFrame:
        return self._features(rng).assign(
            date=pd.bdate_range("2015", periods=self.days).repeat(self.stocks),
            ticker=np.tile([f"S{number}" for number in range(self.stocks)], self.days),
        )

    def fresh(self, count: int, rng: np.random.Generator) -> pd.DataFrame:
        """Unrelated rows of the test period's kind."""
        return _unrelated(self).sample(count, random_state=rng)

    def _features(self, rng: np.random.Generator) -> pd.DataFrame:
        start = max(LOOKBACKS)
        days, now = start + self.days + self.ahead, start + np.arange(self.days)
        steps, columns = _correlated(rng, days, self.stocks, self.shared), {}
        if self.signal:
            shocks = rng.normal(size=steps.shape)
            shocks[1:] *= np.sqrt(1 - PERSISTENCE**2)
            signal = lfilter([1], [1, -PERSISTENCE], shocks, axis=0)
            strength = self._slope * (1 - self.drift * (np.arange(1, days) > start + LATER * self.days))
            steps[1:] += strength[:, None] * signal[:-1]
            columns["x_signal"] = signal[now]
        price = steps.cumsum(axis=0)
        columns |= {f"x_momentum_{back}": price[now] - price[now - back] for back in LOOKBACKS}
        columns["y"] = (price[now + self.ahead] > price[now]).astype(int)
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()})

    @property
    def _slope(self) -> float:
        """Of a day's return on the signal, such that the label's return has the stated correlation."""
        lags = np.arange(self.ahead)
        covariance, variance = (PERSISTENCE**lags).sum(), (PERSISTENCE ** abs(lags - lags[:, None])).sum()
        return self.signal * np.sqrt(self.ahead / (covariance**2 - self.signal**2 * variance))


@cache
def _unrelated(world: Stocks) -> pd.DataFrame:
    """One day of each of very many stocks."""
    one_day = Stocks(10_000, 1, world.ahead, signal=world.signal * (1 - world.drift))
    return pd.concat([one_day._features(np.random.default_rng([1, part])) for part in range(10)])


@dataclass(frozen=True)
class Prices:
    """Daily closes. Without a trend, every position has an expected return of zero before costs."""

    assets: int
    days: int
    shared: float = 0.0  # the share of each return's variance that all assets have in common
    trend: float = 0.0  # the size of each asset's mean return, in sds of a day's; its sign flips at random
    lasts: int = 100  # the mean number of days between flips

    def table(self, rng: np.random.Generator, later: np.random.Generator | None = None) -> pd.DataFrame:
        """`later` draws the last fifth of the days."""
        early = round(LATER * self.days)
        parts = [(rng, early), (later or rng, self.days - early)]
        moves = np.vstack([_correlated(each, days, self.assets, self.shared) for each, days in parts])
        flips = np.vstack([each.random((days, self.assets)) < 1 / self.lasts for each, days in parts])
        moves += self.trend * (-1.0) ** (flips.cumsum(axis=0) + rng.integers(2, size=self.assets))
        close = 100 * np.cumprod(1 + 0.01 * moves, axis=0)
        if self.assets > 2:  # one is listed late, and one is delisted
            close[: self.days // 3, -1] = close[early:, -2] = np.nan
        return pd.DataFrame(
            {
                "date": pd.bdate_range("2010", periods=self.days).repeat(self.assets),
                "ticker": np.tile([f"S{number}" for number in range(self.assets)], self.days),
                "close": close.ravel(),
            }
        ).dropna()


def _correlated(rng: np.random.Generator, days: int, series: int, shared: float) -> np.ndarray:
    steps = rng.normal(size=(days, series + 1))
    return np.sqrt(1 - shared) * steps[:, 1:] + np.sqrt(shared) * steps[:, :1]
