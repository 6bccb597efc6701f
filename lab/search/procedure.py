"""All that a study fits on one fold: its search, the references beside it, and its winner's refits."""

import math
from typing import NamedTuple

from lab.core.study import Study, Trial
from lab.core.task import CHECK, FINAL_MODEL, HALF_MODEL, MODEL, UNTUNED, Refit, Sample
from lab.lazy import load
from lab.search.racing import race, rungs
from lab.search.rounds import Ask, Rounds, Standing


class Work(NamedTuple):
    trials: list[Trial]
    repeats: int
    references: dict[str, list[Trial]]  # by role


def procedure(study: Study, work: Work, sample: Sample, *, main: bool, last: bool) -> Rounds[None]:
    """`main` marks the folds that the verdict is about, and `last` the one whose winner is the one to use."""
    finalists = yield from search(study, work.trials, work.repeats)
    finalists = [each for each in finalists if each.mean > -math.inf]
    if not finalists:
        return
    asks: list[Ask] = []
    if not sample.final:
        for role, trials in work.references.items():
            # The untuned learner is set against the winner, so it averages as many models.
            repeats = range(work.repeats if role == UNTUNED else 1)
            asks += [Ask(trial, repeat, role) for repeat in repeats for trial in trials]
    recipe = finalists[: study.model] if main else []
    if not sample.final:
        refits = _refits(recipe, MODEL, "train") + _refits(recipe[:1], HALF_MODEL, "half")
        asks += [ask for ask in refits + _refits(recipe[:1], CHECK, "train") if ask.role in sample.refits]
    if last and MODEL in sample.refits:
        asks += _refits(recipe, FINAL_MODEL, "all")
    elif last:
        asks += _refits(recipe[:1], FINAL_MODEL, "all", work.repeats)
    yield asks


def search(study: Study, trials: list[Trial], repeats: int) -> Rounds[list[Standing]]:
    """Returns the trials that got every repeat, best first."""
    steps = rungs(repeats) if study.race else [repeats]
    if study.search != "tpe":
        return (yield from race([Standing(trial) for trial in trials], steps))
    steps = steps[len(steps) > 2 :]  # steered by one repeat, TPE would tune itself to a tenth of the rows
    standings = yield from load("lab.search.tpe:propose")(study, trials, steps[0])
    return (yield from race(standings, steps))


def _refits(recipe: list[Standing], role: str, rows: Refit, repeats: int = 1) -> list[Ask]:
    return [
        Ask(each.trial, repeat, role, rows, tuple(told.diagnostics or {} for told in each.told))
        for each in recipe
        for repeat in range(repeats)
    ]
