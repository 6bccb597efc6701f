"""Ragged results and several folds against plain loops, and trials that learnt nothing."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats
from sklearn.metrics import brier_score_loss, roc_auc_score

from lab.analysis.findings import analyse
from lab.core.task import EVAL, ROW_HOLDOUT, TEST
from lab.report.blocks import Plot
from lab.report.sections.scatter import test_against_eval as main_figure
from lab.stats.reasons import Why
from lab.stats.search import merit, ranking
from tests.analysis.cases import changed, evidence, noisy, report_of, run_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

METRICS = [("auc", roc_auc_score, 1), ("brier", brier_score_loss, -1)]


def bag(fits, part=TEST):
    return np.mean([fit.output(part)[:, 0] for fit in fits], axis=0, dtype=np.float64)


def eval_mean(fits):
    return np.mean([fit.scores[EVAL] for fit in fits])


def by_eval(fold, sign):
    return sorted(
        range(len(fold.fits)), key=lambda at: (-len(fold.fits[at]), -sign * eval_mean(fold.fits[at]))
    )


def halved(cells, sign, rungs=((1, 9), (3, 3))):
    """After 1 repeat the best 9 go on, and after 3 the best 3."""
    (fold,) = cells.folds
    fits, alive = list(fold.fits), range(len(fold.fits))
    for repeats, kept in rungs:
        alive = sorted(alive, key=lambda at: -sign * eval_mean(fits[at][:repeats]))
        for at in alive[kept:]:
            fits[at] = fits[at][:repeats]
        alive = alive[:kept]
    return changed(cells, fits=fits)


def draw_all(report):
    for block in (block for section in report.sections for block in section.blocks):
        if isinstance(block, Plot):
            block.draw(Figure(layout="constrained"))


@given(st.lists(st.tuples(st.integers(1, 3), st.none() | st.integers(-2, 2)), min_size=1, max_size=9))
def test_trials_rank_by_repeats_then_by_mean_then_by_number(trials):
    repeats, means = np.array(trials, float).T
    scored = [at for at, (_, mean) in enumerate(trials) if mean is not None]
    assert ranking(merit(means, repeats)).tolist() == sorted(
        scored, key=lambda at: (-repeats[at], -means[at])
    )


@pytest.mark.parametrize(("metric", "twin", "sign"), METRICS)
def test_a_halving_pattern_uses_all_its_cells(metric, twin, sign):
    cells = halved(evidence(noisy([2.0] * 27), 27, 9, metric, rows=160, windows=9), sign)
    dropped = int(cells.folds[0].reached.argmin())
    lucky = {EVAL: float(sign > 0)}
    cells = changed(cells, lambda fit, trial, _: {"scores": fit.scores | lucky} if trial == dropped else {})
    (fold,), found = cells.folds, analyse(run_of(cells)).main
    labels, order, table = fold.pool(TEST, 0, 0).labels, by_eval(fold, sign), found.trials
    assert sorted(table.repeats) == [1] * 18 + [3] * 6 + [9] * 3
    assert found.rules["best_mean"].fits == 63

    def finalists(repeats):
        return np.mean([eval_mean(fold.fits[at][:repeats]) for at in order[:3]])

    shifted = [eval_mean(fits) - finalists(len(fits)) + finalists(9) for fits in fold.fits]
    assert table.eval_mean.tolist() == pytest.approx(shifted)
    assert table.test_mean.tolist() == pytest.approx([twin(labels, bag(fits)) for fits in fold.fits])
    assert table.sort_values("eval_rank").trial.tolist() == order
    # The best mean of all belongs to a trial that was dropped, and only had its luck.
    assert found.selected.trial == order[0] != (sign * table.eval_mean).idxmax()
    assert found.selected.test.value == table.test_mean[order[0]]
    assert found.by_trials.test.iat[-1] == pytest.approx(table.test_single[order[0]])
    assert found.pearson.value == pytest.approx(stats.pearsonr(table.eval_mean, table.test_single)[0])
    top = [twin(labels, np.mean([bag(fold.fits[at]) for at in order[:k]], axis=0)) for k in range(1, 28)]
    assert found.top_k.test.tolist() == pytest.approx(top)
    assert found.rules["top_k"].test.value == pytest.approx(top[9])
    assert found.rules["top_k"].single_test.value == pytest.approx(
        twin(labels, bag([fold.fits[at][0] for at in order[:10]]))
    )
    assert set(found.rules["greedy"].members) | set(found.rules["stacking"].members) <= set(order[:3])
    assert found.by_repeats.reason is found.rules["racing"].reason is Why.RAGGED
    draw_all(report_of(cells))


def three_folds(metric):
    """Each fold has its own rows, and another trial that suits it."""
    noises = [1.0, 1.4, 1.6, 2.5]
    folds = [
        evidence(noisy(np.roll(noises, at)), 4, 2, metric, rows=200, seed=at).folds[0] for at in range(4)
    ]
    final = replace(
        folds[3],
        fits=[[replace(fit, scores={EVAL: fit.scores[EVAL]}) for fit in row] for row in folds[3].fits],
    )
    return replace(evidence(noisy(noises), 1, 1), folds=folds[:3], final=final)


@pytest.mark.parametrize(("metric", "twin", "sign"), METRICS)
def test_every_fold_selects_for_itself_and_the_test_rows_are_pooled(metric, twin, sign):
    cells = three_folds(metric)
    folds, found = cells.folds, analyse(run_of(cells)).main
    orders = [by_eval(fold, sign) for fold in folds]
    winners = [order[0] for order in orders]

    def pooled(trials, part=TEST, repeats=slice(None)):
        labels = np.concatenate([fold.pool(part, 0, 0).labels for fold in folds])
        outputs = [
            np.mean([bag(fold.fits[at][repeats], part) for at in np.atleast_1d(members)], axis=0)
            for fold, members in zip(folds, trials, strict=True)
        ]
        return twin(labels, np.concatenate(outputs))

    def single(part):
        return np.mean([pooled(winners, part, slice(at, at + 1)) for at in range(2)])

    rows, test = [pooled([at] * 3) for at in range(4)], pooled(winners)
    seen = np.mean([eval_mean(fold.fits[at]) for fold, at in zip(folds, winners, strict=True)])
    assert winners == [0, 1, 2]
    assert (found.selected.trial, found.selected.params) == (3, {"depth": 1})
    assert [found.selected.eval.value, found.selected.test.value] == pytest.approx([seen, test])
    assert found.trials.test_mean.tolist() == pytest.approx(rows)
    assert found.gain_over_average_trial.value == pytest.approx(sign * (test - np.mean(rows)))
    assert found.gap.selection.value == pytest.approx(seen - single(ROW_HOLDOUT))
    assert found.gap.bagging.value == pytest.approx(test - single(TEST))
    assert found.baselines[0].edge.value == pytest.approx(sign * (test - found.baselines[0].score))
    assert found.top_k.test.tolist() == pytest.approx([pooled([o[:k] for o in orders]) for k in range(1, 5)])
    assert found.rules["best_mean"].members == pytest.approx(dict.fromkeys(winners, 1 / 3))
    # Of four trials, the best of a random two is the first, second or third in 3, 2 and 1 of six cases.
    shorter = np.average([pooled([order[rank] for order in orders]) for rank in range(3)], weights=[3, 2, 1])
    assert found.levers[0].gain.value == pytest.approx(sign * (test - shorter))
    within = [
        stats.pearsonr(
            [*map(eval_mean, fold.fits)],
            [twin(fold.pool(TEST, 0, 0).labels, bag(fits)) for fits in fold.fits],
        )[0]
        for fold in folds
    ]
    assert found.pearson.value == pytest.approx(np.mean(within))
    report = report_of(cells)
    assert any("3 folds" in getattr(block, "caption", "") for block in report.sections[0].blocks)
    assert report.summary["budget"]["complete"]
    draw_all(report)


def test_a_trial_that_one_fold_lacks_is_left_out_of_all():
    cells = three_folds("auc")
    first, *others = cells.folds
    found = analyse(run_of(replace(cells, folds=[first.only({0, 2, 3}), *others]))).main
    assert found.trials.trial.tolist() == [0, 2, 3]
    assert found.trials.test_mean.tolist() == analyse(run_of(cells)).trials.test_mean[[0, 2, 3]].tolist()


def marked(cells, idle):
    return changed(cells, lambda fit, trial, repeat: {"diagnostics": {"learnt": trial not in idle}})


def test_a_trial_that_learnt_nothing_is_named_and_carries_no_average_or_axis():
    cells = marked(evidence(noisy([1.0, 30.0, 1.02, 1.05, 1.01, 1.03, 1.04]), 7), idle={1})
    findings, report = analyse(run_of(cells)), report_of(cells)
    (sample,), others = report.summary["samples"], findings.trials.drop(1)
    assert (sample["learnt_nothing"], findings.trials.learnt.sum()) == ([1], 6)
    assert "learnt nothing: trial 1." in report.warnings[0]
    assert sample["pearson"] == pytest.approx(stats.pearsonr(others.eval_mean, others.test_mean)[0])
    assert sample["gain_over_average_trial"] == pytest.approx(
        sample["selected"]["test"] - others.test_mean.mean()
    )
    main_figure(findings).draw(figure := Figure(layout="constrained"))
    assert figure.axes[0].get_ylim()[0] > findings.trials.test_mean[1] + 0.1


@pytest.mark.parametrize("idle", [{0, 1, 2, 3}, {0, 1, 2}])
def test_on_noise_the_verdict_says_that_nothing_was_learnt_and_keeps_its_numbers(idle):
    cells = marked(evidence(lambda trial, labels, rng, part: rng.random(len(labels)), 4), idle)
    flat = {EVAL: 0.1}  # any trial that learnt something loses on eval
    cells = changed(cells, lambda fit, trial, _: {} if trial in idle else {"scores": fit.scores | flat})
    report = report_of(cells)
    (sample,), said = report.summary["samples"], " ".join([report.headline, *report.verdict])
    assert "learnt nothing" in report.headline
    assert "significantly better" not in said and "Tuning h" not in said
    assert sample["beats_baseline"] is False
    assert None not in [
        sample["selected"]["test"],
        *map(sample.get, ("pearson", "gain_over_average_trial", "detectable_edge")),
    ]


@pytest.mark.parametrize("signal", [0, 1])
def test_a_lone_trial_that_learnt_is_compared_with_the_others_only_on_noise(signal):
    def predict(trial, labels, rng, part):
        return rng.random(len(labels)) + (trial == 0) * (signal or part == EVAL) * labels

    found = analyse(run_of(marked(evidence(predict, 4), idle={1, 2, 3}))).main
    assert (found.selected.trial, found.beats_baseline) == (0, bool(signal))
    assert [found.pearson.value is None, found.gain_over_average_trial.value is None] == [bool(signal)] * 2
