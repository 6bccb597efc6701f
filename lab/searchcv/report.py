"""The report of a fitted `SearchCV`. It has no test period, so it says less than a study's."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from lab.report.blocks import Paragraph, Section, Table
from lab.report.brief import compose, nameable
from lab.report.folder import check_folder
from lab.report.page import Written, write_page
from lab.report.wording import bounded, count, rounded
from lab.stats.estimate import Estimate

SHOWN = 20
METHOD = (
    "The expected score comes from selecting again on resamples of the cross-validation, and scoring each "
    "winner on what its resample left out. No row was kept from the search, so it cannot show drift, or a "
    "leak between the splits. A study with a test period can."
)


def _verdict(search: Any, expected: Estimate, trials: int) -> list[str]:
    best = f"the best of {count(trials, 'trial')}"
    if expected.value is None:
        score = f"The winner's cross-validation score is {rounded(search.best_score_)}."
        why = f"Expect less, since {best} is partly lucky; more splits in cv= would show by how much."
    else:
        seen = rounded(search.best_score_, expected)
        score = f"Expect a score of {bounded(expected, named=True)} on similar data; validation said {seen}."
        why = f"That allows for the luck of picking {best} (selection bias)."
    settings = [f"{name}={value!r}" for name, value in search.best_params_.items()]
    winner = [
        f"The winner has {', '.join(settings)}." * bool(settings and nameable(*settings)),
        "The winner's parameters are in best_params_.",
    ]
    step = "Next, to check for drift, run a study: `lab.run(data=..., target=..., estimator=..., space=...)`"
    return compose([[score], [why], winner, [step]])


def write_report(search: Any, out: Path) -> Written:
    if not hasattr(search, "best_score_"):
        raise ValueError("A report needs the score that selects. Name it with refit=.")
    check_folder(out)
    results, lead = search.cv_results_, search.refit if search.multimetric_ else "score"
    ends = (search.expected_score_, *search.expected_score_interval_)
    value, low, high = (end if math.isfinite(end) else None for end in ends)
    scores = {"Rank": f"rank_test_{lead}", "Score": f"mean_test_{lead}", "Splits": "n_splits"}
    frame = pd.DataFrame({title: results[key] for title, key in scores.items()})
    frame["Parameters"] = [", ".join(f"{k}={v!r}" for k, v in each.items()) for each in results["params"]]
    frame = frame.reset_index(names="Trial").sort_values(["Rank", "Trial"])
    caption = "The trials, by the number of splits that they met and then by their mean score."
    table = Table("top-trials", caption, frame, shown=range(min(len(frame), SHOWN)))
    return write_page(
        out,
        title=f"Search of {type(search.estimator).__name__}",
        subtitle=f"{count(int(frame['Splits'].sum()), 'fit')} on {count(search.n_splits_, 'split')}.",
        verdict=_verdict(search, Estimate(value, low, high), len(frame)),
        sections=[Section("Trials", [table, Paragraph(METHOD, "note")])],
        summary={"best_score": search.best_score_, "expected_score": value, "interval": [low, high]},
    )
