"""Positions on new bars."""

import numpy as np
import pandas as pd
import pytest

import lab
from lab.data.prices import planted_signal
from lab.errors import InputError
from lab.market.inputs import HISTORY
from lab.market.rules.examples import crossover

PRICES = pd.DataFrame(
    {"Date": planted_signal(900).times}
    | {name: planted_signal(900, at).close for at, name in enumerate("AB")}
)
QUIET = {"jobs": 1, "report": False, "quiet": True}
pytestmark = pytest.mark.filterwarnings("ignore:.*implausibly predictable")


def test_a_rule_gives_its_own_positions_up_to_the_last_bar(tmp_path):
    results = lab.run("rules", data=PRICES[:800], trials=[{"fast": 3, "slow": 9}], out=tmp_path, **QUIET)
    (sample,) = results.summary["samples"]
    assert sample["model"]["test"] == sample["selected"]["test"]
    assert sample["intervals"]["model.test"] == sample["intervals"]["selected.test"]
    pd.testing.assert_frame_equal(results.outputs("model"), results.outputs("selected"))
    found = lab.predict(tmp_path, PRICES).pivot(index="time", columns="asset", values="position")
    for name in "AB":
        np.testing.assert_array_equal(found[name], crossover(PRICES.rename(columns={name: "close"}), 3, 9))
    with pytest.raises(InputError, match="bars of 1 week"):
        lab.predict(tmp_path, PRICES[::5])


def test_an_agent_of_two_assets_walks_forward_and_decides_at_the_last_bar(tmp_path):
    trial = {"features": 8, "width": 32, "gamma": 0.5, "learning_rate": 0.003, "steps": 20_000}
    results = lab.run(
        "ppo", data=PRICES, folds=2, trials=[trial], repeats=2, out=tmp_path, set={"references": []}, **QUIET
    )
    assert results.findings.main.beats_baseline is True
    # The headline is the account of `positions`, and the model is the last search's winner with its repeats.
    bars = results.positions.groupby("time")["return"].mean()
    assert results.findings.main.expected.value == pytest.approx(bars.mean() * 10_000)
    searched = results.run.samples[0].final.fits[0]
    assert [member.diagnostics["curves"] for member in results.model.members] == [
        fit.diagnostics["curves"] for fit in searched
    ]
    whole = lab.predict(tmp_path, PRICES)
    assert whole["position"].isna().sum() == 2 * HISTORY and set(whole["position"].dropna()) == {0, 1}
    for count in (500, 501, 502, 503):
        pd.testing.assert_frame_equal(lab.predict(tmp_path, PRICES[:count]), whole[: 2 * count])
