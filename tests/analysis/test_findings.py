import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import brier_score_loss, roc_auc_score

from lab.analysis.findings import analyse
from lab.core.study import Trial
from lab.core.task import DAY_HOLDOUT, EVAL, ROW_HOLDOUT, TEST
from lab.report.next_step import Outcome
from lab.report.sections import draws, sweeps
from lab.report.summary import as_json, summarise
from lab.report.verdict import cautions
from lab.report.verdict import verdict as verdict_of
from lab.stats.estimate import Missing
from tests.analysis.cases import changed, evidence, noisy, pool_of, run_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

NOISES = [2.0, 1.0, 1.05, 1.5, 3.0, 1.1]
TWINS = {"auc": roc_auc_score, "brier": brier_score_loss}


def verdict(findings):
    return verdict_of(Outcome(run_of(*(sample.evidence for sample in findings.samples)), findings))


def summary_of(findings):
    """The first sample, after checking that the summary is strict JSON and that each null has its reason."""
    sample = json.loads(json.dumps(as_json(summarise(findings)), allow_nan=False))["samples"][0]
    for name in ("pearson", "spearman", "regret", "beats_baseline", "corrected", "tuning_gain"):
        assert sample[name] is not None or sample["reasons"][name]
    for name in ("selected", "best_on_test", "gap", "rules"):
        for key, value in sample[name].items():
            assert value is not None or sample["reasons"][f"{name}.{key}"]
    for column in ("eval_mean", "eval_se", "test_mean", "test_sd", "test_low"):
        assert findings.main.trials[column].notna().all() or findings.main.reasons[column]
    assert not any(word in " ".join(verdict(findings)) for word in ("null", "nan", "None"))
    return sample


@pytest.mark.parametrize("metric", TWINS)
def test_the_summary_is_what_a_reader_recomputes(metric):
    cells = evidence(noisy(NOISES), metric=metric)
    findings = analyse(run_of(cells))
    table, sample, sign = findings.trials, summary_of(findings), findings.metric.sign
    assert list(table)[:8] == [
        "size",
        "draw",
        "trial",
        "depth",
        "eval_mean",
        "eval_se",
        "test_mean",
        "test_sd",
    ]
    labels = cells.folds[0].pool(TEST, 0, 0).labels
    bagged = [
        np.mean([cells.folds[0].output(TEST, t, r)[:, 0] for r in range(3)], 0, np.float64) for t in range(6)
    ]
    assert table.test_mean.tolist() == pytest.approx([TWINS[metric](labels, output) for output in bagged])
    spread = cells.folds[0].scores[EVAL].std(axis=1, ddof=1)
    assert table.eval_se.to_numpy() == pytest.approx(spread * np.sqrt(1 / 3 + 1 / 8))
    assert table.eval_se_naive.to_numpy() == pytest.approx(spread / np.sqrt(3))
    selected, best = (table.loc[(sign * table[column]).idxmax()] for column in ("eval_mean", "test_mean"))
    for name, row in (("selected", selected), ("best_on_test", best)):
        assert [sample[name][key] for key in ("trial", "eval", "test")] == [
            row.trial,
            row.eval_mean,
            row.test_mean,
        ]
    assert sample["regret"] == pytest.approx(abs(best.test_mean - selected.test_mean))
    assert sample["pearson"] == pytest.approx(stats.pearsonr(table.eval_mean, table.test_mean)[0])
    assert sample["spearman"] == pytest.approx(stats.spearmanr(table.eval_mean, table.test_mean)[0])
    assert sample["beats_baseline"] is True
    assert sample["gain_over_average_trial"] == pytest.approx(
        sign * (selected.test_mean - table.test_mean.mean())
    )

    order = (-sign * table.eval_mean).argsort().to_numpy()
    top = [TWINS[metric](labels, np.mean([bagged[t] for t in order[:k]], axis=0)) for k in range(1, 7)]
    assert findings.main.top_k.test.tolist() == pytest.approx(top)
    assert findings.main.top_k.gain.to_numpy() == pytest.approx(sign * (np.array(top) - top[0]))
    single = [
        np.mean([cells.folds[0].output(TEST, t, r)[:, 0] for t in range(6)], 0, np.float64) for r in range(3)
    ]
    expected = np.mean([TWINS[metric](labels, output) for output in single])
    assert findings.main.rules["top_k"].single_test.value == pytest.approx(expected)


@pytest.mark.parametrize("metric", TWINS)
@pytest.mark.parametrize(
    ("holdouts", "nulls"),
    [
        ((ROW_HOLDOUT, DAY_HOLDOUT), []),
        ((ROW_HOLDOUT,), ["overlap"]),
        ((DAY_HOLDOUT,), ["overlap"]),
        ((), ["selection", "overlap", "drift"]),
    ],
)
def test_the_gap_adds_up_exactly(metric, holdouts, nulls):
    sample = summary_of(analyse(run_of(evidence(noisy(NOISES), trials=2, metric=metric, holdouts=holdouts))))
    gap = sample["gap"]
    assert [term for term, value in gap.items() if value is None] == nulls
    total = sum(value or 0 for value in gap.values()) - 2 * gap["bagging"]
    assert total == pytest.approx(sample["selected"]["eval"] - sample["selected"]["test"], abs=1e-12)


@pytest.mark.parametrize("metric", TWINS)
@pytest.mark.parametrize(("term", "worse"), [("overlap", {DAY_HOLDOUT, TEST}), ("drift", {TEST})])
def test_the_verdict_names_the_planted_cause(metric, term, worse):
    def predict(trial, labels, rng, part):
        return noisy([4.0 if part in worse else 0.5])(0, labels, rng, part)

    findings = analyse(run_of(evidence(predict, trials=1, metric=metric)))
    assert "too optimistic" in verdict(findings)[1]
    assert {"overlap": "(leakage)", "drift": "(drift)"}[term] in verdict(findings)[1]


def test_permuting_the_test_labels_changes_no_selection():
    cells = evidence(noisy(NOISES), repeats=5)
    test = cells.folds[0].pool(TEST, 0, 0)
    permuted = replace(test, labels=np.random.default_rng(0).permutation(test.labels))
    other = changed(
        cells, lambda fit, *_: {"pool": lambda part: permuted if part == TEST else fit.pool(part)}
    )
    report = {"simplest": ["depth"], "restricted": {"depth": [1, 2]}}
    before, after = (analyse(run_of(sample, report=report)).main for sample in (cells, other))
    assert [rule.members for rule in before.rules.values()] == [rule.members for rule in after.rules.values()]
    assert (before.corrected, before.tied) == (after.corrected, after.tied)
    assert (before.beats_baseline, after.beats_baseline) == (True, False)
    assert after.detectable_edge > 0


def test_an_ensembles_interval_narrows_with_the_pool():
    gains = [
        analyse(run_of(evidence(noisy(NOISES), trials=3, rows=rows))).main.rules["top_k"].single_gain
        for rows in (200, 3200)
    ]
    assert (gains[0].high - gains[0].low) / (gains[1].high - gains[1].low) == pytest.approx(4, rel=0.4)


def test_a_level_that_errs_towards_moved_labels_does_not_beat_chance():
    moved = pool_of("logloss", np.random.default_rng(0).random(4000) < 0.6)
    cells = evidence(
        lambda trial, labels, *_: np.full(len(labels), 0.42), trials=1, metric="logloss", test=moved
    )
    assert analyse(run_of(cells)).main.beats_baseline is False


def test_best_on_test_is_flattered_among_equals_and_not_when_it_stands_out():
    equals = analyse(run_of(evidence(noisy([3.0] * 20), trials=20, repeats=1))).main.optimism
    clear = analyse(run_of(evidence(noisy([0.3, 3.0, 3.0]), trials=3, repeats=1))).main.optimism
    assert equals.optimism > 0.03
    assert clear.optimism == pytest.approx(0, abs=1e-12)


def test_one_trial_has_a_score_and_nothing_to_compare():
    sample = summary_of(analyse(run_of(evidence(noisy(NOISES), trials=1))))
    assert sample["selected"]["test"] > 0.5
    assert [sample[name] for name in ("pearson", "regret", "corrected", "tuning_gain")] == [None] * 4


@pytest.mark.parametrize(("repeats", "why"), [(1, "One repeat"), (3, "one observation")])
def test_one_observation_has_no_standard_error(repeats, why):
    findings = analyse(run_of(evidence(noisy(NOISES), repeats=repeats, windows=1)))
    assert findings.trials.eval_se.isna().all()
    assert why in summary_of(findings)["reasons"]["trials.eval_se"]
    assert isinstance(findings.main.tied, Missing)


def test_tied_scores_have_no_correlation_and_beat_nothing():
    findings = analyse(run_of(evidence(lambda trial, labels, *_: np.full(len(labels), 0.3))))
    sample = summary_of(findings)
    assert (sample["pearson"], sample["spearman"], sample["beats_baseline"]) == (None, None, False)
    assert (sample["selected"]["trial"], sample["tied_with_selected"]) == (0, [1, 2, 3, 4, 5])
    assert any("same validation score" in warning for warning in cautions(findings))


@pytest.mark.parametrize(("positives", "units", "why"), [(1, 40, "one class"), (20, 3, "independent units")])
def test_a_pool_that_cannot_be_resampled_has_a_score_and_no_interval(positives, units, why):
    test = pool_of("auc", np.arange(80) < positives, units)
    findings = analyse(run_of(evidence(noisy(NOISES), test=test)))
    sample = summary_of(findings)
    assert sample["selected"]["test"] is not None
    assert sample["beats_baseline"] is None
    assert why in sample["reasons"]["selected.test"]
    assert findings.trials.test_sd.isna().all() == (positives == 1)


def test_a_test_pool_of_one_class_still_selects():
    sample = summary_of(analyse(run_of(evidence(noisy([3, 1]), trials=2, test=pool_of("auc", np.zeros(80))))))
    assert (sample["selected"]["trial"], sample["selected"]["test"]) == (1, None)


@pytest.mark.parametrize("scoreless", [[0], [0, 1, 2]])
def test_eval_rows_of_one_class_are_left_out(scoreless):
    cells = evidence(noisy(NOISES))
    for repeat in scoreless:
        cells.folds[0].pool(EVAL, 0, repeat).labels[:] = 0
        cells.folds[0].scores[EVAL][:, repeat] = np.nan
    selected = summary_of(analyse(run_of(cells)))["selected"]
    assert selected["eval"] == (
        None if scoreless[1:] else pytest.approx(cells.folds[0].scores[EVAL][:, 1:].mean(1).max())
    )


def test_a_trial_that_outputs_no_numbers_is_never_selected_or_combined():
    findings = analyse(run_of(evidence(noisy([np.nan, 1.0, 1.2, 2.0]), trials=4)))
    assert summary_of(findings)["selected"]["trial"] == 1
    assert all(0 not in rule.members and rule.test.low for rule in findings.main.rules.values() if rule)
    assert "1 trial had no validation score" in cautions(findings)[0]


def test_reshuffled_splits_null_what_needs_paired_rows():
    findings = analyse(run_of(evidence(noisy(NOISES), repeats=5, paired=False)))
    reasons = summary_of(findings)["reasons"]
    for name in ("corrected", "tied_with_selected", "rules.greedy", "rules.stacking", "rules.racing"):
        assert "reshuffled" in reasons[name]
    assert findings.main.rules["top_k"].single_gain.positive


def test_trials_keep_their_numbers_and_columns_their_meaning():
    cells = evidence(noisy(NOISES), trials=2, repeats=2)
    trials = [Trial(4, {"size": 7, "name": "a"}, "wide"), Trial(9, {"size": 8}, "narrow")]
    notes = [{"diagnostics": {"seconds": 1, "trees": trees, "curve": [1]}} for trees in (10, 20)]
    findings = analyse(run_of(changed(cells, lambda fit, trial, repeat: notes[repeat], trials=trials)))
    row = findings.trials.iloc[1]
    assert row[["size", "param_size", "name", "trees", "mean_seconds"]].tolist() == [1000, 8, "narrow", 15, 1]
    assert (findings.main.selected.trial, findings.main.rules["best_mean"].members) == (9, {9: 1.0})
    assert "narrow (trial 9)" in verdict(findings)[3]


def test_more_data_helps_most_only_when_a_second_size_shows_it():
    small, large = (
        evidence(noisy([noise] * 6), repeats=3, size=size) for noise, size in ((9, 1000), (0.4, 2000))
    )
    findings = analyse(run_of(small, large))
    assert "collect more data" in verdict(findings)[-1]
    assert sweeps.section(None, findings).verdict[0].startswith("More data helped most")
    before, after = (sample.selected.test.value for sample in findings.samples)
    assert findings.levers[-1].gain.value == pytest.approx(after - before)
    assert "more data" not in verdict(analyse(run_of(large)))[-1]


def test_draws_are_compared_on_the_trials_that_they_share():
    first, second = evidence(noisy(NOISES)), evidence(noisy(NOISES), trials=5, repeats=2, draw=1)
    findings = analyse(run_of(first, replace(second, warnings=("Draws must overlap.",))))
    tests = [sample.trials.test_mean[:5] for sample in findings.samples]
    assert findings.draws[0].agreement.test_pearson.item() == pytest.approx(stats.pearsonr(*tests)[0])
    assert findings.draws[0].variance.set_index("source").share.idxmax() == "trial"
    assert "Draws must overlap." in cautions(findings)


def test_a_draw_effect_that_is_lost_in_the_noise_is_not_called_zero():
    cells = evidence(noisy(NOISES), trials=3)
    sentences = draws.section(None, analyse(run_of(cells, replace(cells, draw=1)))).verdict
    assert any("cannot be told from the noise between repeats" in sentence for sentence in sentences)
