"""A search asks for a round of cells, is told their eval scores, and asks again until it is done.

It is a generator, so searches compose with `yield from`. What it asks may depend on what it was told and on
the study's seed, and on nothing else: then workers, kills and clusters change no number.
"""

from collections.abc import Generator
from typing import NamedTuple

from lab.core.study import Study, Trial
from lab.core.task import Sample

SEARCH = "search"


class Ask(NamedTuple):
    trial: Trial
    repeat: int  # a trial's repeats are asked for in order, from 0
    role: str = SEARCH  # any other role is a reference, which stays out of the selection and of trials.csv


# It is sent an eval score for each Ask: higher is better, and NaN stands for none.
Search = Generator[list[Ask], list[float], None]


def search(study: Study, sample: Sample, trials: list[Trial], repeats: int) -> Search:
    """The search of one fold."""
    yield [Ask(trial, repeat) for repeat in range(repeats) for trial in trials]
