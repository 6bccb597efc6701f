"""Which rows of the train period form a sample, and which its two holdouts."""

from dataclasses import dataclass

import numpy as np

from lab.core.keys import derive_rng
from lab.data.table import Period
from lab.tables.units import days_of

HELD_SHARE = 5  # one day, or group, in this many is set aside


@dataclass(frozen=True)
class Draw:
    rows: np.ndarray
    row_holdout: np.ndarray
    day_holdout: np.ndarray
    disjoint: bool  # from the earlier draws of its size


class RowSampler:
    """A smaller sample is the start of a larger one, and draws are disjoint while the rows last."""

    def __init__(self, train: Period, seed: int) -> None:
        self._train, self._seed = train, seed
        self.held_by = ""  # "days", "groups", or nothing where there are too few of either
        self._held = np.zeros(len(train.y), bool)
        days = None if train.time is None else days_of(train.time)
        groups = None if train.group is None else train.together
        for name, codes in (("days", days), ("groups", groups)):
            if codes is not None and len(values := np.unique(codes)) >= HELD_SHARE:
                chosen = derive_rng(seed, "day holdout").permutation(values)[
                    : round(len(values) / HELD_SHARE)
                ]
                self.held_by, self._held = name, np.isin(codes, chosen)
                break
        self.available = int((~self._held).sum())
        self._first_order = self._order(0)

    def _order(self, draw: int) -> np.ndarray:
        """The train period's rows at random, those that stay together next to each other."""
        rng, together = derive_rng(self._seed, "sample", draw), self._train.together
        order = rng.permutation(len(self._held))
        if together is not None:
            codes = np.unique(together, return_inverse=True)[1]
            order = order[np.argsort(rng.permutation(codes.max() + 1)[codes[order]], kind="stable")]
        return order

    def draw(self, size: int, draw: int, holdout_rows: int) -> Draw:
        disjoint = (draw + 1) * size <= self.available
        order = self._first_order if disjoint else self._order(draw)
        start = draw * size if disjoint else 0
        rows = order[~self._held[order]][start : start + size]
        # A holdout row must be as new to the model as an eval row is, so none belongs with a sample row.
        identity = np.arange(len(order)) if self._train.together is None else self._train.together
        spare = order[~np.isin(identity, identity[rows])[order]][::-1]
        day_holdout = spare[self._held[spare]][: holdout_rows // 2]
        row_holdout = spare[~self._held[spare]][: holdout_rows - len(day_holdout)]
        return Draw(rows, np.sort(row_holdout), np.sort(day_holdout), disjoint)
