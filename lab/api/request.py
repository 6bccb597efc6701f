"""What a user asked to run: a study file, and the options that change it."""

import copy
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lab.api.options import RunOptions, declared, flag
from lab.core.overrides import is_qualified, override, qualify, spell
from lab.core.registry import LEARNERS, TASKS
from lab.core.study import Budget, Study
from lab.core.study_files import Document, find_study, read_study, shipped
from lab.data.read.options import as_list
from lab.errors import InputError
from lab.shell import shell_line

RUNS = Path("results/runs")

OPTIONS = declared(RunOptions)


@dataclass
class Request(RunOptions):
    study: str | Path = ""

    def __post_init__(self) -> None:
        self.study = self.study or ("rules" if self.strategy else "flights" if self.data is None else "table")
        self.data = None if self.data is None else as_list(self.data)
        self.drop = as_list(self.drop)

    def resolve(self) -> Study:
        if self.jobs is not None and self.jobs < 1:
            raise InputError("--jobs must be 1 or more.")
        document = read_study(find_study(self.study))
        Study.parse(document)  # faults of the file first, so that the changes below can rely on its shape
        if self.estimator is not None:
            _use_estimator(document, self.estimator)
        if self.space is not None:
            override(document, "space", dict(self.space))
        if not isinstance(self.trials, int | None):
            _list_trials(document, self.trials)
        for name, option in OPTIONS.items():
            if option.key and (value := getattr(self, name)) is not None:
                override(document, option.key, value)
        # Full names first: they may change the task or the learner that short names belong to.
        for key, value in sorted((self.set or {}).items(), key=lambda item: not is_qualified(item[0])):
            value = copy.copy(value) if isinstance(value, dict) else value
            override(
                document, key if is_qualified(key) else qualify(document, key, value, _keys(document)), value
            )
        if self.drop:
            earlier = document.get("data", {}).get("drop", [])
            override(
                document, "data.drop", [*(earlier if isinstance(earlier, list) else [earlier]), *self.drop]
            )
        return Study.parse(document)

    def budget(self, study: Study) -> Budget:
        asked = {name: value for name in ("trials", "repeats") if (value := getattr(self, name)) is not None}
        asked |= {} if isinstance(self.trials, int | None) else {"trials": None}
        return Budget.parse((study.budget.full if self.full else study.budget.quick).model_dump() | asked)

    @property
    def budget_name(self) -> str:
        return "custom" if self.trials or self.repeats else "full" if self.full else "quick"

    @property
    def size_is_shipped(self) -> bool:
        """Whether the size is a shipped study's, which knew nothing of the user's data and yields to it."""
        return (
            bool(self.data)
            and self.study in shipped()
            and self.size is None
            and "size" not in (self.set or {})
        )

    def folder(self, study: Study) -> Path:
        if self.out is not None:
            return Path(self.out).expanduser()
        names = [study.name]
        if self.data and isinstance(self.data[0], str | os.PathLike):
            names.append(re.sub(r"(\.[A-Za-z]\w{0,6})+$", "", Path(self.data[0]).name))
        return RUNS / re.sub(r"[^\w.-]+", "-", "-".join(names)).strip(".-")

    def in_full(self) -> "Request":
        return replace(self, full=True, trials=None, repeats=None)

    def command(self) -> str:
        """The command line that asks for the same; empty if the request holds Python objects."""
        words = ["lab", "run", str(self.study)]
        try:
            for name in list(OPTIONS)[1:]:
                words += _words(name, getattr(self, name))
        except TypeError:
            return ""
        return shell_line(words)


def _words(name: str, value: Any) -> list[str]:
    option = OPTIONS[name]
    if value is None or (option.parsed is None and isinstance(value, bool)):
        return []
    if isinstance(value, bool):
        return [flag(name)] if value else option.off.split()
    if name == "set":
        value = [f"{key}={spell(item)}" for key, item in value.items()]
    elif name == "size" and isinstance(value, list | tuple):
        value = ",".join(map(str, value))
    values = value if isinstance(value, list) else [value]
    if option.parsed is None or not all(isinstance(item, str | int | float | os.PathLike) for item in values):
        raise TypeError(name)
    return [word for item in values for word in (flag(name), str(item))]


def _list_trials(document: Document, trials: Sequence[Mapping[str, Any]]) -> None:
    if not trials or not all(isinstance(params, Mapping) for params in trials):
        raise InputError("--trials is a number, or a list with a dict of parameters for each trial.")
    document.pop("space", None)
    document |= {"search": "list", "named": {f"trial {at}": dict(params) for at, params in enumerate(trials)}}


def _use_estimator(document: Document, estimator: Any) -> None:
    if document.get("learner", {}).get("name") != "sklearn":
        # The study's parameters, and what its report says of them, belong to the learner that leaves.
        for section in ("params", "space", "named", "families", "search", "report"):
            document.pop(section, None)
    document["learner"] = {"name": "sklearn", "estimator": estimator}


def _keys(document: Document) -> dict[str, list[str]]:
    study = Study.parse(document)
    task = TASKS[study.task["name"]]
    models = {"data": task.Data, "task": task.Options}
    models |= {"learner": LEARNERS[study.learner["name"]].Options} if study.learner else {}
    return {section: list(model.model_fields) for section, model in models.items()}
