"""Findings across samples: the table of sizes, the verdict and the summary."""

from typing import Any

import pandas as pd

from lab.analysis.findings import DrawFindings, Findings, Lever, Pick, SampleFindings
from lab.analysis.summary import as_json, summarise
from lab.analysis.verdict import cautions, headline, verdict
from lab.core.metric import Metric
from lab.stats.estimate import Estimate, Missing

NO_SHARED_TRIALS = "The draws have no scored trial in common."


def conclude(
    study: str,
    metric: Metric,
    samples: list[SampleFindings],
    draws: list[DrawFindings] | Missing,
    data: Lever,
    warnings: list[str],
    facts: dict[str, Any],
) -> Findings:
    main = next(sample for sample in samples if sample.size == samples[-1].size)
    levers = [*main.levers, data] if main.levers else []
    sentences = verdict(main, len(samples) > 1, draws, levers, metric)
    first_line, warnings = headline(main, metric), warnings + cautions(main)
    compared = [] if isinstance(draws, Missing) else draws
    summary = {
        "study": study,
        "metric": metric.name,
        "higher_is_better": metric.higher_is_better,
        **facts,
        "headline": first_line,
        "verdict": sentences,
        "warnings": warnings,
        "samples": [summarise(sample) for sample in samples],
        "draws": [{"size": d.size, "agreement": d.agreement, "variance": d.variance} for d in compared]
        or None,
        "gain_per_doubling": {lever.name: lever.gain for lever in levers} or None,
    }
    sizes = pd.DataFrame([_size_row(sample) for sample in samples])
    return Findings(
        study, metric, samples, main, sizes, draws, levers, first_line, sentences, warnings, as_json(summary)
    )


def _size_row(sample: SampleFindings) -> dict[str, Any]:
    def side(pick: Pick | Missing) -> tuple[int | None, Estimate, Estimate]:
        if isinstance(pick, Missing):
            return None, Estimate.null(pick.reason), Estimate.null(pick.reason)
        return pick.trial, pick.eval, pick.test

    selected, selected_eval, selected_test = side(sample.selected)
    best, best_eval, best_test = side(sample.best_on_test)
    return {
        "size": sample.size,
        "draw": sample.draw,
        "trials": len(sample.trials),
        "selected": selected,
        "selected_eval": selected_eval.number,
        **selected_test.columns("selected_test"),
        "best_on_test": best,
        "best_eval": best_eval.number,
        "best_test": best_test.number,
        "regret": sample.regret.number,
        **sample.pearson.columns("pearson"),
        **sample.spearman.columns("spearman"),
    }
