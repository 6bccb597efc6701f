"""Figures read back from a folder of results/."""

import json
import math
from functools import cached_property, reduce
from pathlib import Path
from typing import Any

import pandas as pd

from lab.report.folder import SUMMARY, TRIALS
from lab.stats.estimate import Estimate, Student
from reproduce import suite


def less(first: Estimate, second: Estimate) -> Estimate:
    """The difference of two figures with intervals, taken as independent (Zou and Donner 2008)."""
    value = first.number - second.number
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return Estimate(value)
    down = math.hypot(first.number - first.low, second.high - second.number)
    up = math.hypot(first.high - first.number, second.number - second.low)
    return Estimate(value, value - down, value + up)


def figure(entry: dict[str, Any], name: str = "") -> Estimate:
    """From the keys value, low and high of summary.json, or from NAME, NAME_low and NAME_high."""
    keys = (name, f"{name}_low", f"{name}_high") if name else ("value", "low", "high")
    return Estimate(*map(entry.get, keys))


class Published:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
        self.samples = self.summary["samples"]

    @cached_property
    def _all_trials(self) -> pd.DataFrame:
        return pd.read_csv(self.folder / TRIALS)

    def trials(self, sample: int = 0) -> pd.DataFrame:
        entry, trials = self.samples[sample], self._all_trials
        return trials[(trials["size"] == entry["size"]) & (trials["draw"] == entry["draw"])]

    def mean(self, column: str, sample: int = 0) -> Estimate:
        """Over the trials."""
        return Student.of_sample(self.trials(sample)[column].to_numpy()).estimate()

    def at(self, path: str, sample: int = 0) -> Estimate:
        """A number of summary.json, such as `gap.drift`."""
        entry = self.samples[sample]
        return Estimate(reduce(dict.__getitem__, path.split("."), entry), *entry["intervals"].get(path, ()))

    def gap(self, sample: int = 0) -> Estimate:
        """The selected trial's eval score, as it was seen, less its test score."""
        seen = self.at("selected.eval", sample).number
        return less(Estimate(seen, seen, seen), self.at("selected.test", sample))

    def contrast(self, name: str) -> Estimate:
        return figure(self.summary["contrasts"][name])

    def effect(self, score: str, parameter: str, value: float, over: float, sample: int = 0) -> Estimate:
        """What one value of a parameter adds to a score, by least squares on all the parameters.

        The interval (HC3) covers the luck of the trials, and not that of the sample or the test period.
        """
        from statsmodels.formula.api import ols

        trials = self.trials(sample)
        others = [f"C({name})" for name in self.samples[sample]["selected"]["params"] if name != parameter]
        term = f"C({parameter}, Treatment({over}))"
        fitted = ols(f"{score} ~ {' + '.join([term, *others])}", trials).fit(cov_type="HC3", use_t=True)
        name = f"{term}[T.{value}]"
        return Estimate(fitted.params[name], *fitted.conf_int().loc[name])


class Suite:
    """The runs on the public tables. Its intervals take them as a sample of tables."""

    def __init__(self, folder: Path) -> None:
        self.rows = pd.read_csv(folder / suite.FILE)

    def of(self, column: str, size: int) -> pd.Series:
        return self.rows.set_index("table").query("size == @size")[column]

    def mean(self, column: str, size: int) -> Estimate:
        return Student.of_sample(self.of(column, size).to_numpy()).estimate()
