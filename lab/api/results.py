"""The results of a study, read from its output folder."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from lab import lazy
from lab.analysis.evidence import Evidence, Fit, Fold
from lab.analysis.findings import RunFindings, analyse
from lab.analysis.selection import EvalData
from lab.api.history import find_run, folder_of
from lab.api.model import FOLDER, UnloadableError, assemble, describe, load_model, model_files
from lab.api.public import public
from lab.core.learner import Model
from lab.core.registry import TASKS
from lab.core.sizes import format_size, parse_size
from lab.core.task import EVAL, TEST
from lab.core.task import MODEL as REFITTED
from lab.errors import InputError, unknown
from lab.report.folder import MODEL, RUN_TABLES, save
from lab.report.page import Written
from lab.report.tables import csv
from lab.report.write import write_report
from lab.store.store import Store

SELECTED = "selected"


class Results:
    """A snapshot of one run of an output folder. Findings are computed when first asked for."""

    def __init__(self, folder: Path, run: int | None = None, trust: str | Sequence[str] = ()) -> None:
        self.folder, self._number, self._trust = folder, run, trust
        self.refit: Callable[[], list[Model]] | None = None  # in the run's own process: the members afresh
        self.run = find_run(Store(folder), run)

    @cached_property
    def findings(self) -> RunFindings:
        return analyse(self.run)

    @cached_property
    def _report(self) -> Written:
        with threadpool_limits(1, "blas"):  # the products are small, so threads only wait for each other
            return write_report(self.run, self.findings, None, folder=self.folder, number=self._number)

    def write_report(self, *, interim: bool = False) -> Written:
        """Write report.html, trials.csv, summary.json and, unless `interim`, the figures and tables."""
        # An interim report is written beside running cells, whose limit it must not lift.
        with nullcontext() if interim else threadpool_limits(1, "blas"):
            self._report = write_report(
                self.run, self.findings, self.folder, interim=interim, number=self._number
            )
        if not interim:
            self._write_tables()
        return self._report

    def _write_tables(self) -> None:
        files = {
            f"{name}.csv": csv(
                frame.reset_index(drop=not any(frame.index.names)), self.run.understanding.label
            ).encode()
            for name, frame in self._run_tables.items()
        }
        save(self.folder, files, prune=True, kind=RUN_TABLES)

    def write_model(self) -> None:
        """Write model/. A study without one removes an earlier run's; a run that lacks its own does not."""
        if self.run.study.model or (self.folder / FOLDER).is_dir():
            files = model_files(self.run) if self.run.study.model else {}
            save(
                self.folder,
                {f"{FOLDER}/{name}": data for name, data in files.items()},
                prune=True,
                kind=MODEL,
            )

    @cached_property
    @public
    def model(self) -> Any:
        """The selected recipe, refitted on all rows. That of a table has `predict` and `predict_proba`."""
        try:
            return load_model(model_files(self.run), self._trust)
        except UnloadableError:
            if not self.refit:
                raise
        return assemble(describe(self.run), self.refit())

    @cached_property
    def _run_tables(self) -> dict[str, pd.DataFrame]:
        makers = TASKS[self.run.study.task["name"]].tables
        frames = {name: lazy.load(path)(self.run, self.findings) for name, path in makers.items()}
        return {name: frame for name, frame in frames.items() if frame is not None}

    def __getattr__(self, name: str) -> Any:
        """The tables that the task offers, such as a market's `positions`, `trades` and `returns`."""
        if name in dir(type(self)):  # a property failed, so let its own error show
            return object.__getattribute__(self, name)
        if "run" not in vars(self) or name not in TASKS[self.run.study.task["name"]].tables:
            raise AttributeError(f"The results of this kind of study have no '{name}'.")
        if name not in self._run_tables:
            raise InputError(f"This run has no table of {name}.")
        return self._run_tables[name]

    @property
    def trials(self) -> pd.DataFrame:
        """As in trials.csv."""
        return self.findings.trials

    @property
    def summary(self) -> dict[str, Any]:
        """As in summary.json."""
        return self._report.summary

    @property
    def verdict(self) -> list[str]:
        """The parts of the verdict, as the terminal prints them."""
        return self._report.verdict

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The report's tables, by their names in tables/."""
        return self._report.tables

    def __repr__(self) -> str:
        return f"<Results in {self.folder}: {self._report.headline}>"

    def _repr_html_(self) -> str:
        return self._report.card

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each cell: its single-model score on each part, its seconds and its diagnostics."""
        return pd.DataFrame(
            {
                "size": sample.size,
                "draw": sample.draw,
                "fold": number,
                "trial": trial.number,
                "repeat": repeat,
            }
            | fit.scores
            | {"seconds": fit.seconds}
            | fit.diagnostics
            for sample in self.run.samples
            for number, fold in enumerate(filter(None, [*sample.folds, sample.final]))
            for trial, fits in zip(fold.trials, fold.fits, strict=True)
            for repeat, fit in enumerate(fits)
        )

    def outputs(
        self,
        trial: int | str,
        part: str = TEST,
        *,
        repeat: int | None = None,
        size: Any = None,
        draw: int = 0,
    ) -> pd.DataFrame:
        """What a trial said for each row of a part, fold after fold.

        Args:
            trial: Its number, as in trials.csv; "selected", for each fold's own winner; or "model", for the
                refitted model on the test rows. These two are behind `selected.test` and `model.test`.
            part: eval, row_holdout, day_holdout or test.
            repeat: One repeat's model. By default their average or, for eval, every repeat's own rows.
            size: Of a sweep; by default the largest.
            draw: Which sample of that size.
        """
        sample = self._sample(size, draw)
        folds, trial = sample.folds, SELECTED if trial == REFITTED and not sample.refitted else trial
        if trial == REFITTED:
            if not all(REFITTED in fold.references for fold in folds):
                raise InputError("This sample has no refitted model. Run the study with --set model=1.")
            folds = [fold.references[REFITTED] for fold in folds]
        elif isinstance(trial, str) and trial != SELECTED:
            raise unknown("trial", trial, (SELECTED, REFITTED))
        if part not in folds[0].scores:
            raise unknown("part", part, folds[0].scores)
        frames = []
        for number, fold in enumerate(folds):
            fits = self._fits(fold, trial)
            marks = {"fold": number} if len(folds) > 1 else {}
            if repeat is not None:
                frames += [
                    _frame(fit, part, fit.output(part), marks) for at, fit in enumerate(fits) if at == repeat
                ]
            elif part == EVAL:
                frames += [
                    _frame(fit, part, fit.output(part), marks | {"repeat": at}) for at, fit in enumerate(fits)
                ]
            elif fits:
                total = sum(fit.output(part).astype(np.float64) for fit in fits)
                frames += [_frame(fits[0], part, np.divide(total, len(fits)), marks)]
        if not frames:
            raise InputError(
                f"There is no such cell: trials run to {folds[0].trials[-1].number}, "
                f"repeats to {folds[0].repeats - 1}."
            )
        return pd.concat(frames, ignore_index=True)

    def _fits(self, fold: Fold, trial: int | str) -> list[Fit]:
        if trial == REFITTED:
            return [fits[0] for fits in fold.fits]
        if trial == SELECTED:
            order = EvalData.of(fold, self.run.understanding.metric.sign).order
            return fold.fits[order[0]] if len(order) else []
        return next(
            (fits for each, fits in zip(fold.trials, fold.fits, strict=True) if each.number == trial), []
        )

    def _sample(self, size: Any, draw: int) -> Evidence:
        wanted = self.run.samples[-1].size if size is None else parse_size(size)
        for sample in self.run.samples:
            if (sample.size, sample.draw) == (wanted, draw):
                return sample
        raise InputError(f"The run has no sample of size {format_size(wanted)} and draw {draw}.")


def _frame(fit: Fit, part: str, output: np.ndarray, marks: dict[str, int]) -> pd.DataFrame:
    names = ["output"] if output.shape[1] == 1 else [f"output_{at}" for at in range(output.shape[1])]
    return pd.DataFrame(fit.pool(part).describe() | dict(zip(names, output.T, strict=True)) | marks)


@public
def load(folder: str | Path, run: int | None = None, *, trust: str | Sequence[str] = ()) -> Results:
    """The results in an output folder. It fits nothing, needs no data file and runs no code from the folder.

    Args:
        folder: An output folder of `lab.run`.
        run: A number from `lab.runs`, counted from 1. By default the latest run.
        trust: Modules of your own that `results.model` may import.
    """
    return Results(folder_of(folder), run, trust)
