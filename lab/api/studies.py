"""The shipped studies: listing them, and starting your own from one."""

from pathlib import Path

import pandas as pd

from lab.core.sizes import format_size
from lab.core.study import Budget, Study
from lab.core.study_files import read_study, shipped
from lab.errors import InputError
from lab.search.trials import make_trials

TEMPLATE = "table"


def studies() -> pd.DataFrame:
    """A row for each shipped study, with its budgets as trials x repeats."""
    found = [Study.parse(read_study(path)) for path in shipped().values()]
    return pd.DataFrame(
        {
            "study": study.name,
            "title": study.title,
            "size": ",".join(map(format_size, study.size)) or "by the data",
            "quick": _spell(study, study.budget.quick),
            "full": _spell(study, study.budget.full),
        }
        for study in found
    )


def _spell(study: Study, budget: Budget) -> str:
    return f"{len(make_trials(study, budget))} x {budget.repeats}"


def init(study: str | Path) -> Path:
    """Write a commented study file: a copy of the shipped study of that name, or else one for your table.

    Args:
        study: The file to write, with or without `.toml`. An existing file is never replaced.
    """
    path = Path(study).expanduser()
    if path.suffix != ".toml":
        path = Path(f"{path}.toml")
    templates = shipped()
    text = templates.get(path.stem, templates[TEMPLATE]).read_text(encoding="utf-8")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{path} exists already and was left as it is. Choose another name.") from None
    return path
