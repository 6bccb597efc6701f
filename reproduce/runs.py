"""The reference runs: what each is called in results/, and the options of `lab.run` that make it."""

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


@dataclass(frozen=True)
class Reference:
    name: str
    study: str
    about: str
    options: dict[str, Any]
    files: list[str] = field(default_factory=list)

    @property
    def store(self) -> str:
        """Runs on built-in data share their study's store, and so reuse each other's cells."""
        return self.name if self.files else self.study

    @property
    def command(self) -> str:
        """As it would be typed in the folder that holds the files."""
        names = [Path(file).name for file in self.files]
        return Request(self.study, data=names or None, **self.options).command()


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
        "the source's protocol, without bagging",
        {"size": "10K", "full": True},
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
        {"repeats": 20, "set": {"named.tutorial-best": {"width": 128, "features": 13, "patience": 5}}},
        [BITCOIN],
    ),
    Reference("ppo", "ppo", "a search of agents on hourly bitcoin", {"trials": 100, "repeats": 5}, [BITCOIN]),
    Reference("forex-transformer", "forex-transformer", "three pairs, bid only", {"full": True}, HISTDATA),
    Reference("forex-bid-ask", "forex-transformer", "one pair with its real spread", {}, FXCM),
]
