"""Scale-free features. A bar's features depend on it and on the WARMUP bars before it, and on no other.

- The set of 8 has the returns over 1, 4, 12 and 24 bars, the RSI, the distances from the 20- and 50-bar
  means, and recent over usual volatility.
- The set of 13 adds the 48-bar return, the distance from the 10-bar mean, the position in the Bollinger
  band, volatility and relative volume.
- The set of 34 adds more returns, means, EMAs and RSIs, the MACD, the band's width, true ranges, the shape
  of the bar and a longer volume ratio.

All are free of scale and look back at most 100 bars. They are standardised on the fit rows and clipped at
five standard deviations. `window` stacks up to 32 bars of them, so the first 131 bars of a history are
warm-up and are never traded. With only a close, each bar opens at the previous close and the volume
features are 0. A cell's observations (bars x features x window) may hold up to 250 million values.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np

OPEN, HIGH, LOW, CLOSE, VOLUME = range(5)  # the columns of an array of bars

WARMUP = 100
FeatureSet = Literal[8, 13, 34]


def _filter(x: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    return np.convolve(x, kernel / kernel.sum())[: len(x)]


def _mean(x: np.ndarray, length: int) -> np.ndarray:
    return _filter(x, np.ones(length))


def _ema(x: np.ndarray, span: int) -> np.ndarray:
    """Cut off at twice the span, where under 2% of the weight is left, so that its memory is finite."""
    return _filter(x, (1 - 2 / (span + 1)) ** np.arange(2 * span))


def _lag(x: np.ndarray, bars: int) -> np.ndarray:
    return np.concatenate([np.full(bars, x[0]), x[:-bars]])


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """0 where the bottom is 0 but for rounding, as in a run of stale prices."""
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 1e-12)


class _Indicators:
    def __init__(self, bars: np.ndarray) -> None:
        self.open, self.high, self.low, self.close, self.volume = np.ascontiguousarray(bars.T)

    @cached_property
    def change(self) -> np.ndarray:
        return self.ret(1)

    @cached_property
    def macd(self) -> np.ndarray:
        return (_ema(self.close, 12) - _ema(self.close, 26)) / self.close

    @cached_property
    def band(self) -> np.ndarray:
        """The standard deviation of the last 20 closes, over the close."""
        past = np.stack([_lag(self.close, bars) for bars in range(1, 20)] + [self.close])
        return (past / self.close).std(axis=0)

    def ret(self, bars: int) -> np.ndarray:
        return np.log(self.close / _lag(self.close, bars))

    def rsi(self, length: int) -> np.ndarray:
        """From -1 (only falls) to 1 (only rises)."""
        return _ratio(_mean(self.change, length), _mean(np.abs(self.change), length))

    def trend(self, length: int, average: Callable[[np.ndarray, int], np.ndarray] = _mean) -> np.ndarray:
        return 1 - average(self.close, length) / self.close

    def volatility(self, length: int) -> np.ndarray:
        return np.sqrt(_mean(self.change**2, length))

    def true_range(self, length: int) -> np.ndarray:
        previous = _lag(self.close, 1)
        return _mean(np.maximum(self.high, previous) - np.minimum(self.low, previous), length) / self.close

    def activity(self, length: int) -> np.ndarray:
        usual = _mean(self.volume, length)
        return _ratio(self.volume - usual, self.volume + usual)


# Each set is the start of this list.
FEATURES: dict[str, Callable[[_Indicators], np.ndarray]] = {
    "return_1": lambda i: i.change,
    "return_4": lambda i: i.ret(4),
    "return_12": lambda i: i.ret(12),
    "return_24": lambda i: i.ret(24),
    "rsi_14": lambda i: i.rsi(14),
    "trend_20": lambda i: i.trend(20),
    "trend_50": lambda i: i.trend(50),
    "volatility_ratio": lambda i: _ratio(i.volatility(24), i.volatility(72)),
    "return_48": lambda i: i.ret(48),
    "trend_10": lambda i: i.trend(10),
    "band_position": lambda i: _ratio(i.trend(20), i.band),
    "volatility_24": lambda i: i.volatility(24),
    "volume_20": lambda i: i.activity(20),
    "return_2": lambda i: i.ret(2),
    "return_96": lambda i: i.ret(96),
    "body": lambda i: _ratio(np.log(i.close / i.open), np.log(i.high / i.low)),
    "high": lambda i: np.log(i.high / i.close),
    "low": lambda i: np.log(i.low / i.close),
    "trend_5": lambda i: i.trend(5),
    "trend_100": lambda i: i.trend(100),
    "ema_5": lambda i: i.trend(5, _ema),
    "ema_10": lambda i: i.trend(10, _ema),
    "ema_20": lambda i: i.trend(20, _ema),
    "ema_50": lambda i: i.trend(50, _ema),
    "rsi_7": lambda i: i.rsi(7),
    "rsi_21": lambda i: i.rsi(21),
    "macd": lambda i: i.macd,
    "macd_signal": lambda i: _ema(i.macd, 9),
    "macd_excess": lambda i: i.macd - _ema(i.macd, 9),
    "band_width": lambda i: i.band,
    "true_range_7": lambda i: i.true_range(7),
    "true_range_14": lambda i: i.true_range(14),
    "true_range_21": lambda i: i.true_range(21),
    "volume_100": lambda i: i.activity(100),
}


def compute_features(bars: np.ndarray, count: int) -> np.ndarray:
    """The first `count` features of each bar after the warm-up: (bars - WARMUP) x count."""
    indicators = _Indicators(bars)
    return np.column_stack([feature(indicators)[WARMUP:] for feature in list(FEATURES.values())[:count]])


def bars_from_close(close: np.ndarray) -> np.ndarray:
    """Bars that open at the previous close, move straight to their own, and have no volume."""
    previous = _lag(close, 1)
    high, low = np.maximum(previous, close), np.minimum(previous, close)
    return np.column_stack([previous, high, low, close, np.zeros_like(close)])
