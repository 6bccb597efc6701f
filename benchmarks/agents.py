"""Training steps a second against vectorised Stable-Baselines3, on a planted signal.

Both sides get the same market, settings, network shapes and gradient steps, in float32 on one thread. Times
are CPU seconds of the whole process, from the raw bars to the table on the test period. A score is the share
of the oracle's net return on that period.
"""

import argparse
import tempfile
import time

import jax
import numpy as np
from jax.experimental.compilation_cache import compilation_cache
from scipy import stats

from benchmarks.agents_market import market, oracle_table
from benchmarks.agents_peer import fit_peer
from lab.core.task import TEST
from lab.market import jax_setup
from lab.market.agents.learner import ALGORITHMS, AgentLearner
from lab.market.agents.params import ACCOUNTS

TARGETS = {64: 10, 256: 5}
COLUMNS = (
    "algorithm | network | steps/s | peer's steps/s | ratio | target | ceiling | "
    "ratio with cached compilation | ratio with first compilation | first compilation, s | "
    "score | peer's score | difference (95%)"
)


def timed(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def peak_flops():
    """Of float32 matrix products on one thread, with nothing else to do."""
    chain = jax.jit(lambda x: jax.lax.fori_loop(0, 100, lambda _, y: y @ x, x))
    x = np.eye(256, dtype=np.float32)
    return 100 * 2 * 256**3 / min(timed(lambda: chain(x).block_until_ready())[0] for _ in range(10))


def flops_a_step(params):
    """Of the products between the two hidden layers alone. A backward pass costs two forward ones."""
    reads = params.get("minibatch", 0) / ACCOUNTS
    passes = {"ppo": 2 + 6 * params.get("epochs", 0), "a2c": 6, "dqn": 1 + 4 * reads, "ddpg": 1 + 10 * reads}
    return passes[params["algorithm"]] * 2 * params["width"][0] * params["width"][1]


def compare(algorithm, width, steps, markets, peak):
    learner = AgentLearner({})
    params = learner.effective({"algorithm": algorithm, "width": width, "steps": steps, "checkpoints": 1})

    def fit(inputs, params, seed):
        return learner.fit(inputs, params, seed, 1).predict(inputs.parts[TEST])

    # Compilation is what a short fit takes beyond the same fit when all is compiled.
    short = learner.effective({**params, "steps": 1})
    with tempfile.TemporaryDirectory() as empty:
        compilation_cache.reset_cache()
        compilation_cache.set_cache_dir(empty)
        starts = []
        for forget in (True, True, False):
            if forget:
                jax.clear_caches()
            starts.append(timed(fit, markets[0][0], short, 0)[0])
    first, cached = (seconds - starts[-1] for seconds in starts[:2])
    fit_peer(markets[0][0], short, 0)

    seconds, scores = np.empty((2, 2, len(markets)))
    for seed, (inputs, pool) in enumerate(markets):
        for side, function in enumerate((fit, fit_peer)):
            seconds[side, seed], table = timed(function, inputs, params, seed)
            scores[side, seed] = pool.score(table) / pool.score(oracle_table(inputs))
    ours, peer = seconds.mean(axis=1)
    low, high = stats.ttest_rel(*scores).confidence_interval()
    return [
        algorithm,
        f"{width}x{width}",
        f"{params['steps'] / ours:,.0f}",
        f"{params['steps'] / peer:,.0f}",
        f"{peer / ours:.1f}",
        f"{TARGETS[width]}, {'met' if peer / ours >= TARGETS[width] else 'missed'}",
        f"{peer / (params['steps'] * flops_a_step(params) / peak):.1f}",
        f"{peer / (ours + cached):.1f}",
        f"{peer / (ours + first):.1f}",
        f"{first:.1f}",
        *(f"{share:.1%}" for share in scores.mean(axis=1)),
        f"{low:+.1%} to {high:+.1%}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--seeds", type=int, default=3, choices=range(2, 101), metavar="N")
    parser.add_argument("--algorithms", nargs="+", choices=ALGORITHMS, default=list(ALGORITHMS))
    parser.add_argument("--widths", nargs="+", type=int, choices=TARGETS, default=list(TARGETS))
    options = parser.parse_args()

    jax_setup.configure()
    markets = [market("planted", seed, actions="long_short") for seed in range(options.seeds)]
    oracle = np.mean([pool.score(oracle_table(inputs)) for inputs, pool in markets])
    peak = peak_flops()
    print(f"{options.steps:,} steps, {options.seeds} seeds. The oracle earns {oracle:.1f} bp a bar.")
    print(f"Ceiling: the ratio if only the hidden layers' products took time, at {peak / 1e9:.0f} GFLOP/s.\n")
    print(f"| {COLUMNS} |\n|{' --- |' * (COLUMNS.count('|') + 1)}")
    for width in options.widths:
        for algorithm in options.algorithms:
            print(f"| {' | '.join(compare(algorithm, width, options.steps, markets, peak))} |", flush=True)


if __name__ == "__main__":
    main()
