"""From the outcomes of studies to rates, and whether each meets its target."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from scipy.stats import binomtest

from benchmarks.calibration.checks import COVERS, FALSE, FOUND, Outcome
from benchmarks.calibration.scenarios import SEEDS_A_TABLE

TARGETS = {COVERS: (0.91, 0.99), FALSE: (0.0, 0.07), FOUND: (0.8, 1.0)}
FEWEST_OTHERS = 15  # seeds on a table, for their mean to stand for the truth

Studies = dict[int, dict[str, Outcome]]  # by seed, then check


@dataclass(frozen=True)
class Rate:
    check: str
    kind: str
    hits: int
    count: int  # of the studies that gave an interval, or of all for an alarm

    @property
    def share(self) -> float:
        return self.hits / self.count

    @property
    def missed(self) -> bool:
        """Whether the rate's exact 95% binomial interval lies wholly outside the target."""
        (low, high), (least, most) = binomtest(self.hits, self.count).proportion_ci(), TARGETS[self.kind]
        return bool(high < least or low > most)


def rates(studies: Studies) -> list[Rate]:
    by_check: dict[tuple[str, str], dict[int, Outcome]] = defaultdict(dict)
    for seed, outcomes in studies.items():
        for check, outcome in outcomes.items():
            by_check[check, outcome["kind"]][seed] = outcome
    held = {key: [*_held(outcomes)] for key, outcomes in by_check.items()}
    return [Rate(*key, sum(each), len(each)) for key, each in held.items() if each]


def _held(outcomes: dict[int, Outcome]) -> Iterator[bool]:
    for seed, outcome in outcomes.items():
        if outcome["kind"] != COVERS:
            yield outcome["sounded"]
            continue
        low, high, truth = outcome["low"], outcome["high"], outcome["truth"]
        truth = _mean_of_others(outcomes, seed) if truth is None else truth
        # A gain of exactly nothing, as of a trial over itself, would only pad the count.
        if truth is not None and (low, high) not in ((None, None), (truth, truth)):
            yield (-math.inf if low is None else low) <= truth <= (math.inf if high is None else high)


def _mean_of_others(outcomes: dict[int, Outcome], seed: int) -> float | None:
    """A procedure's truth: its mean over the other seeds on this table, each with fresh test rows."""
    first = seed - seed % SEEDS_A_TABLE
    others = (
        outcomes[at]["value"] for at in range(first, first + SEEDS_A_TABLE) if at != seed and at in outcomes
    )
    values = [value for value in others if value is not None]
    return sum(values) / len(values) if len(values) >= FEWEST_OTHERS else None
