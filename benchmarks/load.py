"""Load two generated years in the Data Expo's 29 columns, beside a plain pandas script.

Each load runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import bz2
import multiprocessing
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

from lab.core.sizes import format_size, parse_size
from lab.data.sources import TableData, load_table

CHUNK = 100_000
CATEGORICAL = ["Month", "DayofMonth", "DayOfWeek", "UniqueCarrier", "Origin", "Dest"]
NUMERIC = ["DepTime", "Distance"]


def chunk(year: int, rows: int) -> tuple[bytes, bytes]:
    """The header, and `rows` lines."""
    rng = np.random.default_rng(year)
    dates = pd.Timestamp(year, 1, 1) + pd.to_timedelta(rng.integers(365, size=rows), "D")
    cancelled = rng.random(rows) < 0.01

    def codes(prefix: str, count: int) -> np.ndarray:
        return np.array([f"{prefix}{code:02X}" for code in range(count)])[rng.integers(count, size=rows)]

    def numbers(low: int, high: int) -> np.ndarray:
        return np.where(cancelled, "NA", rng.integers(low, high, rows).astype(str))

    columns = {"Year": dates.year, "Month": dates.month, "DayofMonth": dates.day}
    columns |= {"DayOfWeek": dates.day_of_week + 1}
    columns |= {name: numbers(1, 2400) for name in ("DepTime", "CRSDepTime", "ArrTime", "CRSArrTime")}
    columns |= {"UniqueCarrier": codes("", 12), "FlightNum": numbers(1, 3000), "TailNum": codes("N4", 2000)}
    columns |= {name: numbers(30, 400) for name in ("ActualElapsedTime", "CRSElapsedTime", "AirTime")}
    columns |= {name: numbers(-10, 22) for name in ("ArrDelay", "DepDelay")}
    columns |= {"Origin": codes("A", 235), "Dest": codes("A", 235), "Distance": numbers(50, 3000)}
    columns |= {"TaxiIn": numbers(1, 30), "TaxiOut": numbers(1, 30), "Cancelled": cancelled.astype(int)}
    columns |= {"CancellationCode": np.full(rows, "NA"), "Diverted": np.zeros(rows, int)}
    for cause in ("Carrier", "Weather", "NAS", "Security", "LateAircraft"):
        columns[f"{cause}Delay"] = np.full(rows, "NA")
    sink = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns), sink, options)
    return f"{','.join(columns)}\n".encode(), sink.getvalue().to_pybytes()


def write_year(folder: Path, year: int, rows: int, packed: bool) -> Path:
    """One chunk over and over, which is quick to write and no quicker to read."""
    size = min(rows, CHUNK)
    header, lines = (bz2.compress(part) if packed else part for part in chunk(year, size))
    path = folder / f"{year}.csv{'.bz2' * packed}"
    with path.open("wb") as file:
        file.writelines([header, *[lines] * (rows // size)])
    return path


def with_lab(train: Path, test: Path) -> tuple[int, float]:
    data = TableData(source="airline", encoding="latin-1", files=[train], test_file=test)
    table = load_table(data, seed=0)
    return len(table.train.y) + len(table.test.y), table.train.y.sum() + table.test.y.sum()


def with_pandas(train: Path, test: Path) -> tuple[int, float]:
    """The same arrays from the needed columns, as a careful pandas user would make them."""
    categories: dict[str, pd.Index] = {}
    periods = []
    for path in (train, test):
        frame = pd.read_csv(path, usecols=["Year", "DepDelay", *CATEGORICAL, *NUMERIC], encoding="latin-1")
        frame = frame.dropna(subset="DepDelay")
        dates = pd.to_datetime({"year": frame.Year, "month": frame.Month, "day": frame.DayofMonth})
        for name in CATEGORICAL:
            codes, found = pd.factorize(frame[name], sort=True)
            frame[name] = categories.setdefault(name, found).get_indexer(found)[codes]
        periods.append((frame[CATEGORICAL + NUMERIC].to_numpy(float), frame.DepDelay.to_numpy() >= 15, dates))
    return sum(len(y) for _, y, _ in periods), float(sum(y.sum() for _, y, _ in periods))


def measure(load, train: Path, test: Path) -> tuple[tuple[int, float], float, float, float]:
    peak = 0
    done = threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.01):
            peak = max(peak, psutil.Process().memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    wall, cpu = time.perf_counter(), time.process_time()
    counts = load(train, test)
    done.set()
    return counts, time.perf_counter() - wall, time.process_time() - cpu, peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=parse_size, default="5M", help="rows a year")
    parser.add_argument("--formats", nargs="+", choices=["csv", "bz2"], default=["csv", "bz2"])
    arguments = parser.parse_args()
    print("| format | rows a year | reader | seconds | CPU seconds | peak GB | against pandas |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for kind in arguments.formats:
        for rows in (arguments.rows // 10, arguments.rows):
            rows -= rows % min(rows, CHUNK)
            with tempfile.TemporaryDirectory() as folder:
                paths = [write_year(Path(folder), year, rows, kind == "bz2") for year in (1990, 1991)]
                results = {}
                for name, load in (("pandas.read_csv", with_pandas), ("Overfit Lab", with_lab)):
                    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                        counts, wall, cpu, peak = results[name] = pool.submit(measure, load, *paths).result()
                    peer_counts, peer_wall, *_ = results["pandas.read_csv"]
                    assert counts == peer_counts, "the readers disagree on rows or labels"
                    print(
                        f"| {kind} | {format_size(rows)} | {name} | {wall:.1f} | {cpu:.1f} | {peak:.2f} "
                        f"| {peer_wall / wall:.1f}x |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
