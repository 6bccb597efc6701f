"""A sample of a table with its pools: what a worker needs to run any of its cells."""

from dataclasses import astuple

import numpy as np

from lab.core.keys import digest
from lab.core.task import EVAL, TEST, Pool, Refit, Sample, Split
from lab.data.table import Period, Table
from lab.tables import splits
from lab.tables.inputs import TableInputs
from lab.tables.pool import TablePool
from lab.tables.refits import RefitRows


class TableSample(Sample):
    def __init__(
        self,
        table: Table,
        rows: Period,
        draw: int,
        splitter: splits.Splitter,
        whole: TablePool,
        shared: dict[str, tuple[np.ndarray, TablePool]],
        refits: RefitRows | None = None,
    ) -> None:
        """`whole` is a pool of all the sample's `rows`; `shared` has each other part's features and pool."""
        self.size, self.draw = len(rows.y), draw
        self._columns, self._objective, self._splitter = table.columns, table.objective, splitter
        self._rows, self._whole = rows, whole
        self._classes, self._refits = table.classes, refits
        self._x_pools = {part: x for part, (x, _) in shared.items()}
        self._pools: dict[str, Pool] = {part: pool for part, (_, pool) in shared.items()}
        self._last_roles: dict[Split, np.ndarray] = {}
        roles = self._roles(Split(0, 0))
        self.eval_to_fit = float((roles == splits.EVAL).sum() / (roles == splits.FIT).sum())
        self._problem = digest(
            [astuple(column) for column in self._columns],
            [self._objective, self._classes, whole.metric.loss, whole.metric.quantile],
        )
        self.fingerprint = digest(
            self._problem,
            [rows.x, rows.y, rows.weight, splitter.identity(rows)],
            self._x_pools,
        )

    def refit_fingerprint(self, rows: Refit) -> str:
        assert self._refits
        test = None if rows == "all" else self._x_pools[TEST]
        return digest(self._problem, self._refits.fingerprint(rows), test)

    def _roles(self, split: Split) -> np.ndarray:
        if (roles := self._last_roles.get(split)) is None:
            self._last_roles = {split: (roles := self._splitter.roles(self._rows, split))}
        return roles

    def inputs(self, split: Split) -> TableInputs:
        if split.refit:
            assert self._refits
            fit, stop = self._refits.split(split)
        else:
            roles, rows = self._roles(split), self._rows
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
        return {EVAL: self._rows.x[self._roles(split) == splits.EVAL]} | self._x_pools

    def pools(self, split: Split) -> dict[str, Pool]:
        if split.refit:
            return {} if split.refit == "all" else {TEST: self._pools[TEST]}
        return {EVAL: self._whole.take(self._roles(split) == splits.EVAL)} | self._pools
