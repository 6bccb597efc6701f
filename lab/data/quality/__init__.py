"""Checks for what would fake a profit. All are pure functions from prices to findings.

These findings are reported, and nothing is mended:

- Gaps are missing bars, apart from regular nights, weekends and daily bars' holidays. They are never a
  warning.
- A spike is a move of over 10 local deviations that the next bar undoes. Spikes are a warning if together
  they exceed half the typical move over the whole history.
- A jump is a close that changes by a factor of over 1.4 and stays, as in a crash or at a change of unit. It
  is a warning beyond a factor of 2.5.
- A stale run is 10 equal closes in a row, or 5 in daily bars. Copied bars are three or more in a row with
  the prices and volume of earlier ones. Either is a warning if it covers over 5% of the bars.
- Agreement is the correlation of two vendors' returns on one clock, with the distance between their prices.
  A correlation below 0.9 is a warning.

These are always warnings:

- Bid only: the file is from HistData or MetaTrader, or has a bid without its ask.
- False dip: without an ask, the price falls at one time of day (z above 4) and regains half within two
  hours, as a bid does when spreads widen at the rollover.
- Predictable returns: a return correlates beyond 0.10, with a robust z above 5, with one of the five before
  it or with the last bar's high and low.
- Clock offset: two series' returns match far better when one is shifted, by up to 26 hours.

The 0.10 is there because real prices are a little autocorrelated: about -0.04 in clean minute bars and
-0.08 in a daily index fund. With z above 5, an autocorrelation of 0.2 takes about 1,000 bars to show.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from lab.data.prices.bars import Finding, Prices
from lab.data.quality.flaws import copied_bars, gaps, spikes, stale_runs
from lab.data.quality.listing import describe_all
from lab.data.quality.patterns import bid_only, predictability
from lab.data.quality.vendors import compare

# Reading mends these, but unmended they would be a profit, so the verdict counts them.
TRAPS = ("crossed quotes", "repeated stamps", "repeated hour")
ALL_PAIRS = 8  # with more series than this, each is compared with the first and with its namesakes only


def examine(prices: Prices) -> list[Finding]:
    checks = (gaps, spikes, stale_runs, copied_bars, bid_only, predictability)
    return [*prices.repairs, *(finding for check in checks for finding in check(prices))]


def pairs(instruments: Sequence[Prices]) -> list[tuple[Prices, Prices]]:
    return [
        (first, second)
        for first, second in itertools.combinations(instruments, 2)
        if len(instruments) <= ALL_PAIRS or first is instruments[0] or first.symbol == second.symbol
    ]


def vet(instruments: Sequence[Prices], tested: Sequence[Prices] = ()) -> tuple[list[str], list[str]]:
    """A study's notes on its prices and its test data's, and the warnings for its verdict."""
    tested = [replace(prices, name=f"{prices.name} (test data)") for prices in tested]
    notes = describe_all(instruments) + describe_all(tested)
    findings: list[Finding] = []
    for prices in (*instruments, *tested):
        if not prices.label:  # what is planted in synthetic prices is no flaw
            findings += examine(prices)
    for first, second in pairs(instruments):
        if first.utc == second.utc:  # otherwise the clocks are known to differ
            findings += compare(first, second)
    for first, second in itertools.product(instruments, tested):
        if first.symbol == second.symbol or len(instruments) == 1:
            findings += compare(first, second)
    harmless = [finding for finding in findings if not finding.warning]
    notes += _counted([finding for finding in harmless if finding.count], "`lab check` gives the details.")
    notes += [str(finding) for finding in harmless if finding.count is None]
    mended = _counted(
        [finding for finding in harmless if finding.check in TRAPS], "Mended, they give no profit."
    )
    return list(dict.fromkeys(notes)), _merged([finding for finding in findings if finding.warning]) + mended


def _counted(findings: list[Finding], ending: str) -> list[str]:
    if len(names := {finding.instrument for finding in findings}) > ALL_PAIRS:
        counts = Counter(finding.check for finding in findings)
        kinds = ", ".join(f"{check} (in {count:,})" for check, count in counts.items())
        return [f"{len(names):,} instruments: found {kinds}. {ending}"]
    return [
        f"{name}: found {', '.join(f'{finding.check} ({finding.count:,})' for finding in group)}. {ending}"
        for name, group in itertools.groupby(findings, lambda finding: finding.instrument)
    ]


def _merged(findings: list[Finding]) -> list[str]:
    """One sentence where several instruments have the very same finding."""
    names: dict[str, list[str]] = {}
    for finding in findings:
        names.setdefault(finding.sentence, []).append(finding.instrument)
    return [f"{', '.join(instruments)}: {sentence}" for sentence, instruments in names.items()]
