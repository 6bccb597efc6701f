"""Instruments and their findings in words. What several instruments share is said once."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import TypeVar

from lab.data.prices.bars import Finding, Prices
from lab.data.prices.clock import describe_step, stamp

Item = TypeVar("Item")
Line = tuple[str, str]  # the text, and its style in a terminal


def describe(prices: Prices) -> str:
    return f"{prices.name}: {_extent(prices)}"


def describe_all(instruments: Sequence[Prices]) -> list[str]:
    """As `describe`, with their notes. What several have in common is said once."""
    if len(instruments) == 1:
        return [describe(instruments[0]), *instruments[0].notes]
    extents = [
        f"{', '.join(each.name for each in group)}: {_extent(group[0])}"
        for group in _grouped(instruments, _extent)
    ]
    noted = [(note, _nameless(note, prices.name)) for prices in instruments for note in prices.notes]
    return extents + [group[0][len(group) > 1] for group in _grouped(noted, lambda pair: pair[1])]


def listing(instruments: Sequence[Prices], findings: Sequence[Finding]) -> Iterator[Line]:
    for alike in _grouped(instruments, _extent):
        yield f"{', '.join(prices.name for prices in alike)}: {_extent(alike[0])}", "bold"
        notes = [(_nameless(note, prices.name), note) for prices in alike for note in prices.notes]
        for same in _grouped(notes, lambda pair: pair[0]):
            yield f"  {same[0][0] if len(set(same)) > 1 else same[0][1]}", "dim"
    for kind in _grouped(findings, lambda finding: (finding.check, finding.warning)):
        yield from _kind(kind, len(instruments))
    yield "", ""


def _kind(findings: list[Finding], instruments: int) -> Iterator[Line]:
    """One kind of finding: the clauses that all messages open with, then what differs."""
    first = findings[0]
    lead, style = (f"- Warning, {first.check}", "yellow") if first.warning else (f"- {first.check}", "")
    if instruments == 1:
        for finding in findings:
            yield f"  {lead}{_count(finding)}: {finding.message}.", style
            yield from ((f"      {example}", "dim") for example in finding.examples)
        return
    clauses = zip(*(re.split(r"(?=[,:;.] )", finding.message) for finding in findings), strict=False)
    shared = "".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, clauses))
    yield f"{lead}: {shared}." if shared else f"{lead}:", style
    for same in _grouped(findings, lambda finding: finding.sentence):
        names = [finding.instrument for finding in same]
        who = f"all {instruments} instruments" if len(set(names)) == instruments else ", ".join(names)
        own = [same[0].message.removeprefix(shared).lstrip(",:;. "), *same[0].examples]
        yield f"    {who}{_count(same[0])}: {'; '.join(filter(None, own))}".removesuffix(": "), "dim"


def _count(finding: Finding) -> str:
    return "" if finding.count is None else f" ({finding.count:,})"


def _extent(prices: Prices) -> str:
    quoted = "bid and ask " if prices.ask else "bid " if prices.bid_only else ""
    return (
        f"{len(prices):,} {quoted}bars of {describe_step(prices.step)}, "
        f"from {stamp(prices.times[0])} to {stamp(prices.times[-1])}{' UTC' if prices.utc else ''}."
    )


def _nameless(note: str, name: str) -> str:
    """A note with a placeholder for the instrument in the names of columns."""
    word = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])")
    return re.sub(r"'[^']*'", lambda column: word.sub("<instrument>", column[0]), note)


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())
