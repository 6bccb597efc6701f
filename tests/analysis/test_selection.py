import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.metrics import roc_auc_score

from lab.analysis.correction import corrected_score
from lab.analysis.ensembles import learned_ensembles, simplex_least_squares
from lab.analysis.selection import EvalData, against_winner, one_standard_error, race, restricted
from lab.core.keys import derive_rng
from lab.core.space import Dimension
from lab.stats.estimate import Missing
from lab.stats.repeats import Repeats
from tests.analysis.cases import evidence, noisy


def scores_only(scores, depths=None):
    scores = np.array(scores, float)
    params = [{"depth": depth} for depth in depths or range(len(scores))]
    return EvalData(
        scores,
        np.full(len(scores), scores.shape[1]),
        1,
        params,
        Repeats(np.arange(scores.shape[1]), 1 / 8),
        None,
        [],
    )


def test_corrected_t_gives_the_published_value():
    values = 0.01 + 0.0382971 * stats.zscore(np.arange(100.0), ddof=1)
    repeats = Repeats(np.arange(100), 1 / 9)
    assert 0.01 / repeats.standard_error(values)[0] == pytest.approx(0.750, abs=5e-4)
    assert repeats.p_values(values) == pytest.approx(2 * stats.t.sf(0.750, 99), abs=1e-3)


def test_more_seeds_on_the_same_windows_do_not_narrow_an_interval():
    values = np.array([0.1, 0.4, 0.2])
    once = Repeats(np.arange(3), 0.125).estimate(values)
    thrice = Repeats(np.tile(np.arange(3), 3), 0.125).estimate(np.tile(values, 3))
    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high))


def test_trials_are_compared_within_each_repeat():
    luck = np.array([0.0, 0.3, -0.2, 0.1])
    p_values = against_winner(
        scores_only([luck, luck - [0.01, 0.011, 0.01, 0.009], luck - [0.1, -0.1, 0.1, 0]])
    )
    assert (p_values < 0.05).tolist() == [False, True, False]


def test_one_standard_error_takes_the_simplest_that_is_close():
    scores = [[0.80, 0.84, 0.82], [0.81] * 3, [0.70] * 3, [0.815] * 3]
    assert one_standard_error(scores_only(scores, [8, 4, 2, None]), ["depth"]) == 1
    assert one_standard_error(scores_only(scores, [[8, 8], [40], 2, [9]]), ["depth"]) == 3
    assert "width" in one_standard_error(scores_only(scores), ["width"]).reason.details
    assert isinstance(one_standard_error(scores_only(scores), []), Missing)


def test_a_restricted_space_takes_its_own_best():
    data = scores_only([[0.6], [0.7], [0.8]])
    assert restricted(data, {"depth": Dimension(low=0, high=1)}) == 1
    assert isinstance(restricted(data, {"depth": Dimension(choices=[5])}), Missing)


def test_racing_drops_the_hopeless_after_three_repeats_and_keeps_the_close():
    noise = 0.01 * np.array([[1, -1] * 5, [-1, 1] * 5, [0] * 10, [0] * 10])
    assert race(scores_only(np.array([[0.8], [0.801], [0.5], [0.4]]) + noise)) == (1, 2 * 10 + 2 * 3)


def test_bias_correction_equals_a_plain_loop(monkeypatch):
    monkeypatch.setattr("lab.analysis.correction.RESAMPLES", 15)
    data = EvalData.of(evidence(noisy([2.0] * 3), trials=3, repeats=2, rows=120).folds[0], 1)

    def score(trial, weights):
        return np.mean(
            [
                roc_auc_score(pool.labels, data.output(trial, repeat), sample_weight=weights[pool.unit])
                for repeat, pool in enumerate(data.pools)
            ]
        )

    drawn = data.pools[0].draw_weights(15, derive_rng("bias correction"))
    left_out = [score(max(range(3), key=lambda trial: score(trial, row)), row == 0) for row in drawn]
    assert corrected_score(data).value == pytest.approx(np.mean(left_out))


def test_on_noise_the_winner_looks_good_and_honest_estimates_do_not():
    data = EvalData.of(
        evidence(lambda _, labels, rng, part: rng.random(len(labels)), trials=40, holdouts=()).folds[0], 1
    )
    assert data.means.max() > 0.53
    assert corrected_score(data).low < 0.5 < corrected_score(data).high
    assert all(choice.eval < 0.53 for choice in learned_ensembles(data).values())


@pytest.mark.parametrize(("metric", "sign"), [("auc", 1), ("brier", -1)])
def test_learned_ensembles_join_complements_and_shun_the_useless(metric, sign):
    def predict(trial, labels, rng, part):
        return 0.4 + (trial < 2) * (labels - 0.4) + rng.normal(size=len(labels)) * (0.5 if trial < 2 else 3)

    data = EvalData.of(evidence(predict, trials=4, metric=metric).folds[0], sign)
    for choice in learned_ensembles(data).values():
        assert sum(choice.members.values()) == pytest.approx(1)
        assert [choice.members[0], choice.members[1]] == pytest.approx([0.5, 0.5], abs=0.12)
        assert choice.eval > data.means.max()


@given(st.integers(0, 1000), st.integers(2, 6), st.sampled_from([1e-8, 1, 1e8]))
def test_stacking_weights_are_the_constrained_optimum_at_any_scale(seed, members, scale):
    rng = np.random.default_rng(seed)
    errors = rng.normal(size=(members, 20)) + rng.normal(size=20)
    gram = errors @ errors.T / 20
    twin = optimize.minimize(
        lambda w: w @ gram @ w,
        np.full(members, 1 / members),
        bounds=[(0, 1)] * members,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    assert simplex_least_squares(gram * scale) == pytest.approx(twin.x, abs=1e-4)
