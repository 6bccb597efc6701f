"""Whether the agents learn what is there, and memorise what is not.

With its default settings, each algorithm should earn 80% of an oracle's net return on the test period of a
planted signal. A large network on a short random walk should earn on its training bars and nowhere else.
"""

import argparse

import numpy as np
from scipy import stats

from benchmarks.agents_market import market, oracle_table
from lab.core.task import TEST
from lab.market.agents.learner import ALGORITHMS, AgentLearner

TARGET = 0.8
MEMORISER = {"features": 34, "width": 256, "fit_rows": 500, "patience": 0, "checkpoints": 1, "steps": 60_000}


def fits(markets, params):
    learner = AgentLearner({})
    for seed, (inputs, pool) in enumerate(markets):
        yield inputs, pool, learner.fit(inputs, learner.effective(params), seed, 1)


def planted(seeds):
    print("| actions | algorithm | share of the oracle's net return | lowest seed | target of 80% |")
    print("| --- | --- | --- | --- | --- |")
    for actions in ("in_out", "long_short"):
        markets = [market("planted", seed, actions=actions) for seed in range(seeds)]
        for algorithm in ALGORITHMS:
            shares = [
                pool.score(model.predict(inputs.parts[TEST])) / pool.score(oracle_table(inputs))
                for inputs, pool, model in fits(markets, {"algorithm": algorithm})
            ]
            verdict = "met" if np.mean(shares) >= TARGET else "missed"
            print(
                f"| {actions} | {algorithm} | {np.mean(shares):.1%} | {min(shares):.1%} | {verdict} |",
                flush=True,
            )


def random_walk(seeds):
    print("| 256x256 on 500 bars of a random walk | train, bp a bar | test | gap (95%) |")
    print("| --- | --- | --- | --- |")
    markets = [market("random-walk", seed) for seed in range(seeds)]
    for algorithm in ALGORITHMS:
        train, test = np.transpose(
            [
                (model.diagnostics["train_return"], pool.score(model.predict(inputs.parts[TEST])))
                for inputs, pool, model in fits(markets, MEMORISER | {"algorithm": algorithm})
            ]
        )
        low, high = stats.ttest_rel(train, test).confidence_interval()
        print(
            f"| {algorithm} | {train.mean():.1f} | {test.mean():.1f} | {low:.1f} to {high:.1f} |", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, choices=range(2, 101), metavar="N")
    seeds = parser.parse_args().seeds
    planted(seeds)
    print()
    random_walk(seeds)


if __name__ == "__main__":
    main()
