import base64
import json
import re
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

from lab.errors import LabError
from lab.report.blocks import Bullets, Paragraph, Plot, Section, Table
from lab.report.page import write_page
from tests.report.svg import svg_texts

AWKWARD = "<script>alert(1)</script> =1+1 a_b & 50% $x^$"


def table(name, text="x"):
    return Table(name, text, pd.DataFrame({text: [text]}))


def plot(name, text="x", **settings):
    return Plot(name, text, lambda figure: figure.subplots().set(xlabel=text, **settings), 1.5)


def write(out, *blocks, text="Title", **options):
    return write_page(
        out, title=text, verdict=[text], sections=[Section(text, list(blocks))], summary={}, **options
    )


def test_a_users_text_stays_text_and_the_label_is_on_everything(tmp_path):
    blocks = [Paragraph(AWKWARD), Bullets([AWKWARD]), table("t", AWKWARD), plot("p", AWKWARD)]
    written = write(
        tmp_path, *blocks, text=AWKWARD, subtitle=AWKWARD, warnings=[AWKWARD], label="synthetic data"
    )
    for page in (written.path.read_text(encoding="utf-8"), written._repr_html_()):
        assert "<script" not in page
        assert "&lt;script&gt;alert(1)&lt;/script&gt; =1+1 a_b &amp; 50% $x^$" in page
    assert {AWKWARD, "synthetic data"} <= svg_texts(tmp_path / "figures/p.svg")
    for form in ("md", "tex", "csv"):
        assert "synthetic data" in (tmp_path / f"tables/t.{form}").read_text(encoding="utf-8")


def test_the_page_holds_its_own_figures(tmp_path):
    page = write(tmp_path, plot("p", xscale="log", xlim=(1, 1000))).path.read_text(encoding="utf-8")
    (source,) = re.findall(r'(?:src|href)="([^#][^"]*)"', page)
    assert base64.b64decode(source.partition(",")[2]) == (tmp_path / "figures/p.svg").read_bytes()
    assert (tmp_path / "figures/p.png").read_bytes().startswith(b"\x89PNG")
    assert {"1", "10", "100", "1,000"} <= svg_texts(tmp_path / "figures/p.svg")


def test_a_figure_of_very_many_points_keeps_the_page_small(tmp_path):
    points = np.random.default_rng(0).random((2, 20_000))
    many = Plot("many", "", lambda figure: figure.subplots().plot(*points, "o"), 1.5)
    assert write(tmp_path, many, interim=True).path.stat().st_size < 500_000


def test_a_users_matplotlib_settings_neither_change_a_figure_nor_are_changed(tmp_path):
    write(tmp_path / "plain", plot("p"))
    with mpl.rc_context({"text.usetex": True, "savefig.bbox": "tight", "axes.facecolor": "black"}):
        write(tmp_path / "styled", plot("p"))
        assert mpl.rcParams["axes.facecolor"] == "black"
    assert (tmp_path / "plain/figures/p.svg").read_bytes() == (tmp_path / "styled/figures/p.svg").read_bytes()


def test_a_section_opens_with_its_answer_and_joins_a_strict_summary(tmp_path):
    section = Section("Part", [], ["Second."], ["Careful."], {"pbo": np.float32(0.5)})
    samples = [{"size": 10, "draw": np.int64(draw), "regret": np.nan} for draw in (0, 1)]
    written = write_page(
        tmp_path, title="", verdict=["First."], sections=[section], summary={"samples": samples}
    )
    assert written.summary == json.loads((tmp_path / "summary.json").read_bytes(), parse_constant=pytest.fail)
    assert written.summary == {
        "samples": [
            {"size": 10, "draw": 0, "regret": None},
            {"size": 10, "draw": 1, "regret": None},
        ],
        "pbo": 0.5,
        "warnings": ["Careful."],
        "verdict": ["First."],
        "headline": "First.",
        "answers": {"Part": ["Second."]},
        "label": None,
    }
    assert '<h2>Part</h2>\n<p class="answer">Second.</p>' in written.path.read_text(encoding="utf-8")


def test_a_section_with_nothing_but_notes_is_left_out(tmp_path):
    sections = [Section("Empty", [Paragraph("None.", "note")]), Section("Full", [Paragraph("Some.")])]
    written = write_page(tmp_path, title="", verdict=[], sections=sections, summary={})
    page = written.path.read_text(encoding="utf-8")
    assert "Full" in page and "Empty" not in page


def test_an_interim_report_writes_only_the_page_and_its_data(tmp_path):
    blocks = [plot("first"), Plot("second", "", pytest.fail), table("t")]
    with ThreadPoolExecutor(1) as thread:
        thread.submit(write, tmp_path, *blocks, interim=True, trials=pd.DataFrame({"trial": [0]})).result()
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"report.html", "summary.json", "trials.csv"}
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<img") == 1


def test_a_failed_write_keeps_the_earlier_report(tmp_path, monkeypatch):
    path = write(tmp_path, text="Earlier").path
    earlier, write_bytes = path.read_bytes(), type(path).write_bytes

    def fill_the_disk(draft, content):
        write_bytes(draft, content[:100])
        if b"<html" in content:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(type(path), "write_bytes", fill_the_disk)
    with pytest.raises(LabError, match="No space left"):
        write(tmp_path, text="Later")
    assert path.read_bytes() == earlier
    assert not list(tmp_path.glob("*.tmp"))


@pytest.mark.parametrize("names", [("same", "same"), ("../outside",)])
def test_names_that_would_lose_or_misplace_a_file_are_refused(tmp_path, names):
    with pytest.raises(ValueError, match="used twice, or is not fit"):
        write(tmp_path, *map(table, names))
