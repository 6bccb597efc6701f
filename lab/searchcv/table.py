"""`cv_results_` of a search whose candidates may have met different numbers of splits."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from lab.core.settings import Params
from lab.stats.search import merit

Rows = Sequence[Sequence[dict[str, Any]]]  # [candidate][split]: what scikit-learn found, or an `error`


def check_failures(rows: Rows, error_score: Any) -> None:
    cells = [cell for row in rows for cell in row]
    errors = Counter(cell["error"] for cell in cells if "error" in cell)
    details = "".join(f"\n{count} failed with {error}" for error, count in errors.items())
    if errors.total() == len(cells):
        raise ValueError(f"All the {len(cells)} fits failed. Set error_score='raise' to debug them.{details}")
    if errors:
        message = f"{errors.total()} fits failed out of {len(cells)}, and score {error_score}.{details}"
        warnings.warn(message, FitFailedWarning, stacklevel=3)


def cv_results(search: Any, candidates: Sequence[Params], rows: Rows) -> dict[str, Any]:
    """In scikit-learn's layout. Means are over the splits with a score; ranks go by splits met, then mean."""
    example = next(cell["test_scores"] for row in rows for cell in row if "error" not in cell)

    def blank(score: float) -> dict[str, Any]:
        scores = dict.fromkeys(example, score) if isinstance(example, dict) else score
        return {"test_scores": scores, "train_scores": scores, "fit_time": math.nan, "score_time": math.nan}

    def padded(row: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        met = [blank(search.error_score if "error" in cell else math.nan) | cell for cell in row]
        whole = met + [blank(math.nan)] * (search.n_splits_ - len(row))
        return [{key: cell[key] for key in blank(0)} for cell in whole]

    cells = [cell for row in rows for cell in padded(row)]
    reached = np.array([len(row) for row in rows])
    failed = np.array([any("error" in cell for cell in row) for row in rows])
    with warnings.catch_warnings(action="ignore"):  # of the gaps
        results = search._format_results(list(candidates), search.n_splits_, cells)
        for name in [key.removeprefix("mean_") for key in results if key.startswith("mean_")]:
            if name in ("fit_time", "score_time"):
                values = np.reshape([cell[name] for cell in cells], (len(rows), -1))
            else:
                values = np.column_stack([results[f"split{at}_{name}"] for at in range(search.n_splits_)])
                values[failed & np.isnan(search.error_score if failed.any() else 0.0)] = np.nan
            results[f"mean_{name}"], results[f"std_{name}"] = np.nanmean(values, 1), np.nanstd(values, 1)
            if f"rank_{name}" in results:
                results[f"rank_{name}"] = _ranks(results[f"mean_{name}"], np.where(failed, 0, reached))
    return results | {"n_splits": reached}


def _ranks(means: np.ndarray, reached: np.ndarray) -> np.ndarray:
    """Trials without a score share the last rank."""
    return rankdata(-np.nan_to_num(merit(means, reached), nan=-1), method="min").astype(np.int32)
