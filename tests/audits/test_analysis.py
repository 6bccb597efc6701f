import pandas as pd
import pytest

from lab.audits.trials_analysis import analyse_trials
from lab.core.registry import METRICS
from lab.report.sections.draws import section
from lab.report.summary import summarise


def published(folder, name):
    table = pd.read_csv(folder / "published-trials" / f"res-{name}.csv")
    names = {"auc_rs_avg": "eval_mean", "auc_test": "test_mean", "auc_test_avg": "test_mean", "ktr": "draw"}
    return analyse_trials(table.rename(columns=names), list(table)[:7], METRICS["auc"], name)


def test_the_findings_are_the_published_row(reference_data):
    found = published(reference_data, "100K-1000").main
    scores = [side.value for pick in (found.selected, found.best_on_test) for side in (pick.eval, pick.test)]
    assert scores == pytest.approx([0.8215, 0.7441, 0.8072, 0.7459], abs=5e-5)
    assert [found.pearson.value, found.spearman.value] == pytest.approx([0.725, 0.738], abs=5e-4)


def test_published_overtuning_regret_and_agreement(reference_data):
    assert published(reference_data, "10K-100").main.overtuning_in_order.value == pytest.approx(
        0.00412, abs=5e-6
    )
    long = published(reference_data, "100K-1000").main
    assert [long.overtuning_in_order.value, long.regret.value] == pytest.approx([0, 0.00184], abs=5e-6)
    draws = published(reference_data, "100K-two-draws")
    assert draws.draws[0].agreement.eval_pearson.item() == pytest.approx(0.954, abs=5e-4)
    assert "0.954 on validation" in section(None, draws).verdict[1]


def test_an_audit_matches_draws_by_parameters_in_any_order():
    first = pd.DataFrame({"depth": [1, 2, 3, 4], "eval_mean": [4.0, 2, 1, 3], "test_mean": [5.0, 2, 3, 4]})
    table = pd.concat([first.assign(draw=1), first[::-1].assign(draw=2)])
    findings = analyse_trials(table, ["depth"], METRICS["rmse"], "audit")
    assert findings.draws[0].agreement.iloc[0][["test_pearson", "same_winner"]].tolist() == [
        pytest.approx(1),
        True,
    ]
    sample = summarise(findings)["samples"][0]
    assert (sample["selected"]["params"], sample["regret"], sample["beats_baseline"]) == (
        {"depth": 3},
        1,
        None,
    )
