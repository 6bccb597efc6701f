"""What a study file may hold. The task and the learner validate their own sections."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from lab.core.settings import Params, Settings
from lab.core.sizes import parse_sizes
from lab.core.space import Dimension

MAX_TRIALS = 10_000
MAX_REPEATS = 1_000
MAX_DRAWS = 100
MAX_FOLDS = 50


@dataclass(frozen=True)
class Trial:
    number: int  # from 0, in the order drawn
    params: Params  # what was searched or listed, over the fixed parameters
    name: str = ""  # only in a named list
    learner: str = ""  # among the study's learners; "" is that of its [learner] section


class Budget(Settings):
    trials: int | None = Field(None, ge=1, le=MAX_TRIALS)  # None: all of a grid or a list
    repeats: int = Field(ge=1, le=MAX_REPEATS)


class Budgets(Settings):
    quick: Budget = Budget(trials=20, repeats=3)
    full: Budget = Budget(trials=100, repeats=20)


class Published(Settings):
    """A row of figures from a source study, shown beside ours."""

    label: str
    selected_eval: float
    selected_test: float
    best_eval: float
    best_test: float
    pearson: float
    spearman: float


class Report(Settings):
    simplest: list[str] = Field(default_factory=list)  # parameters whose low values mean a simple model
    restricted: dict[str, Dimension] = Field(default_factory=dict)  # what one rule keeps of the space
    published: list[Published] = Field(default_factory=list)
    published_source: str = ""
    sections: list[str] = Field(default_factory=list)  # beyond the task's own


class Family(Settings):
    """A learner with its own parameters and space."""

    learner: dict[str, Any]
    params: Params = Field(default_factory=dict)
    space: dict[str, Dimension] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        _check_family(self.learner, self.params, self.space)
        return self


def _check_family(learner: dict[str, Any], params: Params, space: dict[str, Dimension]) -> None:
    if not isinstance(learner.get("name"), str):
        raise ValueError("The [learner] section needs a name.")
    if both := params.keys() & space.keys():
        raise ValueError(f"'{min(both)}' stands in both [params] and [space]; keep one.")


class Study(Settings):
    name: str
    title: str = ""
    seed: int = Field(0, ge=0)
    size: Annotated[tuple[int, ...], BeforeValidator(parse_sizes)] = ()  # empty: the task's default
    draws: int = Field(1, ge=1, le=MAX_DRAWS)
    folds: Annotated[int, Field(ge=1, le=MAX_FOLDS)] | Literal["auto"] = 1  # auto: as the task sees fit
    search: Literal["random", "grid", "list", "tpe"] = "random"
    race: bool = False
    references: tuple[Literal["untuned", "linear"], ...] = ("untuned", "linear")
    model: int = Field(0, ge=0, le=10)  # how many of the best trials the model averages; 0 makes none
    splits: Literal["shared", "reshuffled"] = "shared"
    control: Literal["shuffled"] | None = None
    data: dict[str, Any] = Field(default_factory=dict)
    task: dict[str, Any]
    learner: dict[str, Any] = Field(default_factory=dict)
    params: Params = Field(default_factory=dict)
    space: dict[str, Dimension] = Field(default_factory=dict)
    named: dict[str, Params] = Field(default_factory=dict)
    families: dict[str, Family] = Field(default_factory=dict)  # in place of the four above
    budget: Budgets = Budgets()
    report: Report = Report()

    @model_validator(mode="before")
    @classmethod
    def _auto_model(cls, values: Any) -> Any:
        """model = "auto" makes one of the user's own data, and none of a built-in source."""
        if isinstance(values, dict) and values.get("model") == "auto":
            data = values.get("data")
            return values | {"model": int(isinstance(data, dict) and "files" in data)}
        return values

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if not isinstance(self.task.get("name"), str):
            raise ValueError("The [task] section needs a name.")
        if not self.families:
            _check_family(self.learner, self.params, self.space)
        elif idle := [name for name in ("learner", "params", "space", "named") if getattr(self, name)]:
            raise ValueError(f"Each of [families] has its own learner, params and space; remove [{idle[0]}].")
        if (self.search == "list") != bool(self.named):
            raise ValueError('Named trials ([named.NAME] sections) and search = "list" go together.')
        if self.named and self.space:
            raise ValueError('search = "list" runs the named trials, so [space] would do nothing; remove it.')
        return self

    @property
    def learners(self) -> dict[str, Family]:
        """By the name that trials call them."""
        return self.families or {
            "": Family.model_construct(learner=self.learner, params=self.params, space=self.space)
        }

    def for_size(self, size: int) -> Self:
        """With every range that follows the sample's size fixed at this one."""

        def sized(holder: "Study | Family") -> dict[str, Any]:
            return {"space": {name: dimension.for_size(size) for name, dimension in holder.space.items()}}

        families = {name: family.model_copy(update=sized(family)) for name, family in self.families.items()}
        return self.model_copy(update=sized(self) | {"families": families})

    def settings(self, section: Literal["task", "learner"]) -> dict[str, Any]:
        """A section without its name."""
        return {key: value for key, value in getattr(self, section).items() if key != "name"}
