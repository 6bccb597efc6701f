"""The entry point: from a run's finished cells to its findings, and the findings across samples."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import pandas as pd

from lab.analysis.draws import DrawFindings, compare_draws
from lab.analysis.evidence import Run
from lab.analysis.levers import Lever, data_lever
from lab.analysis.sample import SampleFindings
from lab.analysis.search import SearchFindings
from lab.core.metric import Metric
from lab.stats.estimate import Estimate, Missing
from lab.stats.reasons import Why

Sample = TypeVar("Sample", bound=SearchFindings, covariant=True)


@dataclass(frozen=True, eq=False)
class Findings(Generic[Sample]):
    study: str
    metric: Metric
    samples: Sequence[Sample]  # by size, then draw
    warnings: Sequence[str] = ()  # from whoever read the data, passed on as they are

    @property
    def main(self) -> Sample:
        """The sample that the verdict is about: the first draw of the largest size."""
        return next(sample for sample in self.samples if sample.size == self.samples[-1].size)

    @property
    def trials(self) -> pd.DataFrame:
        """trials.csv."""
        return pd.concat([sample.trials for sample in self.samples], ignore_index=True)

    @cached_property
    def draws(self) -> list[DrawFindings] | Missing:
        """For each size with several draws."""
        by_size = [list(draws) for _, draws in itertools.groupby(self.samples, lambda sample: sample.size)]
        compared = [compare_draws(draws) for draws in by_size if len(draws) > 1]
        return [*filter(None, compared)] or Missing(Why.NO_SHARED_TRIALS if compared else Why.ONE_DRAW)

    @cached_property
    def levers(self) -> list[Lever]:
        """Trials and repeats in the main sample, and data. Sizes are compared once they are equally far."""
        if not isinstance(self.main, SampleFindings) or not self.main.levers:
            return []
        samples = [sample for sample in self.samples if isinstance(sample, SampleFindings)]
        repeats = max(sample.repeats for sample in samples)
        level = [
            (s.evidence.size, s.test, s.picks) for s in samples if not s.unscored and s.repeats == repeats
        ]
        if len({size for size, _, _ in level}) > 1:
            return [*self.main.levers, data_lever(level)]
        reason = Why.UNEVEN_SIZES if samples[0].size != samples[-1].size else Why.ONE_SIZE
        return [*self.main.levers, Lever("data", Estimate.null(reason))]


RunFindings = Findings[SampleFindings]


def analyse(run: Run) -> RunFindings:
    metric = run.understanding.metric
    forward = bool(run.understanding.facts.get("walk_forward"))
    samples = [
        SampleFindings(each, metric, run.study.report, run.study.search, forward) for each in run.samples
    ]
    warnings = [*run.understanding.warnings, *(text for sample in run.samples for text in sample.warnings)]
    return Findings(run.study.name, metric, samples, warnings)
