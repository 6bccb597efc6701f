"""What a section of the report is made of. Pass text as it is: each writer escapes it for its own format."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from lab.report.style import capitalised

if TYPE_CHECKING:
    from matplotlib.figure import Figure

WIDTH = 6.4  # inches: the text width of a paper

Format = str | Callable[[Any], str]  # a format spec such as ".1%", or a function


@dataclass(frozen=True)
class Paragraph:
    text: str
    tone: Literal["plain", "note", "warning", "code"] = "plain"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True, eq=False)
class Table:
    """Shown on the page and saved as tables/NAME.md, .tex and .csv. The index is left out.

    Columns "X low" and "X high" are shown within column "X", as `X [low, high]`. A column without a
    format gets three or four significant digits, and a missing value a dash. The CSV keeps every digit.
    """

    name: str  # lower-case letters, digits and hyphens; unique in a report
    caption: str
    frame: pd.DataFrame
    formats: Mapping[str, Format] = field(default_factory=dict)
    shown: Sequence[int] | None = None  # the positions of the rows to show, of a long table; the CSV has all


@dataclass(frozen=True, eq=False)
class Plot:
    """Shown on the page and saved as figures/NAME.png and .svg.

    `draw` gets an empty, styled figure, and adds axes with `figure.subplots()`; it must not use pyplot.
    An interim report draws only its first figure, so work that only the figure needs belongs in `draw`.
    """

    name: str  # as for a table
    caption: str  # say what the error bars are
    draw: Callable[["Figure"], None]
    height: float = 3.6  # inches


Block = Paragraph | Bullets | Table | Plot


@dataclass(eq=False)
class Section:
    """A titled part of the page. One without blocks is left off the page; the rest of it still counts."""

    title: str
    blocks: list[Block] = field(default_factory=list)
    verdict: list[str] = field(default_factory=list)  # sentences that join the verdict
    warnings: list[str] = field(default_factory=list)  # shown under the verdict, and in summary.json
    summary: dict[str, Any] = field(default_factory=dict)  # merged into summary.json; NaN becomes null
    samples: dict[tuple[int, int], dict[str, Any]] = field(default_factory=dict)  # likewise, by (size, draw)


def missing(what: str, reason: str) -> Paragraph:
    """What stands in for a result that cannot be computed."""
    return Paragraph(f"{capitalised(what)}: not available. {capitalised(reason).rstrip('.')}.", "note")
