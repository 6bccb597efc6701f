"""Seeded files in shapes that stress a command: wide, many categories, long, a million bars."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv


def table(rows: int, numeric: int, categories: list[int], classes: int = 2) -> pd.DataFrame:
    rng = np.random.default_rng(rows)
    x = rng.standard_normal((rows, numeric)).round(4)
    frame = pd.DataFrame(x).add_prefix("x")
    margin = x[:, 0] - 0.7 * x[:, 1] * x[:, 2] + 0.5 * np.sin(2 * x[:, 3])
    for count in categories:
        code = rng.integers(count, size=rows)
        frame[f"of_{count}"] = np.array([f"k{each:x}" for each in range(count)])[code]
        margin += 0.4 * rng.standard_normal(count)[code]
    days = np.datetime64("2022-01-01") + np.sort(rng.integers(900, size=rows))
    margin += rng.logistic(size=rows)
    label = np.where(margin > 1, "yes", "no")
    if classes > 2:
        label = np.char.add("grade ", pd.qcut(margin, classes, labels=False).astype(str))
    return frame.assign(date=days.astype(str), label=label)


def bars(count: int, step: str, seed: int = 0) -> pd.DataFrame:
    """Weekdays of a random walk."""
    rng = np.random.default_rng(count + seed)
    times = pd.date_range("2005-01-03", periods=count * 3 // 2, freq=step)
    sd = 2e-4 * (pd.Timedelta(step) / pd.Timedelta("1min")) ** 0.5
    close = 100 * np.exp(np.cumsum(rng.normal(0, sd, count)))
    opening = np.r_[100, close[:-1]]
    above, below = np.exp(sd * rng.random((2, count)))
    high, low = np.maximum(opening, close) * above, np.minimum(opening, close) / below
    prices = pd.DataFrame({"open": opening, "high": high, "low": low, "close": close}).round(4)
    prices.insert(0, "time", times[times.day_of_week < 5][:count].astype(str))
    return prices.assign(volume=rng.poisson(80, count))


def assets(count: int, days: int) -> pd.DataFrame:
    return pd.concat(bars(days, "1D", seed).assign(symbol=f"S{seed}") for seed in range(count))


def trials(count: int, folds: int = 0) -> pd.DataFrame:
    """With a validation and a test score, or else with a score for each of `folds`."""
    rng = np.random.default_rng(count)
    frame = pd.DataFrame(rng.random((count, 10)).round(5)).add_prefix("params_p")
    skill = 0.8 - 0.1 * (frame["params_p0"] - 0.3) ** 2
    names = [f"fold_{fold}" for fold in range(folds)] or ["cv", "holdout"]
    return frame.assign(**{name: skill + rng.normal(0, 0.004, count) for name in names})


def returns(periods: int, strategies: int, step: str) -> pd.DataFrame:
    values = np.random.default_rng(periods).normal(0, 1e-3, (periods, strategies)).round(7)
    frame = pd.DataFrame(values).add_prefix("rule_")
    frame.insert(0, "date", pd.date_range("2005-01-03", periods=periods, freq=step).astype(str))
    return frame


class File(NamedTuple):
    title: str
    make: Callable[[], pd.DataFrame]
    small: bool = False


FILES = {
    "small": File("5,000 rows x 12 columns", lambda: table(5_000, 10, [5, 40]), small=True),
    "wide": File("10,000 rows x 2,002 columns", lambda: table(10_000, 2_000, [5, 40])),
    "categories": File("300,000 rows, 50,000 categories", lambda: table(300_000, 10, [5, 50_000])),
    "classes": File("50,000 rows, 20 classes", lambda: table(50_000, 10, [5, 40], classes=20)),
    "long": File("1.7M rows", lambda: table(1_700_000, 10, [5, 40])),
    "days": File("5,000 daily bars", lambda: bars(5_000, "1D"), small=True),
    "minutes": File("1M minute bars", lambda: bars(1_000_000, "1min")),
    "assets": File("200 assets x 2,500 daily bars", lambda: assets(200, 2_500)),
    "few-trials": File("100 trials x 10 parameters", lambda: trials(100), small=True),
    "many-trials": File("100,000 trials x 10 parameters", lambda: trials(100_000)),
    "few-folds": File("100 trials x 5 folds", lambda: trials(100, 5), small=True),
    "many-folds": File("20,000 trials x 10 folds", lambda: trials(20_000, 10)),
    "few-returns": File("20 strategies x 1,000 periods", lambda: returns(1_000, 20, "1D"), small=True),
    "many-strategies": File("2,000 strategies x 5,000 periods", lambda: returns(5_000, 2_000, "1D")),
    "many-periods": File("10 strategies x 1M periods", lambda: returns(1_000_000, 10, "1min")),
}


def write(name: str, folder: Path) -> Path:
    """The file of that name, made if the folder lacks it."""
    path = folder / f"{name}.csv"
    if not path.exists():
        plain = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pa.Table.from_pandas(FILES[name].make(), preserve_index=False), path, plain)
    return path
