"""The shipped studies, cut down to one small network, through the engine and their own sections."""

import tomllib
from pathlib import Path

import pytest
from matplotlib.figure import Figure

import lab
from lab.market.agents import learning_section as learning
from lab.market.agents import remedies_section as remedies
from lab.market.agents.params import effective
from lab.report.blocks import Paragraph, Plot, Table

SHIPPED = Path(__file__).parents[3] / "experiments" / "ppo-remedies.toml"
SMALL = {"data.source": "planted", "task.actions": "long_short", "width": 32, "layers": 1, "features": 8}


def run(study, folder, settings, **budget):
    return lab.run(study, set=SMALL | settings, out=folder, jobs=1, report=False, quiet=True, **budget)


def shown(module, results):
    """The section and its tables, with its figures drawn."""
    section = module.section(results.run, results.findings)
    for block in section.blocks:
        if isinstance(block, Plot):
            block.draw(Figure(layout="constrained"))
    return section, {block.name: block.frame for block in section.blocks if isinstance(block, Table)}


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_the_ppo_study_finds_a_planted_signal(tmp_path, algorithm):
    settings = {"algorithm": algorithm, "window": 1, "steps": 40_000}
    results = run("ppo", tmp_path, settings, trials=4, repeats=3)
    assert results.findings.main.beats_baseline
    section, tables = shown(learning, results)
    assert list(tables["signals"]["Fires"]) == ["no"] * 3
    assert tables["learning-checkpoints"]["Validation"].iloc[-1] > 20
    assert "No overfitting signal fires" in section.verdict[0]


def test_each_shipped_remedy_changes_one_setting_and_the_last_changes_all():
    study = tomllib.loads(SHIPPED.read_text(encoding="utf-8"))
    baseline, *alone, together = (study["named"][name] for name in study["named"] if "size-" not in name)
    assert (baseline, [len(remedy) for remedy in alone]) == ({}, [1] * 7)
    assert together == {name: value for remedy in alone for name, value in remedy.items()}
    assert len({repr(effective(study["params"] | named)) for named in study["named"].values()}) == len(
        study["named"]
    )


def test_more_data_narrows_the_gap_on_a_planted_signal(tmp_path):
    text = SHIPPED.read_text(encoding="utf-8")
    named = """[named]
        baseline = {}
        more-data = { fit_rows = 4000 }
        idle = { tau = 0.5 }
        size-8 = { width = 8 }
    """
    study = tmp_path / "few.toml"
    study.write_text(text[: text.index("[named]")] + named + text[text.index("[budget]") :], encoding="utf-8")
    settings = {"algorithm": "a2c", "fit_rows": 150, "learning_rate": 0.01}
    results = run(study, tmp_path / "out", settings, repeats=5)

    section, tables = shown(remedies, results)
    assert "What measurably raises the test score: more-data." in section.verdict
    highs = tables["remedies"].set_index("Remedy")["Change in gap high"]
    assert highs["more-data"] < highs["idle"] == 0
    assert any(
        isinstance(block, Paragraph) and block.text.endswith("change: idle.") for block in section.blocks
    )
    assert "model-size" in {block.name for block in section.blocks if isinstance(block, Plot)}
    last = tables["baseline-checkpoints"].iloc[-1]
    assert last["Test"] == pytest.approx(results.run.samples[0].folds[0].scores["test"][0].mean())
    assert last["Status"] != "normal"
