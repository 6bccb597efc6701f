"""eval - test = selection + overlap + drift - bagging, in the metric's own direction.

The eval score is the number that was seen, so it adds nothing to an interval: the doubt is about what the
same models score on all the rows that a pool stands for.
"""

import numpy as np

from lab.analysis.bootstrap import interval, paired, unpaired_difference
from lab.analysis.evidence import Evidence
from lab.analysis.findings import Gap
from lab.analysis.scoring import Scorer
from lab.core.metric import Metric
from lab.core.task import DAY_HOLDOUT, ROW_HOLDOUT
from lab.stats.estimate import Estimate

NO_HOLDOUT = "There is no holdout, so only bagging can be told apart from the rest of the gap."
NO_DAYS = "No whole days or groups were set aside, so drift includes any overlap."
NO_ROWS = "There is no row holdout, so selection includes any overlap."
UNSCORED = "A holdout has no score, as an AUC has none on one class."

Resampled = tuple[np.ndarray, int]  # scores, and the independent units behind them


def explain_gap(
    evidence: Evidence, metric: Metric, trial: int, eval_mean: float, single: Resampled, bagged: np.ndarray
) -> Gap:
    holdouts: dict[str, Resampled] = {}
    for part in (ROW_HOLDOUT, DAY_HOLDOUT):
        if part in evidence.scores and np.isfinite(evidence.scores[part][trial]).all():
            scorer = Scorer(evidence, part, sign=1)
            holdouts[part] = scorer.both_ways({trial: 1.0})[0], scorer.units
    note = {(True, True): "", (True, False): NO_DAYS, (False, True): NO_ROWS, (False, False): NO_HOLDOUT}[
        ROW_HOLDOUT in holdouts, DAY_HOLDOUT in holdouts
    ]
    if any(part in evidence.scores and part not in holdouts for part in (ROW_HOLDOUT, DAY_HOLDOUT)):
        note = f"{UNSCORED} Its share of the gap is counted in the terms beside it."
    null = Estimate.null(note)

    def below_eval(scores: np.ndarray, units: int) -> Estimate:
        return interval(eval_mean - scores, units)

    def level(scores: Resampled | None) -> Estimate:
        return interval(*scores).within(metric.bounds) if scores else null

    steps = list(holdouts.values())
    return Gap(
        total=below_eval(bagged, single[1]),
        selection=below_eval(*steps[0]) if steps else null,
        overlap=unpaired_difference(*steps[0], *steps[1]) if len(steps) == 2 else null,
        drift=unpaired_difference(*steps[-1], *single) if steps else null,
        bagging=interval(paired(bagged, single[0]), single[1]),
        unseparated=None if steps else below_eval(*single),
        row_holdout=level(holdouts.get(ROW_HOLDOUT)),
        day_holdout=level(holdouts.get(DAY_HOLDOUT)),
        single_test=level(single),
        note=note,
    )
