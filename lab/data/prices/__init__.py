"""Prices: vendors' files, packaged series and synthetic markets, as bars."""

from lab.data.prices.bars import Finding, Prices, Side
from lab.data.prices.load import load_instruments, load_prices, load_test_instruments, only
from lab.data.prices.settings import PriceData
from lab.data.prices.synthetic import planted_signal, random_walk

__all__ = [
    "Finding",
    "PriceData",
    "Prices",
    "Side",
    "load_instruments",
    "load_prices",
    "load_test_instruments",
    "only",
    "planted_signal",
    "random_walk",
]
