import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from lab.tables import drift_section
from tests.support import churn


def test_the_stretches_show_when_the_labels_turned(cheap_run):
    data = churn(6000)
    data["signup_date"] = pd.Timestamp("2015-01-01") + pd.to_timedelta(np.arange(6000) // 2, unit="D")
    late = data.index >= 5500
    data.loc[late, "churned"] = data["churned"][late].map({"yes": "no", "no": "yes"})
    data.loc[late, "age"] += 60
    results = cheap_run(data=data, trials=1)
    run, pool = results.run, results.findings.main.test.pool
    section = drift_section.section(run, results.findings)
    found = results.summary["drift"]
    first, *_, last = found["stretches"]
    assert first["score"]["low"] < found["holdout"]["value"] < first["score"]["high"]
    assert last["score"]["high"] < 0.5
    assert sum(each["rows"] for each in found["stretches"]) == len(pool.labels)
    outputs = [results.outputs(0, repeat=repeat) for repeat in range(2)]
    rows = (data["signup_date"].iloc[outputs[0]["row"]] >= last["start"]).to_numpy()
    twin = np.mean([roc_auc_score(frame["label"][rows], frame["output"][rows]) for frame in outputs])
    assert last["score"]["value"] == pytest.approx(twin)
    assert section.blocks[-1].frame["Column"].iloc[0] == found["moved"][0]["column"] == "age"

    run.understanding.facts.clear()
    section = drift_section.section(run, results.findings)
    assert (section.blocks, section.summary) == ([], {})


def test_a_short_test_period_has_two_stretches_that_say_why_they_lack_intervals(cheap_run):
    results = cheap_run(data=churn().query("signup_date < '2024-02-10'"), trials=1)
    found = results.summary["drift"]["stretches"]
    assert [each["score"]["low"] for each in found] == [None, None]
    assert "independent" in found[0]["score"]["reason"]
