import lab
from lab.core.study import Study
from lab.core.study_files import find_study, read_study
from lab.market.forex.transformer.learner import TransformerLearner
from lab.search.trials import make_trials

STUDY = """
search = "grid"
data = { pairs = 1, bars = "72K", edge = 0.6 }
task = { name = "forex" }
learner = { name = "transformer" }
params = { width = 8, layers = 1, tokens = "100K", learning_rate = 0.01, checkpoints = 2 }
space = { fit_rows = [0.1, 1.0] }
budget = { quick = { repeats = 3 } }
"""


def run(folder, **options):
    (folder / "tiny.toml").write_text(STUDY, encoding="utf-8")
    return lab.run(folder / "tiny.toml", out=folder / "out", jobs=1, quiet=True, **options)


def test_a_study_finds_a_planted_edge_and_reports_its_trades_its_sweep_and_its_cap(tmp_path):
    (sample,) = run(tmp_path).summary["samples"]
    assert sample["beats_baseline"] is True
    assert (
        sample["trades"]["long"]["trades"] + sample["trades"]["short"]["trades"]
        == sample["trades"]["all"]["trades"]
    )
    assert sample["trades"]["all"]["loss"] < 0
    assert sample["scaling"]["growth_train_by_data"] > 0 > sample["scaling"]["growth_validation_by_data"]
    assert sample["scaling"]["growth_train_by_model"] is None
    assert "capped at 100,000 tokens" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    for name in ("scaling", "trades-by-hour"):
        for path in (f"figures/{name}.svg", f"tables/{name}.md"):
            assert "synthetic data" in (tmp_path / "out" / path).read_text(encoding="utf-8")


def test_the_same_study_finds_none_under_the_control(tmp_path):
    (sample,) = run(tmp_path, control="shuffled", trials=1, report=False).summary["samples"]
    assert sample["beats_baseline"] is False
    assert sample["scaling"] is None


def test_the_shipped_quick_budget_is_a_whole_sweep_and_every_trial_is_another_model():
    study, learner = Study.parse(read_study(find_study("forex-transformer"))), TransformerLearner({})
    quick = {
        (trial.params["width"], trial.params["fit_rows"]) for trial in make_trials(study, study.budget.quick)
    }
    assert len(quick) == len({width for width, _ in quick}) * len({rows for _, rows in quick}) == 9
    full = [str(learner.effective(trial.params)) for trial in make_trials(study, study.budget.full)]
    assert len(set(full)) == len(full) == 22
