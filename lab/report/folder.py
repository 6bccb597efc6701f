"""The files of an output folder: each replaced in one step, and none of a user's touched.

A file is the lab's own only while it has the checksum that the folder's manifest lists for it.
"""

import contextlib
import hashlib
import os
import re
import uuid
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from filelock import FileLock

from lab.errors import InputError, LabError

PAGE, SUMMARY, TRIALS = "report.html", "summary.json", "trials.csv"
MANIFEST = ".report-files"  # a checksum and a path for each file that a report wrote
LOCK = ".report-lock"
LOCKS = (LOCK, ".lock")  # the second is the store's; taking a lock empties its file
# The kinds of file, each of which is written and pruned apart from the others.
REPORT = re.compile(r"report\.html|summary\.json|trials\.csv|(?:figures|tables)/[\w-]+\.\w+")
RUN_TABLES = re.compile(r"(?!trials\.)[\w-]+\.csv")
MODEL = re.compile(r"model/\w[\w.-]*")
ENTRY = re.compile(rf"([0-9a-f]{{64}})  ({REPORT.pattern}|{RUN_TABLES.pattern}|{MODEL.pattern})")
FORMATS = {"figures": (".png", ".svg"), "tables": (".csv", ".md", ".tex")}
# What figures and tables are called, so that a run can refuse before it fits. `save` needs no such list.
NAMES = re.compile(
    r"(vote-)?(accounts|equity)|agreement|backtest-(overfitting|seeds|tests)|baselines|commission|doublings"
    r"|bands-(determinism|policies|splits)|(baseline|learning)-(checkpoints|curves)|ensembles|failures"
    r"|(draws|draw-agreement|draw-variance|parameters)(-\d\w*)*|(eval|test)-by-rank|frictions|model-size"
    r"|gap(-by-sample|-scores)?|published|references|remedies|remedy-scores|(repeat|size|trial)-sweep|returns-curves"
    r"|(remedy-|vote-)?attribution|assets|fold-accounts|heat-map"
    r"|rules|samples|scaling(-slopes)?|selected-and-best|signals|strategies|test-against-eval(-by-sample)?"
    r"|top-(k|trials)|trades-by-\w+|votes"
    r"|drift(-columns|-stretches)?|families|search-progress"
)
# The manifests of release 0.1 list only figures and tables, so its other files are known by their contents.
UNLISTED = {
    PAGE: re.compile(rb'<meta name="generator" content="Overfit Lab">'),
    SUMMARY: re.compile(rb'\A\{\n  "study": .*\n  "label": ', re.DOTALL),
    TRIALS: re.compile(rb"\Asize,draw,trial,.*\beval_mean,eval_se\b"),
}

Entries = set[tuple[str, str]]


def check_folder(out: Path, inputs: Iterable[object] = (), further: Collection[str] = ()) -> None:
    """Refuse a folder in which a report could replace one of `inputs`, or a file that no report wrote.

    `further` names the run's other files: its tables and its model.
    """
    try:
        _check_layout(out, further)
        with _lock(out) if (out / LOCK).exists() else contextlib.nullcontext():
            ours = _ours(out)
            names = {PAGE, SUMMARY, TRIALS, *further} | {
                f"{kind}/{path.name}"
                for kind, formats in FORMATS.items()
                for path in (out / kind).glob("*")
                if path.suffix in formats and NAMES.fullmatch(path.stem.lower())
            }
            _refuse_inputs(out, names | {name for _, name in ours}, inputs)
            _refuse_others(out, names, ours)
    except OSError as error:
        raise InputError(f"Cannot use {out} as the output folder: {error}.") from error


def save(out: Path, files: Mapping[str, bytes], *, prune: bool, kind: re.Pattern[str] = REPORT) -> None:
    """Write `files` in order. With `prune`, remove our other files of that `kind`, unless they are edited."""
    current = {(hashlib.sha256(content).hexdigest(), name) for name, content in files.items()}
    try:
        _check_layout(out, files)
        out.mkdir(parents=True, exist_ok=True)
        with _lock(out):
            earlier = _ours(out)
            _refuse_others(out, files, earlier | current)
            # Listed before they are written, so that a report that is cut short leaves no unlisted file.
            _list(out, earlier | current)
            for name, content in files.items():
                _replace(out / name, content)
            others = {(checksum, name) for checksum, name in earlier if name not in files}
            stale = {(checksum, name) for checksum, name in others if prune and kind.fullmatch(name)}
            for checksum, name in stale:
                if _checksum(out / name) == checksum:
                    (out / name).unlink()
            _list(out, current | (others - stale))
    except OSError as error:
        raise LabError(f"Cannot write the report into {out}: {error}.") from error


def is_reserved(path: Path) -> bool:
    """Whether `path` is one of an output folder's own files, or stands where a run would write one."""
    path = path.resolve()
    for out in path.parents[:2]:
        name = path.relative_to(out).as_posix().lower()
        if any((out / own).exists() for own in (MANIFEST, *LOCKS, "store.sqlite")) and (
            name.startswith(("store.sqlite", MANIFEST, *LOCKS))
            or REPORT.fullmatch(name)
            or MODEL.fullmatch(name)
            or any(name == listed for _, listed in _ours(out))
        ):
            return True
    return False


def _lock(out: Path) -> FileLock:
    """`lab report` may write while a run does, and neither may lose the other's checksums."""
    return FileLock(out / LOCK)


def _check_layout(out: Path, names: Iterable[str]) -> None:
    for folder in (out, *(out / kind for kind in FORMATS), *{(out / name).parent for name in names}):
        if os.path.lexists(folder) and not folder.is_dir():
            raise InputError(f"{folder} is a file, where the report needs a folder. Name another with --out.")
    for path in (out / name for name in LOCKS):
        if path.is_symlink() or (path.exists() and path.stat().st_size):
            raise _in_the_way([path])


def _ours(out: Path) -> Entries:
    """The checksum and name of each file that a report wrote here."""
    manifest = out / MANIFEST
    if not os.path.lexists(manifest):
        return set()
    if _checksum(manifest) is None:
        raise _in_the_way([manifest])
    lines = [ENTRY.fullmatch(line) for line in manifest.read_text("utf-8", "replace").splitlines()]
    if not all(lines):
        raise _in_the_way([manifest])
    entries = {(line[1], line[2]) for line in lines if line}
    if not any(name == PAGE for _, name in entries):
        for name, contents in UNLISTED.items():
            if (checksum := _checksum(out / name)) and contents.search((out / name).read_bytes()):
                entries.add((checksum, name))
    return entries


def _refuse_inputs(out: Path, names: set[str], inputs: Iterable[object]) -> None:
    paths = [Path(source).expanduser() for source in inputs if isinstance(source, str | os.PathLike)]
    for path in filter(Path.exists, paths):
        if any((out / name).exists() and path.samefile(out / name) for name in names):
            raise InputError(
                f"The report could replace {path}, which it reads. Name another folder with --out."
            )


def _refuse_others(out: Path, names: Iterable[str], ours: Entries) -> None:
    present = (name for name in sorted(names) if os.path.lexists(out / name))
    if others := [out / name for name in present if (_checksum(out / name), name) not in ours]:
        raise _in_the_way(others)


def _in_the_way(paths: list[Path]) -> InputError:
    more = f" The same holds for {', '.join(map(str, paths[1:]))}." if paths[1:] else ""
    return InputError(
        f"The report would replace {paths[0]}, which the lab did not write there or which has been edited "
        f"since. Move it, or name another folder with --out.{more}"
    )


def _checksum(path: Path) -> str | None:
    """None for all but a plain file: the lab writes no links."""
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _list(out: Path, entries: Entries) -> None:
    lines = [f"{checksum}  {name}\n" for checksum, name in sorted(entries, key=lambda entry: entry[::-1])]
    _replace(out / MANIFEST, "".join(lines).encode())


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
