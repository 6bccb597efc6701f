from itertools import product

import lab
from lab.api.request import Request
from lab.api.run import prepare
from lab.core.task import TEST, Split


def test_the_study_runs_four_algorithms_under_each_reward():
    plan = prepare(Request("agent-vote"))
    found = {(trial.params["algorithm"], trial.params["reward"]) for trial in plan.trials}
    assert found == set(product(["dqn", "ddpg", "a2c", "ppo"], ["net", "trade", "shaped"]))


def test_the_sources_periods_can_be_set_on_prices_with_a_price_index(reference_data):
    files = [reference_data / "equities" / name for name in ("AAPL.csv", "CPIAUCNS.csv")]
    dates = {
        "data.start": "2010",
        "data.end": "2024-02",
        "task.train_end": "2019-12-31",
        "task.test_start": "2021-01-01",
    }
    plan = prepare(Request("agent-vote", data=files, set=dates))
    pools = plan.samples[0].pools(Split(0, 0))
    ends = [pools["eval"].time[-1], pools[TEST].decided[0], pools[TEST].time[-1]]
    assert [str(end)[:10] for end in ends] == ["2019-12-31", "2021-01-04", "2024-02-29"]
    assert any("inflation" in note for note in plan.understanding.notes)


def test_a_new_threshold_changes_the_vote_without_a_fit(tmp_path):
    study = tmp_path / "pair.toml"
    study.write_text(
        """
        search = "grid"
        data = { source = "planted", bars = 1000 }
        task = { name = "market", actions = "shares" }
        learner = { name = "agent" }
        params = { algorithm = "a2c", width = 8, steps = 4000 }
        space = { learning_rate = [0.01, 0.02] }
        budget = { quick = { repeats = 1 } }
        report = { sections = ["vote"] }
        """,
        encoding="utf-8",
    )
    scores, seconds = [], []
    for threshold in (0, 2):
        settings = {"task.vote_threshold": threshold}
        results = lab.run(study, set=settings, out=tmp_path / "out", jobs=1, report=False, quiet=True)
        scores.append(results.tables["votes"].set_index("Voter").at["Thresholded", "Test (bagged)"])
        seconds.append(list(results.trials["seconds"]))
    assert scores[0] != 0 == scores[1]  # two agents can never lead by more than two
    assert seconds[0] == seconds[1]
