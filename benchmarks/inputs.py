"""Seeded files in shapes that stress a command: wide, many categories, long, a million bars."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv


def table(rows: int, numeric: int, categories: list[int]) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    x = rng.standard_normal((rows, numeric)).round(4)
    frame = pd.DataFrame(x).add_prefix("x")
    margin = x[:, 0] - 0.7 * x[:, 1] * x[:, 2] + 0.5 * np.sin(2 * x[:, 3])
    for count in categories:
        code = rng.integers(count, size=rows)
        frame[f"of_{count}"] = np.array([f"k{each:x}" for each in range(count)])[code]
        margin += 0.4 * rng.standard_normal(count)[code]
    days = np.datetime64("2022-01-01") + np.sort(rng.integers(900, size=rows))
    label = np.where(margin + rng.logistic(size=rows) > 1, "yes", "no")
    return frame.assign(date=days.astype(str), label=label)


def bars(count: int, step: str) -> pd.DataFrame:
    """Weekdays of a random walk."""
    rng = np.random.default_rng(count)
    times = pd.date_range("2005-01-03", periods=count * 3 // 2, freq=step)
    sd = 2e-4 * (pd.Timedelta(step) / pd.Timedelta("1min")) ** 0.5
    close = 100 * np.exp(np.cumsum(rng.normal(0, sd, count)))
    opening = np.r_[100, close[:-1]]
    above, below = np.exp(sd * rng.random((2, count)))
    high, low = np.maximum(opening, close) * above, np.minimum(opening, close) / below
    prices = pd.DataFrame({"open": opening, "high": high, "low": low, "close": close}).round(4)
    prices.insert(0, "time", times[times.day_of_week < 5][:count].astype(str))
    return prices.assign(volume=rng.poisson(80, count))


def trials(count: int) -> pd.DataFrame:
    rng = np.random.default_rng(count)
    frame = pd.DataFrame(rng.random((count, 10)).round(5)).add_prefix("params_p")
    skill = 0.8 - 0.1 * (frame["params_p0"] - 0.3) ** 2
    return frame.assign(cv=skill + rng.normal(0, 0.004, count), holdout=skill + rng.normal(0, 0.004, count))


def returns(periods: int, strategies: int, step: str) -> pd.DataFrame:
    values = np.random.default_rng(periods).normal(0, 1e-3, (periods, strategies)).round(7)
    frame = pd.DataFrame(values).add_prefix("rule_")
    frame.insert(0, "date", pd.date_range("2005-01-03", periods=periods, freq=step).astype(str))
    return frame


FILES: dict[str, Callable[[], pd.DataFrame]] = {
    "small": lambda: table(5_000, 10, [5, 40]),
    "wide": lambda: table(10_000, 2_000, [5, 40]),
    "categories": lambda: table(300_000, 10, [5, 50_000]),
    "long": lambda: table(1_700_000, 10, [5, 40]),
    "days": lambda: bars(5_000, "1D"),
    "minutes": lambda: bars(1_000_000, "1min"),
    "few-trials": lambda: trials(100),
    "many-trials": lambda: trials(100_000),
    "few-returns": lambda: returns(1_000, 20, "1D"),
    "many-strategies": lambda: returns(5_000, 2_000, "1D"),
    "many-periods": lambda: returns(1_000_000, 10, "1min"),
}


def write(name: str, folder: Path) -> Path:
    """The file of that name, made if the folder lacks it."""
    path = folder / f"{name}.csv"
    if not path.exists():
        plain = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pa.Table.from_pandas(FILES[name](), preserve_index=False), path, plain)
    return path
