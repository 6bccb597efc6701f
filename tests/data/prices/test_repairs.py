import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.data.prices import PriceData, load_prices
from lab.errors import InputError


def series(closes, start="2020-01-06", freq="D", **columns):
    return pd.DataFrame(
        {"time": pd.date_range(start, periods=len(closes), freq=freq), "close": closes, **columns}
    )


def load(*files, **keys):
    return load_prices(PriceData(files=list(files), **keys))


def counts(prices):
    return {finding.check: finding.count for finding in prices.repairs}


@pytest.mark.parametrize("price", [0, -3, np.inf])
def test_an_impossible_price_names_its_line(tmp_path, price):
    series([5, 6, price, 7, 8]).to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(InputError, match=r"above zero.*2020-01-08 \(line 4 of p\.csv\)"):
        load(tmp_path / "p.csv")
    assert list(load(tmp_path / "p.csv", start="2020-01-09").close) == [7, 8]


def test_conflicting_stamps_name_both_lines(tmp_path):
    frame = series([5, 6, 7])
    pd.concat([frame, frame.iloc[[1]].assign(close=9)]).to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(InputError, match=r"2020-01-07 \(line 3 of p\.csv and line 5 of p\.csv\)"):
        load(tmp_path / "p.csv")


@given(st.permutations([*range(8), 2, 2, 5]))
def test_order_and_repeated_rows_change_no_bar(rows):
    frame = series(np.arange(1.0, 9))
    prices = load(frame.iloc[rows])
    assert prices.fingerprint == load(frame).fingerprint
    assert counts(prices)["repeated stamps"] == 3


@pytest.mark.parametrize(("day", "forgiven"), [("2019-11-03", True), ("2019-07-03", False)])
def test_only_the_end_of_summer_time_may_repeat_an_hour_with_other_prices(day, forgiven):
    before, after = series([1.0] * 120, day, "min"), series([2.0] * 120, f"{day} 01:00", "min")
    frame = pd.concat([before.drop(index=[70, 90]), after])
    if forgiven:
        assert list(load(frame).close) == [1.0] * 60 + [2.0] * 60
    else:
        with pytest.raises(InputError, match="conflicting stamps"):
            load(frame)


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=6))
def test_a_crossed_quote_never_pays(spreads):
    spreads = np.array([*spreads, *[1] * 7]) / 100
    prices = load(series(np.ones(len(spreads)), ask=1 + spreads).rename(columns={"close": "bid"}))
    assert (prices.ask.close >= np.maximum(1, 1 + spreads)).all()
    assert (prices.close <= np.minimum(1, 1 + spreads)).all()
    assert list(prices.tradable) == list(spreads >= 0)
    assert counts(prices).get("crossed quotes", 0) == (spreads < 0).sum()


def test_swapped_sides_are_refused():
    with pytest.raises(InputError, match="swapped"):
        load(series([2.0, 2, 2], ask=[1.9] * 3).rename(columns={"close": "bid"}))


def test_impossible_bars_are_widened_and_keep_their_close():
    prices = load(series([5.0, 9, 5], open=[5, 5, np.nan], high=[6, 6, 6], low=[4, 4, 4]))
    assert (list(prices.close), list(prices.high), list(prices.open)) == ([5, 9, 5], [6, 9, 6], [5, 5, 5])
    assert counts(prices) == {"impossible bars": 2}


def test_a_price_without_a_time_is_refused(tmp_path):
    (tmp_path / "p.csv").write_text("date,close\n2020-01-01,1\n,2\n2020-01-03,3\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"line 3 of p\.csv, is empty"):
        load(tmp_path / "p.csv")


@pytest.mark.parametrize("closes", [[5.0], [np.nan, np.nan, 5.0]])
def test_one_bar_is_too_short(closes):
    with pytest.raises(InputError, match="too few"):
        load(series(closes))


def test_days_and_hours_are_not_joined():
    with pytest.raises(InputError, match=r"1 hour and .* 1 day"):
        load(series([5.0] * 30), series([5.0] * 30, "2020-03-01", "h"))


def test_rounded_volumes_are_read_but_a_damaged_one_is_named():
    assert load(series([1.0, 2], volume=["850", "1.2K"])).volume.tolist() == [850, 1200]
    with pytest.raises(InputError, match="'lots'"):
        load(series([1.0, 2], volume=["850", "lots"]))
