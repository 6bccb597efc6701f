"""How far train draws agree, and where the variance of a test score comes from."""

import itertools
import math

import numpy as np
import pandas as pd

from lab.analysis.findings import DrawFindings
from lab.analysis.selection import best
from lab.stats.correlation import correlations
from lab.stats.estimate import Estimate


def compare_draws(
    size: int | None, evals: pd.DataFrame, tests: pd.DataFrame, variances: dict[str, Estimate], sign: int
) -> DrawFindings:
    """`evals` and `tests` have a row for each trial that all draws share, and a column for each draw."""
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
                "same_winner": bool(best(sign * evals[a].to_numpy()) == best(sign * evals[b].to_numpy())),
                "reason": pearson.reason,
            }
        )
    variance = np.array([estimate.number for estimate in variances.values()])
    split = {
        "source": list(variances),
        "variance": variance,
        "sd": np.sqrt(variance),
        "share": variance / (np.nansum(variance) or math.nan),
        "reason": [estimate.reason if estimate.value is None else "" for estimate in variances.values()],
    }
    return DrawFindings(size, pd.DataFrame(pairs), pd.DataFrame(split), tests)


def split_variance(scores: np.ndarray, why_no_repeats: str) -> dict[str, Estimate]:
    """The variance of a score between trials, draws and repeats; `scores` is draws x trials x repeats.

    A random-effects analysis of variance by the method of moments, with a negative estimate set to zero.
    The draw's part includes how a draw suits one trial more than another.
    """
    draws, trials, repeats = scores.shape
    means = scores.mean(axis=2)
    within = float(scores.var(axis=2, ddof=1).mean()) if repeats > 1 else 0.0
    between_draws = float(means.var(axis=0, ddof=1).mean())
    trial = Estimate.null("The draws share only one trial.")
    if trials > 1:
        residuals = means - means.mean(axis=0) - means.mean(axis=1, keepdims=True) + means.mean()
        noise = (residuals**2).sum() / ((draws - 1) * (trials - 1))
        trial = Estimate(max(0.0, float(means.mean(axis=0).var(ddof=1) - noise / draws)))
    return {
        "trial": trial,
        "draw": Estimate(max(0.0, between_draws - within / repeats)),
        "repeat": Estimate(within)
        if repeats > 1
        else Estimate.null(f"{why_no_repeats} The draw's part includes it."),
    }
