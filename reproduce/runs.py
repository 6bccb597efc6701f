"""The reference runs: what each is called in results/, and the options of `lab.run` that make it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

import lab
from lab.api.request import Request
from lab.api.results import Results
from lab.data.sources.flights import LATE_MINUTES
from reproduce import suite

# Public files that may not be redistributed, by their place in the data folder.
FUND = "equities/IVV-nav.csv"
HISTDATA = [
    f"forex/HISTDATA_COM_ASCII_{pair}_M1{year}.zip"
    for pair in ("EURUSD", "GBPUSD", "USDCHF")
    for year in (2018, 2019)
]
FXCM = [f"forex/fxcm-gbpusd-m1-{side}-2012.csv.zip" for side in ("bid", "ask")]
NATIONAL = {"data.source": None, "title": "GBM tuning on US flights"}
US_2001 = NATIONAL | {
    "data.test_start": "2001-05-01",
    "data.categorical": ["DayofMonth", "DayOfWeek"],
    "task.split": "random",
    "references": [],
}
SHORT = {"trials": 100, "repeats": 5}
STOCKS = {"data.source": "stocks", "task.test_start": "2003-01-01"}
PLANTED = {"data.source": "planted", "data.bars": 60_000, "task.test_share": 0.9}
REMEDIES = {"named.tutorial-best": {"width": 128, "features": 13, "patience": 5}, "learner.test_curve": False}


def as_flights(path: Path) -> pd.DataFrame:
    """The columns of the source's task, but for the carrier, which the file lacks, and the month."""
    flights = pd.read_parquet(path)
    clock = flights["date"].dt
    made = {
        "Date": clock.normalize(),
        "Late": (flights["delay"] >= LATE_MINUTES).astype(int),
        "DayofMonth": clock.day,
        "DayOfWeek": clock.day_of_week + 1,
        "DepTime": 100 * clock.hour + clock.minute,
    }
    return flights[["origin", "destination", "distance"]].assign(**made)


@dataclass(frozen=True)
class Reference:
    name: str
    study: str
    about: str
    options: dict[str, Any]
    files: list[str] = field(default_factory=list)
    test_file: str | None = None
    prepare: Callable[[Path], pd.DataFrame] | None = None  # turns a file into the table that is studied

    @property
    def needs(self) -> list[str]:
        return [*self.files, *filter(None, [self.test_file])]

    @property
    def store(self) -> str:
        """Runs on built-in data share their study's store, and so reuse each other's cells."""
        return self.name if self.files else self.study

    @property
    def command(self) -> str:
        """As it would be typed in the folder that holds the files."""
        return Request(self.study, **self.arguments(self._name)).command()

    def run(self, data: Path, stores: Path, jobs: int | None) -> Results:
        """Fit what its store in `stores` lacks, on the files in `data`."""
        place = data.joinpath
        if self.prepare:
            stores.mkdir(parents=True, exist_ok=True)
            for file in self.needs:
                self.prepare(data / file).to_parquet(stores / self._name(file))
            place = lambda file: stores / self._name(file)  # noqa: E731
        return lab.run(self.study, out=stores / self.store, jobs=jobs, report=False, **self.arguments(place))

    def _name(self, file: str) -> str:
        return "prepared-" * bool(self.prepare) + Path(file).name

    def arguments(self, place: Callable[[str], Any]) -> dict[str, Any]:
        """For `lab.run`, with each file where `place` says."""
        files = {
            "data": [*map(place, self.files)] or None,
            "test_data": self.test_file and place(self.test_file),
        }
        return self.options | files


REFERENCES = [
    Reference("flights-10k", "flights", "a search at 10K", {"size": "10K", "trials": 100, "repeats": 10}),
    Reference("flights-100k", "flights", "`make experiment SIZE=100K`", {"size": "100K"}),
    Reference("flights-sizes", "flights", "the size sweep", {"size": "10K,100K", "trials": 50, "repeats": 1}),
    Reference(
        "flights-1000-trials", "flights", "a long search", {"size": "10K", "trials": 1000, "repeats": 1}
    ),
    Reference("flights-two-draws", "flights", "two train samples", {"size": "10K", "draws": 2, **SHORT}),
    Reference(
        "flights-original",
        "flights-original",
        "the source's protocol, without row subsampling",
        {"size": "10K", **SHORT},
    ),
    Reference(
        "flights-national",
        "flights-original",
        "the same, in full, on flights from all of the US",
        {"size": "10K", "full": True, "target": "dep_delayed_15min", "set": NATIONAL},
        ["airline/national-2005-2006.csv.gz"],
        "airline/national-2007.csv.gz",
    ),
    Reference(
        "flights-1m",
        "flights",
        "up to a million US flights of 2001",
        {"size": "10K,100K,1M", "trials": 12, "repeats": 1, "target": "Late", "time": "Date", "set": US_2001},
        ["airline/bts-2001-first-half.parquet"],
        prepare=as_flights,
    ),
    Reference("ppo", "ppo", "a search of agents on 20 stocks", {"folds": 3, "set": STOCKS}),
    Reference(
        "ppo-remedies",
        "ppo-remedies",
        "the remedies on 20 stocks",
        {"size": 2_500, "repeats": 6, "folds": 3, "set": STOCKS | REMEDIES | {"task.block": 100}},
    ),
    Reference(
        "ppo-remedies-planted",
        "ppo-remedies",
        "the remedies on a synthetic market with an edge",
        {"repeats": 12, "set": PLANTED | REMEDIES},
    ),
    Reference(
        "agent-vote", "agent-vote", "the votes on 20 stocks", {"repeats": 5, "folds": 3, "set": STOCKS}
    ),
    Reference(
        "quartile-bands-rule",
        "quartile-bands-rule",
        "the source's policies on 20 stocks",
        {"folds": 3, "set": STOCKS},
    ),
    Reference(
        "quartile-bands-published",
        "quartile-bands-published",
        "the source's episodes on iShares' IVV",
        {"full": True},
        [FUND],
    ),
    Reference("quartile-bands", "quartile-bands", "a search of policies on IVV", {}, [FUND]),
    Reference(
        "forex-transformer",
        "forex-transformer",
        "three pairs, bid only",
        {"full": True, "repeats": 5},
        HISTDATA,
    ),
    Reference("forex-bid-ask", "forex-transformer", "one pair with its real spread", {}, FXCM),
]
NAMES = [*(reference.name for reference in REFERENCES), suite.NAME]
