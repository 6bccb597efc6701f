"""Tasks, learners, metrics and report sections, by name.

A package offers them as entry points in the groups `overfit_lab.tasks`, `overfit_lab.learners`,
`overfit_lab.metrics` and `overfit_lab.sections`. Our own stand in `lab/plugins.toml`, in the same form.
Each loads at the moment of need, so a study imports only the libraries that it uses.
"""

import tomllib
from functools import cached_property
from importlib import metadata, resources
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from lab.errors import unknown
from lab.lazy import load

if TYPE_CHECKING:
    from lab.core.learner import Learner
    from lab.core.metric import Metric
    from lab.core.task import Task

Plugin = TypeVar("Plugin")


class Registry(Generic[Plugin]):
    def __init__(self, kind: str) -> None:
        self.kind = kind

    @cached_property
    def paths(self) -> dict[str, str]:
        """Each name's `module:object`. An outside package cannot take the name of a built-in."""
        group = f"overfit_lab.{self.kind}s"
        own = tomllib.loads(resources.files("lab").joinpath("plugins.toml").read_text("utf-8"))[group]
        return own | {
            entry.name: entry.value for entry in metadata.entry_points(group=group) if entry.name not in own
        }

    def __getitem__(self, name: str) -> Plugin:
        if name not in self.paths:
            raise unknown(self.kind, name, self.paths)
        return load(self.paths[name])


TASKS: "Registry[type[Task]]" = Registry("task")
LEARNERS: "Registry[type[Learner]]" = Registry("learner")
METRICS: "Registry[Metric]" = Registry("metric")
SECTIONS: Registry[Any] = Registry("section")
