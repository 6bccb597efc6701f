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
        if self.study in shipped() and (
            self.strategy or {"strategy", "learner.strategy"} & set(self.set or ())
        ):
            _leave_example(document)
        if self.space is not None:
            _use_space(document, self.space)
        if not isinstance(self.trials, int | None):
            _list_trials(document, self.trials)
        for name, option in OPTIONS.items():
            if option.key and (value := getattr(self, name)) is not None:
                override(document, option.key, value)
        # Full names first: they may change the task or the learner that short names belong to.
        for key, value in sorted((self.set or {}).items(), key=lambda item: not is_qualified(item[0])):
            for name in [key] if is_qualified(key) else _full_names(document, key, value):
                override(document, name, copy.copy(value) if isinstance(value, dict) else value)
        if self.drop:
            earlier = document.get("data", {}).get("drop", [])
            override(
                document, "data.drop", [*(earlier if isinstance(earlier, list) else [earlier]), *self.drop]
            )
        return Study.parse(document)

    def budget(self, study: Study) -> Budget:
        asked = {name: value for name in ("trials", "repeats") if (value := getattr(self, name)) is not None}
        # The study's own number of trials would cut off a list or a grid that the caller asked for.
        if not isinstance(self.trials, int | None) or (self.search == "grid" and self.trials is None):
            asked["trials"] = None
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
    if document.get("families"):
        raise InputError("A list of trials is for one learner, and this study has several families.")
    document.pop("space", None)
    document |= {"search": "list", "named": {f"trial {at}": dict(params) for at, params in enumerate(trials)}}


def _leave_example(document: Document) -> None:
    """The space of a shipped rule belongs to that rule."""
    if "strategy" not in document.get("learner", {}):
        raise InputError(f"The study {document['name']} takes no --strategy; use the study rules.")
    document.pop("space", None)


def _use_estimator(document: Document, estimator: Any) -> None:
    if document.get("learner", {}).get("name") != "sklearn":
        # The study's parameters, and what its report says of them, belong to the learner that leaves.
        for section in ("params", "space", "named", "families", "search", "report"):
            document.pop(section, None)
    document["learner"] = {"name": "sklearn", "estimator": estimator}


def _use_space(document: Document, space: Mapping[str, Any]) -> None:
    if not (families := document.get("families")):
        override(document, "space", dict(space))
        return
    for name, own in space.items():
        if name not in families or not isinstance(own, Mapping):
            raise InputError(
                f"This study has the families {', '.join(families)}, so give each space under its family's "
                f"name, as in {{'{next(iter(families))}': {{...}}}}."
            )
        override(document, f"families.{name}.space", dict(own))


def _full_names(document: Document, key: str, value: Any) -> list[str]:
    """What a key without a section stands for. Among families, that is its place in each one that has it."""
    study = Study.parse(document)
    task = TASKS[study.task["name"]]
    shared = {"data": list(task.Data.model_fields), "task": list(task.Options.model_fields)}
    names = []
    for name, family in study.learners.items():
        own = {"learner": list(LEARNERS[family.learner["name"]].Options.model_fields)}
        full = qualify(document["families"][name] if name else document, key, value, shared | own)
        if not name or full.partition(".")[0] in shared:
            return [full]
        if full.startswith("learner.") or key in family.params.keys() | family.space.keys():
            names.append(f"families.{name}.{full}")
    if not names:
        raise InputError(
            f"No family of this study sets '{key}'. Name one of {', '.join(study.families)}, "
            f"as in --set families.{next(iter(study.families))}.params.{key}={spell(value)}."
        )
    return names
