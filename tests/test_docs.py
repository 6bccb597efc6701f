import re
from pathlib import Path

import pytest

from tests.support import write_example_files
from tools import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    write_example_files(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # starting workers would take longer than the examples
    names = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, str(page), "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("index", ["README.md", "zensical.toml"])
def test_the_readme_and_the_site_list_every_page(index):
    text = (ROOT / index).read_text(encoding="utf-8")
    assert [name(page) for page in PAGES[1:] if name(page) not in text] == []


def test_the_reference_says_what_the_code_says():
    stored = {page: page.read_text(encoding="utf-8") for page in reference.FOLDER.glob("*.md")}
    assert stored == reference.pages(), "Run `python -m tools.reference`, or `make docs`."
