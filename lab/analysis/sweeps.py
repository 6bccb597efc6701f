"""The search replayed with fewer trials or fewer repeats. Scores come in with higher being better."""

import numpy as np
import pandas as pd

from lab.core.keys import derive_rng
from lab.stats.repeats import mean
from lab.stats.search import best, replay

ORDERINGS = 500
BAND = (5, 95)  # percentiles of the orderings
MAX_POINTS = 100
BATCH = 500_000  # orderings x trials replayed at once, which bounds the memory of a huge audit
# Orderings of the same trials agree ever more as they use them up, and fresh searches would not.
BAND_SHARE_OF_TRIALS = 0.1
BAND_SHARE_OF_REPEATS = 0.5


def by_trials(searches: np.ndarray, sign: int, in_order: bool = False) -> pd.DataFrame:
    """`searches` is (merit, eval, test) x folds x trials. Each fold is replayed, and the folds are averaged.

    The columns are `trials`, then eval, test, regret and overtuning as means over orderings, and
    relative_overtuning. _low and _high hold the middle 90% of orderings, up to a tenth of the trials.
    With `in_order`, the only ordering is that of the run, and there is no band.
    """
    trials = searches.shape[-1]
    counts, rng = _ladder(trials), derive_rng("orderings", "trials")
    batches = []
    orderings = 1 if in_order else ORDERINGS
    for batch in np.array_split(np.arange(orderings), min(orderings, 1 + orderings * trials // BATCH)):
        orders = np.tile(np.arange(trials), (len(batch), 1))
        states = replay(*searches[..., orders if in_order else rng.permuted(orders, axis=1)])
        batches.append({name: mean(curve[..., counts - 1], axis=0) for name, curve in states.items()})
    curves = {name: np.vstack([batch[name] for batch in batches]) for name in batches[0]}
    relative = mean(curves.pop("relative_overtuning"), axis=0)
    columns = _summarise(curves, (counts <= BAND_SHARE_OF_TRIALS * trials) & (not in_order), sign)
    return pd.DataFrame({"trials": counts, **columns, "relative_overtuning": relative})


def by_repeats(scores: np.ndarray, tests: np.ndarray, sign: int) -> pd.DataFrame:
    """As `by_trials`, for selection on fewer repeats. `scores` is folds x trials x repeats.

    A trial keeps the test score of all its models (`tests`, folds x trials): bagging is left out.
    """
    _, trials, repeats = scores.shape
    counts, orders = _ladder(repeats), _orderings(trials, "trials")
    ends = []
    for count in counts:
        evals = np.array([np.take_along_axis(_subset_means(fold, count), orders, axis=1) for fold in scores])
        evals = np.nan_to_num(evals, nan=np.nanmin(scores))  # without a score on these repeats, none can lead
        states = replay(evals, evals, tests[:, orders])
        ends.append(
            {name: states[name][..., -1].mean(0) for name in ("eval", "test", "regret", "overtuning")}
        )
    curves = {name: np.column_stack([end[name] for end in ends]) for name in ends[0]}
    return pd.DataFrame(
        {"repeats": counts, **_summarise(curves, counts <= BAND_SHARE_OF_REPEATS * repeats, sign)}
    )


def winners_on_fewer_repeats(scores: np.ndarray, count: int) -> np.ndarray:
    """For each ordering of the repeats, the trial that its first `count` select."""
    return best(_subset_means(scores, count))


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
