"""Trials that Optuna's tree-structured Parzen estimator proposes (Bergstra et al. 2011)."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import optuna

from lab.core.keys import derive_seed
from lab.core.space import Dimension
from lab.core.study import Family, Study, Trial
from lab.search.rounds import Rounds, Standing, extend

STARTUP = 8  # of each learner's trials are drawn at random
BATCH = 4  # proposals in a round; fixed, so that the number of workers changes nothing


def propose(study: Study, slots: list[Trial], repeats: int) -> Rounds[list[Standing]]:
    """Each of `slots` keeps its number and its learner, and gets parameters from the earlier scores."""
    with _silent():
        samplers = {name: _optuna_study(derive_seed(study.seed, "tpe", name)) for name in study.learners}
    standings: list[Standing] = []
    while len(standings) < len(slots):
        batch = slots[len(standings) :][: BATCH if standings else STARTUP * len(samplers)]
        asked = [samplers[slot.learner].ask() for slot in batch]
        proposed = [
            Standing(replace(slot, params=_parameters(study.learners[slot.learner], trial)))
            for slot, trial in zip(batch, asked, strict=True)
        ]
        yield from extend(proposed, repeats)
        with _silent():
            for each, trial in zip(proposed, asked, strict=True):
                outcome = (
                    {"values": each.mean}
                    if math.isfinite(each.mean)
                    else {"state": optuna.trial.TrialState.FAIL}
                )
                samplers[each.trial.learner].tell(trial, **outcome)
        standings += proposed
    return standings


def _optuna_study(seed: int) -> optuna.Study:
    return optuna.create_study(
        direction="maximize", sampler=optuna.samplers.TPESampler(n_startup_trials=STARTUP, seed=seed)
    )


def _parameters(family: Family, trial: optuna.Trial) -> dict[str, Any]:
    return family.params | {
        name: _suggest(trial, name, dimension) for name, dimension in family.space.items()
    }


def _suggest(trial: optuna.Trial, name: str, dimension: Dimension) -> Any:
    """Whatever has an order is searched by its quantile, which respects any scale or distribution."""
    if dimension.is_ordered:
        return dimension.at(trial.suggest_float(name, 1e-9, 1 - 1e-9))
    values = dimension.values()
    return values[trial.suggest_categorical(name, list(range(len(values))))]


@contextmanager
def _silent() -> Iterator[None]:
    """Optuna logs each step; the caller's own level is put back."""
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
