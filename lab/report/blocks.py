"""What a section of the report is made of. Pass text as it is: each writer escapes it for its own format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal

import pandas as pd

from lab.report.brief import Part
from lab.report.reasons import spell
from lab.report.style import Figure, capitalised
from lab.stats.reasons import Reason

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
    draw: Callable[[Figure], None]
    height: float = 3.6  # inches


Block = Paragraph | Bullets | Table | Plot


@dataclass(eq=False)
class Section:
    """A titled part of the report. One with nothing but notes is left off the page; its summary counts."""

    title: str
    content: Sequence[Block] | Callable[[], Iterable[Block]] = ()  # a function is only called for the page
    verdict: list[str] = field(default_factory=list)  # its answer, in a sentence or two, with which it opens
    warnings: list[str] = field(default_factory=list)  # shown under the verdict, and in summary.json
    summary: dict[str, Any] = field(default_factory=dict)  # merged into summary.json; NaN becomes null
    sample: dict[str, Any] = field(default_factory=dict)  # likewise, into the main sample's entry
    gain: Part = ()  # the verdict's third part, in place of what tuning gained; the first on offer is taken

    @cached_property
    def blocks(self) -> list[Block]:
        return list(self.content() if callable(self.content) else self.content)

    @property
    def shown(self) -> bool:
        return bool(self.verdict) or any(getattr(block, "tone", "") != "note" for block in self.blocks)


def shown_as(
    title: str, answer: Callable[[Any], Iterable[str]] = lambda _: ()
) -> Callable[[Callable[..., Iterable[Block]]], Callable[..., Section]]:
    """Makes a section of a function that gives blocks. `answer` gives its opening, from the findings."""
    return lambda blocks: (
        lambda run, findings: Section(
            title, partial(blocks, run, findings), [*filter(None, answer(findings))]
        )
    )


def only_for(*tasks: str) -> Callable[[Any], Any]:
    """Marks a section that other tasks cannot have: a study of theirs that names it is refused."""

    def mark(section: Any) -> Any:
        section.tasks = tasks
        return section

    return mark


def missing(what: str, reason: Reason | str) -> Paragraph:
    """What stands in for a result that cannot be computed."""
    why = reason if isinstance(reason, str) else spell(reason)
    return Paragraph(f"{capitalised(what)}: not available. {capitalised(why).rstrip('.')}.", "note")
