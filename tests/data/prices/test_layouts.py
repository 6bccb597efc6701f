import numpy as np
import pandas as pd
import pytest

from lab.data.prices import PriceData, load_instruments, load_prices
from lab.errors import InputError
from tests.data.files import write

BARS = [(10.0, 12.0, 9.0, 11.0, 100), (11.0, 13.5, 10.5, 13.0, 200), (13.0, 13.25, 11.0, 12.0, 300)]
DAYS = pd.date_range("2020-01-13", periods=3)
HOURS = pd.date_range("2020-01-13 11:00", periods=3, freq="h")

# A header, the spelling of a row, and its times.
LAYOUTS = {
    "yahoo": ("Date,Open,High,Low,Close,Adj Close,Volume", "{t:%Y-%m-%d},{o},{h},{l},{c},{c},{v}", DAYS),
    "yfinance history": (
        "Date,Open,High,Low,Close,Volume,Dividends",
        "{t}+09:00,{o},{h},{l},{c},{v},0",
        DAYS,
    ),
    "yfinance download": (
        "Price,Close,High,Low,Open,Volume\nTicker,X,X,X,X,X\nDate,,,,,",
        "{t:%Y-%m-%d},{c},{h},{l},{o},{v}",
        DAYS,
    ),
    "cryptodatadownload": (
        "https://www.CryptoDataDownload.com\nDate,Symbol,Open,High,Low,Close,Volume BTC,Volume USD",
        "{t:%Y-%m-%d %I-%p},BTCUSD,{o},{h},{l},{c},{v},7",
        HOURS,
    ),
    "metatrader 4": ("", "{t:%Y.%m.%d,%H:%M},{o},{h},{l},{c},{v}", HOURS),
    "metatrader 5": (
        "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\t<SPREAD>",
        "{t:%Y.%m.%d\t%H:%M:%S}\t{o}\t{h}\t{l}\t{c}\t{v}\t0\t5",
        HOURS,
    ),
    "histdata": ("", "{t:%Y%m%d %H%M%S};{o};{h};{l};{c};{v}", HOURS),
    "nasdaq": ("Date,Close/Last,Volume,Open,High,Low", "{t:%m/%d/%Y},${c},{v},${o},${h},${l}", DAYS),
    "investing": ("Date,Price,Open,High,Low,Vol.,Change %", '"{t:%b %d, %Y}",{c},{o},{h},{l},{v},1%', DAYS),
    "stooq": (
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>",
        "X,60,{t:%Y%m%d,%H%M%S},{o},{h},{l},{c},{v}",
        HOURS,
    ),
    "binance": ("open_time,open,high,low,close,volume,close_time", "{t.value},{o},{h},{l},{c},{v},9", HOURS),
    "quantmod": (
        "Index,LOW.Open,LOW.High,LOW.Low,LOW.Close,LOW.Volume",
        "{t:%Y-%m-%d},{o},{h},{l},{c},{v}",
        DAYS,
    ),
    "twelve-hour clock": (
        "date,time,open,high,low,close,volume",
        "{t:%Y-%m-%d,%I:%M %p},{o},{h},{l},{c},{v}",
        HOURS,
    ),
}


def load(*files, **keys):
    return load_prices(PriceData(files=list(files), **keys))


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_bars(tmp_path, layout, order):
    header, row, times = LAYOUTS[layout]
    rows = [
        row.format(t=time, **dict(zip("ohlcv", bar, strict=True)))
        for time, bar in zip(times, BARS, strict=True)
    ]
    prices = load(write(tmp_path, "\n".join([header, *rows[::order]]).lstrip() + "\n"))
    assert list(prices.times) == list(times)
    assert list(zip(prices.open, prices.high, prices.low, prices.close, prices.volume, strict=True)) == BARS
    assert prices.bid_only == (layout in ("histdata", "metatrader 4", "metatrader 5"))
    assert not prices.repairs


@pytest.mark.parametrize(
    ("header", "stamps", "volumes", "encoding"),
    [
        ("", [HOURS[0].value // 10**6, *(time.value // 10**3 for time in HOURS[1:])], None, "utf-8"),
        ("", HOURS.strftime("%Y.%m.%d %H:%M"), None, "utf-16"),
        ("Date,Open,High,Low,Price,Vol.\n", HOURS, ["0.10K", "200", "0.30K"], "utf-8"),
    ],
    ids=["two epoch units", "utf-16", "rounded volumes"],
)
def test_spellings_of_cells_give_the_same_bars(tmp_path, header, stamps, volumes, encoding):
    rows = zip(stamps, BARS, volumes or [bar[4] for bar in BARS], strict=True)
    text = header + "".join(",".join(map(str, [time, *bar[:4], volume])) + "\n" for time, bar, volume in rows)
    prices = load(write(tmp_path, text.encode(encoding)))
    assert list(prices.times) == list(HOURS)
    assert list(zip(prices.open, prices.high, prices.low, prices.close, prices.volume, strict=True)) == BARS


def test_fred_holidays_are_left_out_and_counted(tmp_path):
    prices = load(write(tmp_path, "DATE,SP500\n2020-01-01,5\n2020-01-02,.\n2020-01-03,6\n2020-01-06,\n"))
    assert (prices.name, list(prices.close), prices.open) == ("SP500", [5, 6], None)
    assert [(finding.check, finding.count) for finding in prices.repairs] == [("missing prices", 2)]


def test_an_adjusted_close_scales_the_whole_bar_unless_the_target_says_otherwise():
    frame = pd.DataFrame(BARS, DAYS, ["Open", "High", "Low", "Close", "Volume"])
    frame["Adj Close"] = frame["Close"] * [0.5, 0.5, 1]
    adjusted = load(frame)
    assert list(adjusted.close) == [5.5, 6.5, 12]
    assert list(adjusted.high) == [6, 6.75, 13.25]
    assert "'Adj Close'" in adjusted.notes[0]
    assert list(load(frame, target="close").high) == [12, 13.5, 13.25]
    opens = load(frame, target="Open")
    assert (list(opens.close), opens.high) == ([10, 11, 13], None)


def test_time_picks_the_column_of_times():
    frame = pd.DataFrame({"date": DAYS, "settled": DAYS + pd.Timedelta("2D"), "price": [1.0, 2, 3]})
    assert load(frame).times[0] == DAYS[0]
    assert load(frame, time="settled").times[0] == DAYS[2]


def test_intraday_offsets_become_utc(tmp_path):
    prices = load(write(tmp_path, "time,close\n2020-11-01 01:00-04:00,1\n2020-11-01 01:00-05:00,2\n"))
    assert prices.utc
    assert list(prices.times) == list(pd.date_range("2020-11-01 05:00", periods=2, freq="h"))


@pytest.mark.parametrize(
    "text",
    [
        "date,A,B\n2020-01-01,1,5\n2020-01-02,2,6\n",
        ",Close,Close,Volume,Volume\n,A,B,A,B\nDate,,,,\n2020-01-01,1,5,9,9\n2020-01-02,2,6,9,9\n",
        "date,ticker,close\n2020-01-01,A,1\n2020-01-01,B,5\n2020-01-02,A,2\n2020-01-02,B,6\n",
        "Price,Close,Close,Volume,Volume\nTicker,A,B,A,B\nDate,,,,\n2020-01-01,1,5,9,9\n2020-01-02,2,6,9,9\n",
    ],
)
def test_several_instruments_stay_apart(tmp_path, text):
    path = write(tmp_path, text)
    found = load_instruments(PriceData(files=[path]))
    assert {prices.name: list(prices.close) for prices in found} == {"A": [1, 2], "B": [5, 6]}
    assert list(load(path, symbol="b").close) == [5, 6]
    with pytest.raises(InputError, match=r"holds 2: A, B.*data\.symbol=A"):
        load(path)


def test_tickers_keep_their_punctuation(tmp_path):
    text = "Price,Close,Close,Volume,Volume\nTicker,BRK-B,^GSPC,BRK-B,^GSPC\nDate,,,,\n"
    path = write(tmp_path, text + "2020-01-01,1,5,9,9\n2020-01-02,2,6,9,9\n")
    assert list(load(path, symbol="^GSPC").close) == [5, 6]
    assert list(load(path, target="BRK-B").close) == [1, 2]


@pytest.mark.parametrize("names", [("eurusd_2020.csv", "EUR-USD 2019.csv"), ("new.csv", "old.csv")])
def test_files_of_one_instrument_are_joined_in_order(tmp_path, names):
    later = write(tmp_path, "date,close\n2020-01-01,11\n2020-01-02,12\n", names[0])
    earlier = write(tmp_path, "date,close\n2019-12-31,10\n2020-01-01,11\n", names[1])
    assert list(load(later, earlier).close) == [10, 11, 12]


def test_separate_and_joint_bid_and_ask_agree(tmp_path):
    bid = pd.DataFrame(BARS, HOURS.rename("time"), ["open", "high", "low", "close", "volume"]).iloc[:, :4]
    ask = bid + 0.25
    bid.to_csv(tmp_path / "x_bid.csv")
    ask.to_csv(tmp_path / "x_ask.csv")
    joint = load(pd.concat([bid.add_prefix("Bid"), ask.add_prefix("ask_")], axis=1))
    assert load(tmp_path / "x_ask.csv", tmp_path / "x_bid.csv").fingerprint == joint.fingerprint
    assert list(joint.mid) == [11.125, 13.125, 12.125]
    assert not joint.bid_only
    assert load(tmp_path / "x_bid.csv").bid_only


TICKS = [
    ("00:01.5", 2, 2.01),
    ("00:20.0", 3, 3.01),
    ("00:20.0", 1, 1.01),
    ("00:59.9", 1.5, 1.51),
    ("02:07.0", 4, 4.01),
]


@pytest.mark.parametrize(
    ("header", "row"),
    [("timestamp,bid,ask", "2020-01-13 10:{},{},{}"), ("", "EUR/USD,20200113 10:{},{},{}")],
)
def test_ticks_become_minute_bars(tmp_path, header, row):
    prices = load(write(tmp_path, "\n".join([header, *(row.format(*tick) for tick in TICKS)]).lstrip()))
    assert list(prices.times) == [pd.Timestamp("2020-01-13 10:00"), pd.Timestamp("2020-01-13 10:02")]
    assert [row[0] for row in (prices.open, prices.high, prices.low, prices.close, prices.volume)] == [
        2,
        3,
        1,
        1.5,
        4,
    ]
    assert list(prices.ask.close) == [1.51, 4.01]


def test_a_tick_keeps_the_side_that_did_not_move(tmp_path):
    rows = ["10:00:01.100\t1.0\t1.2", "10:00:09.200\t1.1\t", "10:01:30.300\t\t1.3"]
    text = "<DATE>\t<TIME>\t<BID>\t<ASK>\t<LAST>\n" + "".join(f"2020.01.13\t{row}\t\n" for row in rows)
    prices = load(write(tmp_path, text))
    assert (list(prices.close), list(prices.ask.close)) == ([1.1, 1.1], [1.2, 1.3])


def test_unknown_columns_without_a_header_are_not_guessed(tmp_path):
    path = write(
        tmp_path,
        "".join(
            f"{t:%Y-%m-%d},{b[2]},{b[1]},{b[0]},{b[3]}\n" for t, b in zip(DAYS, BARS, strict=True)
        ).replace("9.0", "19.0"),
    )
    with pytest.raises(InputError, match=r"no header.*--target"):
        load(path)
    assert np.array_equal(load(path, target="column5").close, [11, 13, 12])


@pytest.mark.parametrize(
    ("name", "bars", "first", "last_close"),
    [
        ("equities/AAPL.csv", 11_084, "1980-12-12", 237.3300018),
        ("equities/IVV-nav.csv", 4_511, "2000-05-15", 270.71),
        ("crypto/Coinbase_BTCUSD_1h.csv", 20_111, "2017-07-01 11:00", 8035.88),
        ("forex/truefx-usdjpy-ticks.csv", 34, "2013-01-01 22:00", 86.836),
    ],
)
def test_vendors_files_are_read_whole(reference_data, name, bars, first, last_close):
    prices = load(reference_data / name)
    assert (len(prices), prices.times[0]) == (bars, pd.Timestamp(first))
    assert prices.close[-1] == last_close


@pytest.mark.parametrize(
    ("closes", "point"),
    [(("1.10000", "1.10010", "1.10020"), 1e-5), (("34000.00", "34001.50", "34002.00"), 0.01), ((5, 6, 7), 1)],
)
def test_metatraders_spread_is_counted_in_the_last_decimal_place(tmp_path, closes, point):
    rows = [
        f"{time:%Y.%m.%d\t%H:%M:%S}" + f"\t{close}" * 4 + f"\t9\t0\t{points}"
        for time, close, points in zip(HOURS, closes, (2, 0, 1), strict=True)
    ]
    prices = load(write(tmp_path, "\n".join([LAYOUTS["metatrader 5"][0], *rows])))
    assert list(prices.spread * prices.close) == pytest.approx([2 * point, np.nan, point], nan_ok=True)
    assert prices.mean_spread == pytest.approx(np.nanmean(prices.spread))


def test_a_spread_column_counts_only_in_metatraders_layout():
    frame = pd.DataFrame({"time": HOURS, "close": [1.1, 1.1 + 1e-5, 1.2], "spread": 11})
    assert load(frame).mean_spread == 0
    assert load(frame.assign(tick_volume=5)).spread[0] == pytest.approx(1e-4)
