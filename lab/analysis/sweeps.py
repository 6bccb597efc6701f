"""The search replayed with fewer trials or fewer repeats. Scores come in with higher being better."""

import numpy as np
import pandas as pd

from lab.analysis.repeats import mean
from lab.analysis.selection import best
from lab.core.keys import derive_rng

ORDERINGS = 500
BAND = (5, 95)  # percentiles of the orderings
MAX_POINTS = 100
BATCH = 500_000  # orderings x trials replayed at once, which bounds the memory of a huge audit
# Orderings of the same trials agree ever more as they use them up, and fresh searches would not.
BAND_SHARE_OF_TRIALS = 0.1
BAND_SHARE_OF_REPEATS = 0.5
MIN_PROGRESS = 0.001  # relative overtuning is undefined below this, for scores of the size of an AUC


def replay(evals: np.ndarray, tests: np.ndarray) -> dict[str, np.ndarray]:
    """The state of a search after each trial, along the last axis. Overtuning: Schneider et al. (2025)."""
    leading = np.maximum.accumulate(evals, axis=-1)
    takes_lead = np.diff(leading, axis=-1, prepend=-np.inf) > 0
    leader = np.maximum.accumulate(takes_lead * np.arange(evals.shape[-1]), axis=-1)
    test = np.take_along_axis(tests, leader, axis=-1)
    best_leader = np.maximum.accumulate(test, axis=-1)
    progress = best_leader - tests[..., :1]
    least = MIN_PROGRESS * min(1, 10 * np.abs(tests).max())
    return {
        "eval": leading,
        "test": test,
        "regret": np.maximum.accumulate(tests, axis=-1) - test,
        "overtuning": best_leader - test,
        "relative_overtuning": (best_leader - test)
        / np.where((progress >= least) & (progress > 0), progress, np.nan),
    }


def by_trials(evals: np.ndarray, tests: np.ndarray, sign: int) -> pd.DataFrame:
    counts, rng = _ladder(len(evals)), derive_rng("orderings", "trials")
    batches = []
    for orderings in np.array_split(
        np.arange(ORDERINGS), min(ORDERINGS, 1 + ORDERINGS * len(evals) // BATCH)
    ):
        orders = rng.permuted(np.tile(np.arange(len(evals)), (len(orderings), 1)), axis=1)
        batches.append(
            {name: curve[:, counts - 1] for name, curve in replay(evals[orders], tests[orders]).items()}
        )
    curves = {name: np.vstack([batch[name] for batch in batches]) for name in batches[0]}
    relative = mean(curves.pop("relative_overtuning"), axis=0)
    columns = _summarise(curves, counts <= BAND_SHARE_OF_TRIALS * len(evals), sign)
    return pd.DataFrame({"trials": counts, **columns, "relative_overtuning": relative})


def by_repeats(scores: np.ndarray, tests: np.ndarray, sign: int) -> pd.DataFrame:
    """Selection on fewer repeats. A trial keeps the test score of all its models: bagging is left out."""
    trials, repeats = scores.shape
    counts, trial_orders = _ladder(repeats), _orderings(trials, "trials")
    ends = []
    for count in counts:
        evals = np.take_along_axis(_subset_means(scores, count), trial_orders, axis=1)
        # A trial without a score on these repeats cannot lead.
        curves = replay(np.nan_to_num(evals, nan=np.nanmin(scores)), tests[trial_orders])
        ends.append({name: curves[name][:, -1].copy() for name in ("eval", "test", "regret", "overtuning")})
    curves = {name: np.column_stack([end[name] for end in ends]) for name in ends[0]}
    return pd.DataFrame(
        {"repeats": counts, **_summarise(curves, counts <= BAND_SHARE_OF_REPEATS * repeats, sign)}
    )


def wins_among_fewer_trials(trials: int, count: int) -> np.ndarray:
    """By eval rank, the chance of being the best of `count` trials drawn without replacement."""
    rank = np.arange(trials - 1)
    return count / trials * np.append(1, np.cumprod(((trials - count - rank) / (trials - 1 - rank)).clip(0)))


def wins_on_fewer_repeats(scores: np.ndarray, count: int) -> np.ndarray:
    """Each trial's chance of being selected on `count` of the repeats."""
    return np.bincount(best(_subset_means(scores, count)), minlength=len(scores)) / ORDERINGS


def _subset_means(scores: np.ndarray, count: int) -> np.ndarray:
    """Orderings x trials: the mean over the first `count` repeats of each ordering."""
    used = (_orderings(scores.shape[1], "repeats") < count).astype(np.float64)
    known = used @ np.isfinite(scores).T
    return used @ np.nan_to_num(scores).T / np.where(known > 0, known, np.nan)


def _orderings(count: int, purpose: str) -> np.ndarray:
    return derive_rng("orderings", purpose).permuted(np.tile(np.arange(count), (ORDERINGS, 1)), axis=1)


def _ladder(last: int) -> np.ndarray:
    if last <= MAX_POINTS:
        return np.arange(1, last + 1)
    return np.union1d(
        np.geomspace(1, last, MAX_POINTS).round().astype(int), [int(BAND_SHARE_OF_TRIALS * last), last // 2]
    )


def _summarise(curves: dict[str, np.ndarray], banded: np.ndarray, sign: int) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    for name, curve in curves.items():
        values = sign * curve if name in ("eval", "test") else curve
        band = np.full((2, len(banded)), np.nan)
        band[:, banded] = np.percentile(values[:, banded], BAND, axis=0)
        columns |= {name: values.mean(axis=0), f"{name}_low": band[0], f"{name}_high": band[1]}
    return columns
