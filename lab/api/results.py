"""The results of a study, read from its output folder."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from lab.analysis.analyse import analyse
from lab.analysis.evidence import Evidence
from lab.analysis.findings import Findings
from lab.api.stored import read_run
from lab.core.sizes import format_size, parse_size
from lab.core.task import EVAL, TEST
from lab.errors import InputError, unknown
from lab.report.page import Written
from lab.report.write import write_report
from lab.store.store import FILE_NAME, Store


class Results:
    """A snapshot of the folder's latest run. Findings are computed when first asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.run = read_run(Store(folder))

    @cached_property
    def findings(self) -> Findings:
        return analyse(self.run)

    @cached_property
    def _report(self) -> Written:
        return write_report(self.run, self.findings, None)

    def write_report(self, *, interim: bool = False) -> Written:
        """Write report.html, trials.csv, summary.json and, unless `interim`, the figures and tables."""
        self._report = write_report(self.run, self.findings, self.folder, interim=interim)
        return self._report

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
        return self._report.verdict

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The report's tables, by their names in tables/."""
        return self._report.tables

    def __repr__(self) -> str:
        return f"<Results in {self.folder}: {self.findings.headline}>"

    def _repr_html_(self) -> str:
        return self._report.card

    @cached_property
    def cells(self) -> pd.DataFrame:
        """A row for each cell: its single-model score on each part, its seconds and its diagnostics."""
        return pd.DataFrame(
            {"size": sample.size, "draw": sample.draw, "trial": trial.number, "repeat": repeat}
            | {part: scores[index, repeat] for part, scores in sample.scores.items()}
            | {"seconds": sample.seconds[index, repeat]}
            | sample.diagnostics[index][repeat]
            for sample in self.run.samples
            for index, trial in enumerate(sample.trials)
            for repeat in range(sample.repeats)
        )

    def outputs(
        self, trial: int, part: str = TEST, *, repeat: int | None = None, size: Any = None, draw: int = 0
    ) -> pd.DataFrame:
        """What a trial said for each row of a part: one repeat's model, or by default their average.

        Eval rows differ between repeats, so they come stacked, with a `repeat` column.
        """
        sample = self._sample(size, draw)
        numbers = [item.number for item in sample.trials]
        if part not in sample.scores:
            raise unknown("part", part, sample.scores)
        if trial not in numbers or repeat not in (None, *range(sample.repeats)):
            raise InputError(
                f"There is no such cell: trials run to {numbers[-1]}, repeats to {sample.repeats - 1}."
            )
        if part == EVAL and repeat is None:
            frames = (
                self.outputs(trial, part, repeat=each, size=size, draw=draw) for each in range(sample.repeats)
            )
            return pd.concat(
                [frame.assign(repeat=each) for each, frame in enumerate(frames)], ignore_index=True
            )
        index = sample.position(trial)
        output = sample.bagged(part, index) if repeat is None else sample.output(part, index, repeat)
        names = (
            ["output"] if output.shape[1] == 1 else [f"output_{column}" for column in range(output.shape[1])]
        )
        return pd.DataFrame(
            sample.pool(part, index, repeat or 0).describe() | dict(zip(names, output.T, strict=True))
        )

    def _sample(self, size: Any, draw: int) -> Evidence:
        wanted = self.run.samples[-1].size if size is None else parse_size(size)
        for sample in self.run.samples:
            if (sample.size, sample.draw) == (wanted, draw):
                return sample
        raise InputError(f"The run has no sample of size {format_size(wanted)} and draw {draw}.")


def load(folder: str | Path) -> Results:
    """The results in an output folder. It fits nothing and needs no data file."""
    path = Path(folder).expanduser()
    return Results(path.parent if path.name == FILE_NAME else path)
