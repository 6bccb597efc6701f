"""From a verdict and sections to an output folder. Studies and audits share it."""

import base64
import functools
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import jinja2
import pandas as pd

from lab.lazy import load
from lab.report import cells, folder, tables
from lab.report.blocks import Plot, Section, Table
from lab.report.summary import as_json

Named = TypeVar("Named", Plot, Table)


@dataclass(frozen=True, eq=False)
class Written:
    """A report's contents."""

    path: Path | None  # report.html, if it was saved
    title: str
    headline: str  # the verdict's first part
    verdict: list[str]
    warnings: list[str]
    summary: dict[str, Any] = field(repr=False)  # as in summary.json
    trials: pd.DataFrame = field(repr=False)  # as in trials.csv
    sections: Sequence[Section] = field(repr=False)
    subtitle: str = field(repr=False)
    label: str = field(repr=False)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By their names in tables/."""
        return {table.name: table.frame for table in _blocks(self, Table)}

    @functools.cached_property
    def card(self) -> str:
        """The verdict, the first figure and the first table as HTML, for a notebook."""
        plots = _blocks(self, Plot)[:1]
        drawn = {plot.name: _draw(plot, self.label, ["svg"]) for plot in plots}
        return _html("card.html", self, drawn, interim=True, highlights=plots + _blocks(self, Table)[:1])

    def _repr_html_(self) -> str:
        return self.card


def write_page(
    out: Path | None,
    *,
    title: str,
    verdict: Sequence[str],
    sections: Sequence[Section],
    summary: Mapping[str, Any],
    warnings: Sequence[str] = (),
    label: str = "",
    subtitle: str = "",
    trials: pd.DataFrame | None = None,
    interim: bool = False,
) -> Written:
    """Write report.html, summary.json, trials.csv (if there are trials), figures/ and tables/.

    Each section's warnings and summary join those given here. `label` is stamped on every figure
    and table. An interim report leaves figures/ and tables/ alone, and its page shows only the first figure.
    Without `out`, nothing is written, and no block is made until it is read.
    """
    verdict, headline = list(verdict), next(iter(verdict), "")
    answers = {section.title: section.verdict for section in sections if section.verdict}
    warnings = list(dict.fromkeys([*warnings, *(text for section in sections for text in section.warnings)]))
    merged = {key: value for part in (summary, *(s.summary for s in sections)) for key, value in part.items()}
    merged |= {"headline": headline, "verdict": verdict, "warnings": warnings}
    merged |= {"answers": answers, "label": label or None}
    path = out / folder.PAGE if out else None
    frame = pd.DataFrame() if trials is None else trials
    report = Written(
        path, title, headline, verdict, warnings, as_json(merged), frame, sections, subtitle, label
    )
    if out:
        folder.save(out, _files(report, interim), prune=not interim)
    return report


def _files(report: Written, interim: bool) -> dict[str, bytes]:
    plots, label = _blocks(report, Plot), report.label
    files: dict[str, bytes] = {}
    if interim:
        drawn = {plot.name: _draw(plot, label, ["svg"]) for plot in plots[:1]}
    else:
        drawn = {plot.name: _draw(plot, label, ["svg", "png"]) for plot in plots}
        files |= {f"figures/{name}.{form}": image for name in drawn for form, image in drawn[name].items()}
        for table in _blocks(report, Table):
            files |= _table_files(table, label)
    if not report.trials.empty:
        files[folder.TRIALS] = tables.csv(report.trials, label).encode()
    files[folder.SUMMARY] = (json.dumps(report.summary, indent=2, allow_nan=False) + "\n").encode()
    # A path that is not valid Unicode may stand in the command.
    files[folder.PAGE] = _html("page.html", report, drawn, interim=interim).encode(errors="replace")
    return files


def _draw(plot: Plot, label: str, formats: list[str]) -> dict[str, bytes]:
    return load("lab.report.figures:render")(plot, label, formats)


def _html(template: str, report: Written, drawn: dict[str, dict[str, bytes]], **context: Any) -> str:
    images = {name: base64.b64encode(files["svg"]).decode() for name, files in drawn.items()}
    shown = [section for section in report.sections if section.shown]
    return _templates().get_template(template).render(vars(report), sections=shown, images=images, **context)


def _table_files(table: Table, label: str) -> dict[str, bytes]:
    columns = cells.columns(table)
    caption = f"{table.caption} ({label})" if label else table.caption
    texts = {
        "md": tables.markdown(columns, caption),
        "tex": tables.latex(columns, caption, table.name),
        "csv": tables.csv(table.frame, label),
    }
    return {f"tables/{table.name}.{form}": text.encode() for form, text in texts.items()}


def _blocks(report: Written, kind: type[Named]) -> list[Named]:
    blocks = [block for section in report.sections for block in section.blocks if isinstance(block, kind)]
    for name, uses in Counter(block.name for block in blocks).items():
        if uses > 1 or not re.fullmatch(r"[a-z0-9-]+", name):
            raise ValueError(f"'{name}' is used twice, or is not fit for a file name.")
    return blocks


def command_apart(text: str) -> tuple[str, str]:
    """A part of a verdict, and the command in backticks with which it ends, if it does."""
    lead, mark, command = text.partition(": `")
    return (f"{lead}:", command[:-1]) if mark and command.endswith("`") else (text, "")


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("lab.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.filters["command_apart"] = command_apart
    templates.filters["columns"] = cells.columns
    return templates
