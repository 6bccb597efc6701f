"""The Markdown that quotes results/. Each page is a template, so no figure is typed in by hand."""

import re
from pathlib import Path
from typing import Any

import jinja2

from lab.api.terminal import format_duration
from lab.core.sizes import format_size
from lab.report.wording import number
from lab.stats.estimate import Estimate
from reproduce.published import Published, figure, judge, less
from reproduce.runs import REFERENCES

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results"
HEADLINES = re.compile(r"(?<=<!-- from results/ -->\n).*?(?=<!-- end -->)", re.DOTALL)


def show(figure: Estimate | float, places: int, signed: bool = False) -> str:
    """Such as "0.841 [0.825, 0.857]"."""
    estimate = figure if isinstance(figure, Estimate) else Estimate(figure)
    value, low, high = (number(end, places, signed) for end in (estimate.value, estimate.low, estimate.high))
    return value if estimate.low == estimate.high else f"{value} [{low}, {high}]"


def render(template: str, **context: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"show": show, "judge": judge, "less": less, "figure": figure}
    templates.filters |= {"duration": format_duration, "size": format_size}
    templates.tests["containing"] = lambda text, part: part in text
    return templates.get_template(template).render(context)


def pages() -> dict[Path, str]:
    """Each page's text, going by what results/ holds now."""
    runs = {reference.name: Published(RESULTS / reference.name) for reference in REFERENCES}
    made_with = " and ".join(sorted({run.summary["versions"]["overfit-lab"] for run in runs.values()}))
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    return {
        RESULTS / "README.md": render("results.md", runs=runs, references=REFERENCES, made_with=made_with),
        ROOT / "docs" / "findings.md": render("findings.md", runs=runs, made_with=made_with),
        ROOT / "README.md": HEADLINES.sub(lambda _: render("headlines.md", runs=runs), readme),
    }


def write_pages() -> None:
    """The pages quote every run, so they wait until each has its folder."""
    if lacking := [each.name for each in REFERENCES if not (RESULTS / each.name).is_dir()]:
        print(f"The pages are left as they were: results/ lacks {', '.join(lacking)}.")
        return
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
