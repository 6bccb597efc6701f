"""How often noise is called an edge, how often a planted edge is found, and how long CSCV takes."""

import argparse
import time
from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter
from scipy.stats import binomtest

from lab.market.backtests.cscv import cscv
from lab.market.backtests.search import assess
from lab.market.backtests.spa import spa
from lab.market.bands.inputs import HISTORY
from lab.market.bands.policies import Bands

STRATEGIES, PERIODS, YEAR = 200, 1_000, 252
BAND_POLICIES = 20
Rng = np.random.Generator


def normal(rng: Rng, periods: int = PERIODS) -> np.ndarray:
    return 0.01 * rng.standard_normal((periods, STRATEGIES))


def one_market(rng: Rng) -> np.ndarray:
    """Positions held for ten days, in a market with fat tails and clusters of volatility."""
    volatility = np.exp(lfilter([0.1], [1, -0.98], rng.standard_normal(PERIODS)))
    market = 0.01 * volatility * rng.standard_t(4, PERIODS)
    return market[:, None] * rng.integers(-1, 2, (PERIODS // 10, STRATEGIES)).repeat(10, axis=0)


def ragged(rng: Rng) -> np.ndarray:
    starts = rng.integers(0, PERIODS - 60, STRATEGIES)
    return np.where(np.arange(PERIODS)[:, None] < starts, np.nan, normal(rng))


def partly_smoothed(rng: Rng) -> np.ndarray:
    returns = normal(rng, 60)
    returns[:, : STRATEGIES // 5] = lfilter([1], [1, -0.5], returns[:, : STRATEGIES // 5], axis=0)
    return returns


def band_policies(rng: Rng) -> np.ndarray:
    """Each buys below a band around the past year's median and sells above it, in a fair market."""
    market = 0.01 * rng.standard_normal(HISTORY + PERIODS + 1)
    bands = Bands.of(np.cumprod(1 + market[:-1]))
    side = (np.sign(bands.median - bands.price) * bands.distance())[:, None]
    buy_at, sell_at = rng.uniform(0.5, 1.5, (2, BAND_POLICIES))
    day = np.arange(1, PERIODS + 1)[:, None]
    held = np.maximum.accumulate(day * (side > buy_at)) > np.maximum.accumulate(day * (side < -sell_at))
    return held * market[HISTORY + 1 :, None]


HARDER: dict[str, Callable[[Rng], np.ndarray]] = {
    "one market, fat tails": one_market,
    "autocorrelation .3": lambda rng: lfilter([1], [1, -0.3], normal(rng), axis=0),
    "skew -2": lambda rng: 0.01 * (1 - rng.exponential(size=(PERIODS, STRATEGIES))),
    "lengths of 60 to 1,000": ragged,
}
# These lie closest to the target and are quick, so they take every study.
HARDEST: dict[str, Callable[[Rng], np.ndarray]] = {
    "60 periods": lambda rng: normal(rng, 60),
    "60 periods, autocorrelation .3": lambda rng: lfilter([1], [1, -0.3], normal(rng, 60), axis=0),
    "60 periods, a fifth with autocorrelation .5": partly_smoothed,
    f"{BAND_POLICIES} band policies on a fair market": band_policies,
}


def row(name: str, hits: list[bool], target: str) -> None:
    low, high = binomtest(int(sum(hits)), len(hits)).proportion_ci(method="wilson")
    print(
        f"| {name} | {np.mean(hits):.1%} of {len(hits):,} ({low:.1%} to {high:.1%}) | {target} |", flush=True
    )


def called_edge(returns: np.ndarray) -> bool:
    test = spa(returns)
    return test is not None and test.edge


def found(rng: Rng, sharpe: float) -> bool:
    returns = normal(rng)
    returns[:, 0] += 0.01 * sharpe / np.sqrt(YEAR)
    test = spa(returns)
    return test is not None and bool(test.better[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--studies", type=int, default=600, help="of most kinds of noise; other rows take a part"
    )
    studies = parser.parse_args().studies
    quarter = range(max(1, studies // 4))
    rng = np.random.default_rng(0)

    print(f"| {STRATEGIES} strategies x {PERIODS:,} periods | result (95% interval) | target |")
    print("| --- | --- | --- |")
    wide = 0.01 * rng.standard_normal((5_000, 1_000))
    start = time.perf_counter()
    cscv(wide)
    seconds = time.perf_counter() - start
    print(f"| CSCV, 16 blocks, 1,000 strategies x 5,000 periods | {seconds:.2f} s | under 5 s |")
    row("noise called an edge: normal", [called_edge(normal(rng)) for _ in range(studies)], "at most 7%")
    for name, draw in HARDER.items():
        row(f"noise called an edge: {name}", [called_edge(draw(rng)) for _ in quarter], "at most 7%")
    for name, draw in HARDEST.items():
        row(f"noise called an edge: {name}", [called_edge(draw(rng)) for _ in range(studies)], "at most 7%")
    row("planted Sharpe ratio of 3 found", [found(rng, 3.0) for _ in quarter[::3]], "nearly always")
    smallest = [assess(normal(rng), YEAR).detectable()[1] for _ in quarter[::5]]
    row(
        f"smallest detectable ratio ({np.mean(smallest):.2f} on average) found",
        [found(rng, smallest[study // 5]) for study in quarter],
        "about 80%",
    )


if __name__ == "__main__":
    main()
