"""A user's strategy, through `lab.run`."""

import os
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lab
from lab.analysis.findings import analyse
from lab.api.stored import read_run
from lab.core.task import CHECK
from lab.data.prices import random_walk
from lab.errors import InputError
from lab.market.backtests.section import section
from lab.market.ledger import Rules, follow
from lab.market.periods import Asset, Stretch
from lab.market.rules.examples import crossover
from lab.market.rules.learner import RuleLearner
from lab.report.next_step import Outcome
from lab.store.store import Store
from lab.testing import LearnerCase, LearnerContract

SPACE = {"window": [5, 20, 60]}
TIMES = pd.DatetimeIndex(random_walk(900).times, name="Date")
ONE = pd.DataFrame({"Close": random_walk(900).close}, TIMES).reset_index()


def several():
    prices = pd.DataFrame({name: random_walk(900, at).close for at, name in enumerate("ABC")}, TIMES)
    prices.iloc[:500, 1] = prices.iloc[700:, 2] = np.nan
    return prices


def momentum(bars, window=20):
    return (bars["close"].pct_change(window) * 16).clip(-1, 1).mul(8).round() / 8


@pytest.fixture
def run(tmp_path):
    def run(strategy=momentum, data=ONE, out="out", **options):
        options = {"jobs": 1, "report": False, "quiet": True} | options
        lab.run(strategy=strategy, data=data, out=tmp_path / out, **options)
        store = Store(tmp_path / out)
        return read_run(store, store.run(store.runs()[-1]))

    return run


class TestContract(LearnerContract):
    @pytest.fixture(scope="class")
    @classmethod
    def case(cls):
        spans = Stretch.of([Asset.of(random_walk(400))], 0).spans
        learner = RuleLearner({"strategy": crossover})
        return LearnerCase(
            learner, spans, {"test": spans}, {"test": (399, 1)}, {"fast": 5}, {"fast": 9}, False
        )


def winners(run):
    return [fold.references[CHECK].trials[0].params for fold in run.samples[0].folds]


def ledger(close, shares, commission, fee):
    """Cash and shares, with each trade found by iteration. Gives the equity at each close, before trading."""
    cash, held, equity = 10_000.0, 0.0, [10_000.0]
    for (price, later), share in zip(pairwise(close), shares, strict=True):
        if abs(held * price / equity[-1] - share) > 1e-9:
            cost = 0.0
            for _ in range(30):
                bought = share * (equity[-1] - cost) / price - held
                cost = fee + commission * abs(bought) * price
            cash, held = cash - bought * price - cost, held + bought
        equity.append(cash + held * later)
    return np.array(equity)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([-1, -0.3, 0, 0.5, 1]), min_size=1, max_size=30), st.sampled_from([0.0, 2.0]))
def test_shares_of_equity_agree_with_a_plain_ledger(shares, fee):
    close = random_walk(len(shares) + 1, volatility=0.05).close
    record = follow(np.array(shares, float), close[1:] / close[:-1] - 1, Rules(commission=0.01, fee=fee))
    np.testing.assert_allclose(record.equity, ledger(close, shares, 0.01, fee)[1:], atol=1e-6)


@pytest.mark.parametrize("shape", ["wide", "long", "files"])
def test_a_plain_loop_gives_the_profit_to_the_cent_across_folds_and_assets(run, shape, tmp_path):
    prices, starts = several(), TIMES[[400, 550, 750]]
    long = prices.reset_index().melt("Date", var_name="Ticker", value_name="Close").dropna()
    for name, rows in long.groupby("Ticker"):
        rows.drop(columns="Ticker").to_csv(tmp_path / f"{name}.csv", index=False)
    data = {"wide": prices.reset_index(), "long": long, "files": sorted(tmp_path.glob("*.csv"))}[shape]
    done = run(data=data, space=SPACE, set={"fold_starts": [*map(str, starts)], "fee": 0.5})

    def account(params_by_start, end):
        returns = {}
        for name in prices:
            close, shares = prices[name].dropna(), pd.Series(np.nan, TIMES)
            for start, params in params_by_start:
                shares[start:] = momentum(close.to_frame("close"), **params).fillna(0).reindex(TIMES)[start:]
            if len(close := close[params_by_start[0][0] : end]) > 1:
                equity = ledger(close, shares[close.index[:-1]], 0.001, 0.5)
                returns[name] = pd.Series(equity[1:] / equity[:-1] - 1, close.index[1:])
        return pd.DataFrame(returns).mean(axis=1)

    trials, ends = [{"window": window} for window in SPACE["window"]], TIMES[[399, 549, 749]]
    best = [max(trials, key=lambda params: account([(TIMES[0], params)], end).mean()) for end in ends]
    assert winners(done) == best
    found = analyse(done).main
    pool = found.test.pool
    profit = pool.equity(pool.returns(found.test.output(found.picks)))[-1]
    expected = 10_000 * (1 + account(list(zip(starts, best, strict=True)), TIMES[-1])).prod()
    assert profit == pytest.approx(expected, abs=0.005)
    assert any("survivors" in warning for warning in done.understanding.warnings)


def test_changing_the_future_changes_no_earlier_position_or_selection(run):
    other = ONE.copy()
    other.loc[650:, "Close"] = ONE["Close"][649] * random_walk(250, 5, 0.02).close / 100
    first, second = run(space=SPACE), run(data=other, space=SPACE, out="other")
    assert winners(first)[:3] == winners(second)[:3]
    one, two = ((found := analyse(each).main).test.output(found.picks)[:, 0] for each in (first, second))
    np.testing.assert_array_equal(one[: 650 - 450], two[: 650 - 450])
    assert (one != two).any()


def test_a_rule_runs_once_for_all_folds_and_repeats_in_any_worker(run, tmp_path):
    log = str(tmp_path / "calls")

    def counted(bars, window):
        file = os.open(log, os.O_APPEND | os.O_CREAT | os.O_WRONLY)
        os.write(file, b"." * (len(bars) == 900))
        os.close(file)
        return momentum(bars, window)

    done = run(counted, space={"window": [*range(5, 25)]}, repeats=3, jobs=2, set={"model": 0})
    assert done.cells == 20 * 6
    assert 20 <= (tmp_path / "calls").stat().st_size <= 22  # two workers may meet at the same trial


def test_appended_bars_refit_only_the_last_fold_and_the_last_search(run):
    first = run(data=ONE[:850], space=SPACE)
    pinned = next(note for note in first.notes if "fold_starts" in note).split("=[")[1].strip("]'")
    second = run(space=SPACE, set={"fold_starts": pinned.replace('"', "").split(",")})
    searches = zip(first.samples[0].searches, second.samples[0].searches, strict=True)
    assert [np.array_equal(a.seconds, b.seconds) for a, b in searches] == [True] * 4 + [False] * 2


def crash_tomorrow(close):
    return close.pct_change().shift(-1) < -0.026


PEEKS = {
    "the next close": lambda close: np.sign(close.shift(-1) - close),
    "the next close, as a truth value": lambda close: close.shift(-1) > close,
    "a centred window": lambda close: close > close.rolling(21, center=True).mean(),
    "a centred window that never runs out": lambda close: close > close.rolling(21, 1, True).mean(),
    "the mean of all closes": lambda close: close > close.mean(),
    "a scale from all returns": lambda close: (close.pct_change() / close.pct_change().std() / 9).clip(-1, 1),
    "two rare days": lambda close: ~crash_tomorrow(close),
    "two rare days among honest trades": lambda close: (
        (close > close.shift(5)) | close.pct_change().shift(-1).gt(0.025)
    ),
    "the lowest close": lambda close: close.index >= close.idxmin(),
}


@pytest.mark.parametrize("peek", PEEKS.values(), ids=PEEKS)
def test_look_ahead_in_one_trial_stops_the_run_and_names_the_date(run, peek, tmp_path):
    def strategy(bars, window):
        return peek(bars["close"]) if window == 20 else momentum(bars, window)

    with pytest.raises(InputError, match=r"window=20\) looks ahead.* on 200\d-\d\d-\d\d"):
        run(strategy, space=SPACE, report=True)
    assert not (tmp_path / "out/report.html").exists() and not Store(tmp_path / "out").runs()


def test_a_winner_is_checked_on_every_asset(run):
    def strategy(bars):
        close = bars["close"]
        return close.shift(-1) > close if bars.index[0] == TIMES[500] else momentum(bars)

    with pytest.raises(InputError, match=r"looks ahead\. Its position in B"):
        run(strategy, several().reset_index())


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (lambda bars: momentum(bars).dropna(), "880 positions for the 900 bars"),
        (lambda bars: None, "returned None"),
        (lambda bars: momentum(bars)[::-1], "index is not that of the bars"),
        (lambda bars: momentum(bars) * 2, "from -1 to 1"),
        (lambda bars: momentum(bars).mask(bars.index == TIMES[300]), "no position for .* on 2001-02-26"),
        (lambda bars: ["buy"] * len(bars), "must return numbers"),
        (lambda bars: np.random.default_rng().random(len(bars)), "other positions each time"),
        (lambda bars: bars["Close"], r"KeyError on .* \(line \d+ of test_rules.py\)"),
        (lambda bars, window: 0, "missing a required argument: 'window'"),
        ("no_such_module:rule", "Cannot import no_such_module"),
        ("rule", "MODULE:FUNCTION"),
    ],
)
def test_a_bad_strategy_stops_clearly(run, strategy, message):
    with pytest.raises(InputError, match=message):
        run(strategy)


def test_a_strategy_cannot_corrupt_the_bars(run):
    def vandal(bars, window):
        positions = momentum(bars, window).to_numpy()
        bars.loc[bars.index[:50], "close"] *= 2
        bars.iloc[:, :] = 1.0
        bars.index.name = "gone"
        del bars["close"]
        return positions

    clean, dirty = (run(each, space=SPACE, out=each.__name__).samples[0] for each in (momentum, vandal))
    np.testing.assert_array_equal(clean.folds[-1].scores["test"], dirty.folds[-1].scores["test"])


def test_a_file_in_the_working_folder_is_run_afresh_after_an_edit(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])
    scores = []
    for size in (0.2, 0.8):
        (tmp_path / "mine.py").write_text(
            f"SIZE = {size}\ndef hold(bars):\n    return bars.close * 0 + SIZE\n"
        )
        done = run("mine:hold", folds=1)
        assert [trial.params for trial in done.samples[0].trials] == [{}]
        scores.append(done.samples[0].folds[0].scores["test"][0, 0])
    assert scores[1] == pytest.approx(4 * scores[0], rel=0.05)

    files = done.samples[0].folds[0].references["final model"].fits[0][0].files()
    with pytest.raises(InputError, match="--trust mine"):
        RuleLearner.load(files)
    assert not RuleLearner.load(files, ["mine"]).warnings
    (tmp_path / "mine.py").write_text("def hold(bars):\n    return bars.close * 0\n")
    assert "may have changed" in RuleLearner.load(files, ["mine"]).warnings[0]


@pytest.mark.parametrize("option", [{"size": 100}, {"control": "shuffled"}, {"set": {"gap": 50}}])
def test_an_option_changes_the_eval_scores(run, option):
    plain, changed = (run(folds=2, **each).samples[0].folds[1].scores["eval"] for each in ({}, option))
    assert plain != changed


def test_a_test_file_is_the_one_test_period(run):
    done = run(data=ONE[:600], test_data=ONE[600:])
    assert len(done.samples[0].searches) == 1
    assert done.samples[0].folds[0].pool("test", 0, 0).decided[0] == TIMES[600]


def test_without_the_trading_extra_a_report_says_what_it_leaves_out(run, monkeypatch):
    done = run(folds=1)
    monkeypatch.setitem(sys.modules, "arch", None)
    assert "'trading' extra" in section(done, analyse(done)).warnings[0]


def test_a_strategy_without_any_position_fails_and_does_not_pass_for_cash(run):
    with pytest.raises(InputError, match="no position on any bar"):
        run(space={"window": [5_000]})


def test_the_offered_command_trusts_the_users_module(tmp_path):
    results = lab.run(strategy=momentum, data=ONE, folds=1, out=tmp_path, jobs=1, report=False, quiet=True)
    offer = Outcome(results.run, results.findings, tmp_path).use("Next.")[0]
    assert offer.endswith(f"--trust {__name__}`")
