"""Claims about a procedure, the references and the model, and what a race or TPE does to them."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

from lab.analysis import reruns
from lab.analysis.findings import analyse
from lab.core.study import Trial
from lab.core.task import EVAL, FINAL_MODEL, HALF_MODEL, LINEAR, MODEL, TEST, UNTUNED
from lab.report.verdict import expectation
from lab.report.wording import bounded
from lab.stats.estimate import Estimate
from lab.stats.reasons import Fixed, Why
from tests.analysis.cases import changed, evidence, noisy, pool_of, report_of, run_of
from tests.analysis.test_folds_and_races import bag, draw_all, halved, three_folds

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def found(cells, **options):
    return analyse(run_of(cells, **options)).main


def width(estimate):
    return estimate.high - estimate.low


def beside(cells, **noises):
    """With references on the same rows, by role."""
    metric, repeats = cells.folds[0].pool(TEST, 0, 0).metric.name, cells.repeats
    references = {
        role.replace("_", " "): evidence(
            noisy(each),
            len(each),
            repeats if role == UNTUNED else 1,
            metric,
            test=cells.folds[0].pool(TEST, 0, 0),
            draw=at,
        ).folds[0]
        for at, (role, each) in enumerate(noises.items(), 1)
    }
    return changed(cells, references=references)


def test_reruns_score_what_a_plain_loop_selects_in_batches_of_any_size(monkeypatch):
    cells = three_folds("brier")
    again, expected = found(cells).reruns, []
    labels = np.concatenate([fold.pool(TEST, 0, 0).labels for fold in cells.folds])
    for row in again.each:
        outputs = []
        for fold, (_, trials, repeats) in zip(cells.folds, row, strict=True):
            drawn = [[fold.fits[trial][repeat] for repeat in repeats] for trial in trials]
            outputs.append(bag(min(drawn, key=lambda fits: sum(fit.scores[EVAL] for fit in fits))))
        expected.append(brier_score_loss(labels, np.concatenate(outputs)))
    assert again.winners == pytest.approx(expected)
    monkeypatch.setattr(reruns, "MAX_VALUES", 5_000)
    assert again.scores(reruns.winner) == pytest.approx(expected)


def test_a_gain_covers_its_mean_over_seeds_only_when_the_search_is_resampled():
    """Eval rows barely tell the trials apart, so each seed selects one of another quality."""
    test, gains = pool_of("brier", np.random.default_rng(0).random(3000) < 0.4), []
    for seed in range(30):
        skill = np.random.default_rng(seed).uniform(0.3, 0.5, 8)

        def predict(trial, labels, rng, part, skill=skill):
            seen = 0.4 if part == EVAL else skill[trial]
            return 0.5 + seen * (labels - 0.5) + 0.05 * rng.normal(size=len(labels))

        cells = evidence(predict, 8, 2, "brier", (), 50, test=test, seed=seed)
        gains.append([found(cells, search=kind).gain_over_average_trial for kind in ("random", "tpe")])
    truth = np.mean([gain.value for gain, _ in gains])
    resampled, fixed = np.mean([[gain.low <= truth <= gain.high for gain in pair] for pair in gains], axis=0)
    assert resampled >= 0.9 and fixed < 0.5


def test_a_grid_keeps_its_trials_and_draws_its_repeats():
    grid = found(evidence(noisy([1, 2, 3]), 3), search="grid")
    assert {tuple(row[0].trials) for row in grid.reruns.each} == {(0, 1, 2)}
    assert grid.reruns.of_rival(grid.test.folds, [{1: 1.0}]).std() > 0
    once = found(evidence(noisy([1, 2, 3]), 3, 1), search="grid")
    assert once.rules["top_k"].gain.reason is Fixed.ONE_REPEAT


def test_tuning_is_judged_against_the_untuned_learner_and_not_the_average_trial():
    cells = evidence(noisy([1.0, 1.0, 1.0, 1.0, 1.0, 6.0]), metric="brier")
    equal, poor = (beside(cells, untuned=[noise], linear=[3.0]) for noise in (1.0, 5.0))
    report = report_of(poor)
    (sample,), (fold,) = report.summary["samples"], poor.folds
    for role in (UNTUNED, LINEAR):
        score = brier_score_loss(fold.pool(TEST, 0, 0).labels, bag(fold.references[role].fits[0]))
        low, high = sample["intervals"][f"references.{role}"]
        assert low < sample["references"][role] == pytest.approx(score) and score < high
    assert sample["tuning_gain"] == pytest.approx(sample["references"][UNTUNED] - sample["selected"]["test"])
    assert "Tuning helped:" in " ".join(report.verdict)
    assert "Tuning helped" not in " ".join(report_of(equal).verdict)
    assert found(cells).tuning_gain == Estimate.null(Why.NO_REFERENCE.given(UNTUNED))


def test_the_model_is_the_headline_and_is_what_must_beat_chance():
    cells = beside(
        evidence(noisy([1, 1]), 2, metric="brier"), model=[9, 9], half_model=[30], final_model=[1, 1]
    )
    references, labels = cells.folds[0].references, cells.folds[0].pool(TEST, 0, 0).labels
    references[FINAL_MODEL].trials.reverse()
    report = report_of(cells)
    (sample,) = report.summary["samples"]
    both, leader, half = (
        brier_score_loss(labels, bag(fits))
        for fits in (
            [row[0] for row in references[MODEL].fits],
            references[MODEL].fits[0],
            references[HALF_MODEL].fits[0],
        )
    )
    assert sample["model"] == {
        "test": pytest.approx(both),
        "members": [1, 0],
        "gain_from_twice_the_data": pytest.approx(half - leader),
    }
    assert bounded(Estimate(both, *sample["intervals"]["model.test"]), named=True) in report.headline
    assert sample["beats_baseline"] is False
    assert found(changed(cells, references={})).beats_baseline is True
    draw_all(report)


def test_the_test_against_chance_gives_its_own_bound_where_the_interval_disagrees():
    report = report_of(evidence(noisy([2.0]), 1))
    (sample,) = report.summary["samples"]
    chance = sample["baselines"]["chance"]
    assert sample["intervals"]["baselines.chance.edge"][0] < chance["least_edge"] < chance["edge"]
    assert "which beats chance (0.50)." in report.headline
    close = found(evidence(noisy([2.0]), 1))
    close.baselines[0] = replace(close.baselines[0], score=close.expected.low + 0.01, least_edge=0.0042)
    assert "by at least 0.0042 in a paired, one-sided test" in expectation(close)[0]
    close.baselines[0] = replace(close.baselines[0], score=0.5, beaten=False, least_edge=-0.0042)
    assert "could be 0.0042 better" in expectation(close)[0]


def test_lucky_eval_rows_are_not_blamed_on_selection():
    def predict(trial, labels, rng, part):
        return noisy([1.0 if part == EVAL else 3.0])(0, labels, rng, part)

    report = report_of(evidence(predict, 1))
    (sample,) = report.summary["samples"]
    assert sample["selection_split"] == {"winning": 0, "luck": sample["gap"]["selection"]}
    assert "rows happened to be easy" in report.verdict[1] and "selection" not in report.verdict[1]
    gap = found(evidence(noisy([3.0] * 60), 60, 1, rows=100)).gap
    assert gap.winning.value + gap.luck.value == pytest.approx(gap.selection.value)
    assert gap.winning.value > abs(gap.luck.value)


def test_k_folds_are_widened_and_folds_that_walk_forward_are_not():
    k_folds, forward = (found(three_folds("brier"), facts={"walk_forward": flag}) for flag in (False, True))
    assert width(k_folds.gap.bagging) / width(forward.gap.bagging) == pytest.approx(1.3)


def test_a_score_is_widened_less_the_clearer_its_edge_is():
    def widening(noise):
        folds = [evidence(noisy([noise]), 1, 1, rows=400, seed=at).folds[0] for at in range(3)]
        cells = replace(evidence(noisy([noise]), 1, 1), folds=folds)
        k_folds, forward = (found(cells, facts={"walk_forward": flag}) for flag in (False, True))
        return width(k_folds.expected) / width(forward.expected)

    assert widening(50) == pytest.approx(1.3, abs=0.03)
    assert 1 < widening(0.7) < 1.05 < widening(3) < 1.27


def test_a_rule_that_always_picks_the_winner_claims_nothing_of_other_seeds():
    gain = found(evidence(noisy([0.3, 30.0]), 2, 3)).rules["greedy"].gain
    assert (gain.low, gain.high, gain.reason) == (0, 0, Fixed.SAME_PICK)


def test_a_race_on_noise_is_corrected_to_chance_and_speaks_of_its_own_models():
    def race(seed):
        cells = evidence(
            lambda _, labels, rng, part: rng.random(len(labels)),
            27,
            5,
            holdouts=(),
            rows=80,
            windows=5,
            seed=seed,
        )
        return found(halved(cells, 1))

    races = [race(seed) for seed in range(25)]
    assert np.mean([each.winner.eval.value for each in races]) > 0.54
    assert np.mean([each.corrected.value for each in races]) == pytest.approx(0.5, abs=0.015)
    assert races[0].rules["top_k"].gain.reason is Fixed.RACED


def test_tpe_is_swept_in_the_order_of_the_run_and_nothing_assumes_a_random_search():
    cells = evidence(noisy([6, 5, 4, 3, 2, 1, 1.5, 0.5]), 8)
    tpe, report = found(cells, search="tpe"), report_of(cells, search="tpe")
    leaders = [tpe.trials.eval_mean[:count].idxmax() for count in range(1, 9)]
    assert tpe.by_trials.test.tolist() == tpe.trials.test_mean[leaders].tolist()
    assert tpe.levers[0].gain.value == pytest.approx(tpe.by_trials.test[7] - tpe.by_trials.test[3])
    assert tpe.corrected.reason is tpe.pearson.reason is tpe.by_repeats.reason is Why.ADAPTIVE
    assert "rules.top_k.gain" in report.summary["samples"][0]["these_models_only"]
    draw_all(report)


def test_parameters_that_differ_by_fold_never_stand_beside_pooled_scores():
    cells = three_folds("auc")
    own = [Trial(at, {"depth": 50 + at}, learner="ab"[at % 2]) for at in range(4)]
    folds = [
        replace(fold, trials=[replace(t, learner="ab"[t.number % 2]) for t in fold.trials])
        for fold in cells.folds
    ]
    cells = replace(cells, folds=folds, final=replace(cells.final, trials=own))
    sample = found(cells, search="tpe")
    assert "depth" not in sample.trials and sample.trials.learner.tolist() == list("abab")
    assert (sample.winner.params, sample.winner.learner) == ({"depth": 53}, "b")
    draw_all(report_of(cells, search="tpe"))


def test_an_open_end_stays_open_and_reads_as_a_bound():
    loss = Estimate(3.0, 2.0, None, Why.HEAVY_TAILS)
    assert loss.times(-2) == Estimate(-6.0, None, -4.0, Why.HEAVY_TAILS)
    assert loss.within((2.5, np.inf)) == Estimate(3.0, 2.5, None, Why.HEAVY_TAILS)
    assert [bounded(each) for each in (loss, loss.times(-1))] == ["3.0 (at least 2.0)", "-3.0 (at most -2.0)"]
    heavy = pool_of("rmse", np.append(np.random.default_rng(0).normal(size=399), 80))
    report = report_of(evidence(lambda _, labels, *rest: np.zeros(len(labels)), 2, metric="rmse", test=heavy))
    assert report.summary["samples"][0]["intervals"]["selected.test"][1] is None
    assert "at least" in report.headline
    draw_all(report)
