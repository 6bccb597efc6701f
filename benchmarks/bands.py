"""Stochastic episodes of a band policy, beside a plain Python loop that tosses a coin on each day.

    python -m benchmarks.bands [--episodes 1600] [--runs 1000]

Both run on one core, on the S&P 500, with the quartiles at hand. Numba's cache is warm.
"""

import argparse
import random
import time

import numpy as np

from lab.data.prices import PriceData, load_prices
from lab.market.bands.inputs import HISTORY
from lab.market.bands.policies import DEFAULTS, Bands, moves
from lab.market.bands.whole_shares import profits, run_episodes
from lab.market.ledger import Rules

DAYS, CASH, FEE = 507, 10_000.0, 9.99
POLICY = {"policy": "baskets1", **DEFAULTS["baskets1"]}


def plain_episode(start: int, price: list[float], buy: list[float], sell: list[float]) -> float:
    cash, shares = CASH, 0.0
    for day in range(start, start + DAYS - 1):
        if shares:
            if sell[day] and random.random() < sell[day]:
                cash, shares = cash + shares * price[day] - FEE, 0.0
        elif buy[day] and random.random() < buy[day]:
            shares = (cash - FEE) // price[day]
            cash -= shares * price[day] + FEE
    return cash - CASH + (shares * price[start + DAYS - 1] - FEE if shares else 0)


def plain(bands: Bands, episodes: int, runs: int) -> float:
    """Each day's chances are worked out once, outside the loop."""
    price, buy, sell = bands.price.tolist(), [], []
    for today, lower, median, upper in zip(price, bands.lower, bands.median, bands.upper, strict=True):
        distance = abs(today - median) / (median - lower if today < median else upper - median)
        chance = POLICY[f"p{min(int(np.ceil(distance)) - 1, 3)}"] if distance > 1 else 0
        buy.append(chance if today < median else 0)
        sell.append(chance if today > median else 0)
    gains = (plain_episode(start, price, buy, sell) for _ in range(runs) for start in range(episodes))
    return sum(gains) / (episodes * runs)


def ours(bands: Bands, episodes: int, runs: int) -> float:
    rules = Rules(CASH, fee=FEE)
    record = run_episodes(moves(bands, POLICY), bands.price, rules, DAYS, runs, seed=0)
    return profits(record, bands.price, rules).sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=1_600)
    parser.add_argument("--runs", type=int, default=1_000)
    arguments = parser.parse_args()
    prices = load_prices(PriceData(), 0).close / 10
    bands = Bands.of(prices[: HISTORY + arguments.episodes + DAYS - 1])
    random.seed(0)
    ours(bands, arguments.episodes, 1)
    print("| | episodes x runs | CPU s | speed | mean gain |\n| --- | --- | --- | --- | --- |")
    times = []
    for name, simulate in (("plain Python loop", plain), ("lab", ours)):
        start = time.process_time()
        gain = simulate(bands, arguments.episodes, arguments.runs)
        times.append(time.process_time() - start)
        work = f"{arguments.episodes:,} x {arguments.runs:,}"
        print(f"| {name} | {work} | {times[-1]:.3f} | {times[0] / times[-1]:.0f}x | {gain:.2f} |", flush=True)


if __name__ == "__main__":
    main()
