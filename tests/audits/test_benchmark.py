"""Skill apart from exposure, in an audit of returns."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import linregress

import lab
from lab.audits.returns import read_returns
from lab.data.read import ReadOptions
from lab.errors import InputError
from lab.market.backtests.exposure import common_correlation, exposure_to


def coin_flips(days=4_000):
    """Fifty strategies that are long a rising market on random days."""
    rng = np.random.default_rng(0)
    market = 0.0008 + 0.007 * rng.standard_t(4, days)
    flips = pd.DataFrame(
        rng.integers(2, size=(days, 50)) * market[:, None], pd.bdate_range("2000", periods=days)
    )
    return flips.add_prefix("flip ").assign(market=market).rename_axis("date")


def test_coin_flips_that_are_long_a_rising_market_have_no_edge(tmp_path):
    alone = lab.audit(coin_flips(), returns=True, drop="market", out=tmp_path)
    verdict = str([alone.verdict, alone.summary["answers"]])
    assert alone.headline.startswith("Above zero") and "mostly one common exposure" in verdict
    assert "An edge" not in verdict and "more than luck explains" not in verdict

    beside = lab.audit(coin_flips(), returns=True, benchmark="Market", out=tmp_path)
    assert beside.verdict[0].startswith("No edge shown") and "common exposure" not in str(beside.summary)
    assert beside.summary["samples"][0]["beats_baseline"] is False
    assert list(beside.trials["beta"]) == pytest.approx([0.5] * 50, abs=0.1)
    assert list(beside.trials["from_exposure"] + beside.trials["alpha"]) == pytest.approx(
        list(coin_flips().mean()[:50])
    )


def test_a_planted_timing_skill_is_an_edge(tmp_path):
    frame = coin_flips()
    right = np.random.default_rng(1).random(len(frame)) < 0.56
    frame["timer"] = frame["market"] * ((frame["market"] > 0) == right)
    written = lab.audit(frame, returns=True, benchmark="market", out=tmp_path)
    assert written.verdict[0].startswith("An edge: 'timer' earns more than its exposure to the benchmark")
    assert list(written.trials["strategy"][written.trials["above_zero"]]) == ["timer"]


@given(st.integers(0, 1_000), st.floats(-0.02, 0.02), st.integers(0, 60))
@settings(max_examples=20, deadline=None, derandomize=True)
def test_beta_alpha_and_its_error_are_those_of_least_squares(seed, drift, late):
    market, noise = np.random.default_rng(seed).normal(0, 0.01, (2, 100))
    market += drift
    returns = np.r_[[np.nan] * late, (0.7 * market + noise)[late:]]
    found, fit = exposure_to(market, returns[:, None]), linregress(market[late:], returns[late:])
    rest = found.rest[late:, 0]
    assert (found.beta[0], found.alpha[0], rest.mean()) == pytest.approx(
        (fit.slope, fit.intercept, fit.intercept)
    )
    assert rest.std(ddof=2) / np.sqrt(len(rest)) == pytest.approx(fit.intercept_stderr)


def test_leverage_alone_leaves_no_rest():
    market = coin_flips(300)["market"].to_numpy()
    assert not exposure_to(market, market[:, None] * [1, 1.7, -0.3]).rest.any()


def test_the_common_correlation_is_that_with_the_average_of_the_others():
    frame = coin_flips(300).iloc[:, :5]
    scaled = frame / frame.std()
    plain = [scaled[name].corr(scaled.drop(columns=name).mean(axis=1)) for name in frame]
    assert common_correlation(frame.assign(cash=1e-4).to_numpy()) == pytest.approx(np.median(plain))


def test_a_benchmark_may_come_from_a_longer_file_of_its_own():
    frame = coin_flips(300)
    returns = read_returns([frame.iloc[50:200, :3], frame[["market"]]], ReadOptions(), benchmark="market")
    assert returns.values == pytest.approx(frame.to_numpy()[50:200, :3])
    assert list(returns.benchmark) == pytest.approx(list(frame["market"][50:200]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.assign(market=frame["market"][20:]), "no return for 2000-01-03 and 19 more"),
        (lambda frame: frame.iloc[::5, :3].join(frame["market"], how="right"), "where no strategy has one"),
        (lambda frame: frame.assign(market=frame["market"].shift(1, fill_value=0)), "one period off"),
        (lambda frame: frame.assign(market=1e-4), "never loses"),
        (lambda frame: frame.assign(market=(1 + frame["market"]).cumprod()), "never loses"),
        (lambda frame: frame.rename(columns={"market": "markets"}), "nearest is 'markets'"),
        (lambda frame: frame[["market"]], "No column of returns is left"),
    ],
)
def test_a_benchmark_that_does_not_match_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        read_returns([change(coin_flips(300))], ReadOptions(), benchmark="market")


def test_a_benchmark_without_returns_stops(tmp_path):
    with pytest.raises(InputError, match="is for a table of returns"):
        lab.audit(coin_flips(30), benchmark="market", out=tmp_path)
