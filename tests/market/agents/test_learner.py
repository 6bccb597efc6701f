from dataclasses import replace

import numpy as np
import pytest

from benchmarks.agents_market import market, oracle_table
from lab.core.task import TEST
from lab.errors import LabError
from lab.market.agents import ppo
from lab.market.agents.learner import ALGORITHMS, AgentLearner
from lab.market.agents.params import DEFAULTS
from lab.market.features import VOLUME
from lab.market.inputs import HISTORY, Block
from lab.testing import LearnerCase, LearnerContract
from tests.support import Predicted

# Every shape costs a compilation, so nearly all fits here keep to this one.
SMALL = {"width": 32, "layers": 1, "features": 8, "steps": 6_000, "checkpoints": 1}


def fit(inputs, seed=1, options=None, **params):
    learner = AgentLearner(options or {})
    return Predicted(learner.fit(inputs, learner.effective(SMALL | params), seed, 1), inputs.parts)


def differ(first, second):
    return not np.array_equal(first.outputs[TEST], second.outputs[TEST])


class TestAgentLearner(LearnerContract):
    @pytest.fixture(scope="class")
    @classmethod
    def case(cls, planted):
        inputs, _ = planted
        shapes = {part: (block.rows, 3) for part, block in inputs.parts.items()}
        return LearnerCase(
            AgentLearner({}), inputs, inputs.parts, shapes, SMALL, SMALL | {"algorithm": "dqn"}
        )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_earns_most_of_a_planted_edge(planted, algorithm):
    inputs, pool = planted
    fitted = fit(inputs, algorithm=algorithm, steps=200_000)
    assert pool.score(fitted.outputs[TEST]) > 0.8 * pool.score(oracle_table(inputs)) > 25
    assert fitted.diagnostics["learnt"] is True


def test_an_agent_whose_train_score_never_rose_has_not_learnt(planted):
    diagnostics = fit(planted[0], learning_rate=1e-20, checkpoints=3).diagnostics
    assert np.ptp(np.mean(diagnostics["curves"]["train"], axis=1)) == 0
    assert diagnostics["learnt"] is False


def test_an_agent_memorises_a_short_random_walk():
    inputs, pool = market("random-walk", 0, bars=6_000, actions="long_short")
    fitted = fit(inputs, fit_rows=100, steps=100_000, learning_rate=0.01)
    assert fitted.diagnostics["train_return"] > 30
    assert pool.score(fitted.outputs[TEST]) < 5


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_changing_future_bars_changes_no_earlier_action(planted, algorithm):
    inputs, _ = planted
    row, bars = 300, inputs.parts[TEST].bars.copy()
    later = bars[HISTORY + row + 1 :]
    later[:, : VOLUME + 1] *= np.exp(np.random.default_rng(0).normal(0, 0.05, (len(later), 1)))
    changed = replace(inputs, parts=inputs.parts | {TEST: Block(bars)})
    before, after = (fit(one, algorithm=algorithm, steps=20_000).outputs for one in (inputs, changed))
    assert np.array_equal(before["eval"], after["eval"])
    assert np.array_equal(before[TEST][: row + 1], after[TEST][: row + 1])
    assert not np.array_equal(before[TEST][row + 1 : row + 20], after[TEST][row + 1 : row + 20])


SHARED = {"learning_rate": 0.01, "gamma": 0.3, "l2": 0.5, "reward": "shaped", "steps": 12_000}
OWN = {
    "entropy": 1.0,
    "gae_lambda": 1.0,
    "epochs": 1,
    "clip": 0.001,
    "tau": 1.0,
    "memory": 64,
    "exploration": 0.9,
}
TRACED = [
    (algorithm, name, value)
    for algorithm in ALGORITHMS
    for name, value in (SHARED | OWN).items()
    if name in SHARED or name in DEFAULTS[algorithm]
] + [("dqn", "noise", 0.01), ("dqn", "fit_rows", 300)]
SHAPING = [
    ("dqn", "width", 8),
    ("dqn", "layers", 2),
    ("dqn", "activation", "relu"),
    ("dqn", "features", 13),
    ("dqn", "window", 2),
    ("dqn", "minibatch", 32),
    ("ppo", "minibatch", 1_024),
    ("a2c", "batch", 2_048),
]


@pytest.mark.parametrize(("algorithm", "name", "value"), TRACED + SHAPING)
def test_each_parameter_changes_the_result(planted, algorithm, name, value):
    inputs, _ = planted
    assert differ(fit(inputs, algorithm=algorithm), fit(inputs, algorithm=algorithm, **{name: value}))


def test_trials_that_differ_in_rates_costs_or_bars_share_a_compilation(planted):
    inputs, _ = planted
    fit(inputs)
    compiled = ppo._collect._cache_size(), ppo._epoch._cache_size()
    dearer = replace(inputs, rules=inputs.rules._replace(commission=0.01, fee=1))
    fit(dearer, learning_rate=0.1, gamma=0.5, l2=1, epochs=2, fit_rows=200, noise=0.001, reward="trade")
    assert (ppo._collect._cache_size(), ppo._epoch._cache_size()) == compiled


def test_early_stopping_restores_the_best_checkpoint(planted):
    inputs, _ = planted
    overfitting = {"algorithm": "a2c", "fit_rows": 100, "learning_rate": 0.01}
    course = overfitting | {"steps": 20 * 1_920, "checkpoints": 20}
    whole, stopped = (fit(inputs, patience=patience, **course) for patience in (0, 3))

    curves = stopped.diagnostics["curves"]
    validation = np.mean(curves["validation"], axis=1)
    assert curves["kept"] == 1 + validation[1:].argmax() == len(validation) - 1 - 3
    assert curves["validation"] == whole.diagnostics["curves"]["validation"][: len(validation)]
    assert whole.diagnostics["curves"]["kept"] == 20 > len(validation)
    assert differ(stopped, whole)
    assert not differ(stopped, fit(inputs, steps=stopped.diagnostics["kept_steps"], **overfitting))


def test_curves_are_what_the_ledger_gives(planted):
    inputs, _ = planted
    as_parts = replace(inputs, parts={"train": inputs.fit, "validation": inputs.stop})
    fitted = fit(as_parts, checkpoints=3, patience=0)
    curves = fitted.diagnostics["curves"]
    assert curves["steps"] == [0, 2_048, 4_096, 6_144]
    for name, block in as_parts.parts.items():
        replay = inputs.replay(fitted.outputs[name], block.price)
        assert fitted.diagnostics[f"{name}_return"] == pytest.approx(1e4 * replay.returns.mean(), rel=1e-5)
        assert curves["profit"][name][-1] == pytest.approx(replay.equity[-1] - 10_000, abs=0.01)
    assert curves["reward"] == curves["train"]


def test_the_train_curve_of_a_long_fit_block_follows_its_newest_bars(planted, monkeypatch):
    inputs, _ = planted
    newest = inputs.fit.last(inputs.stop.rows + 50)
    as_parts = replace(inputs, parts=inputs.parts | {"newest": newest})
    whole = fit(as_parts)
    monkeypatch.setattr("lab.market.agents.recorder.TRAIN_BARS", newest.rows)
    capped = fit(as_parts)
    replay = inputs.replay(capped.outputs["newest"], newest.price)
    assert capped.diagnostics["train_return"] == pytest.approx(1e4 * replay.returns.mean(), rel=1e-5)
    assert capped.diagnostics["train_return"] != whole.diagnostics["train_return"]
    assert not differ(capped, whole)


def test_recording_the_test_curve_changes_no_output(planted):
    inputs, _ = planted
    plain, recorded = fit(inputs), fit(inputs, options={"test_curve": True})
    assert not differ(plain, recorded)
    assert recorded.diagnostics["curves"].keys() - plain.diagnostics["curves"].keys() == {"test_tables"}


def test_a_diverged_agent_is_an_error_not_a_policy(planted):
    inputs, _ = planted
    broken = replace(inputs, rules=inputs.rules._replace(cash=float("nan")))
    with pytest.raises(LabError, match="diverged"):
        fit(broken)
