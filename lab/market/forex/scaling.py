"""The scaling sweep: how train and validation loss move with the data's size and the model's.

Each repeat gives a least-squares plane of loss over log2(fit bars) and log2(weights). The slopes'
intervals are the corrected t over repeats, in which seeds on one window are one observation.
"""

from collections import defaultdict
from dataclasses import dataclass
from enum import auto

import numpy as np

from lab.analysis.evidence import Fold
from lab.core.keys import digest
from lab.core.task import EVAL
from lab.market.forex.pool import ForexPool
from lab.market.forex.trades import mean_growth_loss
from lab.market.metrics import BASIS_POINTS
from lab.stats.estimate import Estimate, Missing
from lab.stats.reasons import Code
from lab.stats.repeats import Repeats

SIZE_PARAMETERS = {"fit_rows", "width", "layers"}
AXES = {"data": "fit_bars", "model": "weights"}


class NoSlope(Code):
    NO_SWEEP = auto()
    CONFOUNDED = auto()
    ONE_SIZE = auto()


@dataclass(frozen=True)
class Curve:
    """One loss over the sweep."""

    points: list[Estimate]  # for each trial
    slopes: dict[str, Estimate]  # by axis: the change for each doubling


@dataclass(frozen=True)
class Scaling:
    trials: list[int]
    sizes: dict[str, list[int]]  # by axis, for each trial
    passes: list[float]  # over its fit bars, that each trial made on average
    curves: dict[tuple[str, str], Curve]  # by loss (growth, in basis points; classification) and part


def analyse_scaling(fold: Fold) -> Scaling | Missing:
    """All its trials have as many repeats."""
    members = _sweep(fold)

    def diagnostic(name: str) -> np.ndarray:
        return np.array([[cell[name] for cell in fold.diagnostics[trial]] for trial in members], float)

    sizes = {axis: diagnostic(name)[:, 0] for axis, name in AXES.items()}
    if all(np.ptp(values) == 0 for values in sizes.values()):
        return Missing(NoSlope.NO_SWEEP)
    losses = {
        ("growth", "train"): BASIS_POINTS * diagnostic("train_loss"),
        ("growth", "validation"): BASIS_POINTS * _eval_losses(fold, members),
        ("classification", "train"): diagnostic("train_class_loss"),
        ("classification", "validation"): diagnostic("stop_class_loss"),
    }
    repeats = fold.splits
    return Scaling(
        trials=[fold.trials[trial].number for trial in members],
        sizes={axis: values.astype(int).tolist() for axis, values in sizes.items()},
        passes=(diagnostic("tokens_trained") / diagnostic("fit_bars")).mean(1).tolist(),
        curves={
            key: Curve([repeats.estimate(row) for row in values], slopes(sizes, values, repeats))
            for key, values in losses.items()
        },
    )


def slopes(sizes: dict[str, np.ndarray], losses: np.ndarray, repeats: Repeats) -> dict[str, Estimate]:
    """`losses` is trials x repeats."""
    varied = [axis for axis, values in sizes.items() if np.ptp(values) > 0]
    design = np.column_stack([np.ones(len(losses)), *(np.log2(sizes[axis]) for axis in varied)])
    coefficients, _, rank, _ = np.linalg.lstsq(design, losses)
    if rank < design.shape[1]:
        return dict.fromkeys(sizes, Estimate.null(NoSlope.CONFOUNDED))
    found = dict(zip(varied, map(repeats.estimate, coefficients[1:]), strict=True))
    return {axis: found.get(axis, Estimate.null(NoSlope.ONE_SIZE.given(axis))) for axis in sizes}


def _sweep(fold: Fold) -> list[int]:
    """The largest group of trials that differ in nothing but size."""
    groups = defaultdict(list)
    for position, trial in enumerate(fold.trials):
        others = {name: value for name, value in trial.params.items() if name not in SIZE_PARAMETERS}
        groups[digest(others)].append(position)
    return max(groups.values(), key=len)


def _eval_losses(fold: Fold, members: list[int]) -> np.ndarray:
    losses = np.empty((len(members), fold.repeats))
    for repeat in range(fold.repeats):
        pool = fold.pool(EVAL, members[0], repeat)
        assert isinstance(pool, ForexPool)
        results = pool.outcomes()
        for row, trial in enumerate(members):
            losses[row, repeat] = mean_growth_loss(pool.sizes(fold.output(EVAL, trial, repeat)), results)
    return losses
