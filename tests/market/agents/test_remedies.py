"""Remedies on cheap stand-in agents, whose true effects are known."""

from dataclasses import replace

import numpy as np
import pytest

from lab.core.study import Trial
from lab.core.task import TEST
from lab.market.agents.remedies import compare_remedies
from lab.stats.reasons import Why
from tests.analysis.cases import changed
from tests.market.simulated import FREE, WALK, simulate


def compare(seed, train=(20, 20), named=None, repeats=4):
    """Trials trade features of a random walk. A train curve is `train` plus luck that windows share."""
    evidence, rng = simulate(seed, FREE, repeats, data=WALK).samples[0], np.random.default_rng(seed)
    named = named or [(f"trial-{at}", {"feature": at}) for at in range(len(train))]
    diagnostics = []
    for at, mean in enumerate(train):
        luck = mean + rng.normal(0, 10, 12 + repeats)
        segments = ([luck[window : window + 12].tolist()] for window in range(repeats))
        curves = ({"steps": [0], "kept": 0, "train": one, "validation": one} for one in segments)
        diagnostics.append([{"curves": one, "weights": 100 - at, "train_rows": 500} for one in curves])
    trials = [Trial(at, params, name) for at, (name, params) in enumerate(named)]
    evidence = replace(evidence, folds=[evidence.folds[0].only(set(range(len(train))))])
    evidence = changed(
        evidence, lambda fit, at, repeat: {"diagnostics": diagnostics[at][repeat]}, trials=trials
    )
    return compare_remedies(evidence), evidence.folds[0]


def test_an_effect_is_the_difference_of_single_scores():
    remedies, evidence = compare(0, train=(60, 10))
    (effect,), (baseline, remedy) = remedies.effects, remedies.outcomes
    test = evidence.scores[TEST].mean(axis=1)
    assert effect.test.value == pytest.approx(test[1] - test[0])
    assert effect.gap.value == pytest.approx(remedy.train.value - baseline.train.value - effect.test.value)
    assert baseline.gap.value == pytest.approx(baseline.train.value - test[0])
    assert sum(term.value for term in effect.sources[1:]) == pytest.approx(effect.test.value)
    assert effect.sources.costs.value == pytest.approx(0, abs=1e-6)
    assert (effect.gap_sign, effect.idle) == (-1, False)


def test_intervals_cover_a_true_effect_of_zero():
    # Repeats alone would not: they all meet the same test period and much the same train bars.
    effects = [compare(seed)[0].effects[0] for seed in range(50)]
    for name in ("gap", "test"):
        estimates = [getattr(effect, name) for effect in effects]
        assert np.mean([one.low < 0 < one.high for one in estimates]) >= 0.9
        assert np.mean([one.high - one.low for one in estimates]) < 8 * np.std(
            [one.value for one in estimates]
        )


def test_one_repeat_gives_no_interval_and_no_finding():
    (effect,) = compare(0, train=(90, 0), repeats=1)[0].effects
    assert (effect.gap.low, effect.gap_sign) == (None, 0)
    assert effect.gap.reason is Why.ONE_REPEAT


def test_sizes_are_the_trials_that_differ_in_shape_alone():
    named = [
        ("baseline", {"width": 9}),
        ("l2", {"width": 9, "l2": 1}),
        ("small", {"width": 5}),
        ("size-2", {"width": 2}),
    ]
    remedies, _ = compare(0, train=(1, 1, 1, 1), named=named)
    assert [outcome.trial.name for outcome in remedies.sizes] == ["size-2", "small", "baseline"]
    assert [effect.position for effect in remedies.effects] == [1, 2, 3]
