"""A way to score outputs, for any kind of problem."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lab.core.registry import METRICS
from lab.errors import InputError, unknown


@dataclass(frozen=True)
class Metric:
    """
    Attributes:
        name: As in a study file and in summary.json.
        label: As in a sentence or on an axis.
        higher_is_better: The direction in which a search selects.
        function: Takes a pool, an output and weights (resamples x units), and gives the score under each
            row of weights, or NaN where it is undefined. Scores from elsewhere have no function.
        suits: The kinds of answer that it can score: binary, regression, returns or episodes.
        bounds: The values that a score can take.
        loss: The loss that it shares its best prediction with, if that is not the mean.
        version: Change it when the function changes, so that stored cells are scored again.
    """

    name: str
    label: str
    higher_is_better: bool
    function: Callable[[Any, np.ndarray, np.ndarray], np.ndarray] | None = None
    suits: tuple[str, ...] = ()
    bounds: tuple[float, float] = (-math.inf, math.inf)
    loss: str = ""
    version: str = ""

    @property
    def sign(self) -> int:
        """Times a score, this makes higher better."""
        return 1 if self.higher_is_better else -1


def find_metric(name: str, answers: str) -> Metric:
    """The registered metric of that name, however it is cased or spaced, if it suits this kind of answer."""

    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", text.lower())

    named = [METRICS[known] for known in METRICS.paths if letters(known) == letters(name)]
    if named and answers in named[0].suits:
        return named[0]
    suitable = [known for known in METRICS.paths if answers in METRICS[known].suits]
    if not named:
        raise unknown("metric", name, suitable)
    raise InputError(f"The metric {name} does not suit a {answers} study; use {' or '.join(suitable)}.")
