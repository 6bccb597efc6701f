"""`lab predict`: a study's model on new rows or bars."""

import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from lab.api.history import find_run, folder_of
from lab.api.model import FOLDER, INDEX, NoModelError, load_model, model_files, read_folder
from lab.api.public import in_python, public
from lab.core.task import Predictions
from lab.data.read import Source, parquet, workbook
from lab.data.read.archives import UNPACKERS
from lab.data.read.numbers import TEXT
from lab.data.read.options import as_list
from lab.errors import InputError, LabError
from lab.report.folder import is_reserved
from lab.report.tables import FORMULA, NUMBER
from lab.store.store import FILE_NAME, Store

UNWRITTEN = {*workbook.SUFFIXES, *UNPACKERS, ".zip"}


@public
def predict(
    folder: str | Path,
    data: Source,
    *,
    out: str | Path | None = None,
    id: str | Sequence[str] = (),
    trust: str | Sequence[str] = (),
    run: int | None = None,
    set: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Apply a study's model to new data, and return a row for each row or bar, in order.

    Args:
        folder: An output folder of `lab.run`, or its model/ folder alone.
        data: A file or a DataFrame. It needs no label.
        out: A CSV, TSV or Parquet file to write as well.
        id: Columns of `data` to copy in front of the predictions.
        trust: Modules of your own that the model may import.
        run: A number from `lab.runs`. By default the latest run that did not stop early.
        set: Keys of [data] that say how the file is spelt, such as `data.decimal`.
    """
    frame, doubts = predictions(folder, data, out, id, trust, run, set)
    for doubt in doubts:
        warnings.warn(in_python(doubt), stacklevel=3)
    return frame


def predictions(
    folder: str | Path,
    data: Source,
    out: str | Path | None,
    ids: str | Sequence[str],
    trust: str | Sequence[str],
    run: int | None,
    settings: Mapping[str, Any] | None,
) -> Predictions:
    folder, path = folder_of(folder), None if out is None else Path(out).expanduser()
    if path:
        _check_out(path, data)
    files, doubts = _find_model(folder, run)
    keys = {key.removeprefix("data."): value for key, value in (settings or {}).items()}
    found = load_model(files, trust).apply(data, keys, [str(name) for name in as_list(ids)])
    if path:
        if path.exists() and not _holds_predictions(path, list(found.frame)):
            raise InputError(f"{path} exists, and holds no predictions. Move it, or name another with --out.")
        with _in_one_step(path) as draft:
            _write(found.frame, draft, path.suffix.lower())
    return Predictions(found.frame, [*doubts, *found.warnings])


def _find_model(folder: Path, number: int | None) -> tuple[dict[str, bytes], list[str]]:
    if number is None and not (folder / FILE_NAME).exists():
        for place in (folder, folder / FOLDER):
            if (place / INDEX).is_file():
                return read_folder(place), []
    store = Store(folder)
    latest = len(store.runs())
    ended = (at for at, key in reversed(list(enumerate(store.runs(), 1))) if store.run(key)["ended"])
    chosen = next(ended, None) if number is None else number
    try:
        files = model_files(find_run(store, chosen))
    except NoModelError as error:
        for other in range(latest, 0, -1):
            try:
                model_files(find_run(store, other))
            except InputError:
                continue
            raise NoModelError(f"{error} Run {other} has a model: use it with --run {other}.") from None
        raise
    passed = number is None and chosen != latest
    return files, [f"Run {latest} has not finished, so this is the model of run {chosen}."] * passed


def _check_out(path: Path, data: Source) -> None:
    if path.is_dir() or not path.name:
        raise InputError(f"{path} is a folder. Name a file with --out.")
    if path.suffix.lower() in UNWRITTEN:
        raise InputError(f"Predictions are written as .csv, .tsv or .parquet, not {path.suffix}.")
    source = None if isinstance(data, pd.DataFrame) else Path(data).expanduser()
    if source and source.exists() and path.exists() and path.samefile(source):
        raise InputError(f"The predictions would replace {source}, which they read. Name another with --out.")
    if is_reserved(path):
        raise InputError(f"{path} belongs to an output folder's store, model or report. Name another file.")


def _holds_predictions(path: Path, columns: list[str]) -> bool:
    """Whether a file is empty, or looks like an earlier output. Anything else may be the user's data."""
    if not path.is_file():
        return False
    try:
        if path.suffix.lower() in parquet.SUFFIXES:
            names = parquet.pq.read_schema(path).names
        else:
            names = list(pd.read_csv(path, sep=_separator(path.suffix.lower()), nrows=0))
    except ValueError:
        return not path.stat().st_size
    return names == columns or "prediction" in names


def _separator(suffix: str) -> str:
    return "\t" if suffix == ".tsv" else ","


@contextmanager
def _in_one_step(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LabError(f"Cannot write {path}: {error}.") from error


def _write(frame: pd.DataFrame, path: Path, suffix: str) -> None:
    if suffix in parquet.SUFFIXES:
        frame.to_parquet(path, index=False)
        return
    cells = [
        pa.array(column) if column.dtype.kind in "iuf" else _as_text(column) for _, column in frame.items()
    ]
    table, separator = pa.table(cells, list(map(str, frame))), _separator(suffix)
    header = pd.DataFrame(columns=_as_text(frame.columns.to_series()).to_pylist())

    def write(quoting: str) -> None:
        header.to_csv(path, sep=separator, index=False, lineterminator="\n")
        style = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
        with path.open("ab") as file:
            pyarrow.csv.write_csv(table, file, style)

    try:
        write("none")
    except pa.ArrowInvalid:  # some cell needs quotation marks, and pyarrow gives them to all text or none
        write("needed")


def _as_text(column: pd.Series) -> pa.Array:
    """With an apostrophe before what a spreadsheet would run as a formula. A sign alone is none."""
    text = column.astype(TEXT)
    if (runs := text.str.contains(f"^(?:{FORMULA.pattern})[\\s\\S]")).any():
        text = text.mask(runs & ~text.str.fullmatch(NUMBER.pattern), "'" + text)
    return pa.array(text)
