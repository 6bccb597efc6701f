"""summary.json. In a sample's entry a name holds a plain number; its interval and any reason stand apart.

It is strict JSON, in which what cannot be computed is `null`. These are the top-level keys:

- `study`, `metric`, `higher_is_better`, `label`: what was scored, and the stamp on made-up data.
- `verdict`, `headline`, `warnings`: the parts of the verdict, the first of them, and the warnings; a
  command stands in backticks.
- `answers`: each section's opening sentences, by its title.
- `budget`: `name`, the planned `trials`, `repeats` and `draws`, and whether it is `complete`.
- `control`, `failed_cells`, `command`, `versions`: the run.
- `gain_per_doubling`: of `trials`, `repeats` and `data`, on test.
- `draws`: for each size, the `agreement` between draws and the `variance` by source.
- `families`: with several learners: each one's `scores`, the `selected` family, the `best_on_test`, whether
  its lead over every other is `more_than_luck`, and the `mix` with its `mix_gain`; `fixed` is true where
  intervals speak only of these models.
- `drift`: for a table: the single-model score in `stretches` of the test period and on the `holdout`, and
  the columns that `moved`.
- `samples`: an entry for each size and draw.

Each entry of `samples` has these keys:

- `size`, `draw`, `trials`, `repeats`: what has finished; `repeats` is the most that a trial has.
- `learnt_nothing`: the numbers of the trials that learnt nothing.
- `pearson`, `spearman`: between eval and test scores, across trials.
- `selected`, `best_on_test`: `trial`, `eval`, `test` and `params`; `learner` in a study of several.
- `model`: the refitted model's `test` score, the trials that are its `members`, and its
  `gain_from_twice_the_data`.
- `references`: the test scores of the `untuned` learner and of a plain `linear` model.
- `tuning_gain`, `gain_over_linear`, `gain_over_average_trial`: the selected trial's test gain over those
  two, and over the mean of the trials.
- `regret`, `overtuning`, `overtuning_in_order`: what selection lost on test.
- `gap`: `selection`, `overlap`, `drift`, `bagging`; `unseparated` where there is no holdout.
- `selection_split`: `winning` and `luck`, which add up to `gap.selection`.
- `single_scores`, `corrected`: the selected trial on each holdout and on test, and its bias-corrected eval
  score.
- `beats_baseline`, `baselines`, `detectable_edge`: the one-sided test at 5%, with each baseline's
  `least_edge` and, only when it is false, the smallest edge that it could show.
- `tied_with_selected`, `best_on_test_optimism`, `rules`: as on the page.
- `resampled_units`: what the test intervals resample.
- `intervals`, `reasons`: by path, such as `gap.drift`: the 95% interval, with `null` for an open end; why
  the value or its interval is null or limited.
- `these_models_only`: the paths of the gains whose intervals leave out the luck of the seed.
"""

from dataclasses import is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from lab.analysis.findings import Findings
from lab.analysis.rules import NAMES, Rule
from lab.analysis.search import Pick, SearchFindings
from lab.core.task import LINEAR, UNTUNED
from lab.report.estimates import found, rule_label
from lab.report.reasons import spell
from lab.stats.estimate import Estimate, Missing, finite
from lab.stats.reasons import Fixed, Reason

GAP_TERMS = ("selection", "overlap", "drift", "bagging")
MODEL_KEYS = ("test", "members", "gain_from_twice_the_data")
ROLES = (UNTUNED, LINEAR)
SINGLE_SCORES = {"row_holdout": "row_holdout", "day_holdout": "day_holdout", "test": "single_test"}


def summarise(findings: Findings) -> dict[str, Any]:
    draws = [] if isinstance(findings.draws, Missing) else findings.draws
    return {
        "study": findings.study,
        "metric": findings.metric.name,
        "higher_is_better": findings.metric.higher_is_better,
        "samples": [_sample(sample) for sample in findings.samples],
        "draws": [{"size": d.size, "agreement": d.agreement, "variance": d.variance} for d in draws] or None,
        "gain_per_doubling": {lever.name: lever.gain for lever in findings.levers} or None,
    }


def _sample(sample: SearchFindings) -> dict[str, Any]:
    """`intervals` and `reasons` are keyed by the path of the name that they belong to, such as gap.drift."""
    intervals: dict[str, list[float | None]] = {}
    these_models: list[str] = []
    reasons = {f"trials.{column}": spell(reason) for column, reason in sample.reasons.items()}

    def flatten(value: Any, path: str) -> Any:
        if isinstance(value, Estimate | Missing):
            reasons.update({path: spell(value.reason)} if value.reason else {})
            if isinstance(value.reason, Fixed):
                these_models.append(path)
            if isinstance(value, Estimate) and value.has_interval:
                intervals[path] = [value.low, value.high]
            return getattr(value, "value", None)
        if is_dataclass(value) or isinstance(value, dict):
            items = value.items() if isinstance(value, dict) else vars(value).items()
            return {key: flatten(item, f"{path}.{key}".lstrip(".")) for key, item in items}
        return value

    gap, baselines, rules = (found(sample, name) for name in ("gap", "baselines", "rules"))
    model, references = found(sample, "saved_model"), found(sample, "references")
    terms = (*GAP_TERMS, "unseparated") if gap and gap.unseparated else GAP_TERMS
    entry = {
        "size": sample.size,
        "draw": sample.draw,
        "trials": len(sample.trials),
        "repeats": sample.repeats,
        "pearson": sample.pearson,
        "spearman": sample.spearman,
        "selected": _pick(sample.selected),
        "model": model and {name: getattr(model, name) for name in MODEL_KEYS},
        "best_on_test": _pick(sample.best_on_test),
        "regret": sample.regret,
        # A Missing is falsy, so it stands in for each of its parts.
        "gap": {term: gap and getattr(gap, term) for term in terms},
        "selection_split": {part: gap and getattr(gap, part) for part in ("winning", "luck")},
        "beats_baseline": found(sample, "beats_baseline"),
        "detectable_edge": found(sample, "detectable_edge") or None,
        "baselines": baselines and {baseline.name: baseline for baseline in baselines},
        "single_scores": gap and {key: getattr(gap, name) for key, name in SINGLE_SCORES.items()},
        "corrected": found(sample, "corrected"),
        "tuning_gain": sample.tuning_gain,
        "gain_over_average_trial": sample.gain_over_average_trial,
        "references": {role: references and references[role] and references[role].test for role in ROLES},
        "gain_over_linear": references and references[LINEAR] and references[LINEAR].gain,
        "overtuning": sample.overtuning,
        "overtuning_in_order": sample.overtuning_in_order,
        "tied_with_selected": found(sample, "tied"),
        "learnt_nothing": sample.trials["trial"][~sample.learnt].tolist(),
        "best_on_test_optimism": found(sample, "optimism"),
        "rules": {name: rules and rules[name] and _rule(rules[name]) for name in NAMES},
        "resampled_units": sample.unit_name or None,
    }
    return flatten(entry, "") | {
        "intervals": intervals,
        "reasons": reasons,
        "these_models_only": these_models,
    }


def _pick(pick: Pick | Missing) -> dict[str, Any]:
    if isinstance(pick, Missing):
        return dict.fromkeys(("trial", "eval", "test"), pick)
    return {key: value for key, value in vars(pick).items() if value != ""}


def _rule(rule: Rule) -> dict[str, Any]:
    return {"label": rule_label(rule)} | {key: value for key, value in vars(rule).items() if key != "picks"}


def as_json(value: Any) -> Any:
    """Plain values only, with None for NaN."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif is_dataclass(value):
        value = vars(value)
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {
            str(key): spell(item) if key == "reason" and isinstance(item, Reason | None) else as_json(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, float):
        return finite(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    return value if isinstance(value, str | int) else str(value)
