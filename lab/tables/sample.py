"""A sample of a table with its pools: what a worker needs to run any of its cells."""

from dataclasses import astuple
from typing import Literal

import numpy as np

from lab.core.keys import digest
from lab.core.task import EVAL, TEST, Pool, Refit, Sample, Split
from lab.data.table import Period, Table
from lab.tables import splits
from lab.tables.inputs import TableInputs
from lab.tables.pool import TablePool
from lab.tables.refits import RefitRows

SplitKind = Literal["random", "stratified", "time"]


class TableSample(Sample):
    def __init__(
        self,
        table: Table,
        rows: Period,
        draw: int,
        kind: SplitKind,
        whole: TablePool,
        shared: dict[str, tuple[np.ndarray, TablePool]],
        refits: RefitRows | None = None,
    ) -> None:
        """`whole` is a pool of all the sample's `rows`; `shared` has each other part's features and pool."""
        self.size, self.draw = len(rows.y), draw
        self._columns, self._objective, self._kind = table.columns, table.objective, kind
        self._x, self._y, self._whole = rows.x, rows.y, whole
        self._classes, self._refits = table.classes, refits
        self._time = (
            rows.time.astype(np.int64) if rows.time is not None and rows.time.dtype.kind == "M" else rows.time
        )
        # Time parts copies as it will in use, so only a random split keeps them together.
        group = rows.group if kind == "time" else rows.together
        self._group = None if group is None else np.unique(group, return_inverse=True)[1]
        self._x_pools = {part: x for part, (x, _) in shared.items()}
        self._pools: dict[str, Pool] = {part: pool for part, (_, pool) in shared.items()}
        roles = self._roles(Split(0, 0))
        self.eval_to_fit = float((roles == splits.EVAL).sum() / (roles == splits.FIT).sum())
        self._problem = digest(
            [astuple(column) for column in self._columns],
            [self._objective, self._classes, whole.metric.loss, whole.metric.quantile],
        )
        self.fingerprint = digest(
            self._problem,
            [kind, self._x, self._y, whole.weight, self._group, self._time if kind == "time" else None],
            self._x_pools,
        )

    def refit_fingerprint(self, rows: Refit) -> str:
        assert self._refits
        test = None if rows == "all" else self._x_pools[TEST]
        return digest(self._problem, self._refits.fingerprint(rows), test)

    def _roles(self, split: Split) -> np.ndarray:
        if self._kind == "time":
            assert self._time is not None
            return splits.time_roles(self._time, split.repeat, self._group)
        rng, labels = np.random.default_rng(split.seed), self._y if self._kind == "stratified" else None
        if self._group is None:
            return splits.random_roles(self.size, rng, labels)
        return splits.group_roles(self._group, rng, labels)

    def inputs(self, split: Split) -> TableInputs:
        if split.refit:
            assert self._refits
            fit, stop = self._refits.split(split)
        else:
            roles, rows = self._roles(split), Period(self._x, self._y, weight=self._whole.weight)
            fit, stop = rows.take(roles == splits.FIT), rows.take(roles == splits.STOP)
        metric = self._whole.metric
        return TableInputs(
            self._columns,
            self._objective,
            fit.x,
            fit.y,
            stop.x,
            stop.y,
            fit.weight,
            stop.weight,
            self._classes,
            metric.loss,
            metric.quantile,
        )

    def features(self, split: Split) -> dict[str, np.ndarray]:
        if split.refit:
            return {} if split.refit == "all" else {TEST: self._x_pools[TEST]}
        return {EVAL: self._x[self._roles(split) == splits.EVAL]} | self._x_pools

    def pools(self, split: Split) -> dict[str, Pool]:
        if split.refit:
            return {} if split.refit == "all" else {TEST: self._pools[TEST]}
        return {EVAL: self._whole.take(self._roles(split) == splits.EVAL)} | self._pools
