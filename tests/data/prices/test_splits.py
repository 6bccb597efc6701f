import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lab
from lab.core.overrides import parse_assignment
from lab.data.prices import PriceData, load_instruments, load_prices, load_test_instruments
from lab.errors import InputError

DAYS = pd.bdate_range("2021-01-04", periods=300)
AT, DATE = 200, "2021-10-11"


def truth(move=0.0, seed=0, surge=1):
    rng = np.random.default_rng(seed)
    moves = rng.normal(0, 0.01, len(DAYS))
    moves[AT] = np.log1p(move)
    volume = 1e6 * rng.lognormal(0, 0.2, len(DAYS))
    volume[AT] *= surge
    return pd.DataFrame({"close": 100 * np.exp(moves.cumsum()), "volume": volume}, DAYS)


def unadjusted(frame, ratio, at=AT, volume=True):
    shares = np.where(np.arange(len(frame)) < at, ratio, 1)
    raw = frame.mul(shares, axis=0)
    return raw.assign(volume=frame["volume"] / (shares if volume else 1)) if "volume" in frame else raw


def load(frame, **keys):
    return load_prices(PriceData.parse({"files": [frame], **keys}, "data"))


@pytest.mark.parametrize("raw_volume", [True, False])
@pytest.mark.parametrize("move", [0, -0.05, 0.06])
@pytest.mark.parametrize("ratio", [1.5, 2, 3, 7, 10, 20, 1 / 2, 1 / 10])
def test_a_split_stops_and_is_adjusted_or_accepted(ratio, move, raw_volume):
    real = truth(move, surge=1.5)
    raw = unadjusted(real, ratio, volume=raw_volume)
    with pytest.raises(InputError, match=rf"stock_splits=adjust.*stock_splits=accept.*{DATE}"):
        load(raw)
    adjusted = load(raw, stock_splits="adjust")
    np.testing.assert_allclose(adjusted.close, real["close"])
    np.testing.assert_allclose(adjusted.volume, real["volume"])
    assert f"on {DATE}, which leaves a move of" in adjusted.notes[-1]
    assert list(load(raw, stock_splits="accept").close) == list(raw["close"])


@given(st.integers(2, 12), st.booleans(), st.floats(-0.015, 0.015), st.integers(0, 99))
def test_without_volume_a_whole_ratio_is_adjusted(shares, reverse, move, seed):
    real = truth(move, seed)[["close"]]
    raw = unadjusted(real, 1 / shares if reverse else shares)
    np.testing.assert_allclose(load(raw, stock_splits="adjust").close, real["close"])


@pytest.mark.parametrize(("ratio", "move"), [(2, -0.06), (1.5, 0)])
def test_without_volume_another_ratio_only_warns_and_the_advice_adjusts_it(ratio, move):
    real = truth(move)[["close"]]
    raw = unadjusted(real, ratio)
    (finding,) = load(raw).repairs
    assert (finding.check, finding.warning) == ("possible splits", True)
    _, ratios = parse_assignment(finding.message.split("'")[-2])
    adjusted = load(raw, stock_splits=ratios)
    np.testing.assert_allclose(adjusted.close, real["close"])
    assert not adjusted.repairs


def test_the_open_shows_a_split_on_a_day_that_moved_far():
    real = truth(-0.15)[["close"]].assign(open=lambda bars: bars["close"].shift().bfill())
    real = real.assign(high=real.max(axis=1), low=real.min(axis=1))
    adjusted = load(unadjusted(real, 4), stock_splits="adjust")
    for field in real:
        np.testing.assert_allclose(getattr(adjusted, field), real[field])


@pytest.mark.parametrize("move", [-0.5, -1 / 3, 1.0])
def test_a_real_move_on_heavy_volume_runs(move):
    assert not load(truth(move, surge=10)).repairs


@pytest.mark.parametrize("bars", [1, 2])
def test_a_misprint_is_no_split(bars):
    frame = truth()
    frame.iloc[AT : AT + bars, 0] /= 2
    assert not load(frame).repairs


def test_several_splits_are_all_named_and_settled_one_by_one():
    real = truth()
    raw = unadjusted(unadjusted(real, 2), 7, at=100)
    with pytest.raises(InputError, match=rf"2021-05-24 .*7-for-1.*{DATE} .*2-for-1"):
        load(raw)
    np.testing.assert_allclose(load(raw, stock_splits="adjust").close, real["close"])
    with pytest.raises(InputError, match=DATE):
        load(raw, stock_splits={"2021-05-24": 7})
    mixed = load(raw, stock_splits={"2021-05-24": 7, DATE: 1})
    np.testing.assert_allclose(mixed.close, unadjusted(real, 2)["close"])


def test_an_adjusted_close_needs_no_setting_but_the_raw_one_beside_it_stops():
    real = truth()
    both = unadjusted(real, 2).assign(adj_close=real["close"])
    assert list(load(both).close) == list(real["close"])
    with pytest.raises(InputError, match=DATE):
        load(both, target="close")


def test_test_data_stops_too_and_check_only_reports():
    raw = unadjusted(truth(), 2)
    with pytest.raises(InputError, match=DATE):
        load_test_instruments(PriceData(test_file=raw))
    assert DATE in lab.check(raw).warnings[0]
    assert not lab.check(raw, {"stock_splits": "adjust"}).found


@pytest.mark.parametrize("value", ["yes", True, {"June": 2}, {DATE: 0}, {DATE: "2:1"}, {"2021-13-01": 2}])
def test_a_bad_setting_is_refused(value):
    with pytest.raises(InputError, match="stock_splits"):
        load(truth(), stock_splits=value)


def test_dates_are_not_applied_to_several_instruments():
    wide = pd.DataFrame({"A": truth()["close"], "B": truth(seed=1)["close"]})
    with pytest.raises(InputError, match=r"data\.symbol"):
        load_instruments(PriceData(files=[wide], stock_splits={DATE: 2}))


def test_twenty_real_stocks_without_volume_run_unchanged(tmp_path):
    stocks = pytest.importorskip("skfolio.datasets").load_sp500_dataset()
    stocks.to_csv(tmp_path / "stocks.csv")
    found = load_instruments(PriceData(files=[tmp_path / "stocks.csv"]))
    assert len(found) == 20
    for prices in found:
        assert not prices.repairs
        np.testing.assert_allclose(prices.close, stocks[prices.name])


@pytest.mark.parametrize("folder", ["equities", "crypto", "forex"])
def test_no_real_file_stops_or_loses_a_bar(reference_data, folder):
    for path in (reference_data / folder).iterdir():
        if "CPI" not in path.name:
            checks = {finding.check for finding in load(path).repairs}
            assert not checks & {"possible splits", "closed hours"}, path.name
