import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.data.prices import random_walk
from lab.market.features import CLOSE, FEATURES, VOLUME, WARMUP, bars_from_close, compute_features
from lab.market.periods import Asset

BARS, OTHER = (Asset.of(random_walk(300, seed)).bars for seed in (0, 1))


@given(st.integers(WARMUP + 1, 299))
def test_future_bars_change_no_earlier_feature(cut):
    changed = compute_features(np.vstack([BARS[:cut], OTHER[cut:]]), 34)
    original = compute_features(BARS, 34)
    np.testing.assert_array_equal(changed[: cut - WARMUP], original[: cut - WARMUP])
    assert (changed[cut - WARMUP] != original[cut - WARMUP]).all()


def test_no_feature_remembers_more_than_the_warm_up():
    np.testing.assert_allclose(compute_features(BARS[50:], 34), compute_features(BARS, 34)[50:], atol=1e-12)


def test_features_ignore_the_scale_of_prices_and_volume():
    scaled = BARS * [1e-6, 1e-6, 1e-6, 1e-6, 30]
    np.testing.assert_allclose(compute_features(scaled, 34), compute_features(BARS, 34), atol=1e-9)


def test_the_sets_are_nested_and_no_feature_repeats_another():
    full = compute_features(BARS, 34)
    assert full.shape == (200, 34) == (200, len(FEATURES))
    np.testing.assert_array_equal(compute_features(BARS, 8), full[:, :8])
    assert np.abs(np.corrcoef(full.T) - np.eye(34)).max() < 0.9999


def test_features_match_pandas():
    close = pd.Series(BARS[:, CLOSE])
    change = np.log(close).diff()
    ups, downs = change.clip(lower=0).rolling(14).mean(), (-change).clip(lower=0).rolling(14).mean()
    expected = {
        "return_12": np.log(close).diff(12),
        "trend_50": 1 - close.rolling(50).mean() / close,
        "rsi_14": (100 - 100 / (1 + ups / downs)) / 50 - 1,
        "band_position": (close - close.rolling(20).mean()) / close.rolling(20).std(ddof=0),
    }
    found = dict(zip(FEATURES, compute_features(BARS, 34).T, strict=True))
    for name, values in expected.items():
        np.testing.assert_allclose(found[name], values[WARMUP:], atol=1e-9, err_msg=name)


def test_a_close_alone_leaves_only_the_volume_features_idle():
    bars = bars_from_close(BARS[:, CLOSE])
    idle = {name for name, x in zip(FEATURES, compute_features(bars, 34).T, strict=True) if not x.any()}
    assert idle == {"volume_20", "volume_100"}
    assert not bars[:, VOLUME].any()


def test_stale_prices_give_features_of_zero():
    assert compute_features(bars_from_close(np.full(150, 0.1)), 34) == pytest.approx(0, abs=1e-12)
