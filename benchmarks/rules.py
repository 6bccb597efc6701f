"""A crossover's parameter sets on 20 stocks x 8,000 days: the lab against vectorbt, in CPU seconds.

vectorbt is a peer only. Install it apart, with `pip install --target FOLDER vectorbt`, and put FOLDER last on
PYTHONPATH. Both sides call the same function, pay the same commission, and give each parameter set's daily
returns on the equal-weighted account. Compilation is not timed.
"""

import argparse
import itertools
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import vectorbt as vbt

import lab
from lab.core.metric import find_metric
from lab.data.prices import PriceData, load_instruments
from lab.market.ledger import Rules
from lab.market.market import Terms
from lab.market.periods import Asset, Stretch
from lab.market.rules.examples import crossover

DAYS, CASH, COMMISSION = 8_000, 10_000.0, 0.001
CHUNK = 25  # parameter sets in one call of vectorbt, whose arrays are days x stocks x sets
SECONDS: Counter[str] = Counter()


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.process_time()
    yield
    SECONDS[name] += time.process_time() - start


def peer(close: pd.DataFrame, long: np.ndarray, way: str) -> np.ndarray:
    """Each ledger's value at each close. It and the positions are sets x stocks x days."""
    prices, held = np.tile(close.to_numpy().T, (len(long), 1)).T, long.reshape(-1, DAYS).T.copy(order="F")
    held[-1] = held[-2]  # the last close only values the account
    if way == "from_signals":
        folio = vbt.Portfolio.from_signals(prices, held, ~held, fees=COMMISSION, init_cash=CASH)
    else:
        size = np.where(np.diff(held, axis=0, prepend=False), held, np.nan)
        folio = vbt.Portfolio.from_orders(
            prices, size, size_type="targetpercent", fees=COMMISSION, init_cash=CASH
        )
    return folio.value().to_numpy().T.reshape(long.shape)


def side_by_side(close: pd.DataFrame, history: Stretch, grid: list[dict[str, int]]) -> float:
    """Times the function and both ledgers. Returns the largest difference in any stock's P&L."""
    pool = Terms(find_metric("net_return", "returns"), Rules(CASH, COMMISSION), {}).pool(history, history)
    frames, gap = [close[[name]].set_axis(["close"], axis=1) for name in close], 0.0
    for first in range(0, len(grid), CHUNK):
        with timed("function"):
            long = np.array(
                [[crossover(bars, **params) for bars in frames] for params in grid[first:][:CHUNK]]
            )
        with timed("lab"):
            outputs = [each[:, :-1].astype(np.float32).reshape(-1, 1) for each in long]
            for output in outputs:
                pool.returns(output)
        ours = np.array([[asset.equity[-1] for asset in pool.assets(output)] for output in outputs])
        for way in ("from_signals", "from_orders"):
            with timed(way):
                value = peer(close, long, way)
                (value[..., 1:] / value[..., :-1] - 1).mean(axis=1)
            gap = max(gap, np.abs(value[..., -1] - ours).max())
    return gap


def whole_study(close: pd.DataFrame, grid: list[dict[str, int]], folds: int) -> float:
    """Times `lab.run`, from the DataFrame to the stored scores. Returns the store's size in MB."""
    with tempfile.TemporaryDirectory() as folder:
        with timed(f"run {folds}"):
            options = {"folds": folds, "jobs": 1, "out": folder, "report": False, "quiet": True}
            lab.run("rules", data=close.reset_index(), trials=grid, **options)
        return (Path(folder) / "store.sqlite").stat().st_size / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=1_000)
    count = parser.parse_args().sets
    pairs = list(itertools.product(range(2, 52, 2), range(55, 255, 5)))
    grid = [{"fast": pairs[at][0], "slow": pairs[at][1]} for at in np.linspace(0, 999, count).astype(int)]
    stocks = [prices[-DAYS:] for prices in load_instruments(PriceData(source="stocks"))]
    close = pd.DataFrame({each.name: each.close for each in stocks}, pd.Index(stocks[0].times, name="Date"))
    history = Stretch.of([*map(Asset.of, stocks)], 0)

    side_by_side(close, history, grid[:1])
    whole_study(close, grid[:1], 1)
    SECONDS.clear()
    gap = side_by_side(close, history, grid)
    sizes = {folds: whole_study(close, grid, folds) for folds in (1, 5)}

    function, theirs = SECONDS["function"], min(SECONDS["from_signals"], SECONDS["from_orders"])
    print(f"{count:,} sets x {len(stocks)} stocks x {DAYS:,} days; vectorbt {vbt.__version__}.")
    print(
        f"vectorbt: from_signals {SECONDS['from_signals']:.1f} s, from_orders {SECONDS['from_orders']:.1f} s."
    )
    print(f"The largest difference in a stock's P&L is {gap:.1e}.\n")
    print("| work | lab | vectorbt | speed-up | the function's share of the lab's time |")
    print("| --- | --- | --- | --- | --- |")
    rows = [
        ("positions to returns", SECONDS["lab"], 0.0),
        ("the same, with the function", function + SECONDS["lab"], function),
    ]
    rows += [
        (f"`lab.run --folds {folds}` ({size:.0f} MB)", SECONDS[f"run {folds}"], function)
        for folds, size in sizes.items()
    ]
    for name, ours, called in rows:
        other = theirs + called
        print(f"| {name} | {ours:.1f} s | {other:.1f} s | {other / ours:.1f}x | {called / ours:.0%} |")


if __name__ == "__main__":
    main()
