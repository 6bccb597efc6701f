"""From a study to its cells. A cell's key holds all that decides its numbers, and nothing else."""

from dataclasses import dataclass

from lab.core.keys import derive_seed, digest
from lab.core.learner import Learner
from lab.core.settings import Params
from lab.core.study import Study
from lab.core.task import Sample, Split
from lab.errors import InputError
from lab.search.trials import Trial

MAX_CELLS = 200_000


@dataclass(frozen=True)
class Cell:
    key: str
    sample: int  # position among the plan's samples
    trial: int
    split: Split
    params: Params  # effective
    seed: int


@dataclass(frozen=True)
class Plan:
    study: Study
    learner: Learner
    samples: list[Sample]
    trials: list[Trial]
    repeats: int
    cells: list[Cell]  # repeat by repeat, so that an interrupted study is a smaller whole study


def plan_cells(
    study: Study, learner: Learner, samples: list[Sample], trials: list[Trial], repeats: int
) -> Plan:
    if (count := len(samples) * len(trials) * repeats) > MAX_CELLS:
        raise InputError(f"This study has {count:,} cells; the limit is {MAX_CELLS:,}.")
    effective = [learner.effective(trial.params) for trial in trials]
    identity = digest(study.learner["name"], learner.identity(), study.task.get("metric"))
    cells = []
    for repeat in range(repeats):
        for position, sample in enumerate(samples):
            place = (study.seed, sample.size, sample.draw, repeat)
            for trial, params in zip(trials, effective, strict=True):
                split = Split(
                    repeat, derive_seed("split", *place, params if study.splits == "reshuffled" else None)
                )
                seed = derive_seed("fit", *place, params)
                key = digest(sample.fingerprint, repeat, split.seed, identity, params, seed)
                cells.append(Cell(key, position, trial.number, split, params, seed))
    return Plan(study, learner, samples, trials, repeats, cells)
