from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from lab.data.prices import PriceData, Prices, Side, load_prices, planted_signal
from lab.data.quality import compare, examine, vet


def walk(times, autocorrelation=0.0, seed=0, name="X"):
    moves = lfilter([1], [1, -autocorrelation], np.random.default_rng(seed).standard_t(5, len(times)))
    return Prices(name, times.to_numpy("datetime64[ns]"), 100 * np.exp(1e-3 * moves.cumsum()))


def found(prices):
    return {finding.check: finding for finding in examine(prices)}


DAYS = pd.bdate_range("2000-01-03", periods=3_000)
MINUTES = pd.date_range("2020-01-06", periods=6_000, freq="min")
HOURS = pd.date_range("2020-01-06", periods=24 * 120, freq="h")


@pytest.mark.parametrize(
    "times",
    [DAYS, MINUTES, HOURS[HOURS.day_of_week < 5], HOURS[(HOURS.day_of_week < 5) & (HOURS.hour // 8 == 1)]],
)
def test_clean_prices_with_regular_closures_have_no_findings(times):
    assert not found(walk(times))


@pytest.mark.parametrize(("autocorrelation", "flagged"), [(0.2, True), (-0.2, True), (-0.07, False)])
def test_only_implausible_autocorrelation_is_flagged(autocorrelation, flagged):
    prices = walk(pd.date_range("2020", periods=20_000, freq="min"), autocorrelation)
    finding = found(prices).get("predictable returns")
    assert (finding is not None) == flagged
    if flagged:
        assert finding.value == pytest.approx(autocorrelation, abs=0.02)
        assert "implausibly predictable" in vet([prices])[1][0]


def test_a_split_does_not_hide_autocorrelation():
    prices = walk(DAYS, 0.2).scaled(np.where(np.arange(len(DAYS)) < 900, 4.0, 1))
    findings = found(prices)
    assert findings["predictable returns"].warning
    assert findings["jumps"].warning
    assert findings["jumps"].examples[0].startswith(f"{DAYS[900]:%Y-%m-%d} (-75")


def test_a_range_that_holds_the_next_close_is_flagged():
    prices = walk(DAYS)
    following = np.r_[prices.close[1:], prices.close[-1]]
    leaky = replace(
        prices,
        open=prices.close,
        high=np.maximum(prices.close, following),
        low=np.minimum(prices.close, following),
    )
    assert "high and low" in found(leaky)["predictable returns"].message


def test_gaps_spikes_and_stale_runs_are_counted_with_examples():
    prices = walk(MINUTES)
    close = prices.close.copy()
    close[[100, 700]] *= 1.2
    close[2000:2015] = close[2000]
    findings = found(replace(prices, close=close)[~np.isin(np.arange(len(close)), [50, 3000, 3001])])
    assert {check: finding.count for check, finding in findings.items()} == {
        "gaps": 2,
        "spikes": 2,
        "stale runs": 1,
    }
    assert findings["gaps"].examples[0] == "2020-01-06 00:49:00 to 2020-01-06 00:51:00"
    assert findings["spikes"].examples[0].startswith("2020-01-06 01:40:00")
    assert findings["stale runs"].examples == (f"{MINUTES[2000]} (15 bars)",)
    assert findings["spikes"].warning


def test_a_dip_at_the_rollover_is_flagged_unless_the_ask_explains_it():
    times = pd.date_range("2020-01-06", periods=96 * 60, freq="15min")
    mid = walk(times)
    half_spread = np.where(times.hour == 17, 0.003, 0.0001)
    bid = replace(mid.scaled(1 - half_spread), bid_only=True)
    findings = found(bid)
    assert findings["bid only"].warning
    assert "from 17:00" in findings["false dip"].message
    assert findings["false dip"].value == pytest.approx(-29, abs=5)
    assert not found(replace(bid, bid_only=False, ask=Side(mid.close * (1 + half_spread))))


@pytest.mark.parametrize("minutes", [-300, 0, 1, 330])
def test_the_offset_between_two_clocks_is_found(minutes):
    first = walk(MINUTES)
    second = replace(first, name="Y", times=first.times + np.timedelta64(minutes, "m"))[
        np.arange(6_000) % 7 > 0
    ]
    findings = {finding.check: finding.value for finding in compare(first, second)}
    assert findings == pytest.approx({"agreement": 1} | ({"clock offset": minutes / 60} if minutes else {}))


@pytest.mark.parametrize("hours", [1, 4, 6, 8, 12, 24])
def test_vendors_are_compared_at_any_length_of_bar(hours):
    first = walk(pd.date_range("2015-01-05", periods=500, freq=f"{hours}h"))
    (finding,) = compare(first, first)
    assert (finding.check, finding.value) == ("agreement", pytest.approx(1))


def test_unrelated_series_have_no_offset_and_namesakes_must_agree():
    assert not list(compare(walk(MINUTES), walk(MINUTES, seed=1, name="Y")))
    (finding,) = compare(walk(MINUTES), walk(MINUTES, seed=1))
    assert (finding.check, finding.warning) == ("agreement", True)


def test_built_in_prices_raise_no_warning():
    for prices in (load_prices(PriceData()), load_prices(PriceData(source="aapl")), planted_signal()):
        notes, warnings = vet([prices])
        assert not warnings
        assert set(prices.notes) <= set(notes)


def test_a_study_compares_its_data_with_another_vendors_test_data():
    first = walk(MINUTES)
    notes, warnings = vet([first], [replace(first, times=first.times + np.timedelta64(5, "h"))])
    assert ["X and X (test data): the second's clock is 5 hours ahead" in text for text in warnings] == [True]
    assert any("returns correlate 1.000" in note for note in notes)
    assert vet([first[:3_000]], [first[3_000:]])[1] == []


def test_mended_flaws_that_could_have_been_a_profit_are_counted_in_the_verdict():
    bid = walk(MINUTES).close
    quotes = pd.DataFrame(
        {"time": MINUTES, "bid": bid, "ask": bid * np.where(np.arange(6_000) < 7, 0.9999, 1.0001)}
    )
    prices = load_prices(PriceData(files=[pd.concat([quotes, quotes[-2:-1]]).sort_values("time")]))
    assert vet([prices])[1] == [
        "DataFrame: found repeated stamps (1), crossed quotes (7). Mended, they give no profit."
    ]
