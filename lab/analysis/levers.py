"""What the last doubling of trials, of repeats and of data gained on the test pool."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lab.analysis.pooled import Picks, Pooled, alone
from lab.analysis.selection import EvalData
from lab.analysis.sweeps import BAND_SHARE_OF_TRIALS, winners_on_fewer_repeats
from lab.stats.bootstrap import paired
from lab.stats.estimate import Estimate
from lab.stats.reasons import Reason, Why
from lab.stats.search import wins_among_fewer_trials


@dataclass(frozen=True)
class Lever:
    name: str  # trials, repeats or data
    gain: Estimate  # for each doubling
    span: tuple[int, int] = (0, 0)  # from how many to how many it was measured
    ceiling: float | None = None  # trials: the most that earlier doublings gained; other levers must beat it


def trials_lever(searches: list[EvalData], test: Pooled) -> Lever:
    ranked = list(zip(*(search.order for search in searches), strict=False))
    if (trials := len(ranked)) < 2:
        return Lever("trials", Estimate.null(Why.ONE_TRIAL))

    def gain_over(fewer: int) -> Estimate:
        smaller = _expected(test, zip(ranked, wins_among_fewer_trials(trials, fewer), strict=True))
        gain = test.estimate(paired(test.bagged(alone(ranked[0])), smaller))
        return gain.times(test.pool.metric.sign / math.log2(trials / fewer))

    # The curve's end is flat whenever the top trials are alike, which says little about a longer search.
    earlier = gain_over(max(1, int(BAND_SHARE_OF_TRIALS * trials)))
    return Lever("trials", gain_over(trials // 2), (trials // 2, trials), earlier.high)


def repeats_lever(searches: list[EvalData], test: Pooled, unrepeated: Reason | None) -> Lever:
    """More repeats help twice: the pick is surer, and more models are averaged."""
    if unrepeated:
        return Lever("repeats", Estimate.null(unrepeated))
    repeats, picks = test.folds[0].repeats, alone(search.order[0] for search in searches)
    fewer, selected = repeats // 2, test.bagged(picks)
    wins = Counter(zip(*(winners_on_fewer_repeats(search.scores, fewer) for search in searches), strict=True))
    picking = paired(selected, _expected(test, ((won, times / wins.total()) for won, times in wins.items())))
    singles = test.single_outputs(picks)
    bags = (np.mean([next(singles) for _ in range(fewer)], axis=0) for _ in range(repeats // fewer))
    averaging = paired(selected, np.mean([*map(test.scores, bags)], axis=0))
    gain = test.estimate(picking + averaging).times(test.pool.metric.sign / math.log2(repeats / fewer))
    return Lever("repeats", gain, (fewer, repeats))


def data_lever(samples: Sequence[tuple[int, Pooled, Picks]]) -> Lever:
    """Between the two largest sizes, each as the mean of its draws. Takes each sample's size and winners."""
    *_, small, large = sorted({size for size, _, _ in samples})
    before, after = ([(test, picks) for size, test, picks in samples if size == at] for at in (small, large))
    (first, _), (second, _) = before[0], after[0]
    old, new = ([test.bagged(picks) for test, picks in side] for side in (before, after))
    if len({test.pool.key for test, _ in before + after}) == 1:
        gain = second.estimate(paired(np.mean(new, axis=0), np.mean(old, axis=0)))
    else:
        gain = second.less(new[0], first, old[0])
    return Lever("data", gain.times(second.pool.metric.sign / math.log2(large / small)), (small, large))


def clear_leader(levers: list[Lever]) -> Lever | None:
    """The lever whose interval lies above zero and above those of all the others that were measured."""
    measured = [lever for lever in levers if lever.gain.value is not None]
    for lever in measured:
        others = [other for other in measured if other is not lever]
        bars = [0.0, *(other.gain.high for other in others), *(other.ceiling or 0.0 for other in others)]
        if others and all(
            bar is not None and lever.gain.low is not None and lever.gain.low > bar for bar in bars
        ):
            return lever
    return None


def _expected(test: Pooled, chances: Iterable[tuple[Iterable[int], float]]) -> np.ndarray:
    """The mean score, given the chance of each way in which the folds may select."""
    return np.sum([chance * test.bagged(alone(won)) for won, chance in chances if chance > 0], axis=0)
