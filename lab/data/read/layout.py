"""Where the table stands among a file's first rows: below titles, with or without a header."""

import re
import statistics
from dataclasses import dataclass
from itertools import takewhile

from lab.data.read.names import flatten, unique_names
from lab.data.read.numbers import MISSING
from lab.data.read.options import ReadOptions
from lab.errors import InputError

HEAD_ROWS = 200
MAX_LEVELS = 8  # header rows
YFINANCE = ("Price", "Ticker")  # the levels of one ticker, in which the first repeats nothing
NUMBER_OR_TIME = re.compile(r"[-+(.$€£]*\d[\d\s.,:/+\-TZeE%)]*([AP]M)?")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    start: int  # rows above the first row of data
    unnamed: frozenset[str]  # names made up for blank header cells
    titles: tuple[str, ...]  # the first cell of each filled row above the table
    height: int = 0  # rows of the header


def find_layout(rows: list[list[str]], options: ReadOptions, name: str) -> Layout:
    filled = {
        number: [cell.strip() for cell in row]
        for number, row in enumerate(rows)
        if number >= (options.skip or 0) and any(cell.strip() for cell in row)
    }
    if not filled:
        raise InputError(f"{name} is empty" + (f" below line {options.skip}." if options.skip else "."))
    body = list(filled.values())[len(filled) // 2 :]
    top = min(filled) if options.skip is not None else _top(filled, body)
    header, titles = filled[top], tuple(row[0] for number, row in filled.items() if number < top)
    if not (_is_header(header, body) if options.header is None else options.header):
        names = unique_names([""] * len(header))
        return Layout(names, top, frozenset(), titles)
    if options.header is None:
        _refuse_doubtful_header(top, filled, body, name)
    header, height = _merged([filled.get(top + at, [""]) for at in range(MAX_LEVELS + 1)], body)
    header = _to_width(header, body)
    names = unique_names(header)
    unnamed = frozenset(new for new, old in zip(names, header, strict=True) if not old)
    return Layout(names, top + height, unnamed, titles, height)


def is_value(cell: str) -> bool:
    return NUMBER_OR_TIME.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return not is_value(cell) and cell.lower() not in MISSING


def _refuse_doubtful_header(top: int, filled: dict[int, list[str]], body: list[list[str]], name: str) -> None:
    """Above columns of words, a name looks like any other cell. One that comes again may be data."""
    if _words_above_values(filled[top], [row for row in body if row != filled[top] and any(row[1:])] or body):
        return
    for number, row in filled.items():
        for first, cell in zip(filled[top], row, strict=False):
            if number > top and first == cell and is_word(cell):
                raise InputError(
                    f"Line {top + 1} of {name} may be a header or a row of data: its {cell[:60]!r} stands "
                    f"in line {number + 1} too. Say which with --set data.header=true or --set "
                    "data.header=false (the columns are then column1, column2, ...)."
                )


def _merged(rows: list[list[str]], body: list[list[str]]) -> tuple[list[str], int]:
    """The header that starts `rows`, and its number of rows.

    pandas saves columns with several levels as a row for each, led by the level's name, and then a row with
    nothing but the index's name, if it has one.
    """
    header, *below = rows

    def is_level(row: list[str]) -> bool:
        led = is_word(row[0]) if header[0] else not row[0]
        return len(row) == len(header) > 1 and all(row[1:]) and led

    levels = [header, *takewhile(is_level, below[:-1])]
    index = rows[len(levels)]
    named = is_word(index[0]) and not any(index[1:])
    if not named:  # then a row of numbers without a label is data
        levels = [header, *takewhile(lambda row: row[0] or all(map(is_word, row[1:])), levels[1:])]
    # The first of several levels repeats a name, unlike a header above a row of units.
    repeats = len(set(header[1:])) < len(header[1:])
    if len(levels) == 1 or not (named or repeats or (header[0], below[0][0]) == YFINANCE):
        return header, 1
    height = len(levels) + named
    if not _words_above_values(["index"], [row for row in body if row not in rows[:height]]):
        return header, 1  # without dates or numbers for an index, levels cannot be told from data
    names = flatten([row[1:] for row in levels], [row[0] for row in levels])
    return [index[0] if named else "", *names], height


def _width(body: list[list[str]]) -> int:
    return statistics.median_low(map(len, body))


def _top(filled: dict[int, list[str]], body: list[list[str]]) -> int:
    """The header or, without one, the first row of data. Titles fill fewer cells than these do."""
    width = _width(body)
    used = len({at for row in body for at, cell in enumerate(row[:width]) if cell})
    cells = {number: sum(map(bool, row)) for number, row in filled.items()}
    # A saved index has no name, so a blank first cell is not held against a row.
    wide = [number for number, row in filled.items() if 2 * cells[number] > used - (not row[0])]
    top, *below = wide or filled
    # In a narrow table "Fund,IVV" is wide too. A fuller row of words, or one after a blank, outranks it.
    for number in below[:10]:
        if any(map(is_value, filled[number])) and cells[top] > 2:
            break
        outranks = cells[number] + (number - 1 not in filled) > cells[top]
        if outranks and not any(map(is_value, filled[number])) and _words_above_values(filled[number], body):
            top = number
    return top


def _words_above_values(row: list[str], body: list[list[str]]) -> bool:
    for at, cell in enumerate(row):
        if not is_value(cell) and (cell.lower() not in MISSING or (at, cell) == (0, "")):
            below = [other[at] for other in body if at < len(other) and other[at].lower() not in MISSING]
            if below and sum(map(is_value, below)) > 0.9 * len(below):
                return True
    return False


def _is_header(row: list[str], body: list[list[str]]) -> bool:
    numbered = len(row) > 2 and row == [str(at) for at in range(len(row))]
    return numbered or not any(map(is_value, row)) or _words_above_values(row, body)


def _to_width(header: list[str], body: list[list[str]]) -> list[str]:
    """Allow for a separator at the end of the header alone, or of all lines but the header."""
    width = _width(body)
    if any(header[width:]) or any(cell for row in body for cell in row[len(header) :]):
        return header
    return (header + [""] * width)[:width]
