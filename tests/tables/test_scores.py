import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from lab.core.registry import METRICS
from lab.stats.auc import MAX_PAIR_UNITS
from lab.tables.pool import TablePool

TWINS = {
    "auc": metrics.roc_auc_score,
    "logloss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
    "rmse": metrics.root_mean_squared_error,
    "mae": metrics.mean_absolute_error,
}


def pool_of(metric, labels, unit=None, units=1):
    unit = np.zeros(len(labels), int) if unit is None else unit
    return TablePool(METRICS[metric], labels, unit, units, "rows", np.arange(len(labels)))


def score(metric, labels, predictions):
    return pool_of(metric, labels).score(predictions[:, None])


def weighted_score(metric, labels, predictions, unit, weights):
    return pool_of(metric, labels, unit, weights.shape[1]).weighted(predictions[:, None], weights)


def rows(metric, count=300):
    rng = np.random.default_rng(0)
    predictions = rng.uniform(0.01, 0.99, count).round(2).astype(np.float32)
    if "binary" in METRICS[metric].suits:
        return (rng.random(count) < predictions).astype(np.uint8), predictions
    return predictions + rng.exponential(size=count), predictions


@pytest.mark.parametrize("metric", TWINS)
@pytest.mark.parametrize(("units", "weightings"), [(12, 8), (12, 2), (MAX_PAIR_UNITS + 1, 8)])
def test_scores_equal_scikit_learn_plain_and_weighted(metric, units, weightings):
    labels, predictions = rows(metric)
    rng = np.random.default_rng(1)
    unit, weights = rng.integers(units, size=len(labels)), rng.poisson(1, (weightings, units)).astype(float)
    exact = predictions.astype(np.float64)
    assert score(metric, labels, predictions) == pytest.approx(TWINS[metric](labels, exact), abs=1e-12)
    expected = [TWINS[metric](labels, exact, sample_weight=row[unit]) for row in weights]
    assert weighted_score(metric, labels, predictions, unit, weights) == pytest.approx(expected, abs=1e-12)


@given(
    st.lists(
        st.tuples(
            st.booleans(),
            st.floats(width=32, allow_nan=False, allow_infinity=False)
            | st.sampled_from([0.0, -0.0, 1.0, -1.0, float(np.nextafter(np.float32(1), 2))]),
        ),
        max_size=30,
    )
)
def test_auc_is_the_share_of_pairs_won_with_ties_as_halves(pairs):
    labels = np.array([label for label, _ in pairs], np.uint8)
    predictions = np.array([value for _, value in pairs], np.float32)
    wins = [(p > n) + (p == n) / 2 for p in predictions[labels == 1] for n in predictions[labels == 0]]
    expected = pytest.approx(np.mean(wins) if wins else np.nan, nan_ok=True)
    assert score("auc", labels, predictions) == expected
    for weightings in (1, 8):
        unit = np.arange(len(labels)) % 3
        assert weighted_score("auc", labels, predictions, unit, np.ones((weightings, 3)))[0] == expected


@pytest.mark.parametrize("metric", TWINS)
def test_the_direction_favours_the_truth_and_no_constant_beats_the_best(metric):
    labels, predictions = rows(metric)
    sign, constant = METRICS[metric].sign, pool_of(metric, labels).baselines()["chance"][:, 0]
    assert sign * score(metric, labels, labels.astype(float)) > sign * score(metric, labels, predictions)
    for step in (-0.02, 0.02):
        assert sign * score(metric, labels, constant) >= sign * score(metric, labels, constant + step)


@pytest.mark.parametrize("metric", TWINS)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_prediction_that_is_no_number_gives_no_score(metric, bad):
    labels, predictions = rows(metric)
    predictions[3] = bad
    unit = np.zeros(len(labels), int)
    assert np.isnan(score(metric, labels, predictions))
    assert np.isnan(weighted_score(metric, labels, predictions, unit, np.ones((1, 1)))).all()


def test_a_sure_and_wrong_probability_has_a_finite_log_loss():
    assert 10 < score("logloss", np.array([0, 1], np.uint8), np.array([1, 0], np.float32)) < 20
