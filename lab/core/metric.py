"""A way to score outputs, for any kind of problem."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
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
        suits: The kinds of answer that it can score: binary, multiclass, regression, returns or episodes.
        bounds: The values that a score can take.
        loss: What a learner of tables should train on: log_loss, squared_error, absolute_error, poisson
            or quantile. Metrics with the same loss and quantile can share their fits.
        version: Change it when the function changes, so that stored cells are scored again.
        quantile: The level of the quantile loss.
        decides: Whether it scores a choice of class. With two classes, that takes a threshold.
        external: Whether it calls a function from outside the lab, once for each resample. It is then slow,
            and a folder cannot bring it back, since opening a folder runs no code.
        aliases: Its other names, such as scikit-learn's.
    """

    name: str
    label: str
    higher_is_better: bool
    function: Callable[[Any, np.ndarray, np.ndarray], np.ndarray] | None = None
    suits: tuple[str, ...] = ()
    bounds: tuple[float, float] = (-math.inf, math.inf)
    loss: str = ""
    version: str = ""
    quantile: float | None = None
    decides: bool = False
    external: bool = False
    aliases: tuple[str, ...] = ()

    @property
    def sign(self) -> int:
        """Times a score, this makes higher better."""
        return 1 if self.higher_is_better else -1


@dataclass(frozen=True)
class MetricFamily:
    """Metrics that are made on request. It is registered like a metric, under a name that shows its form.

    Attributes:
        make: Takes the arguments of `find_metric`, and gives None for a request that is not its own.
        suits: As for a metric.
        external: As for a metric.
    """

    make: Callable[[Any, str, Sequence[Any]], Metric | None]
    suits: tuple[str, ...]
    external: bool = False


def find_metric(request: Any, answers: str, classes: Sequence[Any] = ()) -> Metric:
    """The metric that a user asked for, if it suits this kind of answer.

    Args:
        request: A name, however it is cased or spaced; a `Metric`; a scikit-learn scorer; or a function
            `f(y_true, y_pred)`.
        answers: The kind of answer, as in `Metric.suits`.
        classes: The names of the classes, in the order of their codes. A function is tried on them.
    """
    known = False
    for metric in _candidates(request, answers, classes):
        if answers in metric.suits:
            return metric
        known = True
    entries = _entries()
    suitable = [name for name, entry in entries.items() if answers in entry.suits and not entry.external]
    if not known and isinstance(request, str):
        raise unknown("metric", request, suitable)
    name = getattr(request, "name", None) or getattr(request, "__name__", request)
    raise InputError(f"The metric {name} does not suit a {answers} study; use {' or '.join(suitable)}.")


def stored_metric(name: str) -> Metric:
    """The metric of that `Metric.name`, which must not be external."""
    if name not in METRICS.paths:
        for entry in _entries().values():
            if isinstance(entry, Metric) or entry.external:
                continue
            if made := entry.make(name, entry.suits[0], ()):
                return made
    return METRICS[name]


def _candidates(request: Any, answers: str, classes: Sequence[Any]) -> Iterator[Metric]:
    """Lazily, so that a metric's own name loads no other metric's libraries."""
    if isinstance(request, Metric):
        yield request
        return
    wanted = _letters(request) if isinstance(request, str) else ""
    known = False
    for name in sorted(METRICS.paths, key=lambda name: _letters(name) != wanted):
        entry: Metric | MetricFamily = METRICS[name]
        if isinstance(entry, Metric):
            if wanted in map(_letters, (name, *entry.aliases)):
                known = True
                yield entry
        elif not known and (made := entry.make(request, answers, classes)):
            known = True
            yield made


def _entries() -> dict[str, Metric | MetricFamily]:
    return {name: METRICS[name] for name in METRICS.paths}


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())
