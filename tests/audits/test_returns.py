import numpy as np
import pandas as pd
import pytest

from lab.audits.returns import read_returns
from lab.data.read import ReadOptions
from lab.errors import InputError
from tests.data.files import write


def table(freq="B", periods=80):
    values = np.random.default_rng(0).normal(0, 0.01, (periods, 2)).round(4)
    return pd.DataFrame(
        values, pd.date_range("2010-01-01", periods=periods, freq=freq, name="date"), ["a", "b"]
    )


def read(*sources):
    return read_returns(sources, ReadOptions())


@pytest.mark.parametrize(
    ("freq", "yearly"), [("h", 8_766), ("D", 365), ("B", 261), ("W", 52), ("ME", 12), ("QE", 4)]
)
def test_the_period_is_read_from_the_dates(freq, yearly):
    assert read(table(freq)).periods_per_year == pytest.approx(yearly, rel=0.02)


SPELLINGS = {
    "percent signs": lambda frame: [frame.map("{:.2%}".format)],
    "percent in the header": lambda frame: [(100 * frame).add_suffix(" (%)")],
    "newest first": lambda frame: [frame[::-1]],
    "long": lambda frame: [frame.melt(ignore_index=False)],
    "row numbers and remarks": lambda frame: [frame.reset_index().reset_index().assign(remark="ok")],
    "a repeated row": lambda frame: [pd.concat([frame, frame[:1]])],
    "a file a strategy": lambda frame: [frame[[name]].set_axis(["return"], axis=1) for name in frame],
    "a file a year": lambda frame: [frame[40:], frame[:40]],
    "months as numbers": lambda frame: [frame.set_axis(frame.index.strftime("%Y%m").astype(int))],
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_returns(spelling):
    frame = table("MS")
    returns = read(*SPELLINGS[spelling](frame))
    assert returns.values == pytest.approx(frame.to_numpy())
    assert list(returns.times) == list(frame.index)
    assert returns.fractions


def test_a_strategy_has_no_returns_outside_its_life_and_zero_in_holes():
    frame = table()
    frame.iloc[[0, 1, 10, -1], 1] = np.nan
    values = read(frame).values[:, 1]
    assert list(np.flatnonzero(np.isnan(values))) == [0, 1, 79]
    assert values[10] == 0


@pytest.mark.parametrize("scale", [30, 10_000])
def test_per_cent_and_money_are_not_taken_for_fractions(scale):
    returns = read(table() * scale)
    assert not returns.fractions
    assert returns.warnings


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: 100 * (1 + frame).cumprod(), "'a' looks like prices"),
        (lambda frame: 0.02 * (1 + frame).cumprod(), "'a' looks like prices"),
        (lambda frame: (1 + frame[:14]).cumprod(), "'a' looks like prices"),
        (lambda frame: frame.assign(b=frame["b"].cumsum()), "'b' looks like prices"),
        (lambda frame: 0.3 + frame[:14], "'a' looks like prices"),
        (lambda frame: frame.assign(turnover=frame["a"].abs()), "'turnover' has .* no loss"),
        (lambda frame: frame.assign(held=1 * (frame["a"] > 0)), "'held' has .* no loss"),
        (lambda frame: frame.assign(b=np.r_[-99.99, -99.99, frame["b"][2:]]), "data.missing=-99.99"),
        (lambda frame: 1 + frame, "Subtract 1"),
        (lambda frame: frame[:5], "only 5 periods"),
        (lambda frame: frame.reset_index(drop=True), "no column of dates"),
        (lambda frame: pd.concat([frame, 2 * frame[:1]]), "row 80.*earlier row"),
        (lambda frame: frame.assign(a=["1%"] * 79 + ["2"]), "'1%'"),
        (lambda frame: frame.assign(a=["0.1"] * 79 + ["oops"]), "'oops'"),
        (lambda frame: frame.assign(a=np.inf), "no return"),
    ],
)
def test_what_is_not_a_table_of_returns_is_refused_by_name(change, message):
    with pytest.raises(InputError, match=message):
        read(change(table()))


def test_a_constant_return_and_a_short_run_of_gains_are_kept():
    frame = table().assign(cash=0.0001)
    frame["b"] = frame["b"].abs()[-14:]
    assert read(frame).names == ["a", "b", "cash"]


def test_a_code_for_missing_values_can_be_named(tmp_path):
    table().assign(b=np.r_[-99.99, -99.99, table()["b"][2:]]).to_csv(tmp_path / "coded.csv")
    options = ReadOptions.parse({"missing": -99.99}, "data")
    assert np.isnan(read_returns([tmp_path / "coded.csv"], options).values).sum() == 2


def test_a_refusal_names_the_drop_that_settles_it():
    frame = table()
    frame = frame.assign(**{"my equity": (1 + frame["a"]).cumprod(), "turnover": frame["a"].abs()})
    with pytest.raises(InputError, match=r"--drop .my equity."):
        read(frame)
    with pytest.raises(InputError, match="--drop turnover"):
        read_returns([frame], ReadOptions(), ["my equity"])
    returns = read_returns([frame], ReadOptions(), ["my equity", "Turnover"])
    assert returns.values == pytest.approx(table().to_numpy())
    with pytest.raises(InputError, match="nearest is 'turnover'"):
        read_returns([frame], ReadOptions(), ["turnovr"])


def test_drop_takes_a_column_or_a_strategy_of_a_long_table():
    long = table().melt(ignore_index=False).assign(turnover=0.5)
    returns = read_returns([long], ReadOptions(), ["turnover", "a"])
    assert (returns.names, returns.values[:, 0]) == (["b"], pytest.approx(table()["b"].to_numpy()))
    with pytest.raises(InputError, match="No column of returns is left"):
        read_returns([long], ReadOptions(), ["turnover", "a", "b"])


def test_academic_and_backtest_layouts_give_the_plain_tables_returns(tmp_path):
    frame = table("MS")
    months = frame.set_axis(frame.index.strftime("%Y%m").rename(None)).to_csv()
    levels = pd.MultiIndex.from_tuples([(5, 20), (10, 30)], names=["fast", "slow"])
    texts = {
        months: ["a", "b"],
        f"Returns\n\n{months}\n  Annual\n,a,b\n2010,0.1,0.2\n2011,0.3,-0.1\n": ["a", "b"],
        frame.set_axis(levels, axis=1).to_csv(): ["fast=5 slow=20", "fast=10 slow=30"],
    }
    for text, names in texts.items():
        returns = read(write(tmp_path, text))
        assert (returns.names, list(returns.times)) == (names, list(frame.index))
        assert returns.values == pytest.approx(frame.to_numpy())
