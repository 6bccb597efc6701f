"""A sample's entry in summary.json. A name holds a plain number; its interval and any reason stand apart."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from lab.analysis.findings import Gap, Pick, SampleFindings
from lab.stats.estimate import Estimate, Missing, finite

GAP_TERMS = ("selection", "overlap", "drift", "bagging")


def summarise(sample: SampleFindings) -> dict[str, Any]:
    """`intervals` and `reasons` are keyed by the path of the name that they belong to, such as gap.drift."""
    intervals: dict[str, list[float | None]] = {}
    reasons = {f"trials.{column}": reason for column, reason in sample.reasons.items()}

    def flatten(value: Any, path: str) -> Any:
        if isinstance(value, Estimate | Missing) and value.reason:
            reasons[path] = value.reason
        if isinstance(value, Missing):
            return None
        if isinstance(value, Estimate):
            if value.low is not None:
                intervals[path] = [value.low, value.high]
            return value.value
        if is_dataclass(value):
            value = _fields(value)
        if isinstance(value, dict):
            return {key: flatten(item, f"{path}.{key}".lstrip(".")) for key, item in value.items()}
        return value

    baselines = sample.baselines
    entry = {
        "size": sample.size,
        "draw": sample.draw,
        "trials": len(sample.trials),
        "repeats": sample.repeats,
        "pearson": sample.pearson,
        "spearman": sample.spearman,
        "selected": _pick(sample.selected, sample),
        "best_on_test": _pick(sample.best_on_test, sample),
        "regret": sample.regret,
        "gap": _gap(sample.gap),
        "beats_baseline": Missing(why_untested(sample))
        if sample.beats_baseline is None
        else sample.beats_baseline,
        "detectable_edge": sample.detectable_edge,
        "baselines": baselines if isinstance(baselines, Missing) else {b.name: b for b in baselines},
        "single_scores": sample.gap
        if isinstance(sample.gap, Missing)
        else {
            "row_holdout": sample.gap.row_holdout,
            "day_holdout": sample.gap.day_holdout,
            "test": sample.gap.single_test,
        },
        "corrected": sample.corrected,
        "tuning_gain": sample.tuning_gain,
        "overtuning": sample.overtuning,
        "overtuning_in_order": sample.overtuning_in_order,
        "tied_with_selected": sample.tied,
        "best_on_test_optimism": sample.optimism,
        "rules": sample.rules,
        "resampled_units": sample.unit_name or None,
    }
    return flatten(entry, "") | {"intervals": intervals, "reasons": reasons}


def why_untested(sample: SampleFindings) -> str:
    if isinstance(sample.baselines, Missing):
        return sample.baselines.reason
    return next((b.edge.reason for b in sample.baselines if b.beaten is None), "The task has no baseline.")


def _pick(pick: Pick | Missing, sample: SampleFindings) -> dict[str, Any]:
    if isinstance(pick, Missing):
        return dict.fromkeys(("trial", "eval", "test"), pick)
    row = sample.trials.loc[sample.trials["trial"] == pick.trial, sample.parameters].iloc[:1]
    named = {"name": pick.name} if pick.name else {}
    params: dict[str, Any] = next(iter(row.to_dict("records")), {})
    return {"trial": pick.trial, "eval": pick.eval, "test": pick.test, **named, "params": params}


def _gap(gap: Gap | Missing) -> dict[str, Any]:
    if isinstance(gap, Missing):
        return dict.fromkeys(GAP_TERMS, gap)
    return {term: getattr(gap, term) for term in GAP_TERMS} | (
        {"unseparated": gap.unseparated} if gap.unseparated else {}
    )


def _fields(value: Any) -> dict[str, Any]:
    return {item.name: getattr(value, item.name) for item in fields(value)}


def as_json(value: Any) -> Any:
    """Plain values only, with None for NaN."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif is_dataclass(value):
        value = _fields(value)
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, float):
        return finite(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    return value if isinstance(value, str | int) else str(value)
