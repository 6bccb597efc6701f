import math
import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import lab
from lab.analysis.findings import analyse
from lab.audits.trials_analysis import analyse_trials
from lab.audits.trials_verdict import verdict as audit_verdict
from lab.cli import app
from lab.core.registry import METRICS
from lab.core.study import Trial
from lab.core.task import DAY_HOLDOUT, EVAL, ROW_HOLDOUT, TEST
from lab.report.brief import MAX_WORDS, compose, words
from lab.report.next_step import Outcome, next_step
from lab.report.page import command_apart
from lab.report.verdict import verdict
from lab.report.wording import bounded
from lab.stats.estimate import Estimate
from tests.analysis.cases import changed, evidence, noisy, pool_of, report_of, run_of

GOOD = noisy([0.5, 0.6, 0.7, 0.8, 0.9, 1.0])
JARGON = re.compile(r"\b(eval|bundles?|holdout|gloomy|cannot tell|null|nan|None|inf)\b")


def drifting(trial, labels, rng, part):
    return noisy([1.2 if part == TEST else 0.4] * 6)(trial, labels, rng, part)


def noise(trial, labels, rng, part):
    return rng.random(len(labels))


def renamed(cells, name, parameters):
    trials = [
        Trial(at, {f"{name}{key}": f"{name}{at}" for key in range(parameters)}, f"{name}{at}")
        for at in range(len(cells.trials))
    ]
    return changed(cells, trials=trials)


def small(predict=GOOD, **options):
    return evidence(predict, **{"trials": 3, "repeats": 2, "rows": 200} | options)


CASES = {
    "plain": small,
    "one trial": lambda: small(trials=1, repeats=1),
    "no holdout": lambda: small(drifting, holdouts=()),
    "loss": lambda: small(drifting, metric="brier"),
    "noise": lambda: small(noise),
    "perfect": lambda: small(noisy([0.0] * 3)),
    "few blocks": lambda: small(test=pool_of("auc", small().folds[0].pool(TEST, 0, 0).labels, units=3)),
    "one class": lambda: small(test=pool_of("auc", small().folds[0].pool(TEST, 0, 0).labels & False)),
    "nothing learnt": lambda: changed(small(noise), lambda *_: {"diagnostics": {"learnt": False}}),
    "twenty parameters": lambda: renamed(small(), "a b ", 20),
    "long names": lambda: renamed(small(), "a very long name " * 30, 3),
}


@pytest.mark.parametrize("case", CASES)
def test_every_verdict_is_short_whole_and_plain(case):
    run = run_of(CASES[case]())
    findings = analyse(run)
    control = run.study.model_copy(update={"control": "shuffled"})
    for change in ({}, {"ended": False}, {"study": control}, {"failures": [{"error": "No."}]}):
        for command in ("", "lab run table", "lab run table" + " --drop x" * 100):
            outcome = Outcome(replace(run, command=command, **change), findings, Path("a folder " * 60))
            parts = verdict(outcome, ["Too long. " * 70])
            assert words(" ".join(parts)) <= MAX_WORDS
            assert len(parts) == (3 if case == "one class" else 5)
            assert all(part.endswith((".", "`")) and not JARGON.search(part) for part in parts), parts
            assert words(next_step(outcome)[-1]) <= MAX_WORDS / 5


@given(st.lists(st.tuples(st.lists(st.integers(0, 200), max_size=3), st.integers(1, 24)), max_size=5))
def test_five_parts_with_a_brief_wording_always_fit_whole(sizes):
    parts = [["word " * size for size in (*fuller, briefest)] for fuller, briefest in sizes]
    chosen = compose(parts)
    assert words(" ".join(chosen)) <= MAX_WORDS
    assert all(text and text in part for text, part in zip(chosen, parts, strict=True))


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate(0.75821, 0.70931, 0.80004), "0.76 (0.71 to 0.80)"),
        (Estimate(0.75821, 0.74331, 0.77004), "0.758 (0.743 to 0.770)"),
        (Estimate(54321.0, 50111.0, 58999.0), "54,000 (50,000 to 59,000)"),
        (Estimate(0.1595, 0.0021, 0.3806), "0.160 (0.002 to 0.381)"),
        (Estimate(3.123, 2.713, None), "3.1 (at least 2.7)"),
        (Estimate(3.123, None, 3.913), "3.1 (at most 3.9)"),
        (Estimate(0.123456), "0.123"),
    ],
)
def test_digits_are_those_that_the_interval_supports(estimate, text):
    assert bounded(estimate) == text


@given(st.floats(1e-6, 1e6), st.floats(1e-6, 1e6))
def test_an_interval_above_zero_never_reads_as_reaching_it(low, half):
    shown = re.search(r"\((\S+) to", bounded(Estimate(low + half, low, low + 2 * half)))
    assert float(shown[1].replace(",", "")) > 0


def test_the_parts_say_what_was_planted():
    cells = evidence(drifting)
    report = report_of(cells)
    (sample,), (expect, why, _, winner, step) = report.summary["samples"], report.verdict
    numbers = [float(text) for text in re.findall(r"\d\.\d+", expect)]
    wanted = [
        sample["selected"]["test"],
        *sample["intervals"]["selected.test"],
        0.5,
        sample["selected"]["test"],
        sample["selected"]["eval"],
    ]
    assert all(math.isclose(*pair, abs_tol=0.005) for pair in zip(numbers, wanted, strict=True))
    assert "too optimistic" in why and "mainly" in why and "(drift)" in why
    assert f"depth={sample['selected']['params']['depth']}" in winner
    assert "retrain on recent data" in step
    assert "Do not rely on this model" in report_of(evidence(noise)).verdict[-1]


@pytest.mark.parametrize("columns", [{}, {"test_mean": 0.6}])
@pytest.mark.parametrize(("trials", "name"), [(1, "p"), (5, "a b c d e f "), (5, "long name " * 30)])
def test_an_audits_verdict_is_short_and_plain(columns, trials, name):
    scores = {"eval_mean": np.linspace(0.7, 0.8, trials)} | columns
    parameters = {f"{name}{at}": range(trials) for at in range(20)}
    findings = analyse_trials(pd.DataFrame(scores | parameters), [*parameters], METRICS["auc"], "")
    said = " ".join(audit_verdict(findings.main, left_out=2))
    assert words(said) <= MAX_WORDS and not JARGON.search(said)
    assert f"{scores['eval_mean'].max():.3f}" in said and "left out 2 rows" in said


def test_leakage_is_told_from_drift():
    def leaking(trial, labels, rng, part):
        return noisy([0.4 if part in (EVAL, ROW_HOLDOUT) else 1.2] * 6)(trial, labels, rng, part)

    assert "(leakage)" in report_of(evidence(leaking, holdouts=(ROW_HOLDOUT, DAY_HOLDOUT))).verdict[1]


def test_a_command_changes_one_option_and_keeps_quoted_text():
    given_words = ["lab", "run", "table", "--trials", "4", "--target", "it's --trials 9; $(x)"]
    run = replace(run_of(small()), command=shlex.join(given_words))
    _, command = command_apart(Outcome(run, analyse(run)).again("Next", "trials", 8)[0])
    assert shlex.split(command) == [*given_words[:3], *given_words[5:], "--trials", "8"]
    objects = replace(run, command="")
    assert Outcome(objects, analyse(run)).again("Next", "trials", 8) == [
        "Next: make the same call with trials=8."
    ]


def test_the_offered_commands_run(cheap_run, churn_csv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("lab.api.narrator.Narrator.report", lambda *_: None)  # drawing is slow
    step, offered = cheap_run(data=churn_csv, trials=1, size=300, out="my out").verdict[-1], []
    while "predict" not in offered:
        arguments = shlex.split(command_apart(step)[1].replace("FILE", str(churn_csv)))[1:]
        offered += arguments
        assert CliRunner().invoke(app, arguments).exit_code == 0
        step = lab.load("my out").verdict[-1]
    assert {"--size", "--set"} <= set(offered)
    assert (tmp_path / "predictions.csv").exists()


def test_without_a_holdout_one_trials_gap_is_not_blamed_on_drift():
    why = report_of(evidence(drifting, trials=1, holdouts=())).verdict[1]
    assert "too optimistic" in why and "drift" not in why


def test_only_a_real_score_with_an_interval_is_one_to_expect():
    run = run_of(small())
    control = replace(run, study=run.study.model_copy(update={"control": "shuffled"}))
    firsts = [
        verdict(Outcome(each, analyse(each)))[0] for each in (run, control, run_of(CASES["few blocks"]()))
    ]
    assert ["Expect" in first for first in firsts] == [True, False, False]


def test_a_score_below_a_baseline_is_not_made_to_sound_like_a_lead():
    def contrary(trial, labels, rng, part):
        return 1 - noisy([1.0] * 6)(trial, labels, rng, part)

    assert "which does not beat chance" in report_of(evidence(contrary)).verdict[0]


def test_a_perfect_score_sends_the_reader_to_look_for_a_leak():
    assert "leak" in report_of(CASES["perfect"]()).verdict[-1]
