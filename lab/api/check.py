"""`lab check`: the flaws in price files, before any study."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import pandas as pd

from lab.api.public import public
from lab.data import quality
from lab.data.prices import Finding, PriceData, Prices
from lab.data.prices.clock import SECOND, stamp
from lab.data.prices.load import inspect_instruments
from lab.data.quality.listing import listing
from lab.data.read import Source
from lab.errors import InputError


@dataclass(frozen=True, eq=False)
class Checked:
    instruments: list[Prices]  # as a study would see them, less any rows that a study refuses
    found: list[Finding]

    @property
    def findings(self) -> pd.DataFrame:
        """One row for each kind of flaw in each instrument."""
        frame = pd.DataFrame(map(asdict, self.found), columns=[item.name for item in fields(Finding)])
        return frame.astype({"count": "Int64", "warning": bool, "value": float})

    @property
    def warnings(self) -> list[str]:
        return [str(finding) for finding in self.found if finding.warning]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        instruments = [
            {
                "name": prices.name,
                "bars": len(prices),
                "step_seconds": float(prices.step / SECOND),
                "first": stamp(prices.times[0]),
                "last": stamp(prices.times[-1]),
                "utc": prices.utc,
                "has_ask": prices.ask is not None,
                "notes": list(prices.notes),
            }
            for prices in self.instruments
        ]
        return {
            "instruments": instruments,
            "findings": list(map(asdict, self.found)),
            "warnings": self.warnings,
        }

    def lines(self) -> Iterator[tuple[str, str]]:
        """The findings in words, each line with its style in a terminal."""
        yield from listing(self.instruments, self.found)
        yield f"Findings: {len(self.found)}, of which warnings: {len(self.warnings)}.", "bold"

    def __repr__(self) -> str:
        return "\n".join(line for line, _ in self.lines())


@public
def check(files: Source | Sequence[Source], settings: Mapping[str, Any] | None = None) -> Checked:
    """Look for flaws in prices that would fake a profit.

    Args:
        files: Price files or DataFrames, of bars or ticks.
        settings: Keys of a study's [data] section, such as `target`.
    """
    sources = [files] if isinstance(files, str | os.PathLike | pd.DataFrame) else list(files)
    if not sources:
        raise InputError("Name at least one price file to check.")
    keys = {key.removeprefix("data."): value for key, value in (settings or {}).items()}
    instruments, indices = inspect_instruments(PriceData.parse(keys | {"files": sources}, "data"))
    found = [finding for prices in instruments for finding in quality.examine(prices)]
    # Nobody trades a price index, and inflation is predictable.
    found += [finding for index in indices for finding in (*index.repairs, *quality.gaps(index))]
    found += [finding for pair in quality.pairs(instruments) for finding in quality.compare(*pair)]
    return Checked(instruments + indices, found)
