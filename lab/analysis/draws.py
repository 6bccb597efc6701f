"""How far train draws agree, and where the variance of a test score comes from."""

import itertools
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lab.analysis.search import SearchFindings
from lab.stats.correlation import correlations
from lab.stats.estimate import Estimate, Missing
from lab.stats.reasons import Why


@dataclass(frozen=True, eq=False)
class DrawFindings:
    """The draws of one size, on the trials that they share."""

    size: int | None
    # draw_a, draw_b, trials, test_pearson (with _low and _high), test_spearman, eval_pearson, same_winner
    agreement: pd.DataFrame
    # source (trial, draw, repeat, test sampling), variance, sd, share, reason (why a row is null)
    variance: pd.DataFrame
    test_scores: pd.DataFrame  # test_mean, a row for each shared trial and a column for each draw


def compare_draws(samples: Sequence[SearchFindings]) -> DrawFindings | None:
    """None where the draws share no trial."""
    shared = pd.concat({sample.draw: _positions(sample) for sample in samples}, axis=1, join="inner")
    if shared.empty:
        return None
    rows = {sample.draw: sample.trials.iloc[shared[sample.draw].to_numpy()] for sample in samples}
    evals, tests, ranks = (
        pd.DataFrame({draw: table[column].to_numpy(float) for draw, table in rows.items()})
        for column in ("eval_mean", "test_mean", "eval_rank")
    )
    pairs = []
    for a, b in itertools.combinations(tests.columns, 2):
        pearson, spearman = correlations(tests[a].to_numpy(), tests[b].to_numpy())
        pairs.append(
            {
                "draw_a": a,
                "draw_b": b,
                "trials": len(tests),
                **pearson.columns("test_pearson"),
                "test_spearman": spearman.number,
                "eval_pearson": correlations(evals[a].to_numpy(), evals[b].to_numpy())[0].number,
                "same_winner": bool(ranks[a].idxmin() == ranks[b].idxmin()),
                "reason": pearson.reason,
            }
        )
    singles = [sample.single_tests[shared[sample.draw].to_numpy()] for sample in samples]
    repeats = min(scores.shape[1] for scores in singles)
    variances = split_variance(np.array([scores[:, :repeats] for scores in singles]))
    variances["test sampling"] = _test_sampling(samples)
    variance = np.array([estimate.number for estimate in variances.values()])
    split = {
        "source": list(variances),
        "variance": variance,
        "sd": np.sqrt(variance),
        "share": variance / (np.nansum(variance) or math.nan),
        "reason": [estimate.reason for estimate in variances.values()],
    }
    return DrawFindings(samples[0].size, pd.DataFrame(pairs), pd.DataFrame(split), tests)


def _positions(sample: SearchFindings) -> pd.Series:
    """Of the trials to compare. A draw's second try of the same settings meets the others' second."""
    key = pd.Series(
        [json.dumps(row, default=str) for row in sample.trials[sample.identity].itertuples(False)]
    )
    positions = pd.Series(range(len(key)), key + "#" + key.groupby(key).cumcount().astype(str))
    return positions[sample.scored & sample.compared]


def _test_sampling(samples: Sequence[SearchFindings]) -> Estimate:
    variances: list[float] = []
    for sample in samples:
        if isinstance(found := sample.sampling_variances, Missing):
            return Estimate.null(found.reason)
        variances.extend(found)
    return Estimate(float(np.mean(variances)))


def split_variance(scores: np.ndarray) -> dict[str, Estimate]:
    """The variance of a score between trials, draws and repeats; `scores` is draws x trials x repeats.

    A random-effects analysis of variance by the method of moments, with a negative estimate set to zero.
    The draw's part includes how a draw suits one trial more than another.
    """
    draws, trials, repeats = scores.shape
    means = scores.mean(axis=2)
    within = float(scores.var(axis=2, ddof=1).mean()) if repeats > 1 else 0.0
    between_draws = float(means.var(axis=0, ddof=1).mean())
    trial = Estimate.null(Why.ONE_TRIAL)
    if trials > 1:
        residuals = means - means.mean(axis=0) - means.mean(axis=1, keepdims=True) + means.mean()
        noise = (residuals**2).sum() / ((draws - 1) * (trials - 1))
        trial = Estimate(max(0.0, float(means.mean(axis=0).var(ddof=1) - noise / draws)))
    return {
        "trial": trial,
        "draw": Estimate(max(0.0, between_draws - within / repeats)),
        "repeat": Estimate(within) if repeats > 1 else Estimate.null(Why.REPEATS_IN_DRAW),
    }
