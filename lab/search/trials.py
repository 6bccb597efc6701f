"""From a study's search to its trials. The first n trials of a long study are the n-trial study."""

import itertools
import math
from collections.abc import Iterator

from lab.core.keys import derive_rng, digest
from lab.core.settings import Params
from lab.core.study import MAX_TRIALS, Budget, Study, Trial
from lab.errors import InputError

# After this many draws in a row that repeat an earlier trial, the space counts as used up.
PATIENCE = 2_000


def make_trials(study: Study, budget: Budget) -> list[Trial]:
    if study.search == "random" and budget.trials is None:
        raise InputError("A random search needs a number of trials in its budget.")
    searches = {"random": _random, "grid": _grid, "list": lambda study: iter(study.named.items())}
    chosen = list(itertools.islice(searches[study.search](study), budget.trials or MAX_TRIALS + 1))
    if len(chosen) > MAX_TRIALS:
        raise InputError(
            f"The grid has more than {MAX_TRIALS:,} trials; set a number of trials or shrink it."
        )
    return [Trial(number, study.params | params, name) for number, (name, params) in enumerate(chosen)]


def _random(study: Study) -> Iterator[tuple[str, Params]]:
    # A stream for each parameter, so that adding one to the space leaves the others' values alone.
    streams = {name: derive_rng(study.seed, "trials", name) for name in study.space}
    seen: set[str] = set()
    misses = 0
    while misses < PATIENCE:
        params = {name: study.space[name].at(stream.random()) for name, stream in streams.items()}
        key = digest(params)
        misses = misses + 1 if key in seen else 0
        if not misses:
            seen.add(key)
            yield "", params


def _grid(study: Study) -> Iterator[tuple[str, Params]]:
    axes = [dimension.values() for dimension in study.space.values()]
    for index in range(math.prod(map(len, axes))):
        values = []
        for axis in reversed(axes):
            index, position = divmod(index, len(axis))
            values.append(axis[position])
        yield "", dict(zip(study.space, reversed(values), strict=True))
