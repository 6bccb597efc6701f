"""What the last doubling of trials, of repeats and of data gained on the test pool."""

import math
from dataclasses import dataclass

import numpy as np

from lab.analysis.bootstrap import interval, paired, unpaired_difference
from lab.analysis.findings import Lever
from lab.analysis.scoring import Scorer
from lab.analysis.selection import EvalData
from lab.analysis.sweeps import BAND_SHARE_OF_TRIALS, wins_among_fewer_trials, wins_on_fewer_repeats
from lab.core.sizes import format_size
from lab.stats.estimate import Estimate


@dataclass(frozen=True, eq=False)
class SelectedScores:
    """A sample's selected trial on the test resamples; higher is better."""

    size: int
    bagged: np.ndarray
    single: np.ndarray
    units: int
    pool_key: str


def trials_lever(data: EvalData, bagged: np.ndarray, units: int) -> Lever:
    trials = len(data.order)
    if trials < 2:
        return Lever("trials", Estimate.null("Only one trial was run."), "")

    def gain_over(fewer: int) -> Estimate:
        smaller = _expected(wins_among_fewer_trials(trials, fewer), bagged[data.order])
        return interval(paired(bagged[data.order[0]], smaller), units).times(1 / math.log2(trials / fewer))

    # The curve's end is flat whenever the top trials are alike, which says little about a longer search.
    earlier = gain_over(max(1, int(BAND_SHARE_OF_TRIALS * trials)))
    return Lever("trials", gain_over(trials // 2), f"from {trials // 2:,} to {trials:,} trials", earlier.high)


def repeats_lever(data: EvalData, bagged: np.ndarray, test: Scorer) -> Lever:
    """More repeats help twice: the pick is surer, and more models are averaged."""
    repeats, selected = data.scores.shape[1], data.order[0]
    if repeats < 2:
        return Lever("repeats", Estimate.null("Only one repeat was run."), "")
    fewer = repeats // 2
    picking = paired(bagged[selected], _expected(wins_on_fewer_repeats(data.scores, fewer), bagged))
    bags = [range(start, start + fewer) for start in range(0, repeats - fewer + 1, fewer)]
    outputs = (
        sum(test.output(selected, repeat).astype(np.float64) for repeat in bag) / fewer for bag in bags
    )
    fewer_models = np.mean([test.scores(np.asarray(output)) for output in outputs], axis=0)
    averaging = paired(bagged[selected], fewer_models)
    gain = interval(picking + averaging, test.units).times(1 / math.log2(repeats / fewer))
    return Lever("repeats", gain, f"from {fewer:,} to {repeats:,} repeats")


def data_lever(samples: list[SelectedScores]) -> Lever:
    """Between the two largest sizes, each as the mean of its draws."""
    sizes = sorted({sample.size for sample in samples})[-2:]
    if len(sizes) < 2:
        return Lever("data", Estimate.null("Only one size was run; --size takes several."), "")
    small, large = ([sample for sample in samples if sample.size == size] for size in sizes)
    if len({sample.pool_key for sample in small + large}) == 1:
        before, after = (np.mean([sample.bagged for sample in side], axis=0) for side in (small, large))
        gain = interval(paired(after, before), large[0].units)
    else:
        gain = unpaired_difference(large[0].bagged, large[0].units, small[0].bagged, small[0].units)
    basis = f"from size {format_size(sizes[0])} to {format_size(sizes[1])}"
    return Lever("data", gain.times(1 / math.log2(sizes[1] / sizes[0])), basis)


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


def _expected(chances: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return chances[chances > 0] @ scores[chances > 0]
