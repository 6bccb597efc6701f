"""Runs made of outputs that a test chooses."""

from dataclasses import replace

import numpy as np

from lab.analysis.evidence import Evidence, Fit, Fold, Run
from lab.analysis.findings import analyse
from lab.core.registry import METRICS
from lab.core.study import Study, Trial
from lab.core.task import DAY_HOLDOUT, EVAL, ROW_HOLDOUT, TEST, Understanding
from lab.report.write import write_report
from lab.tables.pool import TablePool

UNITS = 40


class Shape:
    eval_to_fit = 1 / 8

    def __init__(self, size, draw):
        self.size, self.draw = size, draw


def evidence_of(sample, trials, outputs, pools):
    """`outputs[trial][repeat][part]`, and `pools[trial][repeat][part]` to score them on."""

    def fit(output, pool):
        scores = {part: pool[part].score(output[part]) for part in pool}
        return Fit(scores, 0.0, {}, {part: pool[part].key for part in pool}, output.get, pool.get)

    fits = [list(map(fit, *cells)) for cells in zip(outputs, pools, strict=True)]
    return Evidence(sample.size, sample.draw, [Fold(trials, fits, sample.eval_to_fit)])


def pool_of(metric, labels, units=UNITS):
    rows = np.arange(len(labels))
    return TablePool(METRICS[metric], labels, rows % units, units, f"{units} days", rows)


def noisy(noises):
    """Each trial sees the label through its own amount of noise."""

    def predict(trial, labels, rng, part):
        return 1 / (1 + np.exp(-(labels - 0.5 + noises[trial] * rng.normal(size=len(labels)))))

    return predict


def evidence(
    predict,
    trials=6,
    repeats=3,
    metric="auc",
    holdouts=(ROW_HOLDOUT, DAY_HOLDOUT),
    rows=400,
    windows=None,
    test=None,
    paired=True,
    size=1000,
    draw=0,
    seed=0,
):
    """`windows` is the number of distinct eval pools; `test` is a test pool in place of the usual one."""
    labels, rng = np.random.default_rng(seed), np.random.default_rng([size, draw + 100 * seed])
    shared = {part: pool_of(metric, labels.random(rows) < 0.4) for part in (TEST, *holdouts)}
    shared[TEST] = test or shared[TEST]
    evals = [pool_of(metric, labels.random(rows) < 0.4) for _ in range(windows or repeats * trials)]
    pools = [
        [
            {EVAL: evals[(repeat + (not paired) * trial * repeats) % len(evals)]} | shared
            for repeat in range(repeats)
        ]
        for trial in range(trials)
    ]
    outputs = [
        [
            {part: np.float32(predict(trial, pool.labels, rng, part))[:, None] for part, pool in cell.items()}
            for cell in row
        ]
        for trial, row in enumerate(pools)
    ]
    listed = [Trial(number, {"depth": trials - number}) for number in range(trials)]
    return evidence_of(Shape(size, draw), listed, outputs, pools)


def run_of(*samples, report=None, search="random", facts=None):
    study = Study.parse(
        {
            "name": "case",
            "task": {"name": "table"},
            "learner": {"name": "case"},
            "report": report or {},
            "search": search,
        }
    )
    metric = samples[0].folds[0].pool(TEST, 0, 0).metric
    return Run(
        study,
        Understanding(metric, facts=facts or {}),
        list(samples),
        "custom",
        len(samples[0].trials),
        samples[0].repeats,
    )


def report_of(*samples, **options):
    run = run_of(*samples, **options)
    return write_report(run, analyse(run), None)


def changed(cells, change=None, **fields):
    """With other fields in each fold, and in each fit those that `change(fit, trial, repeat)` gives."""

    def fits(fold):
        return [
            [replace(fit, **(change(fit, trial, repeat) if change else {})) for repeat, fit in enumerate(row)]
            for trial, row in enumerate(fold.fits)
        ]

    return replace(cells, folds=[replace(fold, **{"fits": fits(fold)} | fields) for fold in cells.folds])
