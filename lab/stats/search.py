"""What a matrix of trials' scores says about the search. Higher is better, and NaN is no score."""

import numpy as np

MIN_PROGRESS = 0.001  # relative overtuning is undefined below this, for scores of the size of an AUC


def ranking(scores: np.ndarray) -> np.ndarray:
    """The positions that have a score, best first. Of equals, the earlier comes first."""
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(~np.isnan(scores))]


def best(scores: np.ndarray, axis: int = -1) -> np.ndarray:
    return np.where(np.isnan(scores), -np.inf, scores).argmax(axis)


def merit(means: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """A number that orders trials by the repeats that they reached, then by mean. Equals stay equal."""
    _, place = np.unique(np.column_stack([repeats, np.nan_to_num(means)]), axis=0, return_inverse=True)
    return np.where(np.isnan(means), np.nan, place.ravel())


def replay(merits: np.ndarray, evals: np.ndarray, tests: np.ndarray) -> dict[str, np.ndarray]:
    """The state of a search after each trial, along the last axis. The trial of highest merit leads.

    Overtuning is that of Schneider, Bischl and Feurer (2025), "Overtuning in hyperparameter optimization".
    """
    takes_lead = np.diff(np.maximum.accumulate(merits, axis=-1), axis=-1, prepend=-np.inf) > 0
    leader = np.maximum.accumulate(takes_lead * np.arange(evals.shape[-1]), axis=-1)
    test = np.take_along_axis(tests, leader, axis=-1)
    best_leader = np.maximum.accumulate(test, axis=-1)
    progress = best_leader - tests[..., :1]
    least = MIN_PROGRESS * min(1, 10 * np.abs(tests).max())
    return {
        "eval": np.take_along_axis(evals, leader, axis=-1),
        "test": test,
        "regret": np.maximum.accumulate(tests, axis=-1) - test,
        "overtuning": best_leader - test,
        "relative_overtuning": (best_leader - test)
        / np.where((progress >= least) & (progress > 0), progress, np.nan),
    }


def wins_among_fewer_trials(trials: int, count: int) -> np.ndarray:
    """By eval rank, the chance of being the best of `count` trials drawn without replacement."""
    rank = np.arange(trials - 1)
    return count / trials * np.append(1, np.cumprod(((trials - count - rank) / (trials - 1 - rank)).clip(0)))
