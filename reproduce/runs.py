"""The reference runs: what each is called in results/, and the options of `lab.run` that make it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lab.api.request import Request

# Public files that may not be redistributed, by their place in the data folder.
BITCOIN = "crypto/Coinbase_BTCUSD_1h.csv"
APPLE, CPI, FUND = "equities/AAPL.csv", "equities/CPIAUCNS.csv", "equities/IVV-nav.csv"
HISTDATA = [
    f"forex/HISTDATA_COM_ASCII_{pair}_M1{year}.zip"
    for pair in ("EURUSD", "GBPUSD", "USDCHF")
    for year in (2018, 2019)
]
FXCM = [f"forex/fxcm-gbpusd-m1-{side}-2012.csv.zip" for side in ("bid", "ask")]
NATIONAL = {"data.source": None, "title": "GBM tuning on US flights"}


@dataclass(frozen=True)
class Reference:
    name: str
    study: str
    about: str
    options: dict[str, Any]
    files: list[str] = field(default_factory=list)
    test_file: str | None = None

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
        return Request(self.study, **self.arguments(lambda file: Path(file).name)).command()

    def arguments(self, place: Callable[[str], Any]) -> dict[str, Any]:
        """For `lab.run`, with each file where `place` says."""
        files = {
            "data": [*map(place, self.files)] or None,
            "test_data": self.test_file and place(self.test_file),
        }
        return self.options | files


REFERENCES = [
    Reference("flights-10k", "flights", "the full protocol at 10K", {"size": "10K", "full": True}),
    Reference("flights-100k", "flights", "100 trials at 100K", {"size": "100K", "trials": 100, "repeats": 3}),
    Reference(
        "flights-1000-trials", "flights", "a long search", {"size": "10K", "trials": 1000, "repeats": 2}
    ),
    Reference(
        "flights-sizes", "flights", "the size sweep", {"size": "10K,30K,100K", "trials": 100, "repeats": 3}
    ),
    Reference("flights-two-draws", "flights", "two train samples", {"size": "10K", "draws": 2, "full": True}),
    Reference(
        "flights-original",
        "flights-original",
        "the source's protocol, without row subsampling",
        {"size": "10K", "full": True},
    ),
    Reference(
        "flights-national",
        "flights-original",
        "the same on flights from all of the US",
        {"size": "10K", "full": True, "target": "dep_delayed_15min", "set": NATIONAL},
        ["airline/national-2005-2006.csv.gz"],
        "airline/national-2007.csv.gz",
    ),
    Reference("synthetic-1m", "synthetic", "a million rows", {"size": "1M", "trials": 5, "repeats": 1}),
    Reference(
        "quartile-bands-published",
        "quartile-bands-published",
        "the source's policies on iShares' IVV",
        {"full": True},
        [FUND],
    ),
    Reference("quartile-bands", "quartile-bands", "a search of policies on IVV", {"full": True}, [FUND]),
    Reference(
        "agent-vote",
        "agent-vote",
        "Apple after inflation, on the source's dates",
        {
            "full": True,
            "folds": 1,
            "set": {
                "data.start": "2010",
                "data.end": "2024-02",
                "task.train_end": "2019-12-31",
                "task.test_start": "2021-01-01",
            },
        },
        [APPLE, CPI],
    ),
    Reference(
        "ppo-remedies",
        "ppo-remedies",
        "hourly bitcoin, with the tutorial's better agent added",
        {
            "repeats": 20,
            "folds": 1,
            "set": {"named.tutorial-best": {"width": 128, "features": 13, "patience": 5}},
        },
        [BITCOIN],
    ),
    Reference(
        "ppo",
        "ppo",
        "a search of agents on hourly bitcoin",
        {"trials": 100, "repeats": 5, "folds": 1, "race": False, "set": {"model": 0}},
        [BITCOIN],
    ),
    Reference("forex-transformer", "forex-transformer", "three pairs, bid only", {"full": True}, HISTDATA),
    Reference("forex-bid-ask", "forex-transformer", "one pair with its real spread", {}, FXCM),
]
