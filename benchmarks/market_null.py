"""How often `beats_baseline` is true of simulated market studies, through the real task and analysis.

The agents are least-squares forecasts of the next return, one feature to a trial, traded by their sign.
With --walk, a rule is tuned instead on several assets that move together, walking forward through `lab.run`.
"""

import argparse
import tempfile
from typing import Any

import numpy as np
import pandas as pd

import lab
from benchmarks.calibration_world import evidence_of
from lab.analysis.evidence import Run
from lab.analysis.findings import analyse
from lab.core.study import Study, Trial
from lab.core.task import Split
from lab.market.inputs import Block, MarketInputs
from lab.market.task import MarketTask

FEATURES = 8
TREND = 0.15  # deviations a bar
WALK, PLANTED = {"source": "random-walk", "bars": 1_500}, {"source": "planted", "bars": 1_500}
FREE = {"actions": "long_short", "commission": 0.0}  # costs would only make a false edge rarer

# Each case has its settings and its share of --studies.
CASES: dict[str, tuple[dict[str, Any], float]] = {
    "random walk, long or short, no costs": ({"data": WALK, "task": FREE}, 1.0),
    "random walk, in or out, default costs": ({"data": WALK, "task": {}}, 0.2),
    "planted signal, shuffled, no costs": ({"data": PLANTED, "task": FREE, "control": "shuffled"}, 0.2),
    "planted signal, default costs (a real edge)": (
        {"data": PLANTED, "task": {"actions": "long_short"}},
        0.1,
    ),
}


def forecasters(inputs: MarketInputs, parts: dict[str, Block]) -> dict[str, np.ndarray]:
    """For each part, a table for each feature."""
    view, scheme = inputs.view(FEATURES), inputs.scheme
    slopes = view.fit.x.T @ np.diff(np.log(view.fit.price))
    return {
        part: np.array(
            [scheme.table(column[:, None] * (scheme.actions - 1)) for column in (x * slopes > 0).T]
        )
        for part, x in zip(parts, map(view.scaler, parts.values()), strict=True)
    }


def simulate(seed: int, task: dict[str, Any], repeats: int = 3, **settings: Any) -> Run:
    sections = {"task": {"name": "market"} | task, "learner": {"name": "agent"}}
    study = Study.parse({"name": "simulated", "seed": seed} | sections | settings)
    market = MarketTask(study)
    sample = market.sample(market.default_size, 0)
    splits = [Split(repeat, 0) for repeat in range(repeats)]
    tables, pools = (
        [forecasters(sample.inputs(split), sample.features(split)) for split in splits],
        list(map(sample.pools, splits)),
    )
    trials = [Trial(feature, {"feature": feature}) for feature in range(FEATURES)]
    outputs = [[{part: table[part][at] for part in table} for table in tables] for at in range(FEATURES)]
    evidence = evidence_of(sample, trials, outputs, [pools] * FEATURES)
    return Run(study, market.understanding, [evidence], "custom", FEATURES, repeats)


def measure(studies: int, settings: dict[str, Any]) -> dict[str, float]:
    """The shares of studies that beat both baselines and each one, and the selected trial's mean trades."""
    rows = []
    for seed in range(studies):
        found = analyse(simulate(seed, **settings)).main
        trading = found.test.pool.trade(found.test.output(found.picks))
        beaten = [baseline.beaten for baseline in found.baselines]
        rows.append([found.beats_baseline, *beaten, np.count_nonzero(trading.turnover)])
    return dict(zip(("both", "cash", "buy-and-hold", "trades"), np.mean(rows, axis=0), strict=True))


def correlated_walks(seed: int, trend: float = 0.0, assets: int = 5, bars: int = 2_500) -> pd.DataFrame:
    """Prices whose returns have a correlation of 0.5, a deviation of 1% and, without a trend, a mean of 0.

    Each asset drifts by `trend` deviations a bar, in a direction that turns every 100 bars on average. The
    last asset is listed late, and the one before it is delisted.
    """
    rng = np.random.default_rng([seed, 17])
    noise = (rng.standard_normal((bars, 1)) + rng.standard_normal((bars, assets))) / np.sqrt(2)
    turns = rng.integers(2, size=assets) + np.cumsum(rng.random((bars, assets)) < 0.01, axis=0)
    close = 100 * np.cumprod(1 + 0.01 * (noise + trend * (-1.0) ** turns), axis=0)
    close[: bars // 3, -1] = close[bars * 4 // 5 :, -2] = np.nan
    days = pd.bdate_range("2000-01-03", periods=bars, name="Date")
    return pd.DataFrame(close, days, [f"S{number}" for number in range(assets)]).reset_index()


def follow_trend(bars: pd.DataFrame, window: int = 40) -> pd.Series:
    return np.sign(bars["close"] - bars["close"].rolling(window).mean())


def walk_forward(seed: int, trend: float = 0.0) -> dict[str, bool]:
    """One study without costs, in which any rule expects a return of 0 unless there is a trend."""
    with tempfile.TemporaryDirectory() as folder:
        results = lab.run(
            strategy=follow_trend,
            space={"window": [5, 10, 20, 40, 60, 90, 130, 200]},
            data=correlated_walks(seed, trend),
            set={"task.commission": 0.0},
            seed=seed,
            jobs=1,
            out=folder,
            report=False,
            quiet=True,
        )
        found = results.findings.main
        test = found.selected.test
        return {
            "beats_baseline": found.beats_baseline is True,
            "beats cash": found.baselines[0].beaten is True,
            "the test interval holds 0": bool(test.low <= 0 <= test.high),
        }


def walk_forward_table(studies: int) -> None:
    for name, trend, count in (("random walks", 0.0, studies), ("a planted trend", TREND, studies // 4 or 1)):
        shares = pd.DataFrame(walk_forward(seed, trend) for seed in range(count)).mean()
        print(f"{name}, {count:,} studies:", ", ".join(f"{key} {share:.1%}" for key, share in shares.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1_000)
    parser.add_argument("--walk", action="store_true")
    arguments = parser.parse_args()
    studies = arguments.studies
    if arguments.walk:
        walk_forward_table(studies)
        return
    print("| market | studies | beats_baseline | beats cash | beats buy-and-hold | trades on test |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, (settings, share) in CASES.items():
        count = max(round(studies * share), 1)
        *rates, trades = measure(count, settings).values()
        print(
            f"| {name} | {count:,} | {' | '.join(f'{rate:.1%}' for rate in rates)} | {trades:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
