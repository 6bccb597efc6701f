"""Findings in tables and captions: their estimates, their names, and the reasons for those that are null."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lab.analysis.findings import Findings
from lab.analysis.rules import Rule
from lab.analysis.search import SearchFindings
from lab.core.sizes import format_size
from lab.core.study import Trial
from lab.report.blocks import Paragraph, missing
from lab.report.reasons import spell
from lab.report.wording import listing
from lab.stats.estimate import Estimate, Missing
from lab.stats.reasons import Reason, Why

RULE_LABELS = {
    "best_mean": "Best mean",
    "one_se": "Simplest within one standard error",
    "restricted": "Restricted space",
    "racing": "Racing",
    "top_k": "Average of the top trials",
    "greedy": "Greedy ensemble",
    "stacking": "Stacking",
}


# What a study did not ask for, or an audit cannot have, is left off the page without a note.
UNASKED = {
    *(Why.NO_SIMPLEST, Why.NO_RESTRICTION, Why.NO_MODEL, Why.NO_REFERENCE, Why.NO_ANSWERS, Why.NO_BASELINE),
    *(Why.ONE_SIZE, Why.ONE_DRAW, Why.UNREPEATED, Why.RAGGED, Why.NEEDS_OUTPUTS, Why.NO_ERROR_BARS),
}


def found(sample: SearchFindings, name: str) -> Any:
    """A finding that a run has and an audit may lack."""
    return getattr(sample, name) if hasattr(type(sample), name) else Missing(Why.NEEDS_OUTPUTS)


def ends(estimates: Iterable[Estimate]) -> np.ndarray:
    """The values, the lows and the highs, with NaN for null."""
    return np.array([[estimate.value, estimate.low, estimate.high] for estimate in estimates], float).T


def spread(name: str, estimate: Estimate) -> dict[str, float]:
    """The three columns that a table shows as `value [low, high]`."""
    return dict(zip((name, f"{name} low", f"{name} high"), ends([estimate])[:, 0], strict=True))


def titled(frame: pd.DataFrame, titles: Mapping[str, str]) -> pd.DataFrame:
    """The columns in `titles` that `frame` has, renamed, each with its `_low` and `_high` columns."""
    names = {
        f"{column}{end}": f"{title}{end.replace('_', ' ')}"
        for column, title in titles.items()
        for end in ("", "_low", "_high")
        if f"{column}{end}" in frame
    }
    return frame[list(names)].rename(columns=names)


def why_null(findings: Iterable[tuple[str, object]]) -> list[Paragraph]:
    """A note for each reason why some of these named findings are null, or their interval is limited."""
    names: dict[tuple[str, Reason], list[str]] = defaultdict(list)
    for name, finding in findings:
        if isinstance(finding, Missing | Estimate) and finding.reason:
            lead = ""
            if isinstance(finding, Estimate) and finding.value is not None:
                lead = "About the interval of" if finding.has_interval else "No interval for"
            if lead or getattr(finding.reason, "code", finding.reason) not in UNASKED:
                names[lead, finding.reason].append(name)
    notes = []
    for (lead, reason), group in names.items():
        what = listing(list(dict.fromkeys(group)))
        notes.append(Paragraph(f"{lead} {what}. {spell(reason)}", "note") if lead else missing(what, reason))
    return notes


def column(frame: pd.DataFrame, name: str) -> np.ndarray:
    """A column as floats; all NaN if the frame lacks it, as an audit's frames may."""
    return frame[name].to_numpy(float, na_value=np.nan) if name in frame else np.full(len(frame), np.nan)


def sample_title(findings: Findings, sample: SearchFindings) -> str:
    """Such as "100K" or "100K, draw 1"; in an audit, "draw 1" or nothing."""
    size = [format_size(sample.size)] if sample.size else []
    several = len({each.draw for each in findings.samples}) > 1
    return ", ".join(size + [f"draw {sample.draw}"] * several)


def about(findings: Findings) -> str:
    """The end of a caption, where the main sample is one of several."""
    return f" Sample: {sample_title(findings, findings.main)}." if len(findings.samples) > 1 else ""


def scored(findings: Findings) -> str:
    """The end of the caption of a table of scores."""
    direction = "" if findings.metric.higher_is_better else ", lower is better"
    audited = findings.main.repeats is None  # the metric is then only known by its column
    return (
        f" Metric: {findings.metric.name if audited else findings.metric.label}{direction}.{about(findings)}"
    )


def trial_name(trial: Trial) -> str:
    """Its name in a named list, or else such as "trial 3"."""
    return trial.name or f"trial {trial.number}"


def trial_title(sample: SearchFindings, number: int) -> str:
    """`trial_name`, for a row of the sample's table."""
    names = sample.trials["name"][sample.trials["trial"] == number] if sample.named else []
    return trial_name(Trial(number, {}, next(iter(names), "")))


def rule_label(rule: Rule) -> str:
    return f"Average of the top {len(rule.picks[0])}" if rule.name == "top_k" else RULE_LABELS[rule.name]


def drawn(sample: SearchFindings, name: str) -> np.ndarray:
    """A column of scores for a figure. A trial that learnt nothing would squash it, so only a pick stays."""
    picks = [pick.trial for pick in (sample.selected, sample.best_on_test) if not isinstance(pick, Missing)]
    return np.where(sample.compared | sample.trials["trial"].isin(picks), column(sample.trials, name), np.nan)


def landmarks(counts: Iterable[int]) -> list[int]:
    """The positions of 1, 2, 3, 5, 10, 20, ... and of the last count: the rows to show of a sweep."""
    texts = [str(int(count)) for count in counts]
    round_ones = ("1", "2", "3", "5")
    return [at for at, text in enumerate(texts) if text.rstrip("0") in round_ones or at == len(texts) - 1]
