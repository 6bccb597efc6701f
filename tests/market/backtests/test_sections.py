import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import lab
from lab.analysis.findings import analyse
from lab.market.backtests.blocks import deflation_sentence, overfitting_sentences
from lab.market.backtests.search import assess
from lab.market.backtests.section import section
from lab.market.trading import CASH
from tests.analysis.cases import changed
from tests.market.simulated import simulate


def strategies(edge):
    values = np.random.default_rng(0).normal(0, 0.01, (500, 20))
    values[:, 3] += edge
    return pd.DataFrame(values, pd.bdate_range("2020", periods=500)).add_prefix("<s>")


def test_the_audit_finds_a_planted_edge(tmp_path):
    frame = strategies(0.003)
    written = lab.audit(frame, returns=True, out=tmp_path)
    (sample,) = json.loads((tmp_path / "summary.json").read_text(encoding="utf-8"))["samples"]
    assert (sample["beats_baseline"], sample["detectable_edge"], sample["selected"]["name"]) == (
        True,
        None,
        "<s>3",
    )
    sharpe = frame.mean() / frame.std() * np.sqrt(261)
    assert list(written.trials["eval_mean"]) == pytest.approx(list(sharpe), rel=0.005)
    assert written.verdict[0].startswith("Above zero: '<s>3'")
    assert "<s>" not in written.path.read_text(encoding="utf-8")


def test_the_audit_of_noise_gives_the_smallest_edge_it_could_show(tmp_path):
    written = lab.audit(strategies(0), returns=True, out=tmp_path)
    (sample,) = written.summary["samples"]
    assert sample["beats_baseline"] is False
    assert sample["detectable_edge"] > sample["selected"]["eval"]
    assert f"{sample['detectable_edge']:.2f}" in written.verdict[-1]


def test_the_audit_of_idle_strategies_claims_nothing(tmp_path):
    written = lab.audit(strategies(0) * 0, returns=True, out=tmp_path)
    assert written.summary["samples"][0]["beats_baseline"] is None


@pytest.mark.parametrize(("source", "real"), [("planted", True), ("random-walk", False)])
def test_a_study_tells_a_planted_signal_from_luck(source, real):
    run = simulate(0, {}, data={"source": source})
    found = section(run, analyse(run))
    summary = found.sample["backtest"]
    assert (summary["eval"]["deflated_sharpe"] > 0.5) == real
    assert (summary["test"]["spa_p_value"][CASH] < 0.05) == real
    assert "On the eval returns that picked it" in found.verdict[0]


def test_the_deflated_sharpe_convinces_only_on_enough_periods_and_with_spa():
    def sentence(returns):
        search = assess(returns, 252)
        assert search.deflated > 0.95
        return deflation_sentence(search, "It", "trials")

    common = np.random.default_rng(0).normal(0, 0.01, (300, 1)) * [1, 1.1]
    assert "more than luck explains" in sentence(common + 0.004)
    assert "On only 20 periods" in sentence(common[:20] + 0.01)
    assert "does not confirm" in sentence(lfilter([0.3], [1, -0.7], common + 0.001, axis=0))


def test_a_trial_that_only_holds_is_set_beside_buy_and_hold():
    run = simulate(0, {}, data={"source": "aapl"})
    holding = changed(run.samples[0], lambda fit, *_: {"output": lambda part: 0 * fit.output(part) + 1})
    found = section(run, analyse(replace(run, samples=[holding])))
    summary = found.sample["backtest"]["eval"]
    assert summary["buy_and_hold_sharpe"] == pytest.approx(summary["sharpe"])
    assert f"buy-and-hold has {summary['sharpe']:.2f}" in found.verdict[0]
    rest = found.sample["backtest"]["eval_apart_from_exposure"]
    assert rest["sharpe"] < 0 < summary["sharpe"]
    assert rest["beta"] == pytest.approx(1, abs=0.01)
    assert "more than luck explains" not in found.verdict[0]


def test_skill_on_eval_is_not_claimed_unless_the_test_period_beats_holding():
    run = simulate(0, {}, data={"source": "planted"})
    assert "more than luck explains" in section(run, analyse(run)).verdict[0]
    idle = changed(
        run.samples[0], lambda fit, *_: {"output": lambda part: fit.output(part) * (part != "test")}
    )
    verdict = section(run, analyse(replace(run, samples=[idle]))).verdict[0]
    assert "passes the tests of luck on eval alone" in verdict and "more than luck" not in verdict


@pytest.mark.parametrize(("count", "claimed"), [(2, False), (8, True)])
def test_a_steady_ranking_of_very_few_strategies_may_be_chance(count, claimed):
    (sentence,) = overfitting_sentences(assess(strategies(0.005).to_numpy()[:, 3 : 3 + count], 252))
    assert " 0% of the time" in sentence
    assert sentence.startswith("The ranking holds up") == claimed
