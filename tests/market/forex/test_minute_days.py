from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.data.prices import PriceData, load_instruments
from lab.market.forex.days import HIGH, LAST, LOW, VOLUME, fit_scale, make_days, squash
from lab.market.forex.new_york import NEW_YORK, UTC, Clock, find_clocks, new_york_time
from lab.market.forex.synthetic_minutes import MEMORY, synthetic_pair
from lab.market.forex.trades import net_position, outcomes


def pair(days=3, seed=0, edge=0.0):
    return synthetic_pair("pair", days, 1e-4, edge, np.random.default_rng(seed))


def days_of(*series):
    return make_days(series, [UTC.to_new_york(prices.times) for prices in series], 5e-5)


def weekday_minutes(start, end, step="10min"):
    """New York stamps from Sunday 17:00 to Friday 17:00."""
    stamps = pd.date_range(start, end, freq=step)
    return stamps[(stamps + pd.Timedelta(hours=7)).day_of_week < 5]


def stamped(new_york, zone, hours):
    return (
        new_york.tz_localize(NEW_YORK).tz_convert(zone).tz_localize(None) + pd.Timedelta(hours=hours)
    ).values


@pytest.mark.parametrize(
    ("zone", "hours"),
    [("UTC", 0), ("UTC", -5), (NEW_YORK, 0), (NEW_YORK, 7), ("Europe/Athens", 0), ("Asia/Tokyo", 0)],
)
def test_a_vendors_clock_is_found_through_both_changes_of_daylight_saving(zone, hours):
    true = weekday_minutes("2019-01-07", "2019-12-20")
    times = stamped(true, zone, hours)
    assert np.array_equal(new_york_time(times, find_clocks(times)), true.values)


def test_a_clock_may_change_between_years_and_holidays_do_not_mislead():
    first, second = weekday_minutes("2018-01-08", "2018-12-28"), weekday_minutes("2019-01-07", "2019-12-20")
    second = second[~((second >= "2019-04-19 13:00") & (second < "2019-04-20"))]
    times = np.r_[stamped(first, NEW_YORK, 0), stamped(second, "Europe/London", -5)]
    assert find_clocks(times) == {2018: Clock(NEW_YORK), 2019: Clock("Europe/London", -5)}


def test_a_market_that_never_closes_has_no_clock_to_find():
    assert find_clocks(pd.date_range("2019-01-01", "2019-02-01", freq="10min").values) == {}


def test_the_reference_vendors_clocks(reference_data):
    def load(*names):
        (prices,) = load_instruments(PriceData(files=[reference_data / "forex" / name for name in names]), 0)
        return prices, find_clocks(prices.times)

    _, clocks = load("HISTDATA_COM_ASCII_EURUSD_M12018.zip", "HISTDATA_COM_ASCII_EURUSD_M12019.zip")
    assert clocks == {2018: Clock(NEW_YORK), 2019: Clock("Europe/London", -5)}
    vendors = [load(f"eurusd-2014-05-{vendor}.csv.gz") for vendor in ("oanda", "fxcm")]
    days = make_days([prices for prices, _ in vendors], [new_york_time(p.times, c) for p, c in vendors], 0)
    both = days.tradable.all(1)
    assert np.corrcoef([days.features[:, at, :, LAST][both] for at in (0, 1)])[0, 1] > 0.95


def test_days_start_at_the_new_york_close_on_both_sides_of_daylight_saving():
    prices = pair(days=70)  # January to April 2001
    days = days_of(prices)
    assert np.array_equal(days.dates, pd.bdate_range("2001-01-02", periods=70).values.astype("M8[D]"))
    assert days.tradable.sum() == len(prices)
    widest = np.where(days.tradable[:, 0, 0], days.half_spread[:, 0].argmax(1), 0)
    assert not widest.any()


def test_features_are_the_bar_against_the_previous_close():
    prices = pair()
    days = days_of(prices)
    found = days.features[days.tradable][1:]
    for at, name in enumerate(("open", "high", "low", "close")):
        mid = (getattr(prices, name) + getattr(prices.ask, name)) / 2
        np.testing.assert_allclose(found[:, at], np.log(mid[1:] / prices.mid[:-1]), atol=1e-9)
    assert not days.features[~days.tradable][:, :VOLUME].any()
    volume = np.zeros(days.bars)
    volume[days.tradable.ravel()] = prices.volume
    assert days.features[1, 0, 60, VOLUME] == pytest.approx(volume[1500] - volume[1301:1501].mean(), abs=1e-4)


@given(st.integers(2_000, 4_000))
def test_changing_or_losing_later_bars_changes_no_earlier_feature(cut):
    prices = pair()
    bars = np.arange(len(prices))
    changed = prices.scaled(np.where(bars >= cut, 1.01, 1))[(bars < cut) | (bars > cut + 30)]
    changed = replace(changed, volume=changed.volume + 50 * (np.arange(len(changed)) >= cut))
    before, after = days_of(prices), days_of(changed)
    minute = np.flatnonzero(before.tradable)[cut]
    assert np.array_equal(after.features.reshape(-1, 5)[:minute], before.features.reshape(-1, 5)[:minute])
    assert not after.features.reshape(-1, 5)[minute : minute + 30, :VOLUME].any()


def test_an_order_waits_for_the_next_tradable_bar_and_the_day_ends_flat():
    days = days_of(pair(days=1))
    tradable = np.ones_like(days.tradable)
    tradable[..., 100:110] = tradable[..., 1_000:] = False
    level = np.cumsum(days.features[0, 0, :, LAST], dtype=float)
    filled = replace(days, tradable=tradable).fills[0][0, 0]
    np.testing.assert_allclose(filled[[99, 100, 109, 110, 1_200]], level[[99, 110, 110, 110, 999]], atol=1e-9)


def test_scaled_features_have_unit_spread_before_the_squash_and_stay_within_four():
    days = days_of(pair(), replace(pair(seed=1), volume=None))
    scale = fit_scale(days)
    np.testing.assert_allclose((days.features / scale).std((0, 2)), [[1] * 5, [1] * 4 + [0]], atol=1e-3)
    np.testing.assert_allclose(squash(np.array([0.0, 2, -1e9]), np.array(2.0)), [0, 4 * np.tanh(0.25), -4])


def test_random_signs_remove_the_planted_edge_and_keep_each_bars_shape():
    def slope(days):
        returns = pd.Series(days.features[..., LAST].ravel())
        past = returns.rolling(MEMORY).mean().shift()
        return returns.cov(past) / past.var()

    days = days_of(pair(days=40, edge=0.5))
    control = days.with_random_signs(np.random.default_rng(0))
    assert slope(days) == pytest.approx(0.5, abs=0.05)
    assert slope(control) == pytest.approx(0, abs=0.05)
    ranges = [each.features[..., HIGH] - each.features[..., LOW] for each in (days, control)]
    assert np.array_equal(*ranges)


def test_a_trade_pays_half_the_spread_at_each_end_and_never_spans_the_close():
    level, half = np.log([1, 1.1, 1.21, 1.0]), np.array([0.01, 0.02, 0.03, 0.04])
    moves, costs, allowed = outcomes(level, half, np.array([True, False, True, True]), (1, 2))
    assert allowed.tolist() == [[True, False, True, False], [True, False, False, False]]
    np.testing.assert_allclose(moves, [[0.1, 0, 1 / 1.21 - 1, 0], [0.21, 0, 0, 0]])
    np.testing.assert_allclose(costs[:, 0], [0.01 + 0.02 * 1.1, 0.01 + 0.03 * 1.21])


def test_overlapping_trades_never_stake_more_than_the_account():
    position = net_position(np.ones((3, 40)), (1, 4, 12))
    assert position[0] == pytest.approx((1 + 1 / 4 + 1 / 12) / 3)
    np.testing.assert_allclose(position[11:], 1)
