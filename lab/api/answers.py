"""What a metric from outside the lab said to a run's own report, so that a folder can do without its code."""

import hashlib
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from lab.analysis.evidence import Run
from lab.analysis.findings import analyse
from lab.core.keys import digest
from lab.core.metric import Metric
from lab.core.task import Pool
from lab.report.write import write_report

FEW_WEIGHTINGS = 32  # so many are scored for any output; more are for the headline and its references alone


@dataclass(eq=False)
class Answers:
    """A metric's function that replays known scores. It asks `source` for the others, or else gives NaN."""

    known: dict[str, dict[str, float]] = field(default_factory=dict)  # by pool and output, then by weights
    source: Metric | None = None
    thorough: bool = False

    def __call__(self, pool: Pool, output: np.ndarray, weights: np.ndarray) -> np.ndarray:
        output, weights = output.astype(np.float64), np.ascontiguousarray(weights, np.float64)
        subject = digest(pool.key, output)
        known = self.known.get(subject, {})
        keys = [hashlib.blake2b(row.tobytes(), digest_size=8).hexdigest() for row in weights]
        if self.source and self.source.function:
            wanted = (weights == 1).all(axis=1) | (self.thorough or len(weights) <= FEW_WEIGHTINGS)
            if new := [at for at in np.flatnonzero(wanted) if keys[at] not in known]:
                scores = self.source.function(pool, output, weights[new]).tolist()
                known = self.known[subject] = known | dict(zip((keys[at] for at in new), scores, strict=True))
        return np.array([known.get(key, np.nan) for key in keys])


def describe(metric: Metric) -> dict[str, Any]:
    """As JSON. A metric of the lab's own is found again by its name."""
    names = [item.name for item in fields(metric)] if metric.external else ["name", "label"]
    return {name: getattr(metric, name) for name in names if name != "function"}


def replaying(described: dict[str, Any], answers: Answers) -> Metric:
    plain: Any = {
        name: tuple(value) if isinstance(value, list) else value for name, value in described.items()
    }
    return Metric(**plain, function=answers)


def ask_all(run: Run, answers: Answers) -> None:
    """Put to `answers`, which `run` scores by, each question that its report will ask."""
    main = analyse(run).main
    answers.thorough = True
    if not main.unscored:
        main.test.scores(main.test.output(main.picks))
        _ = main.baselines, main.references, main.model
    answers.thorough = False
    write_report(run, analyse(run), None)
