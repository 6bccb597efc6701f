"""Finds and reads study files."""

import datetime
import tomllib
from pathlib import Path
from typing import Any

from lab.errors import InputError, unknown

# A wheel carries the study files inside the package; a checkout keeps them at its top.
_PACKAGED = Path(__file__).parent / "experiments"
SHIPPED = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "experiments"
FILE_KEYS = ("files", "test_file", "cpi")

Document = dict[str, Any]


def shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.toml"), key=lambda path: path.stem)}


def find_study(study: str | Path) -> Path:
    """The file behind a shipped name or a path."""
    path, studies = Path(study).expanduser(), shipped()
    if study in studies:
        return studies[str(study)]
    if path.is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"There is no study file at {path}.")
    raise unknown("study", study, studies)


def parse_toml(text: str) -> Document:
    return _dates_as_text(tomllib.loads(text))


def read_study(path: Path) -> Document:
    """A study file's content. Its data paths and its strategy's file count from its own folder."""
    try:
        document = parse_toml(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a study file in TOML (UTF-8): {error}.") from None
    document.setdefault("name", path.stem)
    data = document.get("data")
    if isinstance(data, dict):
        data.update({key: _beside(path, data[key]) for key in FILE_KEYS if key in data})
    learner = document.get("learner")
    if isinstance(learner, dict) and isinstance(learner.get("strategy"), str):
        module, _, function = learner["strategy"].rpartition(":")
        if (file := path.parent / f"{module.removesuffix('.py')}.py").is_file():
            learner["strategy"] = f"{file}:{function}"
    return document


def _beside(study: Path, value: Any) -> Any:
    if isinstance(value, list):
        return [_beside(study, item) for item in value]
    return str(study.parent / Path(value).expanduser()) if isinstance(value, str) else value


def _dates_as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _dates_as_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_dates_as_text(item) for item in value]
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else value
