"""eval - test = selection + overlap + drift - bagging, in the metric's own direction.

The eval score is the number that was seen, so it adds nothing to an interval: the doubt is about what the
same models score on all the rows that a pool stands for.
"""

from dataclasses import dataclass

import numpy as np

from lab.analysis.pooled import Picks, Pooled
from lab.analysis.selection import EvalData
from lab.core.task import DAY_HOLDOUT, ROW_HOLDOUT
from lab.stats.bootstrap import paired
from lab.stats.estimate import Estimate
from lab.stats.reasons import Reason, Why
from lab.stats.repeats import mean

UNSELECTED = 10  # the first trials, which show the luck of the eval rows without that of winning

NOTES: dict[tuple[str, ...], Why] = {
    (ROW_HOLDOUT,): Why.NO_DAYS,
    (DAY_HOLDOUT,): Why.NO_ROWS,
    (): Why.NO_HOLDOUT,
}


@dataclass(frozen=True)
class Gap:
    """A null term counts as 0. Without any holdout, total = unseparated - bagging."""

    total: Estimate
    selection: Estimate  # winning + luck
    winning: Estimate  # how much more its eval score flatters the winner than other trials
    luck: Estimate  # of the eval rows, which all trials share
    overlap: Estimate
    drift: Estimate
    bagging: Estimate
    unseparated: Estimate | None  # eval - single test; None when there is a holdout
    row_holdout: Estimate  # the single scores between the terms
    day_holdout: Estimate
    single_test: Estimate
    note: Reason | None  # which term includes a missing one


def explain_gap(test: Pooled, picks: Picks, eval_mean: float, searches: list[EvalData]) -> Gap:
    held = {
        part: Pooled(test.folds, part, widening=test.widening)
        for part in (ROW_HOLDOUT, DAY_HOLDOUT)
        if part in test.folds[0].scores
    }
    scored = {part: view for part, view in held.items() if np.isfinite(view.single(picks)[0])}
    note = Why.UNSCORED_HOLDOUT if len(scored) < len(held) else NOTES.get(tuple(scored))
    null, steps = Estimate(None, reason=note), list(scored.values())
    levels = {part: view.level(view.single(picks)) for part, view in scored.items()}

    def fall(first: Pooled, second: Pooled) -> Estimate:
        return first.less(first.single(picks), second, second.single(picks))

    selection = winning = luck = null
    if steps:
        whole, shared = eval_mean - steps[0].single(picks), _luck(steps[0], searches)
        selection, winning, luck = map(steps[0].estimate, (whole, paired(whole, shared), shared))
    return Gap(
        total=test.estimate(eval_mean - test.bagged(picks)),
        selection=selection,
        winning=winning,
        luck=luck,
        overlap=fall(*steps) if len(steps) == 2 else null,
        drift=fall(steps[-1], test) if steps else null,
        bagging=test.estimate(paired(test.bagged(picks), test.single(picks))),
        unseparated=None if steps else test.estimate(eval_mean - test.single(picks)),
        row_holdout=levels.get(ROW_HOLDOUT, null),
        day_holdout=levels.get(DAY_HOLDOUT, null),
        single_test=test.level(test.single(picks)),
        note=note,
    )


def _luck(holdout: Pooled, searches: list[EvalData]) -> np.ndarray:
    """Eval less holdout, for trials that were not picked for their score."""
    evals = searches[0].sign * np.mean([search.means for search in searches], axis=0)
    scored, learnt = np.isfinite(evals), np.any([fold.learnt for fold in holdout.folds], axis=0)
    trials = np.flatnonzero(scored & learnt if (scored & learnt).any() else scored)[:UNSELECTED]
    return mean(np.array([evals[trial] - holdout.single(int(trial)) for trial in trials]), axis=0)
