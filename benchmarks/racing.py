"""What a race saves and costs, replayed on the cells of one unraced study of flights.

A cell is the same whether or not it is raced, so the stored study gives both CPU times: the sums of the
cells' own seconds. Each replay races the same trials on the repeats in another order. Running it again
into the same folder fits nothing.
"""

import argparse
from pathlib import Path

import numpy as np

import lab
from lab.core.task import EVAL, TEST
from lab.search.racing import race, rungs
from lab.search.rounds import Standing, Told


def replay(fold, order):
    """The position of the race's winner, and the seconds of the cells that it asked for."""
    rounds, told, seconds = race([Standing(trial) for trial in fold.trials], rungs(len(order))), None, 0.0
    try:
        while True:
            cells = [(fold.position(ask.trial.number), order[ask.repeat]) for ask in rounds.send(told)]
            told = [Told(fold.scores[EVAL][cell], {}) for cell in cells]
            seconds += sum(fold.seconds[cell] for cell in cells)
    except StopIteration as end:
        return fold.position(end.value[0].trial.number), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="10K")
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--searches", type=int, default=10)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--out", type=Path, default=Path("results/runs/benchmark-racing"))
    parser.add_argument("--stored", type=Path, help="A finished, unraced study to replay in its place.")
    options = parser.parse_args()
    study = {name: getattr(options, name) for name in ("size", "trials", "repeats", "jobs", "out")}
    results = (
        lab.load(options.stored)
        if options.stored
        else lab.run("flights", **study, race=False, report=False, quiet=True)
    )
    fold = results.run.samples[-1].folds[0]
    if fold.raced or results.run.understanding.metric.name != "auc":
        parser.error("The study must be unraced, and scored by AUC.")

    def test(trial):
        return fold.pool(TEST, trial, 0).score(fold.bagged(TEST, trial))

    unraced, whole = int(fold.scores[EVAL].mean(axis=1).argmax()), fold.seconds.sum()
    rng = np.random.default_rng(0)
    orders = [np.arange(fold.repeats), *(rng.permutation(fold.repeats) for _ in range(options.searches - 1))]
    winners, seconds = zip(*(replay(fold, order) for order in orders), strict=True)
    changes = np.array([test(winner) for winner in winners]) - test(unraced)
    print("| trials x repeats | unraced, s | raced, s | less CPU | same winner | test AUC, mean | worst |")
    print("| --- " * 7 + "|")
    print(
        f"| {len(fold.trials)} x {fold.repeats} | {whole:.0f} | {np.mean(seconds):.0f} "
        f"| {whole / np.mean(seconds):.1f}x | {winners.count(unraced)} of {len(winners)} "
        f"| {changes.mean():+.4f} | {changes.min():+.4f} |"
    )


if __name__ == "__main__":
    main()
