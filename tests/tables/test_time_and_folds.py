import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from lab.core.study import Study
from lab.core.task import Split
from lab.data.table import Column
from lab.errors import InputError
from lab.tables.moved import KS_BY_CHANCE, moved_columns
from lab.tables.task import TableTask
from tests.support import churn
from tests.tables.walks import walks

WALKS, SMALL = walks(stocks=8), churn(600)


def task(table=WALKS, study=(), split=None, **data):
    data = {"files": [table], "target": "up" if "up" in table else "churned"} | data
    document = {"name": "s", "data": data, "task": {"name": "table", "split": split}}
    return TableTask(Study.parse(document | {"learner": {"name": "lightgbm"}} | dict(study)))


def samples(made):
    return made.folds(made.default_size, 0)


def rows_of(sample, repeat=0, table=WALKS):
    """The table's rows in each part."""
    split = Split(repeat, repeat)
    inputs, at = sample.inputs(split), pd.Index(table["momentum_5"])
    rows = {"fit": at.get_indexer(inputs.x_fit[:, 0]), "stop": at.get_indexer(inputs.x_stop[:, 0])}
    rows |= {part: pool.row for part, pool in sample.pools(split).items()}
    return {part: table.iloc[chosen] for part, chosen in rows.items()}


def least_days_apart(parts):
    days = [np.unique(rows["date"].to_numpy().astype("M8[D]").astype(int)) for rows in parts.values()]
    return min(np.abs(a[:, None] - b).min() for at, a in enumerate(days) for b in days[:at])


@pytest.mark.parametrize(
    ("data", "least", "most"),
    [({}, 21, 60), ({"horizon": 3}, 4, 6), ({"horizon": 3, "gap": 9}, 10, 12), ({"gap": 50}, 51, 53)],
)
@pytest.mark.parametrize("split", [None, "time"])
def test_the_horizon_parts_all_rows_of_different_roles(data, least, most, split):
    sample = samples(task(time="date", split=split, **data))[0]
    for repeat in range(3):
        parts = rows_of(sample, repeat)
        assert parts.keys() == {"fit", "stop", "eval", "day_holdout", "test"}
        assert least <= least_days_apart(parts) <= most


def test_a_gap_in_plain_numbers_is_left_out_but_the_final_model_has_it():
    table = SMALL.assign(year=2000 + np.arange(600) // 60)
    sample = samples(task(table, {"model": 1}, time="year", test_start=2007, gap=1))[0]
    refits = [sample.inputs(Split(0, 0, rows)) for rows in ("train", "all")]
    assert [len(each.y_fit) + len(each.y_stop) for each in refits] == [360, 600]


def test_random_splits_on_request_keep_a_row_holdout_and_warn():
    made = task(time="date", split="random")
    parts = rows_of(samples(made)[0])
    assert least_days_apart({part: parts[part] for part in ("fit", "row_holdout")}) == 0
    assert least_days_apart({part: parts[part] for part in ("fit", "day_holdout", "test")}) > 21
    assert any("rewards memory" in warning for warning in made.understanding.warnings)


def test_rows_that_share_only_their_day_are_split_by_day():
    table = walks(stocks=20, days=200, ahead=1, shared=0.5)
    assert least_days_apart(rows_of(samples(task(table))[0], table=table)) == 1


def test_a_date_column_becomes_the_time_only_if_the_labels_depend_along_it():
    found, named = task(WALKS.astype({"date": str})), task(time="date")
    assert samples(found)[0].fingerprint == samples(named)[0].fingerprint
    assert "taken as the time column" in found.understanding.warnings[0]
    assert "test_blocks" in task(WALKS.assign(date=WALKS["date"].dt.strftime("%Y%m%d"))).understanding.facts
    assert "test_blocks" not in task(find_time=False).understanding.facts
    assert "test_blocks" not in task(SMALL).understanding.facts
    with pytest.raises(InputError, match=r"several date columns \('date', 'settled'\).*--time date"):
        task(WALKS.assign(settled=WALKS["date"] + pd.Timedelta(days=2)))


def test_known_groups_are_scored_later_unless_new_ones_are_asked_for():
    table = walks(stocks=50, days=300, ahead=1, shared=0.4)
    known = samples(task(table, time="date", group="ticker"))[0]
    assert len(rows_of(known, table=table)["test"]) == len(table) // 5
    assert "blocks" in known.pools(Split(0, 0))["test"].unit_name
    new = rows_of(samples(task(table, time="date", group="ticker", new_groups=True))[0], table=table)
    names = [set(new[part]["ticker"]) for part in ("fit", "stop", "eval", "test")]
    assert sum(map(len, names)) == len(set.union(*names))
    assert least_days_apart(new) >= 1


def test_under_five_horizons_amount_to_no_units():
    assert samples(task(time="date", horizon=50))[0].pools(Split(0, 0))["test"].independent_units == 0


@pytest.mark.parametrize("group", [None, "shop"])
def test_random_folds_test_every_row_once(group):
    table = SMALL.assign(shop=np.arange(600) % 100)
    *folds, final = samples(task(table, {"folds": "auto", "model": 1}, group=group))
    pools = [fold.pools(Split(0, 0))["test"] for fold in folds]
    assert sorted(np.concatenate([pool.row for pool in pools])) == list(range(600))
    assert [fold.size for fold in folds] == [480] * 5
    assert (final.final, final.size, list(final.pools(Split(0, 0)))) == (True, 600, ["eval"])
    everything = final.inputs(Split(0, 0, "all"))
    assert len(everything.y_fit) + len(everything.y_stop) == 600
    for fold, pool in zip(folds, pools, strict=True):
        trained = np.concatenate([fold.pools(Split(repeat, 0))["eval"].row for repeat in range(10)])
        assert sorted([*trained, *pool.row]) == list(range(600))  # ten repeats evaluate each row once
        assert not group or not set(trained % 100) & set(pool.row % 100)
    assert group or np.ptp([pool.labels.sum() for pool in pools]) <= 2


def test_repeats_rotate_and_are_dealt_anew_after_ten():
    sample = samples(task(SMALL))[0]
    evals = [sample.features(Split(repeat, repeat))["eval"] for repeat in (0, 1, 10)]
    assert np.array_equal(sample.inputs(Split(0, 0)).x_stop, evals[1])
    assert not np.array_equal(evals[0], evals[2])


def test_folds_walk_forward_with_one_numbering_of_blocks():
    made = task(study={"folds": "auto"}, time="date")
    folds = samples(made)[:-1]
    parts = [rows_of(fold) for fold in folds]
    for each in parts:
        assert least_days_apart(each) > 21
        assert all(rows["date"].max() < each["test"]["date"].min() for rows in list(each.values())[:-1])
    tested = pd.concat([each["test"] for each in parts])
    assert tested.index.tolist() == list(range(len(WALKS) // 2, len(WALKS)))
    unit = np.concatenate([fold.pools(Split(0, 0))["test"].unit for fold in folds]).astype(int)
    assert (np.diff(unit) >= 0).all()
    facts = made.understanding.facts
    assert facts["walk_forward"]
    assert facts["test_blocks"] == tested["date"].groupby(unit).min().dt.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(
    ("study", "data"), [({"size": 200}, {}), ({}, {"test_start": "2024-10-01"}), ({}, {"test_share": 0.3})]
)
def test_one_test_period_on_request_ends_automatic_folds_and_contradicts_explicit_ones(study, data):
    assert len(samples(task(SMALL, study | {"folds": "auto"}, time="signup_date", **data))) == 1
    with pytest.raises(InputError, match="--folds 3 tests on periods of its own"):
        task(SMALL, study | {"folds": 3}, time="signup_date", **data)


def test_a_large_table_keeps_one_fold():
    assert len(samples(task(churn(6000), {"folds": "auto"}, time="signup_date"))) == 1


def test_more_repeats_of_a_study_in_folds_only_add_cells(cheap_run, fits):
    options = {"data": SMALL, "time": None, "folds": 3, "trials": 2}
    cheap_run(**options, repeats=1)
    assert len(fits) == 4 * 2
    cheap_run(**options, repeats=2)
    assert len(fits) == 4 * 2 * 2


def test_the_outputs_behind_the_pooled_scores_can_be_had(cheap_run):
    results = cheap_run(time=None, folds=3, trials=4, repeats=2, set={"model": 2})
    for name in ("selected", "model"):
        rows = results.outputs(name)
        assert sorted(rows["row"]) == list(range(1500))
        score = roc_auc_score(rows["label"], rows["output"])
        assert results.summary["samples"][0][name]["test"] == pytest.approx(score)


def test_the_labels_of_two_periods_are_compared_only_where_there_are_two():
    share = (SMALL["churned"] == "yes").mean()
    one, several = (" ".join(task(SMALL, {"folds": count}).understanding.notes) for count in (1, 3))
    assert f"{share:.1%} of the rows" in several and "% in the test period" not in several
    assert "% in the test period" in one


def test_moved_columns_are_ranked_by_their_distance_beyond_chance():
    rng = np.random.default_rng(0)
    train, test = (
        np.c_[rng.normal(size=(2000, 2)) + np.array([0, shift]), rng.random(2000) < share]
        for shift, share in ((0, 0.5), (1, 0.7))
    )
    first, second, *rest = moved_columns(
        (Column("still"), Column("up"), Column("c", ("a", "b"))), train, test
    )
    expected = ks_2samp(train[:, 1], test[:, 1]).statistic - KS_BY_CHANCE * np.sqrt(2 / 2000)
    assert (first["column"], first["distance"]) == ("up", pytest.approx(expected))
    assert (second["column"], second["distance"]) == ("c", pytest.approx(0.2, abs=0.04))
    assert all(each["distance"] < 0.03 for each in rest)


def test_no_eval_block_holds_one_class_only():
    table = WALKS.assign(up=WALKS["up"].mask(WALKS["date"].between("2019-10-01", "2020-06-01"), 1))
    sample = samples(task(table, time="date", horizon=30))[0]
    assert all(np.ptp(sample.pools(Split(repeat, 0))["eval"].labels) for repeat in range(10))
