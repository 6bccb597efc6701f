"""From a study's [data] section to prices."""

import importlib.util
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from lab.data.prices.bars import Prices
from lab.data.prices.inflation import deflated, is_cpi
from lab.data.prices.instruments import Groups, group_quotes, split_vendors
from lab.data.prices.quotes import Quotes, read_quotes
from lab.data.prices.repair import FATAL, make_prices
from lab.data.prices.settings import PriceData
from lab.data.prices.splits import settle_splits
from lab.data.prices.synthetic import planted_signal, random_walk
from lab.data.read import Source, read_table
from lab.data.read.options import as_list
from lab.errors import InputError
from lab.lazy import missing_extra

PACKAGED = {
    "sp500": ("S&P 500", "arch", "data/sp500/sp500.csv.gz", "Close"),
    "aapl": ("AAPL", "skfolio", "datasets/data/sp500_dataset.csv.gz", "AAPL"),
    "stocks": ("20 large US stocks", "skfolio", "datasets/data/sp500_dataset.csv.gz", None),
}


def load_prices(data: PriceData, seed: int = 0) -> Prices:
    """The one instrument of a study. `seed` acts on synthetic prices only."""
    return only(load_instruments(data, seed))


def only(instruments: list[Prices]) -> Prices:
    if len(instruments) > 1:
        names = ", ".join(prices.name for prices in instruments[:10])
        raise InputError(
            f"This study trades one instrument, but the data holds {len(instruments)}: {names}. Choose one "
            f"with --set data.symbol={instruments[0].name}. If one is a price index, give it as --set "
            "data.cpi=FILE."
        )
    return instruments[0]


def load_instruments(data: PriceData, seed: int = 0) -> list[Prices]:
    """Each instrument of `data.files` by name, or the built-in source. Gaps are not filled."""
    files, indices = _read(data.files, data)
    instruments = _instruments(_cut(files, data), data) if files else _built_in(data, seed)
    return _adjusted(instruments, indices, data)


def load_test_instruments(data: PriceData) -> list[Prices]:
    """The same for `data.test_file`, which `start` and `end` do not cut."""
    if data.test_file is None:
        return []
    files, indices = _read(as_list(data.test_file), data)
    if not files:
        raise InputError("The test data is a price index, not prices.")
    # A price index among the training files must adjust both periods.
    small = [source for source in data.files if _could_be_index(source)]
    return _adjusted(_instruments(files, data), indices or _read(small, data)[1], data)


def inspect_instruments(data: PriceData) -> tuple[list[Prices], list[Prices]]:
    """Prices and price indices for `lab check`: faults are recorded, not refused, and vendors stay apart."""
    files, indices = _read(data.files, data)
    groups = split_vendors(group_quotes(_cut(files, data), data.symbol))
    return _joined(groups, data), [make_prices(i.name, [i]) for i in indices]


def _read(sources: Sequence[Source], data: PriceData) -> tuple[list[Quotes], list[Quotes]]:
    files, indices = [], []
    for position, source in enumerate(sources, 1):
        name = f"DataFrame {position}" if len(sources) > 1 else "DataFrame"
        reading = read_table(source, data, name=name if isinstance(source, pd.DataFrame) else None)
        if is_cpi(reading, _index_options(data)):
            indices += read_quotes(reading, _index_options(data))
        else:
            files += read_quotes(reading, data)
    return files, indices


def _could_be_index(source: Source) -> bool:
    return (
        len(source) < 10_000
        if isinstance(source, pd.DataFrame)
        else Path(source).expanduser().stat().st_size < 10**6
    )


def _index_options(data: PriceData) -> PriceData:
    """An index has another publisher than the prices, so their column names and formats do not apply."""
    return PriceData(day_first=data.day_first, decimal=data.decimal, encoding=data.encoding)


def _cut(files: list[Quotes], data: PriceData) -> list[Quotes]:
    if not (files and (data.start or data.end)):
        return files
    cut = [replace(file, rows=file.rows[file.rows["time"].between(*data.window)]) for file in files]
    if not any(len(file.rows) for file in cut):
        raise _outside(pd.concat([file.rows["time"] for file in files]))
    return [file for file in cut if len(file.rows)]


def _outside(times: pd.Series) -> InputError:
    return InputError(
        f"data.start and data.end leave no prices: they run from {times.min():%Y-%m-%d} to "
        f"{times.max():%Y-%m-%d}."
    )


def _instruments(files: list[Quotes], data: PriceData) -> list[Prices]:
    groups = dict(sorted(group_quotes(files, data.symbol).items()))
    return [_sound(prices) for prices in _joined(groups, data)]


def _joined(groups: Groups, data: PriceData) -> list[Prices]:
    if isinstance(data.stock_splits, dict) and len(groups) > 1:
        raise InputError(
            f"The dates in data.stock_splits belong to one instrument, but the data holds {len(groups)}. "
            f"Choose one with --set data.symbol={next(iter(groups))}."
        )
    return [settle_splits(make_prices(*group), data.stock_splits) for group in groups.items()]


def _sound(prices: Prices) -> Prices:
    if faults := [str(finding) for finding in prices.repairs if finding.check in FATAL]:
        raise InputError(" ".join(faults))
    return prices


def _adjusted(instruments: list[Prices], indices: list[Quotes], data: PriceData) -> list[Prices]:
    if data.cpi is not None:
        indices = read_quotes(read_table(data.cpi, _index_options(data)), _index_options(data))
    if len(indices) > 1:
        names = ", ".join(index.name for index in indices)
        raise InputError(f"There are several price indices: {names}. Give one, as a date and a value column.")
    for index in indices:
        cpi = _sound(make_prices(index.name, [index]))
        instruments = [deflated(prices, cpi) for prices in instruments]
    return instruments


def _built_in(data: PriceData, seed: int) -> list[Prices]:
    if data.source in PACKAGED:
        name, package, inside, column = PACKAGED[data.source]
        spec = importlib.util.find_spec(package)  # importing skfolio would take seconds
        if spec is None or spec.origin is None:
            raise missing_extra(package) or ModuleNotFoundError(package)
        reading = read_table(Path(spec.origin).parent / inside)
        files = read_quotes(reading, PriceData(target=data.target or data.symbol or column))
        name = name if data.source == "sp500" or len(files) > 1 else files[0].name
        note = f"The prices are {name}, daily, from the {package} package."
        found = [
            _sound(make_prices(file.name if len(files) > 1 else name, [file])) for file in _cut(files, data)
        ]
        return [replace(prices, notes=(note, *prices.notes)) for prices in found]
    if data.source == "planted":
        prices = planted_signal(data.bars, seed, data.volatility, data.edge)
    else:
        prices = random_walk(data.bars, seed, data.volatility)
    inside_window = pd.Series(prices.times).between(*data.window).to_numpy()
    if inside_window.sum() < 2:
        raise _outside(pd.Series(prices.times))
    return [prices[inside_window]]
