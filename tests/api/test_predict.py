"""The model of a study: its folder, `results.model` and `lab predict`."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from typer.testing import CliRunner

import lab
from lab.cli import app
from lab.core.registry import TASKS
from lab.errors import InputError, LabError
from lab.report import folder
from tests.support import CheapLearner, CheapModel, churn

NEW = churn(40, seed=1).drop(columns="churned")
SMALL = {"trials": 2, "repeats": 1, "folds": 1, "jobs": 1, "report": False, "quiet": True}
TWO = {"model": 2}


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("target", ["churned", "monthly_spend", "plan"])
def test_python_the_command_a_copy_and_plain_lightgbm_agree(tmp_path, target):
    settings = TWO | {"references": [], "learner.max_rounds": 30}
    results = lab.run(data=churn(500), target=target, set=settings, out=tmp_path / "out", **SMALL)
    new = churn(40, seed=1).drop(columns=target).assign(region=["north", "moon"] * 20)
    new.iloc[:, ::-1].rename(columns=str.upper).to_csv(
        tmp_path / "new.csv", sep=";", decimal=",", index=False
    )
    with pytest.warns(UserWarning, match="does not know"):
        said = results.model.predict(new)
        scores = said[:, None] if target == "monthly_spend" else results.model.predict_proba(new)

    copy = shutil.copytree(tmp_path / "out" / "model", tmp_path / "copy")
    arguments = [tmp_path / "new.csv", "--id", "customer_id", "--out"]
    command("predict", tmp_path / "out", *arguments, tmp_path / "a.csv")
    if target == "churned":
        again = [sys.executable, "-m", "lab", "predict", copy, *arguments, tmp_path / "b.csv"]
        subprocess.run(again, check=True, capture_output=True)
    else:
        command("predict", copy, *arguments, tmp_path / "b.csv")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    written = pd.read_csv(tmp_path / "a.csv")
    assert written["CUSTOMER_ID"].tolist() == new["customer_id"].tolist()
    assert written["prediction"].tolist() == said.tolist()
    names = {"churned": ["probability"], "plan": ["p_basic", "p_plus", "p_pro"]}.get(target, ["prediction"])
    np.testing.assert_array_equal(written[names], scores[:, -len(names) :])

    saved = json.loads((copy / "model.json").read_text())
    x = np.column_stack(
        [
            pd.Index(each["categories"]).get_indexer(new[each["name"]])
            if each["categories"]
            else new[each["name"]]
            for each in saved["coding"]["columns"]
        ]
    )
    boosters = [
        lightgbm.Booster(model_file=copy / each["files"]["lightgbm.txt"]) for each in saved["members"]
    ]
    plain = np.mean([booster.predict(x) for booster in boosters], axis=0).reshape(len(x), -1)
    assert len(boosters) == 2
    np.testing.assert_allclose(written[names], plain, atol=1e-6)
    if target == "churned":
        assert saved["classes"] == results.model.classes_.tolist() == ["no", "yes"]
        assert (said == np.where(plain[:, 0] > 0.5, "yes", "no")).all()


def test_the_final_model_learns_a_category_that_begins_in_the_test_period(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"day": pd.date_range("2020", periods=600), "shop": rng.choice(["a", "b"], 600)})
    frame.loc[490::2, "shop"] = "new"
    frame["sales"] = 10 * (frame["shop"] == "new") + rng.normal(size=600)
    budget = {"trials": [{"alpha": 0.001}], "repeats": 1, "folds": 1, "jobs": 1, "report": False}
    results = lab.run("table-linear", data=frame, target="sales", time="day", out=tmp_path, **budget)
    assert results.outputs(0)["output"].max() < 1
    assert results.model.predict(pd.DataFrame({"shop": ["new", "a"]})) == pytest.approx([10, 0], abs=0.7)


def test_labels_keep_their_type_and_a_tuned_threshold_decides(cheap_run):
    data = churn().assign(churned=lambda rows: rows["churned"] == "yes")
    model = cheap_run(data=data, metric="f1", set=TWO).model
    said, chance = model.predict(data), model.predict_proba(data)[:, 1]
    assert said.dtype == bool
    assert (said == (chance > model.threshold)).all()
    assert (said != (chance > 0.5)).any()


def test_a_study_without_a_model_names_the_setting_and_the_run_that_has_one(cheap_run, tmp_path):
    first = cheap_run(set=TWO).model.predict_proba(NEW)[:, 1]
    with pytest.raises(InputError, match="'model': 1"):
        _ = cheap_run().model
    assert not contents(tmp_path / "out" / "model")
    with pytest.raises(InputError, match="Run 1 has a model"):
        lab.predict(tmp_path / "out", NEW)
    assert lab.predict(tmp_path / "out", NEW, run=1)["probability"].tolist() == first.tolist()


def test_a_killed_or_failed_refit_keeps_the_good_model_and_resumes(cheap_run, tmp_path, monkeypatch, fits):
    out, refit, calls = tmp_path / "out", CheapLearner.refit, []
    expected = cheap_run(set=TWO, seed=1, out=tmp_path / "whole").model.predict_proba(NEW)
    good = cheap_run(set=TWO).model.predict_proba(NEW)[:, 1]
    before = contents(out / "model")

    def breaking(error):
        def fit(self, inputs, *arguments):
            if len(inputs.y_fit) + len(inputs.y_stop) == 1500 and calls.append(1) is None and calls[1:]:
                raise error
            return refit(self, inputs, *arguments)

        return fit

    monkeypatch.setattr(CheapLearner, "refit", breaking(KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        cheap_run(set=TWO, seed=1)
    with pytest.warns(UserWarning, match="the model of run 1"):
        assert lab.predict(out, NEW)["probability"].tolist() == good.tolist()
    monkeypatch.setattr(CheapLearner, "refit", breaking(MemoryError))
    with pytest.raises(InputError, match="MemoryError"):
        _ = cheap_run(set=TWO, seed=1).model
    assert contents(out / "model") == before

    monkeypatch.setattr(CheapLearner, "refit", refit)
    fits.clear()
    np.testing.assert_array_equal(cheap_run(set=TWO, seed=1).model.predict_proba(NEW), expected)
    assert len(fits) == 1
    assert contents(out / "model") == contents(tmp_path / "whole" / "model")


def test_a_write_that_is_cut_short_leaves_the_earlier_model_whole(cheap_run, tmp_path, monkeypatch):
    good, replace = cheap_run(set=TWO).model.predict_proba(NEW)[:, 1], folder._replace

    def full_disk(path, content):
        if path.name == "model.json":
            raise OSError("No space left")
        replace(path, content)

    monkeypatch.setattr(folder, "_replace", full_disk)
    with pytest.raises(LabError, match="No space"):
        cheap_run(set=TWO, seed=1)
    assert lab.predict(tmp_path / "out" / "model", NEW)["probability"].tolist() == good.tolist()


def test_a_damaged_member_is_refused(cheap_run, tmp_path):
    cheap_run(set=TWO)
    next((tmp_path / "out" / "model").glob("*ridge.json")).write_text("{")
    with pytest.raises(InputError, match="damaged"):
        lab.predict(tmp_path / "out" / "model", NEW)


def test_a_users_files_in_the_model_folder_stay(cheap_run, tmp_path, fits):
    (mine := tmp_path / "out" / "model").mkdir(parents=True)
    (mine / "model.json").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        cheap_run(set=TWO)
    assert not fits
    (mine / "model.json").rename(mine / "notes.json")
    for settings in (TWO, {}):
        cheap_run(set=settings)
    assert contents(mine) == {"notes.json": b"mine"}


def test_the_output_replaces_nothing_but_earlier_predictions(cheap_run, tmp_path):
    out, new, other = tmp_path / "out", tmp_path / "new.csv", tmp_path / "other.csv"
    cheap_run(set=TWO)
    for path in (new, other):
        NEW.to_csv(path, index=False)
    (tmp_path / "link.csv").symlink_to(new)
    own = [out / name for name in ("store.sqlite", "trials.csv", "model/model.json", "tables/gap.csv")]
    for path in (new, tmp_path / "link.csv", other, out, tmp_path / "p.xlsx", *own):
        with pytest.raises(InputError):
            lab.predict(out, new, out=path)
    assert new.read_text() == other.read_text() == NEW.to_csv(index=False)
    for path, read in ((out / "p.csv", pd.read_csv), (tmp_path / "p.parquet", pd.read_parquet)):
        for ids in ((), "age"):
            frame = lab.predict(out, new, out=path, id=ids)
        np.testing.assert_allclose(read(path)["probability"], frame["probability"])


def test_formulas_stay_text(cheap_run, tmp_path):
    cheap_run(set=TWO)
    ids = ["=1+1", "-5", "@x", 'a,"b"', "007", "-"]
    lab.predict(tmp_path / "out", NEW.head(6).assign(**{"=k": ids}), id="=k", out=tmp_path / "p.csv")
    written = pd.read_csv(tmp_path / "p.csv", dtype=str)["'=k"]
    assert written.tolist() == ["'=1+1", "-5", "'@x", 'a,"b"', "007", "-"]


def test_a_model_that_cannot_be_saved_still_works_in_its_own_process(
    cheap_run, tmp_path, monkeypatch, capsys
):
    expected = cheap_run(set=TWO, out=tmp_path / "saved").model.predict_proba(NEW)

    def refuse(self):
        raise LabError("It holds a lambda.")

    monkeypatch.setattr(CheapModel, "save", refuse)
    results = cheap_run(set=TWO, quiet=False)
    assert "Warning: The model was not saved. It holds a lambda." in capsys.readouterr().out
    np.testing.assert_array_equal(results.model.predict_proba(NEW), expected)
    assert "The model was not saved. It holds a lambda." in results.summary["warnings"]
    with pytest.raises(InputError, match="lambda"):
        _ = lab.load(tmp_path / "out").model


def test_own_code_is_imported_only_when_named(tmp_path, monkeypatch):
    (tmp_path / "my_steps.py").write_text("def same(x):\n    return x\n")
    monkeypatch.syspath_prepend(tmp_path)
    pipeline = make_pipeline(FunctionTransformer(__import__("my_steps").same), LogisticRegression())
    results = lab.run(
        data=churn(400)[["age", "support_calls", "churned"]],
        target="churned",
        estimator=pipeline,
        space={"logisticregression__C": [0.1, 1.0]},
        set={"model": 1, "references": []},
        out=tmp_path / "out",
        **SMALL,
    )
    expected = results.model.predict_proba(NEW)
    del sys.modules["my_steps"]
    with pytest.raises(InputError, match=r"my_steps.*trust="):
        lab.predict(tmp_path / "out", NEW)
    assert lab.load(tmp_path / "out").verdict
    assert "my_steps" not in sys.modules
    trusted = lab.load(tmp_path / "out", trust="my_steps").model
    np.testing.assert_array_equal(trusted.predict_proba(NEW), expected)


@pytest.mark.parametrize("options", [{"race": True, "folds": 2}, {"race": True, "search": "tpe"}])
def test_the_cells_announced_are_those_fitted(cheap_run, fits, capsys, options):
    cheap_run(trials=8, repeats=4, set=TWO | {"references": ["untuned"]}, quiet=False, **options)
    cells, to_fit = re.search(r"(\d+) cells in .*: (\d+) to fit", capsys.readouterr().out).groups()
    assert int(cells) == int(to_fit) == len(fits)


def scores(run, findings):
    return findings.trials.set_index("trial")[["eval_mean"]]


def test_a_task_offers_tables_of_a_run(cheap_run, tmp_path, monkeypatch):
    monkeypatch.setattr(TASKS["table"], "tables", {"scores": f"{__name__}:scores"})
    results = cheap_run()
    results._write_tables()
    pd.testing.assert_frame_equal(
        pd.read_csv(Path(tmp_path, "out", "scores.csv"), index_col=0), results.scores
    )
    assert not hasattr(results, "positions")
