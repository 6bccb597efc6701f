"""The Markdown that quotes results/. Each page is a template, so no figure is typed in by hand."""

import re
from pathlib import Path
from typing import Any

import jinja2

from lab.core.sizes import format_size
from lab.report.wording import number
from lab.stats.estimate import Estimate
from reproduce import margins, suite
from reproduce.figure import draw
from reproduce.published import Published, Suite, figure, less
from reproduce.runs import NAMES, REFERENCES
from reproduce.verdicts import OPEN, VERDICTS, Claim

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results"
HEADLINES = re.compile(r"(?<=<!-- from results/ -->\n).*?(?=<!-- end -->)", re.DOTALL)


def show(figure: Estimate | float, places: int, signed: bool = False) -> str:
    """Such as "0.841 [0.825, 0.857]"."""
    estimate = figure if isinstance(figure, Estimate) else Estimate(figure)
    value, low, high = (number(end, places, signed) for end in (estimate.value, estimate.low, estimate.high))
    return value if estimate.low == estimate.high else f"{value} [{low}, {high}]"


def judge(estimate: Estimate, of: str = "data", **bounds: Any) -> str:
    """The verdict in bold, and what an open claim would need."""
    claim = Claim(estimate, **bounds)
    times = claim.times_the_data
    if claim.verdict != OPEN or times is None:
        return f"**{claim.verdict}**"
    amount = "over 100" if times > 100 else f"{times:.1f}" if times < 3 else f"{times:.0f}"
    return f"**{OPEN}**; needs {amount} times the {of}"


def expect(estimate: Estimate, verdict: str, **bounds: Any) -> Estimate:
    """Guards a sentence that is true only under this verdict."""
    if (found := Claim(estimate, **bounds).verdict) != verdict:
        raise SystemExit(
            f"A headline finding rests on '{verdict}', but {estimate} gives '{found}'. Rewrite it."
        )
    return estimate


def render(template: str, **context: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"show": show, "judge": judge, "expect": expect, "less": less, "figure": figure}
    templates.filters |= {"size": format_size}
    templates.globals |= {"margins": margins, "suite": suite, "verdicts": VERDICTS}
    templates.tests["containing"] = lambda text, part: part in text
    return templates.get_template(template).render(context)


def pages() -> dict[Path, str]:
    """Each page's text, going by what results/ holds now."""
    runs = {reference.name: Published(RESULTS / reference.name) for reference in REFERENCES}
    made_with = " and ".join(sorted({run.summary["versions"]["overfit-lab"] for run in runs.values()}))
    context = {"runs": runs, "tables": Suite(RESULTS / suite.NAME), "made_with": made_with}
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    return {
        RESULTS / "README.md": render("results.md", references=REFERENCES, **context),
        RESULTS / suite.NAME / "README.md": render("suite.md", **context),
        ROOT / "docs" / "findings.md": render("findings.md", **context),
        ROOT / "README.md": HEADLINES.sub(lambda _: render("headlines.md", **context), readme),
    }


def write_pages() -> None:
    """The pages quote every run, so they wait until each has its folder."""
    if lacking := [name for name in NAMES if not (RESULTS / name).is_dir()]:
        print(f"The pages are left as they were: results/ lacks {', '.join(lacking)}.")
        return
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
    (RESULTS / "findings.png").write_bytes(
        draw(Suite(RESULTS / suite.NAME), Published(RESULTS / "ppo-remedies"))
    )
