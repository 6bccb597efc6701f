import numpy as np
import pytest

import lab
from tests.support import churn


def test_a_test_period_of_one_class_is_refused(cheap_run):
    rows = churn()
    rows.loc[rows["signup_date"] > "2024-09-01", "churned"] = "no"
    with pytest.raises(lab.InputError, match="test period has one class only, 'no'"):
        cheap_run(data=rows)


def test_folds_test_a_rare_class_that_a_random_fifth_lacks(cheap_run):
    rows, options = churn(400).drop(columns="signup_date"), {"time": None, "trials": 1}
    fifth = cheap_run(data=rows, **options).outputs(0)["row"]
    rare = np.setdiff1d(rows.index, fifth)[:20]
    rows["churned"] = np.where(rows.index.isin(rare), "yes", "no")
    with pytest.raises(lab.InputError, match="one class only"):
        cheap_run(data=rows, **options)
    assert cheap_run(data=rows, folds=5, **options).outputs(0)["label"].sum() == 20
