import numpy as np
import pandas as pd
import pytest

from lab.data.prices import (
    PriceData,
    load,
    load_prices,
    load_test_instruments,
    planted_signal,
    random_walk,
)
from lab.errors import InputError

PRICES = pd.DataFrame({"Date": pd.to_datetime(["2020-01-31", "2020-02-03", "2020-04-01"]), "Close": 10.0})
CPI = pd.DataFrame({"DATE": pd.date_range("2020-01", periods=3, freq="MS"), "CPIAUCNS": [100.0, 120, 150]})


@pytest.mark.parametrize(
    ("source", "bars", "last"), [("sp500", 5_031, 2506.850098), ("aapl", 8_313, 125.674)]
)
def test_packaged_prices_are_whole(source, bars, last):
    prices = load_prices(PriceData(source=source))
    assert (len(prices), prices.close[-1], prices.label) == (bars, last, "")
    assert prices.periods_per_year == pytest.approx(252, abs=1)


def test_a_missing_package_names_the_extra(monkeypatch):
    monkeypatch.setattr(load.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="'trading' extra"):
        load_prices(PriceData())


@pytest.mark.parametrize("source", ["sp500", "random-walk"])
def test_start_and_end_include_their_whole_period(source):
    prices = load_prices(PriceData.parse({"source": source, "start": 2010, "end": "2010-03"}))
    assert str(prices.times[0]).startswith("2010-01-0")
    assert prices.times[-1] == pd.Timestamp("2010-03-31")
    with pytest.raises(InputError, match="leave no prices"):
        load_prices(PriceData(source=source, start="2100"))


@pytest.mark.parametrize(
    "keys", [{"start": "01/02/2020"}, {"end": "2020-13"}, {"start": "2021", "end": "2020"}]
)
def test_a_wrong_window_is_refused(keys):
    with pytest.raises(InputError):
        PriceData.parse(keys, "data")


@pytest.mark.parametrize(
    "keys", [{"files": [PRICES], "cpi": CPI}, {"files": [CPI, PRICES], "target": "Close"}]
)
def test_a_price_index_adjusts_both_periods_to_its_latest_month(keys):
    data = PriceData(**keys, test_file=PRICES)
    for prices in (load_prices(data), *load_test_instruments(data)):
        assert list(prices.close) == [15, 12.5, 10]
        assert "adjusted for inflation" in prices.notes[-1]


def test_an_index_must_cover_the_prices():
    with pytest.raises(InputError, match="first at 2020-01-31"):
        load_prices(PriceData(files=[PRICES], cpi=CPI[1:]))


def test_daily_prices_named_cpi_are_not_an_index():
    assert list(load_prices(PriceData(files=[PRICES.rename(columns={"Close": "CPI"})])).close) == [10] * 3


def test_the_oracle_earns_the_planted_edge_and_nothing_on_a_random_walk():
    for prices, edge in (
        (planted_signal(40_000, edge=0.3, volatility=0.02), 0.006),
        (random_walk(40_000), 0),
    ):
        returns = prices.close[1:] / prices.close[:-1] - 1
        earned = np.sign(returns[:-1]) * returns[1:]
        assert earned.mean() == pytest.approx(edge, abs=3e-4)
        assert prices.label == "synthetic data"


def test_every_synthetic_setting_acts_and_a_longer_series_extends_a_shorter():
    def closes(seed=0, **keys):
        return load_prices(PriceData(**{"source": "planted", "bars": 50} | keys), seed).close

    assert np.array_equal(closes(bars=80)[:50], closes())
    for other in (closes(seed=1), closes(edge=1), closes(volatility=0.02), closes(source="random-walk")):
        assert not np.array_equal(other, closes())
