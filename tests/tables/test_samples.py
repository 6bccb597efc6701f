import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from lab.core.study import Study
from lab.core.task import Split
from lab.errors import InputError
from lab.tables.splits import EVAL, FIT, STOP, group_roles, random_roles, time_roles
from lab.tables.task import TableTask
from tests.support import churn

TABLE = churn(3000).assign(
    shop=np.random.default_rng(1).integers(0, 300, 3000), marker=np.random.default_rng(2).random(3000)
)


def task(time="signup_date", group=None, table=TABLE, **options):
    data = {"files": [table], "target": "churned", "time": time, "group": group}
    data["new_groups"] = group is not None
    data["drop"] = [] if time else ["signup_date"]
    study = {"name": "s", "data": data, "task": {"name": "table"} | options, "learner": {"name": "lightgbm"}}
    return TableTask(Study.parse(study))


def parts(sample, split=Split(0, 7)):  # noqa: B008
    """The table's rows in each part, found by a column that no two rows share."""
    inputs = sample.inputs(split)
    column = [item.name for item in inputs.columns].index("marker")
    features = {"fit": inputs.x_fit, "stop": inputs.x_stop, **sample.features(split)}
    return {part: TABLE.reset_index().set_index("marker").loc[x[:, column]] for part, x in features.items()}


def apart(found, column):
    sets = [set(rows[column]) for rows in found.values()]
    return sum(map(len, sets)) == len(set.union(*sets))


@given(st.integers(5, 300), st.integers(0, 99))
def test_a_split_is_80_10_10(tens, seed):
    assert np.bincount(random_roles(10 * tens, np.random.default_rng(seed))).tolist() == [
        8 * tens,
        tens,
        tens,
    ]


@given(st.integers(0, 99))
def test_a_stratified_split_shares_out_a_rare_class(seed):
    labels = np.arange(1000) < 30
    assert np.bincount(random_roles(1000, np.random.default_rng(seed), labels)[labels]).tolist() == [24, 3, 3]


@given(st.integers(0, 99), st.booleans())
def test_a_group_has_one_role(seed, stratified):
    rng = np.random.default_rng(seed)
    group = np.unique(rng.integers(0, 40, 500), return_inverse=True)[1]
    roles = group_roles(group, rng, rng.random(500) if stratified else None)
    assert len(set(zip(group, roles, strict=True))) == group.max() + 1
    assert set(roles) == {FIT, STOP, EVAL}


@given(st.integers(0, 99), st.integers(0, 12))
def test_a_split_in_time_fits_on_the_past(seed, repeat):
    time = np.random.default_rng(seed).integers(0, 60, 400)
    roles = time_roles(time, repeat)
    assert time[roles == FIT].max() < time[roles == STOP].min()
    assert time[roles == STOP].max() < time[roles == EVAL].min()


@pytest.mark.parametrize("split", ["random", "stratified", "time"])
def test_no_row_stands_in_two_parts_and_pools_name_their_rows(split):
    sample = task(split=split).sample(1000, 0)
    found = parts(sample)
    assert apart(found, "index")
    for part, pool in sample.pools(Split(0, 7)).items():
        assert pool.row.tolist() == found[part]["index"].tolist()
        assert pool.labels.tolist() == (found[part]["churned"] == "yes").tolist()


def test_the_kind_of_split_changes_the_eval_rows():
    rows = {
        tuple(task(split=split).sample(1000, 0).pools(Split(0, 7))["eval"].row)
        for split in ("random", "stratified", "time")
    }
    assert len(rows) == 3


def test_the_day_holdout_is_a_fifth_of_the_days_and_shares_none():
    found = parts(task().sample(1500, 0))
    held = set(found.pop("day_holdout")["signup_date"])
    del found["test"]
    others = set.union(*(set(rows["signup_date"]) for rows in found.values()))
    assert not held & others
    assert len(held) / len(held | others) == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize(
    ("time", "split"), [(None, "random"), ("signup_date", "stratified"), ("signup_date", "time")]
)
def test_a_group_stands_on_one_side_of_every_split(time, split):
    table = TABLE.assign(shop=TABLE["shop"] * 5 + TABLE.index % 5) if split == "time" else TABLE
    found = parts(task(time, "shop", table, split=split).sample(700, 0))
    found["holdouts"] = pd.concat([found.pop("row_holdout", None), found.pop("day_holdout")])
    assert apart({part: table.loc[rows["index"]] for part, rows in found.items()}, "shop")


def test_sizes_nest_and_draws_are_disjoint_until_they_cannot_be():
    made = task()

    def rows(size, draw):
        found = parts(made.sample(size, draw))
        return {row for part in ("fit", "stop", "eval") for row in found[part]["index"]}

    assert rows(300, 0) < rows(900, 0)
    assert not rows(900, 0) & rows(900, 1)
    assert not made.sample(900, 1).warnings
    assert "must overlap" in made.sample(900, 2).warnings[0]


def test_pools_are_capped():
    pools = task(holdout_rows=200, test_rows=150).sample(500, 0).pools(Split(0, 0))
    assert {part: pool.shape[0] for part, pool in pools.items()} == {
        "eval": 50,
        "row_holdout": 100,
        "day_holdout": 100,
        "test": 150,
    }


def test_the_default_size_leaves_a_holdout_and_a_larger_one_names_the_limit():
    made = task(time=None)
    assert made.default_size == 2160
    assert made.sample(2160, 0).pools(Split(0, 0))["row_holdout"].shape == (240, 1)
    with pytest.raises(InputError, match=r"largest size is 2400 .*airline.*synthetic"):
        made.sample(2401, 0)


def test_the_share_of_unseen_categories_is_reported():
    late = TABLE["signup_date"] >= "2024-12-01"
    made = task(table=TABLE.assign(region=TABLE["region"].mask(late, "abroad")))
    sample = made.sample(1000, 0)
    share = late[sample.pools(Split(0, 0))["test"].row].mean()
    assert f"{share:.2%} of test rows" in sample.notes[1]


def test_a_split_in_time_has_no_holdout_that_shares_days_with_its_fit_rows():
    found = parts(task(split="time").sample(1000, 0))
    assert "day_holdout" in found
    assert apart(found, "signup_date")


def test_a_class_too_rare_for_the_eval_rows_is_a_warning():
    made = task(table=TABLE.assign(churned=TABLE.index % 30 == 0))
    assert "left out of the eval score" in made.sample(600, 0).warnings[0]
    assert not made.sample(1900, 0).warnings


COPIED = pd.concat([TABLE[:1000]] * 3, ignore_index=True).assign(signup_date=TABLE.signup_date)


@pytest.mark.parametrize("time", [None, "signup_date"])
@pytest.mark.parametrize("split", ["random", "stratified"])
def test_copies_stay_on_one_side_of_every_random_split_and_in_one_unit(time, split):
    sample = task(time, table=COPIED, split=split).sample(1000, 0)
    for repeat in (Split(0, 7), Split(1, 8)):
        found = parts(sample, repeat)
        if time:  # the cut in time stays, and nothing is fitted or selected on either holdout
            del found["test"]
            assert apart({part: rows for part, rows in found.items() if part != "row_holdout"}, "index")
            del found["day_holdout"]
        assert apart(found, "index")
        for pool in sample.pools(repeat).values():
            assert (pd.Series(pool.unit).groupby(pool.row % 1000).nunique() == 1).all()


def test_a_split_in_time_uses_every_row_whatever_its_copies():
    sample = task(table=COPIED, split="time").sample(1000, 0)
    inputs, features = sample.inputs(Split(0, 7)), sample.features(Split(0, 7))
    assert len(inputs.y_fit) + len(inputs.y_stop) + len(features["eval"]) == 1000


def false_edge(seed, group_copies):
    """Whether a model with a good memory beats chance on noise in which half of the rows stand twice."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(400, 4)), columns=list("abcd")).assign(y=rng.integers(2, size=400))
    data = {"files": [pd.concat([frame, frame[:200]])], "target": "y", "group_copies": group_copies}
    study = {"name": "s", "data": data, "task": {"name": "table"}, "learner": {"name": "lightgbm"}}
    table = TableTask(Study.parse(study))
    sample, split = table.sample(table.default_size, 0), Split(0, seed)
    inputs, pool = sample.inputs(split), sample.pools(split)["test"]
    model = KNeighborsClassifier(5, weights="distance").fit(inputs.x_fit, inputs.y_fit)
    output = model.predict_proba(sample.features(split)["test"])[:, 1:]
    scores = pool.weighted(output, pool.draw_weights(400, rng))
    return np.quantile(scores, 0.025) > 0.5


def test_copies_give_noise_no_edge():
    assert sum(false_edge(seed, True) for seed in range(20)) <= 2
    assert sum(false_edge(seed, False) for seed in range(5)) >= 4
