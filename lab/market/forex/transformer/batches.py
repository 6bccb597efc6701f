"""From days of bars to the arrays of a training step. A sequence is one day of one pair."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from lab.errors import InputError
from lab.market.forex.days import LAST, Days, fit_scale, squash
from lab.market.forex.transformer.params import TransformerParams
from lab.market.forex.transformer.training import Targets

QUANTILE_SEQUENCES = 64


def spread_out(sequences: np.ndarray, most: int) -> np.ndarray:
    return sequences[np.linspace(0, len(sequences) - 1, min(most, len(sequences))).round().astype(int)]


def traded(days: Days) -> np.ndarray:
    """The day and the pair of each sequence that has a tradable bar, in order of time."""
    return np.argwhere(days.tradable.any(-1))


def latest(fit: Days, rows: int | float) -> Days:
    """The last whole days of the fit block: a share of them, or as many as `rows` bars fill."""
    wanted = round(rows * len(fit)) if isinstance(rows, float) else rows * len(fit) // fit.bars
    if wanted < 1 and isinstance(rows, int):
        raise InputError(f"fit_rows = {rows:,} is less than one day of {fit.bars // len(fit):,} bars.")
    return fit[-max(wanted, 1) :]


@dataclass(frozen=True, eq=False)
class Encoding:
    """All that is fitted on the fit rows before training."""

    scale: np.ndarray
    edges: np.ndarray  # between classes: the quantiles of scaled moves, edges x horizons
    horizons: tuple[int, ...]
    leverage: float

    @classmethod
    def of(cls, fit: Days, classes: int, horizons: tuple[int, ...], leverage: float) -> Self:
        scale = fit_scale(fit)
        sequences = spread_out(traded(fit), QUANTILE_SEQUENCES)
        moves, _, allowed = fit.outcomes(sequences, horizons)
        quantiles = np.arange(1, classes) / classes
        edges = [
            np.quantile(scaled[mask], quantiles) if mask.any() else np.zeros(classes - 1)
            for scaled, mask in zip(moves / scale[sequences[:, 1], :, LAST], allowed, strict=True)
        ]
        return cls(scale, np.column_stack(edges).astype(np.float32), horizons, leverage)

    def features(self, features: np.ndarray, sequences: np.ndarray) -> np.ndarray:
        day, pair = sequences.T
        return squash(features[day, pair], self.scale[pair])

    def targets(self, days: Days, sequences: np.ndarray) -> Targets:
        moves, costs, allowed = days.outcomes(sequences, self.horizons)
        scaled = moves / self.scale[sequences[:, 1], :, LAST]
        labels = (scaled > self.edges[..., None, None]).sum(0, dtype=np.int32)
        return Targets(self.leverage * moves, self.leverage * costs, allowed, labels)


def schedule(
    sequences: np.ndarray, length: int, params: TransformerParams, rng: np.random.Generator
) -> np.ndarray:
    """The sequences of each step (steps x batch x 2), within the caps on tokens and epochs.

    What does not fit is cut from the start, so chronological training always ends on the latest day.
    """
    steps = params.tokens // (length * params.batch)
    if steps < 1:
        raise InputError(f"tokens = {params.tokens:,} is less than one step of {length * params.batch:,}.")
    if params.epochs:
        steps = min(steps, max(params.epochs * len(sequences) // params.batch, 1))
    count = steps * params.batch
    epochs = range(-(-count // len(sequences)))
    order = [rng.permutation(sequences) if params.order == "shuffled" else sequences for _ in epochs]
    return np.concatenate(order)[-count:].reshape(steps, params.batch, 2)


def in_batches(sequences: np.ndarray, batch: int) -> Iterator[tuple[np.ndarray, int]]:
    """Batches of one size, which share a compilation, and how many of each are not padding."""
    for first in range(0, len(sequences), batch):
        some = sequences[first : first + batch]
        yield np.resize(some, (batch, 2)), len(some)
