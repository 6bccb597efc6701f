"""What the last doubling of trials, of repeats and of data gained on the test pool."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lab.analysis.pooled import Picks, Pooled, alone
from lab.analysis.reruns import Reruns, these_models, winner
from lab.analysis.selection import EvalData
from lab.analysis.sweeps import BAND_SHARE_OF_TRIALS, winners_on_fewer_repeats
from lab.stats.bootstrap import paired
from lab.stats.estimate import Estimate
from lab.stats.reasons import Fixed, Reason, Why
from lab.stats.search import ranking, wins_among_fewer_trials


@dataclass(frozen=True)
class Lever:
    name: str  # trials, repeats or data
    gain: Estimate  # for each doubling
    span: tuple[int, int] = (0, 0)  # from how many to how many it was measured
    ceiling: float | None = None  # trials: the most that earlier doublings gained; other levers must beat it


def trials_lever(searches: list[EvalData], reruns: Reruns, tests: np.ndarray) -> Lever:
    """`tests` is folds x trials: each trial's test score in each fold, with higher being better."""
    test, ranked = reruns.test, list(zip(*(search.order for search in searches), strict=False))
    if (trials := len(ranked)) < 2:
        return Lever("trials", Estimate.null(Why.ONE_TRIAL))

    def rerun_gain(data: EvalData, scores: np.ndarray, fewer: int) -> float:
        if len(data.order) <= fewer:
            return math.nan
        return scores[data.order[0]] - wins_among_fewer_trials(len(data.order), fewer) @ scores[data.order]

    def gain_over(fewer: int) -> Estimate:
        if reruns.search == "tpe":  # a shorter search is the start of this one
            firsts = [np.sort(search.order)[:fewer] for search in searches]
            leaders = [at[ranking(search.merits[at])[0]] for search, at in zip(searches, firsts, strict=True)]
            smaller = test.comparable(alone(leaders))
        else:
            chances = zip(ranked, wins_among_fewer_trials(trials, fewer), strict=True)
            smaller = _expected(test.comparable, chances)
        gain = test.estimate(test.pool.metric.sign * paired(test.comparable(alone(ranked[0])), smaller))
        gain = reruns.claim(gain, lambda: _in_reruns(reruns, tests, rerun_gain, fewer))
        return gain.times(1 / math.log2(trials / fewer))

    # The curve's end is flat whenever the top trials are alike, which says little about a longer search.
    earlier = gain_over(max(1, int(BAND_SHARE_OF_TRIALS * trials)))
    return Lever("trials", gain_over(trials // 2), (trials // 2, trials), earlier.high)


def repeats_lever(
    searches: list[EvalData], reruns: Reruns, tests: np.ndarray, unrepeated: Reason | None
) -> Lever:
    """More repeats help twice: the pick is surer, and more models are averaged."""
    if unrepeated:
        return Lever("repeats", Estimate.null(unrepeated))
    test, sign = reruns.test, reruns.test.pool.metric.sign
    repeats, picks = test.folds[0].repeats, alone(search.order[0] for search in searches)
    fewer, selected = repeats // 2, test.bagged(picks)
    wins = Counter(zip(*(winners_on_fewer_repeats(search.scores, fewer) for search in searches), strict=True))
    chances = ((won, times / wins.total()) for won, times in wins.items())
    picking = paired(selected, _expected(test.bagged, chances))
    singles = test.single_outputs(picks)
    bags = (np.mean([next(singles) for _ in range(fewer)], axis=0) for _ in range(repeats // fewer))
    averaging = paired(selected, np.mean([*map(test.scores, bags)], axis=0))

    def rerun_picking(data: EvalData, scores: np.ndarray, fewer: int) -> float:
        if not len(data.order):
            return math.nan
        return scores[data.order[0]] - scores[winners_on_fewer_repeats(data.scores, fewer)].mean()

    def rerun() -> np.ndarray:
        halves = [
            reruns.scores(winner, slice(at * fewer, (at + 1) * fewer)) for at in range(repeats // fewer)
        ]
        # Repeats that are drawn with replacement differ less, so averaging them gains less, by this factor.
        averaged = sign * (reruns.winners - np.mean(halves, 0)) * repeats / (repeats - 1)
        return _in_reruns(reruns, tests, rerun_picking, fewer) + averaged

    gain = reruns.claim(test.estimate(sign * (picking + averaging)), rerun, df=repeats - 1)
    return Lever("repeats", gain.times(1 / math.log2(repeats / fewer)), (fewer, repeats))


def _in_reruns(
    reruns: Reruns, tests: np.ndarray, gain: Callable[[EvalData, np.ndarray, int], float], fewer: int
) -> np.ndarray:
    """A gain that follows from each trial's own test score, in each rerun, as a mean over the folds."""
    by_fold = [
        [gain(rerun.data, scores[rerun.trials], fewer) for rerun, scores in zip(row, tests, strict=True)]
        for row in reruns.each
    ]
    return np.mean(by_fold, axis=1)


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
    gain = these_models(gain, Fixed.ONE_SAMPLE)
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


def _expected(
    score: Callable[[Picks], np.ndarray], chances: Iterable[tuple[Iterable[int], float]]
) -> np.ndarray:
    """The mean score, given the chance of each way in which the folds may select."""
    return np.sum([chance * score(alone(won)) for won, chance in chances if chance > 0], axis=0)
