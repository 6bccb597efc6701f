"""No command replaces or removes a file that the lab did not write in its folder."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import lab
from lab.errors import InputError
from lab.report import page
from lab.report.folder import MANIFEST, NAMES, check_folder, save
from tests.support import churn

REPORT = {"report.html": b"page", "summary.json": b"{}", "trials.csv": b"0", "tables/gap.csv": b"1"}
LATER = dict.fromkeys(REPORT, b"later")


@pytest.fixture(autouse=True)
def _no_drawing(monkeypatch):
    monkeypatch.setattr(page, "_draw", lambda plot, label, formats: dict.fromkeys(formats, b""))


def put(path, content=b"mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_a_new_report_removes_only_what_an_earlier_one_wrote(tmp_path):
    save(tmp_path, REPORT | {"tables/old.csv": b"", "tables/old.tex": b""}, prune=True)
    put(tmp_path / "tables/gap-for-my-paper.csv")
    put(tmp_path / "tables/old.tex")
    check_folder(tmp_path)
    save(tmp_path, {"report.html": b"interim"}, prune=False)
    save(tmp_path, LATER, prune=True)
    assert {path.name for path in tmp_path.glob("tables/*")} == {"gap.csv", "gap-for-my-paper.csv", "old.tex"}
    assert (tmp_path / "trials.csv").read_bytes() == b"later"


@pytest.mark.parametrize("name", [*REPORT, MANIFEST, ".lock"])
@pytest.mark.parametrize("earlier", [{}, REPORT], ids=["a new folder", "over a report"])
def test_a_users_file_with_the_name_of_one_of_ours_is_not_replaced(tmp_path, name, earlier):
    save(tmp_path, earlier, prune=True)
    mine = put(tmp_path / name)
    before = contents(tmp_path)
    for attempt in (lambda: check_folder(tmp_path), lambda: save(tmp_path, LATER, prune=True)):
        with pytest.raises(InputError, match="would replace"):
            attempt()
    assert (contents(tmp_path), mine.read_bytes()) == (before, b"mine")


@pytest.mark.parametrize("target", [b"0", None], ids=["to an equal file", "dangling"])
def test_a_link_is_never_ours(tmp_path, target):
    save(tmp_path / "out", REPORT, prune=True)
    link = tmp_path / "out/trials.csv"
    link.unlink()
    link.symlink_to(put(tmp_path / "other", target) if target else tmp_path / "other")
    with pytest.raises(InputError, match="would replace"):
        save(tmp_path / "out", LATER, prune=True)
    save(tmp_path / "out", {"report.html": b"no trials"}, prune=True)
    assert link.is_symlink()


@pytest.mark.parametrize("name", ["trials.csv", "summary.json", "figures/gap.png", "figures"])
def test_a_copied_page_opens_no_file_and_the_run_stops_before_it_fits(cheap_run, fits, tmp_path, name):
    put(tmp_path / "out/report.html", b'<meta name="generator" content="Overfit Lab">')
    mine = put(tmp_path / "out" / name)
    with pytest.raises(InputError, match=mine.name):
        cheap_run(report=True)
    assert (fits, mine.read_bytes()) == ([], b"mine")


@pytest.mark.parametrize("linked", [False, True])
def test_a_run_does_not_replace_its_own_data(cheap_run, fits, tmp_path, linked):
    save(tmp_path / "out", {"trials.csv": churn().to_csv(index=False).encode()}, prune=True)
    data = tmp_path / "out/trials.csv"
    if linked:
        (tmp_path / "link.csv").symlink_to(data)
    with pytest.raises(InputError, match="which it reads"):
        cheap_run(data=tmp_path / "link.csv" if linked else data, report=True)
    assert not fits


def test_a_folder_whose_manifest_lists_only_figures_and_tables_is_resumed(cheap_run):
    out = cheap_run(report=True).folder

    def as_released():
        lines = (out / MANIFEST).read_bytes().splitlines(keepends=True)
        put(out / MANIFEST, b"".join(line for line in lines if b"/" in line))

    as_released()
    assert cheap_run(report=True, repeats=4).summary["budget"]["repeats"] == 4
    as_released()
    mine = put(out / "trials.csv", b"trial,score\n0,1\n")
    with pytest.raises(InputError, match=r"trials\.csv"):
        lab.load(out).write_report()
    assert mine.read_bytes() == b"trial,score\n0,1\n"


def test_a_copy_without_the_manifest_is_taken_back_only_if_nothing_would_be_lost(tmp_path):
    save(tmp_path / "out", REPORT, prune=True)
    copy = shutil.copytree(tmp_path / "out", tmp_path / "copy", ignore=shutil.ignore_patterns(".*"))
    with pytest.raises(InputError, match="would replace"):
        save(copy, LATER, prune=True)
    save(copy, REPORT, prune=True)
    save(copy, LATER, prune=True)
    assert set(contents(copy).values()) == {b"later"}


def test_reports_written_at_once_keep_knowing_their_files(tmp_path):
    reports = [dict.fromkeys(REPORT, bytes([number])) for number in range(8)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda files: save(tmp_path, files, prune=True), reports))
    check_folder(tmp_path)
    assert len(set(contents(tmp_path).values())) == 1


def test_the_check_before_a_run_knows_every_figure_and_table_of_the_reference_results():
    results = Path(__file__).parents[2] / "results"
    names = {path.stem for kind in ("figures", "tables") for path in results.glob(f"*/{kind}/*")}
    assert names
    assert {name for name in names if not NAMES.fullmatch(name)} == set()
