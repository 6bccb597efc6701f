"""The forex Transformer: training speed beside PyTorch, memory against length, and preparing minute bars.

Both libraries train the same model from the same weights on one core, as a worker does, in alternating
rounds. A step covers the losses, their gradients, clipping and AdamW.
"""

import argparse
import tempfile
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import torch

from benchmarks.transformer_peer import Peer
from lab.core.sizes import parse_size
from lab.core.study import Study
from lab.market import jax_setup
from lab.market.forex.days import FEATURES, MINUTES, fit_scale, squash
from lab.market.forex.history import prepare, synthetic_market
from lab.market.forex.new_york import UTC
from lab.market.forex.settings import ForexData, ForexOptions
from lab.market.forex.task import ForexTask
from lab.market.forex.trades import HORIZONS
from lab.market.forex.transformer import training
from lab.market.forex.transformer.model import build
from lab.market.forex.transformer.params import Shape

RATES = training.Rates(1e-3, 0.01, 0.02, None)
MODELS = [(16, 2, 16, 1), (32, 2, 16, 1), (64, 2, 16, 1), (64, 4, 32, 4), (128, 4, 64, 1), (256, 4, 64, 1)]


def problem(shape, batch, length):
    rng = np.random.default_rng(0)
    model = jax.device_put(build(shape, len(FEATURES), len(HORIZONS), rng))
    trades = (len(HORIZONS), batch, length)
    targets = training.Targets(
        rng.normal(0, 0.03, trades).astype(np.float32),
        np.full(trades, 0.0025, np.float32),
        np.ones(trades, bool),
        rng.integers(shape.classes, size=trades, dtype=np.int32),
    )
    return model, rng.normal(size=(batch, length, len(FEATURES))).astype(np.float32), targets


def steps_a_second(step, seconds):
    began, steps = time.process_time(), 0
    while (spent := time.process_time() - began) < seconds:
        step()
        steps += 1
    return steps / spent


def speed(width, layers, head_width, batch, seconds, rounds):
    model, features, targets = problem(
        Shape(width=width, layers=layers, head_width=head_width), batch, MINUTES
    )
    peer, state = Peer(model, MINUTES, RATES), training.start(model)

    def ours():
        nonlocal model, state
        model, state = jax.block_until_ready(training.step(model, state, features, targets, RATES))

    def theirs():
        peer.step(features, targets)

    began = time.process_time()
    ours()
    first = time.process_time() - began
    for step in (theirs, ours, theirs):  # after two updates each, the two must still be one model
        step()
    loss = jax.jit(training.objective)(model, features, targets, RATES)
    np.testing.assert_allclose(loss, peer.loss(features, targets).item(), rtol=1e-3)
    rates = [[steps_a_second(step, seconds) for step in (ours, theirs)] for _ in range(rounds)]
    jax_rate, torch_rate = np.median(rates, 0) * batch * MINUTES
    print(
        f"| {width} x {layers}, heads of {head_width} | {batch} | {jax_rate:,.0f} | {torch_rate:,.0f} "
        f"| {jax_rate / torch_rate:.2f} | {first:.1f} |",
        flush=True,
    )


def memory(length):
    """What XLA allocates for one training step, beside the weights and the batch."""
    model, features, targets = problem(Shape(width=64), 1, length)
    compiled = training.step.lower(model, training.start(model), features, targets, RATES).compile()
    used = compiled.memory_analysis().temp_size_in_bytes
    print(f"| {length:,} | {used / 1e6:.1f} | {used / length / 1e3:.1f} |", flush=True)


def preparation(bars):
    """From files in HistData's layout, on New York's clock, to squashed inputs."""
    series = synthetic_market(ForexData(pairs=3, bars=round(bars / 3 / 0.99) + MINUTES), 0)
    with tempfile.TemporaryDirectory() as folder:
        files = [str(Path(folder, f"{name}.csv")) for name in ("EURUSD", "GBPUSD", "USDCHF")]
        for prices, file in zip(series, files, strict=True):
            stamps = pd.Series(np.datetime_as_string(UTC.to_new_york(prices.times), "s"))
            columns = {name: getattr(prices, name).round(5) for name in FEATURES}
            frame = pd.DataFrame(columns, stamps.str.replace("[-:]", "", regex=True).str.replace("T", " "))
            frame.to_csv(file, sep=";", header=False)
        began = time.perf_counter(), time.process_time()
        ForexTask(
            Study(
                name="bench", data={"files": files}, task={"name": "forex"}, learner={"name": "transformer"}
            )
        )
        read = time.perf_counter(), time.process_time()
    days = prepare(series, ForexOptions()).days
    squash(days.features, fit_scale(days))
    done = time.perf_counter(), time.process_time()
    count = sum(map(len, series))
    for name, spent in (
        ("read files, check quality, find clocks, fill and align", np.subtract(read, began)),
        ("from memory: fill, align, scale and squash", np.subtract(done, read)),
    ):
        print(f"| {name} | {count:,} | {spent[0]:.1f} | {spent[1]:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=len(MODELS), help="how many of the model sizes to time")
    parser.add_argument("--seconds", type=float, default=1.0, help="of each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--lengths", type=int, nargs="*", default=[720, 1440, 2880, 5760])
    parser.add_argument("--bars", type=parse_size, default="2M")
    arguments = parser.parse_args()
    jax_setup.configure()
    torch.set_num_threads(1)

    print(f"Training tokens a CPU-second at length {MINUTES:,}, beside PyTorch {torch.__version__}\n")
    print("| width x layers | batch | Overfit Lab | PyTorch, fused attention | ratio | our first step, s |")
    print("| --- | --- | --- | --- | --- | --- |")
    for model in MODELS[: arguments.models]:
        speed(*model, arguments.seconds, arguments.rounds)
    print("\n| length (64 x 2) | working memory of a step, MB | kB a token |\n| --- | --- | --- |")
    for length in arguments.lengths:
        memory(length)
    print("\n| preparation | bars | seconds | CPU seconds |\n| --- | --- | --- | --- |")
    preparation(arguments.bars)


if __name__ == "__main__":
    main()
