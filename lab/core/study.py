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
    """One budget. A run may have 200,000 cells in all.

    Attributes:
        trials: How many trials to run. Leave it out for a whole grid or list.
        repeats: How many splits each trial is fitted on.
    """

    trials: int | None = Field(None, ge=1, le=MAX_TRIALS)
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
    """The [report] section.

    Attributes:
        simplest: The parameters whose low values mean a simple model, for the one-standard-error rule.
        restricted: The part of the space that the restricted rule keeps.
        published: Figures to show beside yours. Each has a `label`, `selected_eval`, `selected_test`,
            `best_eval`, `best_test`, `pearson` and `spearman`.
        published_source: Where those figures come from.
        sections: Report sections to add to the task's own.
    """

    simplest: list[str] = Field(default_factory=list)
    restricted: dict[str, Dimension] = Field(default_factory=dict)
    published: list[Published] = Field(default_factory=list)
    published_source: str = ""
    sections: list[str] = Field(default_factory=list)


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
    """The top-level keys of a study file.

    Attributes:
        name: The name of the output folder.
        title: The report's heading. By default it is the name.
        seed: The seed that trials, samples, splits and fits derive from.
        size: The rows or bars in a sample, such as 5000, "10K" or "1.5M". A list makes a sweep of sizes. By
            default the task chooses.
        draws: How many samples of each size to take.
        folds: How many train periods there are, each with its own test period. With "auto", the task chooses.
        search: How trials are chosen. A grid changes its last parameter fastest, and a list runs `[named]`.
        race: Whether only the leading trials get every repeat.
        references: The learners that are fitted for comparison and never selected.
        model: How many of the best trials are refitted and averaged into the study's model. 0 makes none, and
            "auto" is 1 on your own data and 0 on a built-in source.
        splits: Whether the trials of a table share their splits. Reshuffled trials have no eval rows in
            common, so whatever needs paired rows is null.
        control: With "shuffled", the signal is destroyed in both periods, to show what luck alone finds.
        data: Where the data are and how to read them. The keys depend on the task.
        task: The `name` of a task, with its settings.
        learner: The `name` of a learner, with its settings.
        params: The parameters that are the same in every trial.
        space: The parameters to search, each with a list of choices or a range.
        named: A table of parameters for each trial of a list, by its name. They override `[params]`.
        families: Several learners, by name, each with its own `learner`, `params` and `space`. They take the
            place of those three sections.
        budget: The budgets `quick` and `full`. By default they are 20 trials x 3 repeats, and 100 x 20.
        report: What the report adds, and what two of its selection rules go by.
    """

    name: str
    title: str = ""
    seed: int = Field(0, ge=0)
    size: Annotated[tuple[int, ...], BeforeValidator(parse_sizes)] = ()
    draws: int = Field(1, ge=1, le=MAX_DRAWS)
    folds: Annotated[int, Field(ge=1, le=MAX_FOLDS)] | Literal["auto"] = 1
    search: Literal["random", "grid", "list", "tpe"] = "random"
    race: bool = False
    references: tuple[Literal["untuned", "linear"], ...] = ("untuned", "linear")
    model: int = Field(0, ge=0, le=10)
    splits: Literal["shared", "reshuffled"] = "shared"
    control: Literal["shuffled"] | None = None
    data: dict[str, Any] = Field(default_factory=dict)
    task: dict[str, Any]
    learner: dict[str, Any] = Field(default_factory=dict)
    params: Params = Field(default_factory=dict)
    space: dict[str, Dimension] = Field(default_factory=dict)
    named: dict[str, Params] = Field(default_factory=dict)
    families: dict[str, Family] = Field(default_factory=dict)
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
