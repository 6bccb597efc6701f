import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from typer.testing import CliRunner

import lab
from lab.cli import app
from lab.report import page

TRIALS = pd.DataFrame(
    {
        "depth": [2, 4, 6, 8, 10, 12],
        "valid_auc": [0.71, 0.78, 0.73, 0.75, 0.70, np.nan],
        "holdout": [0.70, 0.69, 0.74, 0.72, 0.66, np.nan],
        "error": 0.01,
        "spread": 0.02,
    }
)
COLUMNS = {"eval": "valid_auc", "test": "holdout"}


@pytest.fixture
def audit(tmp_path, monkeypatch):
    """`lab.audit` without the drawing, which takes most of its time."""
    monkeypatch.setattr(page, "_draw", lambda plot, label, formats: dict.fromkeys(formats, b""))
    return lambda files, **options: lab.audit(files, **{"out": tmp_path / "out"} | options)


def picks(result):
    (sample,) = result.summary["samples"]
    return [sample[pick][side] for pick in ("selected", "best_on_test") for side in ("eval", "test")]


@pytest.mark.parametrize(
    ("name", "scores", "pearson", "spearman"),
    [
        ("10K-100", [0.7010, 0.6599, 0.6819, 0.6696], 0.239, 0.248),
        ("100K-100", [0.8146, 0.7459, 0.8146, 0.7459], 0.769, 0.754),
        ("100K-1000", [0.8215, 0.7441, 0.8072, 0.7459], 0.725, 0.738),
        ("1M-100", [0.9522, 0.8470, 0.9522, 0.8470], 0.982, 0.972),
    ],
)
def test_the_published_table_is_reproduced(audit, reference_data, name, scores, pearson, spearman):
    result = audit(reference_data / f"published-trials/res-{name}.csv", eval="auc_rs_avg", test="auc_test")
    (sample,) = result.summary["samples"]
    assert picks(result) == pytest.approx(scores, abs=5e-5)
    assert [sample["pearson"], sample["spearman"]] == pytest.approx([pearson, spearman], abs=5e-4)


def test_the_published_draws_agree(audit, reference_data):
    path = reference_data / "published-trials/res-100K-two-draws.csv"
    (pair,) = audit(path, eval="auc_rs_avg", test="auc_test_avg", draw="ktr").summary["draws"][0]["agreement"]
    assert pair["trials"] == 100
    assert pair["eval_pearson"] == pytest.approx(0.954, abs=5e-4)


def test_the_command_writes_a_whole_report_into_its_default_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("search.csv").write_text(TRIALS.to_csv(index=False, sep=";", decimal=","), encoding="utf-8")
    flags = "--eval valid_auc --test holdout --eval-se error --test-sd spread --set data.decimal=,"
    result = CliRunner().invoke(app, ["audit", "search.csv", *flags.split()])
    assert result.exit_code == 0
    assert "1 row left out (no eval score: 1)" in result.output
    out = Path("results/runs/audit-search")
    summary = json.loads((out / "summary.json").read_bytes())
    assert (summary["failed_rows"], summary["samples"][0]["regret"]) == (1, pytest.approx(0.05))
    trials = pd.read_csv(out / "trials.csv")
    assert list(trials)[:8] == "size draw trial depth eval_mean eval_se test_mean test_sd".split()  # noqa: SIM905
    assert trials.loc[0, ["eval_se", "test_sd"]].tolist() == [0.01, 0.02]
    assert "± 1 SE" in (out / "figures/test-against-eval.svg").read_text(encoding="utf-8")


def test_minimize_turns_every_comparison(audit):
    assert picks(audit(TRIALS, **COLUMNS)) == [0.78, 0.69, 0.73, 0.74]
    assert picks(audit(TRIALS, **COLUMNS, minimize=True)) == [0.70, 0.66, 0.70, 0.66]


def test_a_column_named_like_a_loss_needs_a_direction(audit):
    losses = {
        "files": TRIALS.rename(columns={"valid_auc": "val_rmse"}),
        "eval": "val_rmse",
        "test": "holdout",
    }
    with pytest.raises(lab.InputError, match="add minimize=True, or else minimize=False"):
        audit(**losses)
    assert picks(audit(**losses, minimize=True))[0] == 0.70
    assert picks(audit(**losses, minimize=False))[0] == 0.78


@pytest.mark.parametrize(
    ("eval", "sign", "test", "minimize", "message"),
    [
        ("val_auc", 1, "test_loss", True, "opposite directions"),
        ("value", -1, "test_rmse", None, "opposite directions"),
    ],
)
def test_a_direction_against_the_names_and_signs_is_refused(audit, eval, sign, test, minimize, message):
    table = pd.DataFrame({eval: sign * TRIALS["valid_auc"], test: TRIALS["holdout"]})
    with pytest.raises(lab.InputError, match=message):
        audit(table, eval=eval, test=test, minimize=minimize)


def test_a_winner_without_a_test_score_gets_a_warning(audit):
    assert "no test score" in " ".join(audit(TRIALS.fillna({"valid_auc": 0.9}), **COLUMNS).warnings)
    assert "no test score" not in " ".join(audit(TRIALS.fillna({"valid_auc": 0.5}), **COLUMNS).warnings)


def test_an_explicit_minimize_outranks_a_columns_name(audit):
    result = audit(TRIALS, **COLUMNS, minimize=True)
    assert picks(result)[0] == 0.70
    assert any("reads like a score to raise" in warning for warning in result.warnings)


def test_cv_results_select_what_scikit_learn_selects(audit):
    x, y = make_regression(60, 20, noise=30, random_state=0)
    grid = {"alpha": [0.01, 1, 10, 1000]}
    search = GridSearchCV(Ridge(), grid, scoring="neg_mean_absolute_error", cv=3).fit(x, y)
    losses = np.array([30.0, 29, 35, 90])
    selected = audit(search.cv_results_ | {"holdout": -losses}, test="holdout").summary["samples"][0][
        "selected"
    ]
    assert (selected["trial"], selected["params"]) == (search.best_index_, search.best_params_)
    with pytest.raises(lab.InputError, match="opposite directions"):
        audit(search.cv_results_ | {"holdout": losses}, test="holdout")
    with pytest.raises(lab.InputError, match="Leave out minimize=True"):
        audit(search.cv_results_ | {"holdout": -losses}, test="holdout", minimize=True)


def test_a_studys_own_trials_audit_to_its_own_findings(audit, cheap_run, tmp_path):
    results = cheap_run(size="300,600", draws=2, metric="brier", out=tmp_path / "study")
    again = audit(results.trials, minimize=True).summary["samples"]
    for key in ("size", "draw", "selected", "regret", "pearson"):
        assert [sample[key] for sample in again] == [sample[key] for sample in results.summary["samples"]]
    with pytest.raises(lab.InputError, match="add minimize=True"):
        audit(results.trials)


def test_an_audit_never_replaces_the_file_that_it_reads(audit):
    path = audit(TRIALS, **COLUMNS).path.with_name("trials.csv")
    with pytest.raises(lab.InputError, match="which it reads"):
        audit(path)


def test_options_of_trials_are_refused_with_returns(audit):
    with pytest.raises(lab.InputError, match="minimize=True is for a table of trials"):
        audit(TRIALS, returns=True, minimize=True)


def test_one_trial_gives_nulls_and_their_reasons(tmp_path):
    result = lab.audit(TRIALS[:1], **COLUMNS, out=tmp_path)
    (sample,) = result.summary["samples"]
    assert (sample["pearson"], sample["regret"]) == (None, None)
    assert sample["reasons"]["pearson"] in result.path.read_text(encoding="utf-8")


def test_the_verdict_says_which_way_was_taken_as_better(audit):
    assert "higher is better" in audit(TRIALS, **COLUMNS).headline
    assert "lower is better" in audit(TRIALS, **COLUMNS, minimize=True).headline


def scored(eval, test="holdout", sign=1):
    table = pd.DataFrame({eval: sign * TRIALS["valid_auc"], test: sign * TRIALS["holdout"]})
    return {"files": table, "eval": eval, "test": test}


@pytest.mark.parametrize(
    "name", ["cv_score", "score_val", "valAUC", "val/acc", "metrics.f1", "mean_test_score"]
)
def test_a_name_that_says_higher_is_better_needs_no_direction(audit, name):
    assert picks(audit(**scored(name)))[0] == 0.78


@pytest.mark.parametrize(
    ("eval", "test", "sign"),
    [
        ("value", "user_attrs_test_score", 1),
        ("value", "test_accuracy", 1),
        ("valRMSE", "testRMSE", 1),
        ("cv", "holdout", 1),
        ("fid_score", "holdout", 1),
        ("cv_score", "test_mae", 1),
        ("1-auc", "holdout", 1),
        ("neg_auc", "holdout", -1),
        ("val_auc", "test_auc", -1),
    ],
)
def test_any_other_name_asks_for_the_direction(audit, eval, test, sign):
    with pytest.raises(lab.InputError, match="add minimize=True, or else minimize=False"):
        audit(**scored(eval, test, sign))
    low, high = sorted([sign * 0.70, sign * 0.78])
    assert picks(audit(**scored(eval, test, sign), minimize=True))[0] == low
    assert picks(audit(**scored(eval, test, sign), minimize=False))[0] == high


def test_the_command_takes_either_direction_and_drops_columns(audit, tmp_path):
    TRIALS.rename(columns={"valid_auc": "value"}).to_csv(tmp_path / "t.csv", index=False)
    for flag, trial in (("--minimize", 4), ("--maximize", 1)):
        words = ["audit", str(tmp_path / "t.csv"), "--test", "holdout", "--out", str(tmp_path / "out"), flag]
        assert CliRunner().invoke(app, [*words, "--drop", "error", "--drop", "spread"]).exit_code == 0
        selected = json.loads((tmp_path / "out/summary.json").read_bytes())["samples"][0]["selected"]
        assert (selected["trial"], list(selected["params"])) == (trial, ["depth"])


def test_our_own_ranks_say_that_higher_is_better(audit, tmp_path):
    first = audit(TRIALS, **COLUMNS)
    assert picks(audit(first.path.with_name("trials.csv"), out=tmp_path / "again")) == picks(first)


def test_overtuning_in_order_follows_the_run_and_not_the_rows(audit):
    # The incumbent's test score goes 0.5, 0.9, 0.8: it ends 0.1 below its best.
    run = pd.DataFrame({"number": range(4), "auc": [0.6, 0.7, 0.8, 0.65], "test": [0.5, 0.9, 0.8, 0.1]})

    def overtuning(table):
        return audit(table, eval="auc").summary["samples"][0]["overtuning_in_order"]

    by_value = run.sort_values("auc", ascending=False)
    assert overtuning(run) == overtuning(by_value) == pytest.approx(0.1)
    assert overtuning(by_value.drop(columns="number")) is None


def test_the_verdict_names_the_selected_trial(audit):
    result = audit(TRIALS.assign(model=list("uvwxyz")), **COLUMNS)
    assert result.summary["samples"][0]["selected"]["name"] == "v"
    assert "The winner is v (trial 1)" in " ".join(result.verdict)
