import numpy as np
import pandas as pd
import pytest

import lab
from lab.data.prices import random_walk
from lab.market.bands.inputs import HISTORY
from lab.market.bands.policies import DEFAULTS, Bands, complete, moves
from lab.market.rules.examples import quartile_bands

CLOSE = random_walk(1_200, volatility=0.02).close


@pytest.mark.parametrize("policy", DEFAULTS)
def test_a_policy_as_a_rule_holds_the_mean_of_many_tossed_paths(policy):
    table, rng = moves(Bands.of(CLOSE), complete({"policy": policy})), np.random.default_rng(0)
    states, expected = np.zeros(4_000, int), []
    for day in range(table.shape[1]):
        reached = rng.random((len(states), 1)) < table[states, day].cumsum(axis=1)
        states = np.where(reached.any(axis=1), reached.argmax(axis=1), states)
        expected.append(np.array([0, 0.5, 0.5, 1])[states].mean())
    shares = quartile_bands(pd.DataFrame({"close": CLOSE}), policy)
    assert np.isnan(shares[:HISTORY]).all()
    assert np.ptp(expected) > 0.4
    assert shares[HISTORY:] == pytest.approx(expected, abs=0.035)


def test_the_shipped_study_walks_forward_and_its_model_needs_no_trust(tmp_path):
    prices = pd.DataFrame({"date": pd.bdate_range("2000-01-03", periods=len(CLOSE)), "close": CLOSE})
    results = lab.run("quartile-bands-rule", data=prices, folds=2, out=tmp_path, jobs=1, report=False)
    assert results.summary["budget"]["complete"]
    main = results.findings.main
    expected = quartile_bands(prices, **main.evidence.trials[main.last_search.order[0]].params)
    assert lab.load(tmp_path).model.predict(prices)["position"].iloc[-1] == pytest.approx(expected[-1])
