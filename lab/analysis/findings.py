"""What the analysis finds. docs/methods.md defines each number and says what its interval covers.

Scores and the terms of the gap are in the metric's own direction. A gain, an edge, regret, overtuning and
optimism are turned so that they read the same for every metric: a positive gain is an improvement.
In a DataFrame, NaN stands for null.
"""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from lab.core.metric import Metric
from lab.stats.estimate import Estimate, Missing


@dataclass(frozen=True)
class Pick:
    trial: int  # as in the `trial` column
    name: str  # in a named list, otherwise ""
    eval: Estimate  # eval_mean; the selected trial's has no interval, as it was picked for being high
    test: Estimate  # test_mean, with the interval from resampling the test pool's units


@dataclass(frozen=True)
class Gap:
    """total = eval - test = selection + overlap + drift - bagging, where a null term counts as 0.

    Without any holdout only bagging is separate, and total = unseparated - bagging.
    """

    total: Estimate
    selection: Estimate
    overlap: Estimate
    drift: Estimate
    bagging: Estimate
    unseparated: Estimate | None  # eval - single test; None when there is a holdout
    row_holdout: Estimate  # the single scores between the terms
    day_holdout: Estimate
    single_test: Estimate
    note: str  # which term includes a missing one, or ""


@dataclass(frozen=True)
class Baseline:
    name: str
    score: float | None
    edge: Estimate  # of the selected trial over it
    beaten: bool | None  # one-sided, at 5%
    detectable: float | None  # the smallest true edge that this test finds four times in five


@dataclass(frozen=True)
class Optimism:
    """Best on test, picked on half of the test pool: means over many halvings, with no interval."""

    picked_half: float
    other_half: float
    optimism: float


@dataclass(frozen=True)
class Rule:
    """A way to choose from eval data. Gains are paired differences from the selected trial."""

    name: str  # best_mean, one_se, restricted, racing, top_k, greedy or stacking
    label: str
    members: dict[int, float]  # trial -> weight
    eval: float | None  # single; cross-fitted by row for greedy and stacking
    test: Estimate  # bagged
    gain: Estimate  # bagged against bagged
    single_test: Estimate
    single_gain: Estimate  # single against single
    fits: int  # the cells that the rule needs; only racing needs fewer than all


@dataclass(frozen=True)
class Lever:
    """What a doubling of trials, repeats or data gained on the test pool."""

    name: str  # trials, repeats or data
    gain: Estimate
    basis: str  # "from 10 to 20 trials"
    ceiling: float | None = None  # trials: the most that earlier doublings gained; other levers must beat it


@dataclass(frozen=True, eq=False)
class SampleFindings:
    size: int | None  # None in an audit without a size column
    draw: int
    repeats: int | None  # None in an audit
    # Its rows of trials.csv, whose columns docs/report.md lists. An audit has those up to test_rank.
    trials: pd.DataFrame
    parameters: list[str]  # the columns of `trials` that are parameters
    selected: Pick | Missing
    best_on_test: Pick | Missing  # its test score has no interval: it was picked for being high
    regret: Estimate
    pearson: Estimate
    spearman: Estimate
    tuning_gain: Estimate  # the selected trial's test score over the mean of all trials
    # `trials` or `repeats`, then eval, test, regret and overtuning: means over orderings. Each has _low and
    # _high, the middle 90% of orderings (not an interval), NaN beyond a tenth of the trials or half the
    # repeats. by_trials also has relative_overtuning.
    by_trials: pd.DataFrame | Missing
    by_repeats: pd.DataFrame | Missing
    overtuning: Estimate  # with all trials, as a mean over orderings
    overtuning_in_order: Estimate  # in the order in which the trials ran
    gap: Gap | Missing
    corrected: Estimate  # bootstrap bias correction, from eval data alone; it predicts gap.row_holdout
    tied: list[int] | Missing  # the other trials that the corrected t cannot tell from the selected one
    optimism: Optimism | Missing
    top_k: pd.DataFrame | Missing  # k, eval (single), then test (bagged) and gain, each with _low and _high
    rules: dict[str, Rule | Missing]  # by name; RULE_LABELS names the missing ones
    baselines: list[Baseline] | Missing
    beats_baseline: bool | None  # None where it cannot be tested; the baselines or their edges say why
    detectable_edge: float | None  # when beats_baseline is False
    levers: list[Lever]  # trials and repeats
    unit_name: str  # ends "intervals resample ..."; "" in an audit
    reasons: dict[str, str] = field(default_factory=dict)  # column of `trials` -> why it holds nulls
    notes: tuple[str, ...] = ()


RULE_LABELS = {
    "best_mean": "Best mean",
    "one_se": "Simplest within one standard error",
    "restricted": "Restricted space",
    "racing": "Racing",
    "top_k": "Average of the top trials",
    "greedy": "Greedy ensemble",
    "stacking": "Stacking",
}
RULES_CAVEAT = "Picking a rule by its test score is selection too: the winner here is flattered in its turn."


@dataclass(frozen=True, eq=False)
class DrawFindings:
    """The draws of one size, on the trials that they share."""

    size: int | None
    # draw_a, draw_b, trials, test_pearson (with _low and _high), test_spearman, eval_pearson, same_winner
    agreement: pd.DataFrame
    # source (trial, draw, repeat, test sampling), variance, sd, share, reason (why a row is null)
    variance: pd.DataFrame
    test_scores: pd.DataFrame  # test_mean, a row for each shared trial and a column for each draw


@dataclass(frozen=True, eq=False)
class Findings:
    study: str
    metric: Metric
    samples: list[SampleFindings]  # by size, then draw
    main: SampleFindings  # the one that the verdict is about: the first draw of the largest size
    # A row for each sample: size, draw, trials, selected, selected_eval, selected_test (with _low and _high),
    # best_on_test, best_eval, best_test, regret, pearson, spearman (each with _low and _high).
    sizes: pd.DataFrame
    draws: list[DrawFindings] | Missing  # for each size with several draws
    levers: list[Lever]  # of `main`, and data
    headline: str  # one sentence, for the terminal
    verdict: list[str]  # sentences, in reading order
    warnings: list[str]
    summary: dict[str, Any]  # summary.json: plain JSON, without NaN

    @property
    def trials(self) -> pd.DataFrame:
        """trials.csv."""
        return pd.concat([sample.trials for sample in self.samples], ignore_index=True)
