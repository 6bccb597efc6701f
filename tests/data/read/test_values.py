import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.data.read import ReadOptions, as_written, parse_numbers, parse_times, read_table
from lab.data.read.numbers import TEXT, is_one_word
from lab.errors import InputError


def column(*cells):
    return pd.Series(cells, name="c")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,000", "7"], [1234.5, 1000, 7]),
        (["1.234,5", "1.000", "7"], [1234.5, 1000, 7]),
        (["1\u00a0234,5", "1'000", "0,125"], [1234.5, 1000, 0.125]),
        (["12,34,567", "1,000"], [1234567, 1000]),
        (["$1,234", "-$5", "($3)"], [1234, -5, -3]),
        (["5,5 €", "\u22122 €", "3-"], [5.5, -2, -3]),
        (["12%", "0", "2.5 %"], [0.12, 0, 0.025]),
        (["188.96K", "1.2M", "-$3B", "950", "-"], [188_960, 1_200_000, -3e9, 950, np.nan]),
        (["1,5k", "2M"], [1500, 2e6]),
        (["1e3", "NA", "n/a", "#DIV/0!", "?", None], [1000, *[np.nan] * 5]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, expected):
    np.testing.assert_array_equal(parse_numbers(column(*cells)), expected)


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.booleans())
def test_amounts_come_back_from_either_convention(cents, german):
    swap = str.maketrans(",.", ".,") if german else {}
    cells = [f"{amount / 100:,.2f}".translate(swap) for amount in cents]
    assert parse_numbers(column(*cells)).tolist() == [amount / 100 for amount in cents]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7", "1,234"], "row 1, holds '1,234'.*data.decimal"),
        (["1.5", "2.5", "3,5"], "holds '3,5'"),
        (["$5", "$6", "€7"], "holds '€7'"),
        (["5%", "6%", "7"], "holds '7'"),
        (["3M", "6M", "1Y"], "holds '3M'"),
        (["1,234K", "5K"], "data.decimal"),
        (["5", "1,23,4"], "holds '1,23,4'"),
    ],
)
def test_a_doubtful_number_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        parse_numbers(column(*cells))


def test_a_files_other_columns_settle_its_decimal_mark(tmp_path):
    path = tmp_path / "t.csv"
    for other, expected in (("2,5", 1234), ("2.5", 1.234)):
        path.write_text(f"a;b\n1.234;{other}\n", encoding="utf-8")
        found = read_table(path)
        assert parse_numbers(found.frame["a"], as_written(ReadOptions(), found)).tolist() == [expected]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2019-10-17 09-PM", "2019-10-17 21:00"),
        ("2019-10-17 12-AM", "2019-10-17 00:00"),
        ("20190101 170200", "2019-01-01 17:02"),
        ("20190101 170200250", "2019-01-01 17:02:00.25"),
        ("2019.01.02 13:05", "2019-01-02 13:05"),
        ("2019/1/2", "2019-01-02"),
        ("201902", "2019-02-01"),
        ("20190102", "2019-01-02"),
        ("01.02.2019", "2019-02-01"),
        ("1/13/99 1:05 PM", "1999-01-13 13:05"),
        ("May 6, 2020", "2020-05-06"),
        ("12-Mar-21", "2021-03-12"),
        ("Dec-2015", "2015-12-01"),
        ("2020Q3", "2020-07-01"),
        ("43831.5", "2020-01-01 12:00"),
        ("1600000000", "2020-09-13 12:26:40Z"),
        (1600000000000, "2020-09-13 12:26:40Z"),
        ("2020-01-01T10:00:00+0530", "2020-01-01 04:30Z"),
        ("2020-01-01 10:00:00 UTC", "2020-01-01 10:00Z"),
    ],
)
def test_times_are_read_as_vendors_write_them(cell, expected):
    times = parse_times(column(cell, None))
    assert times[0] == pd.Timestamp(expected)
    assert times[1] is pd.NaT


@given(
    st.lists(st.dates(datetime.date(1970, 1, 1), datetime.date(2060, 1, 1)), max_size=6),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y", "%B %d, %Y", "%Y%m%d"]),
)
def test_dates_come_back_from_any_spelling(dates, spelling):
    dates = [*dates, datetime.date(2020, 1, 31)]
    assert parse_times(column(*(date.strftime(spelling) for date in dates))).date.tolist() == dates


@given(st.lists(st.datetimes(datetime.datetime(1800, 1, 1), datetime.datetime(2200, 1, 1)), min_size=1))
def test_plain_iso_times_read_alike_with_and_without_an_odd_cell(times):
    cells = [time.isoformat(" ") for time in times]
    assert parse_times(column(*cells)).tolist() == times
    assert parse_times(column(*cells, "n/a"))[:-1].tolist() == times


@given(st.lists(st.none() | st.text("a1 \n\u00a0é~", max_size=2)), st.integers(0, 3), st.integers(0, 3))
def test_the_scan_for_plain_words_sees_the_cells_of_a_slice_and_no_others(cells, start, cut):
    text = pd.concat([pd.Series(part, dtype=TEXT) for part in (cells[:cut], cells[cut:])]).iloc[start:]
    assert is_one_word(text) == all(set(cell or "") <= set("a1~") for cell in cells[start:])


def test_the_wall_clock_ignores_offsets():
    cells = column("2020-01-06 00:00:00-05:00", "2020-07-06 00:00:00-04:00")
    assert parse_times(cells).hour.tolist() == [5, 4]
    assert parse_times(cells, wall_clock=True).hour.tolist() == [0, 0]


def test_a_doubtful_order_of_day_and_month_needs_a_setting():
    cells = column("01/02/2024", "03/04/2024")
    with pytest.raises(InputError, match=r"row 0, holds '01/02/2024'.*data.day_first"):
        parse_times(cells)
    assert parse_times(cells, ReadOptions(day_first=True)).month.tolist() == [2, 4]
    assert parse_times(cells, ReadOptions(day_first=False)).month.tolist() == [1, 3]
    assert parse_times(cells, ReadOptions(date_format="%m/%d/%Y")).month.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("cells", "settings"),
    [
        (["13/01/2024", "01/13/2024"], {}),
        (["13/01/2024"], {"day_first": False}),
        (["2024-01-01", "2024-02-30"], {}),
        (["2024-01-01", "May"], {}),
        (["2024-01-01", "now"], {}),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], {}),
    ],
)
def test_a_bad_time_is_never_guessed(cells, settings):
    with pytest.raises(InputError, match="Column 'c', row"):
        parse_times(column(*cells), ReadOptions(**settings))


@given(st.lists(st.tuples(st.integers(3 * 10**8, 4 * 10**9), st.sampled_from([0, 3, 6, 9])), min_size=1))
def test_each_epoch_count_has_its_own_unit(stamps):
    times = parse_times(column(*(str(seconds * 10**power) for seconds, power in stamps)))
    assert times.tolist() == [pd.Timestamp(seconds, unit="s", tz="UTC") for seconds, _ in stamps]


def test_milliseconds_that_pass_through_1970_keep_their_unit():
    days = pd.date_range("1969-06-01", "1990-01-01", tz="UTC").as_unit("ms")
    assert parse_times(column(*map(str, days.asi8))).tolist() == days.tolist()
