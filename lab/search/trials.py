"""From a study's search to its trials. The first n trials of a long study are the n-trial study."""

import itertools
import math
from collections.abc import Iterator

from lab.core.keys import derive_rng, digest
from lab.core.overrides import spell
from lab.core.settings import Params
from lab.core.space import Dimension
from lab.core.study import MAX_TRIALS, Budget, Family, Study, Trial
from lab.errors import InputError

# After this many draws in a row that repeat an earlier trial, the space counts as used up.
PATIENCE = 2_000


def make_trials(study: Study, budget: Budget) -> list[Trial]:
    """Several learners take turns. TPE keeps each trial's number and learner, and chooses its parameters."""
    if study.search in ("random", "tpe") and budget.trials is None:
        raise InputError(f"The search '{study.search}' needs a number of trials in its budget.")

    def of(learner: str, family: Family) -> Iterator[tuple[Params, str, str]]:
        drawn = _grid(family.space) if study.search == "grid" else _random(family.space, study.seed)
        for name, params in study.named.items() or (("", params) for params in drawn):
            yield family.params | params, name, learner

    turns = itertools.zip_longest(*itertools.starmap(of, study.learners.items()))
    every = filter(None, itertools.chain.from_iterable(turns))
    chosen = list(itertools.islice(every, budget.trials or MAX_TRIALS + 1))
    if len(chosen) > MAX_TRIALS:
        raise InputError(
            f"The grid has more than {MAX_TRIALS:,} trials; set a number of trials or shrink it."
        )
    return [Trial(number, *fields) for number, fields in enumerate(chosen)]


def _random(space: dict[str, Dimension], seed: int) -> Iterator[Params]:
    # A stream for each parameter, so that adding one to the space leaves the others' values alone.
    streams = {name: derive_rng(seed, "trials", name) for name in space}
    seen: set[str] = set()
    misses = 0
    while misses < PATIENCE:
        params = {name: space[name].at(stream.random()) for name, stream in streams.items()}
        key = digest(params)
        misses = misses + 1 if key in seen else 0
        if not misses:
            seen.add(key)
            yield params


def _grid(space: dict[str, Dimension]) -> Iterator[Params]:
    if endless := [name for name, dimension in space.items() if not dimension.is_countable]:
        example = [space[endless[0]].at(quantile) for quantile in (0.0, 0.5)]
        raise InputError(
            f"A grid needs choices or whole-number ranges, and has a float range for {', '.join(endless)}. "
            f"List the values, as in --set '{endless[0]}={spell(example)}', or use --search random or tpe."
        )
    axes = [dimension.values() for dimension in space.values()]
    for index in range(math.prod(map(len, axes))):
        values = []
        for axis in reversed(axes):
            index, position = divmod(index, len(axis))
            values.append(axis[position])
        yield dict(zip(space, reversed(values), strict=True))
