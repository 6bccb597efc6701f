"""Which files belong to one instrument.

Several files are joined when they hold the same instrument. They do if they have the same symbol, the same
currency pair in their names or the same name apart from a date, or if one begins where the other ends at
about its price. Other files are separate instruments.
"""

import itertools
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from lab.data.prices.quotes import Quotes, file_stem
from lab.data.read import name_key
from lab.errors import unknown

Groups = dict[str, list[Quotes]]


def group_quotes(files: list[Quotes], symbol: str | None) -> Groups:
    groups: Groups = {}
    spellings: dict[str, str] = {}
    for file in files:
        groups.setdefault(spellings.setdefault(name_key(file.name), file.name), []).append(file)
    if symbol is not None and not (len(groups) == 1 and files[0].guessed):
        name = spellings.get(name_key(symbol)) or spellings.get(name_key(symbol.replace("/", "")))
        if name is None:
            raise unknown("symbol", symbol, groups)
        return {name: groups[name]}
    if len(groups) > 1 and all(file.guessed for file in files) and _continue_each_other(files):
        note = f"{', '.join(file.source for file in files)} continue each other, so they are one instrument."
        return {files[0].name: [replace(file, notes=(*file.notes, note)) for file in files]}
    return groups


def split_vendors(groups: Groups) -> Groups:
    """Files that cover the same stretch of one instrument are rivals, to be compared rather than joined."""
    apart: Groups = defaultdict(list)
    for name, files in groups.items():
        rivals = any(_overlap(a, b) for a, b in itertools.combinations(files, 2))
        for position, file in enumerate(files, 1):
            title = f"{name} ({file_stem(file.source)})" if rivals else name
            if rivals and any(_overlap(file, other) for other in apart[title]):
                title = f"{title} {position}"
            apart[title].append(file)
    return apart


def _span(file: Quotes) -> tuple[pd.Timestamp, pd.Timestamp]:
    return file.rows["time"].min(), file.rows["time"].max()


def _overlap(first: Quotes, second: Quotes) -> bool:
    (start, end), (other_start, other_end) = _span(first), _span(second)
    shared = min(end, other_end) - max(start, other_start)
    same_side = (first.side == "ask") == (second.side == "ask")
    return same_side and shared > min(end - start, other_end - other_start) / 2


def _continue_each_other(files: list[Quotes]) -> bool:
    """Each file begins where another ends, at about its price."""
    parts = [file.rows.dropna(subset="close").sort_values("time") for file in files]
    if any(part.empty for part in parts):
        return False
    parts.sort(key=lambda part: part["time"].iloc[0])
    return all(
        before["time"].iloc[-1] <= after["time"].iloc[0]
        and 0.8 * before["close"].iloc[-1] < after["close"].iloc[0] < 1.25 * before["close"].iloc[-1]
        for before, after in itertools.pairwise(parts)
    )
