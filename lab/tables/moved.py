"""The columns whose values differ most between train rows and test rows."""

from typing import Any

import numpy as np

from lab.core.keys import derive_rng
from lab.data.table import Column

MOST_COLUMNS = 10
MOST_ROWS, MOST_CELLS = 20_000, 2_000_000  # of each side
KS_BY_CHANCE = 0.8687  # the mean of Kolmogorov's distribution


def moved_columns(columns: tuple[Column, ...], train: np.ndarray, test: np.ndarray) -> list[dict[str, Any]]:
    """Most moved first. A distance runs from 0 to 1, less what the sampling of rows alone gives."""
    rng, most = derive_rng("moved"), min(MOST_ROWS, max(1_000, MOST_CELLS // len(columns)))
    train, test = (x[rng.choice(len(x), min(len(x), most), replace=False)] for x in (train, test))
    noise = np.sqrt(1 / len(train) + 1 / len(test))
    found: list[dict[str, Any]] = []
    for column, before, after in zip(columns, train.T, test.T, strict=True):
        # Missing is a value of its own, the last.
        values, code = np.unique(np.r_[before, after], return_inverse=True)
        shares = [
            np.bincount(side, minlength=len(values)) / len(side) for side in np.split(code, [len(train)])
        ]
        change = shares[1] - shares[0]
        top = int(np.abs(change).argmax())
        if column.categories is None:
            distance = np.abs(change.cumsum()).max() - KS_BY_CHANCE * noise
            shown = [_median(side) for side in (before, after)]
        else:
            both = np.bincount(code) / len(code)
            distance = (np.abs(change).sum() - noise * np.sqrt(2 / np.pi * both * (1 - both)).sum()) / 2
            name = _name(values[top], column.categories)
            shown = [f"{name} {share[top]:.0%}" for share in shares]
        if distance > 0:
            found.append(
                {"column": column.name, "distance": float(distance), "train": shown[0], "test": shown[1]}
            )
    return sorted(found, key=lambda each: -each["distance"])[:MOST_COLUMNS]


def _median(values: np.ndarray) -> str:
    if (missing := np.isnan(values)).all():
        return "all missing"
    return f"median {np.median(values[~missing]):,.4g}" + f", {missing.mean():.0%} missing" * bool(
        missing.mean() >= 0.005
    )


def _name(code: float, categories: tuple[str, ...]) -> str:
    return "missing" if np.isnan(code) else f"'{categories[int(code)][:30]}'"
