"""The rows on which a selected trial is fitted again."""

from dataclasses import dataclass, field

import numpy as np

from lab.core.keys import digest
from lab.core.task import Refit, Split
from lab.data.table import Period
from lab.tables import splits


@dataclass(eq=False)
class RefitRows:
    """A fold's whole periods. Its samples share one of these, so the rows reach a worker once."""

    train: Period
    test: Period | None  # None where the train period has all rows
    kind: str  # of split
    _digests: dict[bool, str] = field(default_factory=dict)

    def fingerprint(self, rows: Refit) -> str:
        if (both := rows == "all") not in self._digests:
            periods = self._periods(rows)
            self._digests[both] = digest(
                self.kind,
                [[each.x, each.y, each.weight, each.together, self._time(each)] for each in periods],
            )
        return self._digests[both]

    def split(self, split: Split) -> tuple[Period, Period]:
        """Nine tenths to fit and one to stop on: the latest if the split is by time, and whole groups."""
        rows, rng = Period.join(self._periods(split.refit)), np.random.default_rng(split.seed)
        if split.refit == "half":
            unit = _units(rows)
            rows = rows.take(rng.permutation(unit.max() + 1)[unit] % 2 == 0)
        stop = np.zeros(len(rows.y), bool)
        if (time := self._time(rows)) is not None:
            stop = time > np.quantile(time, 0.9, method="lower")
            if rows.group is not None:
                stop &= ~np.isin(rows.group, rows.group[~stop])
        if not stop.any():
            unit = _units(rows)
            stop = splits.group_roles(unit, rng, rows.y if self.kind == "stratified" else None) == splits.STOP
            stop = stop if stop.any() else unit == rng.integers(unit.max() + 1)
        return rows.take(~stop), rows.take(stop)

    def _periods(self, rows: Refit) -> list[Period]:
        return [self.train, self.test] if rows == "all" and self.test is not None else [self.train]

    def _time(self, rows: Period) -> np.ndarray | None:
        if self.kind != "time" or rows.time is None:
            return None
        return rows.time.astype(np.int64) if rows.time.dtype.kind == "M" else rows.time


def _units(rows: Period) -> np.ndarray:
    return (
        np.arange(len(rows.y)) if rows.together is None else np.unique(rows.together, return_inverse=True)[1]
    )
