"""The table task: its settings, and the samples that it draws."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from lab.core.keys import derive_rng, derive_seed
from lab.core.metric import find_metric
from lab.core.settings import Settings
from lab.core.sizes import Size, format_size
from lab.core.study import Study
from lab.core.task import DAY_HOLDOUT, LINEAR, ROW_HOLDOUT, TEST, Sample, Task, Understanding
from lab.data.labelled.coding import Coding
from lab.data.labelled.label import FewNumbersError
from lab.data.labelled.periods import first_times
from lab.data.labelled.remarks import Remarks
from lab.data.sources import TableData, load_table
from lab.data.table import Period, Table
from lab.errors import InputError
from lab.tables.folds import Fold, make_folds
from lab.tables.layout import Draw, RowSampler
from lab.tables.metrics import AUC, DEFAULTS, check_labels
from lab.tables.moved import moved_columns
from lab.tables.pool import TablePool
from lab.tables.refits import RefitRows
from lab.tables.sample import TableSample
from lab.tables.splits import MIN_TENTHS, ROLES, SplitKind, Splitter, tenths
from lab.tables.timing import Timing
from lab.tables.units import Units, day_units, pool_units, row_units

MIN_SIZE = 50
FULL_CLASSES = 5
SPARES_HOLDOUTS = 1_000  # the train rows from which a fold that walks forward can afford them
FEW_OF_A_CLASS = 50  # in a sample; its eval rows then have fewer than five, and sometimes none


class TableOptions(Settings):
    """How a table is split and scored.

    Attributes:
        metric: The score that selects. By default it is AUC for two classes, log loss for more, and RMSE for
            a number.
        split: How a repeat splits the sample 80-10-10. By default it is a way that does not leak.
        holdout_rows: The most rows in the two holdouts together. The day holdout takes up to half.
        test_rows: The most rows in the test pool, which are drawn at random from the test period.
    """

    metric: Any = None
    split: SplitKind | None = None
    holdout_rows: Size = 100_000
    test_rows: Size = 200_000

    def for_classes(self, classes: int) -> Self:
        """A cell stores a number for each row and class, so the default rows fall as the classes grow."""
        share = min(1, FULL_CLASSES / max(classes, 1))
        unset = {"holdout_rows", "test_rows"} - self.model_fields_set
        return self.model_copy(update={name: round(getattr(self, name) * share) for name in unset})


def _load(data: TableData, study: Study, metric: Any) -> Table:
    """A metric that suits only classes, or only amounts, settles what a few whole numbers are."""
    rows, shuffled = max(study.size, default=None), study.control == "shuffled"
    try:
        return load_table(data, seed=study.seed, rows=rows, shuffled=shuffled)
    except FewNumbersError:
        suited = []
        for objective in ("multiclass", "regression") if metric else ():
            with suppress(InputError):
                find_metric(metric, objective)
                suited.append(objective)
        if len(suited) != 1:
            raise
    return _load(data.model_copy(update={"objective": suited[0]}), study, metric)


class TableTask(Task):
    Data = TableData
    Options = TableOptions
    Pool = TablePool
    predictor = "lab.tables.predictor:TablePredictor"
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
        data = TableData.parse(study.data, "data")
        self._table = table = _load(data, study, self._options.metric)
        self._options = self._options.for_classes(len(table.classes))
        request = self._options.metric or DEFAULTS[table.objective]
        self._metric = find_metric(request, table.objective, table.classes)
        check_labels(self._metric, table.train.y, table.test.y)
        self._timing = timing = Timing.of(table, data)
        remarks = Remarks(list(table.notes), list(table.warnings))
        if table.train.time is not None:
            remarks.notes.append(timing.describe(table.train.time))
        self._folds = folds = make_folds(table, data, study, timing, remarks)
        self._splitter = self._choose_splitter(study, own=data.source is None)
        remarks.notes += self._splitter.notes(table.train)
        remarks.warnings += self._splitter.warnings(folds[0].train)
        self._refits = [self._refit_rows(fold) if study.model else None for fold in folds]

        # A random fold's test rows are a holdout already, and the last search reports no gap.
        walks = len(folds) > 1 and table.train.time is not None
        hold = len(folds) == 1 or (walks and len(folds[0].train.y) >= SPARES_HOLDOUTS)
        self._layouts, self._sizes = [], []
        for fold in folds:
            spares = hold and fold.test is not None
            self._layouts.append(layout := RowSampler(fold.train, study.seed, self._splitter, spares))
            spares &= layout.has_row_holdout or timing.new_groups
            spare = min(layout.available // 10, self._options.holdout_rows) if spares else 0
            self._sizes.append(max(layout.available - spare, MIN_SIZE))
        self.default_size = self._sizes[0]

        tests = [fold.test for fold in folds if fold.test is not None]
        most = max(1, self._options.test_rows // len(tests))
        orders = [derive_rng(study.seed, "test pool").permutation(len(test.y)) for test in tests]
        tests = [test.take(np.sort(order[:most])) for test, order in zip(tests, orders, strict=True)]
        test = Period.join(tests)
        units = self._units(test, TEST)
        self._tests = self._pools(tests, units)
        # A metric that cannot score these rows stops here, before any fit.
        TablePool.join([pool for _, pool in self._tests]).baselines()
        facts: dict[str, Any] = {"walk_forward": walks}
        if walks or len(folds) == 1:
            facts["moved"] = moved_columns(table.columns, folds[0].train.x, test.x)
        if units.in_time:
            assert test.time is not None
            facts["test_blocks"] = first_times(test.time, units.unit)
        self.understanding = Understanding(self._metric, remarks.notes, remarks.warnings, table.label, facts)
        if study.model:
            self.understanding.coding = Coding.of(table).model_dump(mode="json")

    def _choose_splitter(self, study: Study, *, own: bool) -> Splitter:
        kind, timing, train = self._options.split, self._timing, self._folds[0].train
        if kind is None:
            kind = "stratified" if own and self._table.classes else "random"
            # Groups that will be scored again are split by time, as the test period is.
            known = train.group is not None and not timing.new_groups
            leaks = known or (timing.same_day if train.group is not None else timing.dependent)
            if own and train.time is not None and leaks:
                kind = "blocks" if tenths(timing.steps(train.time)).max() + 1 >= MIN_TENTHS else kind
        elif kind in ("blocks", "time") and train.time is None:
            raise InputError(f'task.split = "{kind}" needs a time column: name it with --time.')
        rotates = study.splits == "shared" and (own or kind == "blocks")
        return Splitter(kind, timing, derive_seed(study.seed, "repeats") if rotates else None)

    def _refit_rows(self, fold: Fold) -> RefitRows:
        rest = [rows for rows in (fold.purged, fold.test) if rows is not None and len(self._folds) == 1]
        train, other = fold.train, Period.join(rest) if rest else None
        if not self._splitter.in_time:
            return RefitRows(train, other, self._splitter.kind)
        if not self._timing.new_groups:
            train = replace(train, group=None, together=None)
            other = other and replace(other, group=None, together=None)
        return RefitRows(train, other, "time")

    def sample(self, size: int, draw: int) -> Sample:
        return self.folds(size, draw)[0]

    def folds(self, size: int, draw: int) -> list[Sample]:
        """`size` is the first fold's, and the others take the same share of their rows."""
        draws = []
        for layout, usual in zip(self._layouts, self._sizes, strict=True):
            self._check_size(own := size * usual // self.default_size, layout)
            draws.append(layout.draw(own, draw, self._options.holdout_rows // len(self._tests)))
        shared: list[dict[str, tuple[np.ndarray, TablePool]]] = [{} for _ in draws]
        for part in (ROW_HOLDOUT, DAY_HOLDOUT):
            chosen = [getattr(drawn, part) for drawn in draws[: len(self._tests)]]
            if all(map(len, chosen)):
                held = [fold.train.take(rows) for fold, rows in zip(self._folds, chosen, strict=False)]
                units = self._units(Period.join(held), part)
                for parts, pool in zip(shared, self._pools(held, units), strict=False):
                    parts[part] = pool
        for parts, pool in zip(shared, self._tests, strict=False):
            parts[TEST] = pool
        samples: list[Sample] = []
        for at, (fold, drawn, parts) in enumerate(zip(self._folds, draws, shared, strict=True)):
            rows = fold.train.take(drawn.rows)
            self._check_rows(rows)
            _, whole = self._pools([rows], self._units(rows, "sample"))[0]
            sample = TableSample(self._table, rows, draw, self._splitter, whole, parts, self._refits[at])
            sample.fold, sample.final = at, fold.test is None
            if not at:
                sample.notes = tuple(self._notes(parts, rows, draw))
                sample.warnings = tuple(self._warnings(drawn, rows))
            samples.append(sample)
        return samples

    def _units(self, rows: Period, part: str) -> Units:
        rng, timing = derive_rng(self._seed, "units", part), self._timing
        days = part == DAY_HOLDOUT and self._layouts[0].held_by == "days"
        if part == TEST or (days and timing.guarded):
            return pool_units(rows, timing, rng)
        if days or (part == "sample" and self._splitter.in_time):
            return day_units(rows, timing, rng)
        if part == ROW_HOLDOUT and len(self._folds) > 1 and rows.together is None:
            rows = replace(rows, together=rows.row)  # several folds may hold one row out
        return row_units(rows, rng)

    def _pools(self, periods: list[Period], units: Units) -> list[tuple[np.ndarray, TablePool]]:
        """Each period's features and pool. `units` are those of all their rows, end to end."""
        found = []
        ends = np.cumsum([len(rows.y) for rows in periods])
        for rows, unit in zip(periods, np.split(units.unit, ends[:-1]), strict=True):
            assert rows.row is not None
            named = unit, units.count, units.name, rows.row, self._table.classes
            found.append((rows.x, TablePool(self._metric, rows.y, *named, rows.weight, units.independent)))
        return found

    def _warnings(self, drawn: Draw, rows: Period) -> Iterator[str]:
        size, available = len(rows.y), self._layouts[0].available
        if not drawn.disjoint:
            yield (
                f"Draws of size {format_size(size)} must overlap: there are {available:,} rows to draw "
                f"from, so two draws share about {size / available:.0%} of their rows and agree more than "
                "fresh samples would."
            )
        if self._table.objective == "regression":
            return
        counts = np.bincount(rows.y.astype(np.intp), minlength=max(len(self._table.classes), 2))
        if (rare := int(counts.min())) < FEW_OF_A_CLASS:
            dropped = " A repeat with none has no AUC, and is left out of the eval score." * (
                self._metric is AUC and len(counts) == 2
            )
            advice = " --set task.split=stratified shares them out." * (self._splitter.kind == "random")
            yield (
                f"At size {format_size(size)}, a repeat's eval rows hold about {rare / len(ROLES):g} of the "
                f"{'rarer' if len(counts) == 2 else 'rarest'} class, which is few to select by."
                f"{dropped}{advice}"
            )

    def _check_size(self, size: int, layout: RowSampler) -> None:
        available, held_by = layout.available, layout.held_by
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
        whole = self._splitter.kept_whole(rows)
        if whole is not None and (count := len(np.unique(whole))) < len(ROLES):
            kind, advice = (
                ("sets of copies", "") if rows.group is None else ("groups", ", or a finer group column")
            )
            raise InputError(
                f"{sample} holds {count} {kind}, and an 80-10-10 split of whole {kind} needs {len(ROLES)}. "
                f"Use a larger --size{advice}."
            )

    def _notes(self, parts: dict[str, tuple[np.ndarray, TablePool]], rows: Period, draw: int) -> list[str]:
        size, test = format_size(len(rows.y)), parts[TEST][0]
        kinds = ((ROW_HOLDOUT, "random rows"), (DAY_HOLDOUT, f"rows of whole {self._layouts[0].held_by}"))
        aside = " and ".join(f"{len(parts[part][0]):,} {kind}" for part, kind in kinds if part in parts)
        search = "The search" if len(self._folds) == 1 else "The first fold"
        notes = [
            f"{search} trains and validates on {size} rows, and tests on {len(test):,} others."
            + f" It sets aside {aside} to explain any gap." * bool(aside)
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
