"""Columns and bars that are known by what they do, whatever they are called."""

import numpy as np
import pandas as pd
import pytest

from lab.data.prices import PriceData, load_instruments, load_prices
from lab.errors import InputError

DAYS = pd.bdate_range("2021-01-04", periods=60, name="date")


def bars(times=DAYS, seed=0):
    rng = np.random.default_rng(seed)
    close = 100 * np.exp(rng.normal(0, 0.01, len(times)).cumsum())
    opening = np.r_[100, close[:-1]]
    high, low = np.maximum(opening, close) * 1.002, np.minimum(opening, close) / 1.002
    volume = rng.integers(1_000, 9_000, len(times))
    return pd.DataFrame({"open": opening, "high": high, "low": low, "close": close, "volume": volume}, times)


def load(frame, **keys):
    return load_prices(PriceData(files=[frame], **keys))


def filled(frame, step):
    whole = frame.asfreq(step).fillna({"volume": 0})
    close = whole["close"].ffill()
    return whole.apply(lambda column: column.fillna(close))


@pytest.mark.parametrize("step", ["D", "h"])
def test_filled_weekends_and_holidays_are_counted_and_left_out(step):
    times = pd.date_range("2021-01-04", "2021-03-26", freq=step)
    real = bars(times[(times.day_of_week < 5) & (times.normalize() != "2021-02-15")])
    prices = load(filled(real, step))
    assert prices.fingerprint == load(real).fingerprint
    assert [(found.check, found.count) for found in prices.repairs] == [
        ("closed hours", len(times) - len(real))
    ]
    assert prices.periods_per_year == pytest.approx(261 * (24 if step == "h" else 1), rel=0.02)


def test_without_volume_only_the_weekly_closure_is_left_out():
    real = bars()[["close"]]
    real.iloc[12] = real.iloc[11]
    assert load(real.asfreq("D").ffill()).fingerprint == load(real).fingerprint


def test_quiet_bars_of_a_market_that_never_closes_stay():
    real = bars(pd.date_range("2021-01-04", periods=200))
    assert len(load(filled(real.drop(real.index[[5, 6, 40, 77]]), "D"))) == 200


@pytest.mark.parametrize("names", [("AAA", "BBB"), (10107, 14593), ("0700.HK", "9988.HK")])
@pytest.mark.parametrize("by_time", [True, False])
def test_the_symbol_column_is_the_one_that_tells_rows_apart(tmp_path, names, by_time):
    parts = {str(name): bars(seed=seed).iloc[5 * seed :] for seed, name in enumerate(names)}
    long = pd.concat(
        part.assign(day=part.index.day_of_week, firm=f"The {name} Company", tic=name, venue="X")
        for name, part in parts.items()
    )
    (long.sort_index() if by_time else long).to_csv(tmp_path / "p.csv")
    found = load_instruments(PriceData(files=[tmp_path / "p.csv"]))
    assert [prices.name for prices in found] == list(parts)
    for prices in found:
        np.testing.assert_allclose(prices.close, parts[prices.name]["close"])


@pytest.mark.parametrize(("spelling", "rows"), [("aaa", 60), ("AAA.", 60), ("AXA", 59)])
def test_a_row_with_another_spelling_of_its_symbol_is_kept_or_named(spelling, rows):
    long = pd.concat([bars().assign(tic="AAA"), bars(seed=1).assign(tic="BBB")])
    long.iloc[0, -1] = spelling
    prices = load(long, symbol="AAA")
    assert (prices.name, len(prices)) == ("AAA", rows)
    assert (f"left out '{spelling}'" in prices.notes[-1]) == (rows < 60)


def test_an_hour_of_the_day_is_no_symbol():
    with pytest.raises(InputError, match="conflicting stamps"):
        load(pd.concat(bars(seed=hour).assign(hour=hour) for hour in (9, 10, 11)))


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [3, 0, 1, 2, 4], [4, 0, 3, 2, 1]])
def test_a_bar_under_unknown_names_is_not_five_instruments(order):
    frame = bars().set_axis(["aa", "bb", "cc", "dd", "ee"], axis=1).iloc[:, order]
    with pytest.raises(InputError, match=r"one instrument's.*'(aa' or 'dd|dd' or 'aa)', with --target"):
        load_instruments(PriceData(files=[frame]))
    assert list(load(frame, target="dd").close) == list(frame["dd"])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("levels", [(1, 1, 1, 1), (1, 2, 0.5, 1)])
def test_four_instruments_are_not_a_bar(seed, levels):
    wide = pd.DataFrame({f"S{at}": levels[at] * bars(seed=4 * seed + at)["close"] for at in range(4)})
    assert len(load_instruments(PriceData(files=[wide]))) == 4
