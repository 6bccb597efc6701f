"""The table task: its settings, and the samples that it draws."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from lab.core.keys import derive_rng
from lab.core.metric import find_metric
from lab.core.settings import Settings
from lab.core.sizes import Size, format_size
from lab.core.study import Study
from lab.core.task import DAY_HOLDOUT, LINEAR, ROW_HOLDOUT, TEST, Task, Understanding
from lab.data.sources import TableData, load_table
from lab.data.table import Period
from lab.errors import InputError
from lab.tables.layout import Draw, RowSampler
from lab.tables.metrics import AUC, DEFAULTS, check_labels
from lab.tables.pool import TablePool
from lab.tables.refits import RefitRows
from lab.tables.sample import SplitKind, TableSample
from lab.tables.splits import ROLES
from lab.tables.units import assign_units

MIN_SIZE = 50
FULL_CLASSES = 5
FEW_OF_A_CLASS = 50  # in a sample; its eval rows then have fewer than five, and sometimes none


class TableOptions(Settings):
    metric: Any = None  # as `find_metric` takes it; by default one of DEFAULTS
    split: SplitKind = "random"
    holdout_rows: Size = 100_000  # at most, in the two holdouts together
    test_rows: Size = 200_000  # at most

    def for_classes(self, classes: int) -> Self:
        """A cell stores a number for each row and class, so the default rows fall as the classes grow."""
        share = min(1, FULL_CLASSES / max(classes, 1))
        unset = {"holdout_rows", "test_rows"} - self.model_fields_set
        return self.model_copy(update={name: round(getattr(self, name) * share) for name in unset})


class TableTask(Task):
    Data = TableData
    Options = TableOptions
    Pool = TablePool
    sections = ("drift",)
    references: ClassVar = {
        LINEAR: {
            "name": "sklearn",
            "estimator": "lab.learners.sklearn.linear.LinearClassifier",
            "regressor": "lab.learners.sklearn.linear.LinearRegressor",
        }
    }

    def __init__(self, study: Study) -> None:
        self._seed, self._options = study.seed, TableOptions.parse(study.settings("task"), "task")
        self._table = table = load_table(
            TableData.parse(study.data, "data"),
            seed=study.seed,
            rows=max(study.size, default=None),
            shuffled=study.control == "shuffled",
        )
        self._options = self._options.for_classes(len(table.classes))
        request = self._options.metric or DEFAULTS[table.objective]
        self._metric = find_metric(request, table.objective, table.classes)
        check_labels(self._metric, table.train.y, table.test.y)
        self._refits = RefitRows(table.train, table.test, self._options.split) if study.model else None
        if self._options.split == "time" and table.train.time is None:
            raise InputError('task.split = "time" needs a time column: name it with --time.')
        self._layout = RowSampler(table.train, study.seed)
        available = self._layout.available
        self.default_size = max(available - min(available // 10, self._options.holdout_rows), MIN_SIZE)
        chosen = derive_rng(study.seed, "test pool").permutation(len(table.test.y))[: self._options.test_rows]
        test = table.test.take(np.sort(chosen))
        self._test = test.x, self._pool(test, TEST, by_day=True, consecutive=True)
        self._test[1].baselines()  # a metric that cannot score these rows stops here, before any fit
        self.understanding = Understanding(self._metric, list(table.notes), list(table.warnings), table.label)

    def sample(self, size: int, draw: int) -> TableSample:
        self._check_size(size)
        drawn = self._layout.draw(size, draw, self._options.holdout_rows)
        if self._options.split == "time" and self._layout.held_by == "days":
            # Eval rows then share no day with the fit rows. A row holdout would, and show a false overlap.
            drawn = replace(drawn, row_holdout=drawn.row_holdout[:0])
        rows = self._table.train.take(drawn.rows)
        self._check_rows(rows)
        shared = {}
        for part, chosen in ((ROW_HOLDOUT, drawn.row_holdout), (DAY_HOLDOUT, drawn.day_holdout)):
            if len(chosen):
                holdout = self._table.train.take(chosen)
                shared[part] = holdout.x, self._pool(holdout, part, by_day=part == DAY_HOLDOUT)
        whole = self._pool(rows, "sample", by_day=self._options.split == "time")
        sample = TableSample(
            self._table, rows, draw, self._options.split, whole, shared | {TEST: self._test}, self._refits
        )
        sample.notes = tuple(self._notes(drawn, rows, draw))
        sample.warnings = tuple(self._warnings(drawn, rows))
        return sample

    def _warnings(self, drawn: Draw, rows: Period) -> Iterator[str]:
        size, available = len(rows.y), self._layout.available
        if not drawn.disjoint:
            yield (
                f"Draws of size {format_size(size)} must overlap: there are {available:,} rows to draw "
                f"from, so two draws share about {size / available:.0%} of their rows and agree more than "
                "fresh samples would."
            )
        rare = int(min(rows.y.sum(), size - rows.y.sum()))
        if self._table.objective == "binary" and rare < FEW_OF_A_CLASS:
            dropped = " A repeat with none has no AUC, and is left out of the eval score." * (
                self._metric is AUC
            )
            advice = " --set task.split=stratified shares them out." * (self._options.split == "random")
            yield (
                f"At size {format_size(size)}, a repeat's eval rows hold about {rare / len(ROLES):g} of the "
                f"rarer class, which is few to select by.{dropped}{advice}"
            )

    def _pool(self, rows: Period, part: str, *, by_day: bool, consecutive: bool = False) -> TablePool:
        rng = derive_rng(self._seed, "units", part)
        units = assign_units(
            len(rows.y), rows.time if by_day else None, rows.group, consecutive, rng, rows.together
        )
        assert rows.row is not None
        return TablePool(self._metric, rows.y, *units, rows.row, self._table.classes, rows.weight)

    def _check_size(self, size: int) -> None:
        available, held_by = self._layout.available, self._layout.held_by
        after = f" once a fifth of its {held_by} is set aside" if held_by else ""
        if available < MIN_SIZE:
            raise InputError(
                f"Too few rows: the train period has {available}{after}, and a sample needs {MIN_SIZE}."
            )
        if size < MIN_SIZE:
            raise InputError(
                f"A size of {size} is too few rows for an 80-10-10 split; the smallest is {MIN_SIZE}."
            )
        if size > available:
            raise InputError(
                f"Size {format_size(size)} is beyond the data: the largest size is {available} (the "
                f"train period's {available:,} rows{after}). The studies `airline` and `synthetic` go "
                "to 1M and more."
            )

    def _check_rows(self, rows: Period) -> None:
        sample = f"The sample of {len(rows.y):,} rows"
        if np.ptp(rows.y) == 0:
            raise InputError(
                f"{sample} holds one class, or one value of the label, only. Use a larger --size."
            )
        if rows.together is not None and (count := len(np.unique(rows.together))) < len(ROLES):
            kind, advice = (
                ("sets of copies", "") if rows.group is None else ("groups", ", or a finer group column")
            )
            raise InputError(
                f"{sample} holds {count} {kind}, and an 80-10-10 split of whole {kind} needs {len(ROLES)}. "
                f"Use a larger --size{advice}."
            )

    def _notes(self, drawn: Draw, rows: Period, draw: int) -> list[str]:
        size, test = format_size(len(rows.y)), self._test[0]
        spare = f"{len(drawn.row_holdout):,} rows" if len(drawn.row_holdout) else "none"
        held = (
            f"{len(drawn.day_holdout):,} rows of whole {self._layout.held_by}"
            if self._layout.held_by
            else "none"
        )
        notes = [
            f"At size {size}, each cell also scores a row holdout ({spare}), "
            f"a day holdout ({held}) and the test pool ({len(test):,} rows)."
        ]
        unseen = {
            column.name: ~np.isnan(test[:, index]) & ~np.isin(test[:, index], np.unique(rows.x[:, index]))
            for index, column in enumerate(self._table.columns)
            if column.categories is not None
        }
        if unseen:
            worst = sorted(
                (name for name in unseen if unseen[name].any()), key=lambda name: -unseen[name].sum()
            )[:3]
            named = f" (most in {', '.join(worst)})" if worst else ""
            share = np.any(list(unseen.values()), axis=0).mean()
            notes.append(
                f"At size {size}, {share:.2%} of test rows hold a category unseen in draw {draw}{named}."
            )
        return notes
