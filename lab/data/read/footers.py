"""Where a table ends: above a footer, or above the title of another table."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from lab.data.read.layout import Layout, is_value, is_word
from lab.data.read.reading import Reading

MAX_REMARKS = 50  # lines in a footer, or between two tables
MAX_TRIES = 200


def cut_footer(found: Reading, layout: Layout, ragged: dict[int, list[str]]) -> tuple[Reading, float]:
    """The first table alone, and the first line that is not part of it (infinite if it ends the file).

    `found` still has its blank rows. `ragged` has the cells of the first lines that are too short or long.
    """
    frame = found.frame
    first = next((at for at in range(frame.shape[1]) if frame.iloc[:, at].notna().any()), 0)
    alone = np.full(len(frame), frame.shape[1] > first + 1)  # rows with nothing beyond the first column
    for _, cells in frame.iloc[:, first + 1 :].items():
        if alone.any():
            alone &= cells.isna().to_numpy()
    blank = alone & frame.iloc[:, first].isna().to_numpy()
    odd = np.union1d(frame.index[alone & ~blank], np.fromiter(ragged, int))
    if not len(odd):
        return found, np.inf
    filled = np.union1d(frame.index[~blank], odd)

    def row(line: int) -> list[str]:
        cells = ragged[line] if line in ragged else frame.loc[line].iloc[first:].astype(object).fillna("")
        return [str(cell).strip() for cell in cells]

    def is_remark(line: int) -> bool:
        cells = row(line)
        return line in odd and is_word(cells[0]) and sum(map(is_value, cells)) <= 1

    for start in odd[:MAX_TRIES].tolist():
        at = int(np.searchsorted(filled, start))
        if not at:
            continue
        apart = filled[at - 1] < start - 1
        lines = filled[at : at + MAX_REMARKS].tolist()
        count = next((count for count, line in enumerate(lines) if not is_remark(line)), len(lines))
        if at + count == len(filled):
            # Straight below the data only a phrase is a footer: anything else may be a row cut short.
            if not apart and (any(row(start)[1:]) or " " not in row(start)[0]):
                continue
            what = "the footer"
        elif apart and not any(row(line)[0] in layout.titles for line in lines[:count]):
            # A header of another width has passed for the last remark.
            pairs = list(pairwise(lines))[max(count - 1, 0) : count + 1]
            if not any(_opens_table(row(header), row(below)) for header, below in pairs):
                continue
            what = "the further tables"
        else:
            continue
        note = f"{found.source}: left out {what}, from {found.unit} {start} on: {row(start)[0][:60]!r}."
        return replace(found, frame=frame.loc[: start - 1], notes=(*found.notes, note)), start
    return found, np.inf


def _opens_table(header: list[str], below: list[str]) -> bool:
    words = len(header) > 1 and all(map(is_word, header[1:])) and not is_value(header[0])
    return words and len(below) == len(header) and any(map(is_value, below))
