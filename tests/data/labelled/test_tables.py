import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from lab.data.labelled.leaks import solo_scores
from lab.data.sources import TableData, load_table
from lab.data.table import Column, Period
from lab.errors import InputError

ROWS = 200
ZIP_CODES = tuple(f"{n}xx" for n in range(100, 115))
LATER = np.arange(ROWS) >= 160


def churn(**columns):
    """Four rows a day, so the latest fifth is the last 40."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(ROWS) // 4, "D"),
            "plan": rng.choice(["basic", "plus", "pro"], ROWS),
            "spend": rng.normal(1500, 900, ROWS).round(2),
            "churned": rng.choice(["yes", "no"], ROWS, p=[0.3, 0.7]),
        }
    )
    return frame.assign(**columns)


def load(files, seed=0, shuffled=False, **keys):
    data = TableData.parse({"files": files, "target": "churned", "time": "day"} | keys, "data")
    return load_table(data, seed=seed, rows=None, shuffled=shuffled)


def names(table):
    return [column.name for column in table.columns]


def said(table):
    return "\n".join(table.notes + table.warnings)


def cycle(*values):
    return np.resize(np.array(values, object), ROWS)


def assert_same(first, second):
    for field in ("x", "y", "time"):
        np.testing.assert_array_equal(getattr(first, field), getattr(second, field))


def test_a_frame_becomes_the_expected_arrays():
    frame = churn()
    table = load(frame)
    assert table.columns == (Column("plan", ("basic", "plus", "pro")), Column("spend"))
    assert table.test.row.tolist() == list(range(160, 200))
    for period in (table.train, table.test):
        rows = frame.iloc[period.row]
        assert period.x[:, 0].tolist() == rows["plan"].map({"basic": 0, "plus": 1, "pro": 2}).tolist()
        assert period.x[:, 1].tolist() == rows["spend"].tolist()
        assert period.y.tolist() == (rows["churned"] == "yes").tolist()
    assert "the positive one is 'yes'" in said(table)


def test_a_european_spreadsheet_gives_the_clean_result(tmp_path):
    frame = churn()
    text = frame.rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",", date_format="%d/%m/%Y")
    (tmp_path / "t.csv").write_text("Kunden;;;\n;;;\n" + text + ";;;\n", encoding="utf-8-sig")
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    clean = load(frame)
    for name in ("t.csv", "t.xlsx"):
        table = load(tmp_path / name)
        assert_same(table.train, clean.train)
        assert_same(table.test, clean.test)


def test_several_files_are_joined_by_column_name_and_named_in_messages(tmp_path):
    frame = churn()
    frame[:90].to_parquet(tmp_path / "a.parquet")
    frame[90:].iloc[:, ::-1].rename(columns=str.title).to_csv(tmp_path / "b.csv", index=False)
    files = [tmp_path / "a.parquet", tmp_path / "b.csv"]
    assert_same(load(files).train, load(frame).train)
    frame[90:].assign(spend=["lots", *frame["spend"][91:]]).to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match=r"line 2 of b.csv, holds 'lots'"):
        load(files)


def test_a_column_that_only_a_later_file_has_is_named_as_left_out():
    frame = churn()
    table = load([frame[:90], frame[90:].assign(bonus=1.5)])
    assert_same(table.train, load(frame).train)
    assert "Left out as missing from the first file: 'bonus'." in table.notes


@settings(max_examples=15)
@given(st.lists(st.integers(0, 30), min_size=ROWS, max_size=ROWS), st.floats(0.15, 0.5))
def test_one_time_never_stands_on_both_sides(weeks, share):
    table = load(churn(day=np.array(weeks) + np.arange(ROWS) % 20), test_share=share)
    assert table.train.time.max() < table.test.time.min()
    assert sorted([*table.train.row, *table.test.row]) == list(range(ROWS))


@pytest.mark.parametrize(
    ("keys", "train", "test"),
    [
        ({}, 160, 40),
        ({"test_share": 0.5}, 100, 100),
        ({"test_start": "2024-02-01"}, 124, 76),
    ],
)
def test_the_cut_follows_its_settings(keys, train, test):
    table = load(churn().iloc[::-1], **keys)
    assert (len(table.train.y), len(table.test.y)) == (train, test)


def test_a_start_date_is_local_and_several_zones_are_ordered_by_instant():
    days = pd.date_range("2024-01-01", periods=ROWS, tz="Europe/Berlin")
    for start, rows in (("2024-03-01", 60), ("2024-06-01", 152)):
        assert len(load(churn(day=days.astype(str)), test_start=start).train.y) == rows
    hours = pd.date_range("2024-01-01", periods=ROWS, freq="h", tz="UTC")
    stamps = [
        str(hour.tz_convert(zone)) for hour, zone in zip(hours, cycle("Asia/Tokyo", "UTC"), strict=True)
    ]
    assert load(churn(day=stamps)).test.row.tolist() == list(range(160, 200))


def test_a_time_of_plain_numbers_orders_the_rows():
    table = load(churn(day=2000 + np.arange(ROWS) // 20), test_start=2007)
    assert (table.train.time.max(), table.test.time.min()) == (2006, 2007)


def test_a_random_split_follows_the_seed_and_says_that_it_cannot_show_drift():
    first, again, other = (load(churn(), seed, time=None) for seed in (0, 0, 1))
    assert first.test.row.tolist() == again.test.row.tolist() != other.test.row.tolist()
    assert "cannot show drift" in first.warnings[0]
    assert names(first) == ["plan", "spend"]


@pytest.mark.parametrize("way", ["time", "random", "file"])
def test_no_group_stands_in_both_periods(way):
    frame = churn(customer=np.where(np.arange(ROWS) % 2, np.arange(ROWS) % 30, 100 + np.arange(ROWS) // 3))
    keys = {"time": {}, "random": {"time": None}, "file": {"test_file": frame[LATER]}}[way]
    keys["new_groups"] = True
    source = frame[~LATER] if way == "file" else frame
    table = load(source, group="customer", **keys)
    later = keys.get("test_file", frame)
    assert not set(source["customer"].iloc[table.train.row]) & set(later["customer"].iloc[table.test.row])
    assert "customer" not in names(table)
    if way != "random":
        assert f"left out {160 - len(table.train.y)} train rows and {40 - len(table.test.y)} test" in said(
            table
        )


def test_rows_without_a_label_or_a_time_are_counted_and_left_out():
    frame = churn()
    frame.loc[[3, 4], "churned"] = [None, "NA"]
    frame.loc[7, "day"] = pd.NaT
    frame.loc[9] = None
    table = load(frame)
    assert set(range(ROWS)) - {*table.train.row, *table.test.row} == {3, 4, 7, 9}
    assert "Left out 2 rows without a label.\nLeft out 1 row without a time." in said(table)


def test_the_test_period_cannot_shape_the_train_period():
    frame = churn(flat=1, rare="a", code=cycle("1", "2", "x"))
    changed = frame.copy()
    changed.loc[LATER, ["plan", "flat", "rare", "code"]] = ["gold", 2, "b", "1"]
    changed.loc[LATER, "churned"] = np.where(frame["churned"][LATER] == "yes", "NO", "Yes")
    first, second = load(frame), load(changed)
    assert first.columns[1:] == second.columns[1:]
    assert second.columns[0].categories == (*first.columns[0].categories, "gold")
    assert_same(first.train, second.train)
    assert (second.test.x[:, 0] == len(first.columns[0].categories)).all()
    assert (second.test.y == 1 - first.test.y).all()


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (("Y", "N"), ("y ", " n")),
        (("yes", "No "), ("Y", "N")),
        ((True, False), ("TRUE", "FALSE")),
        ((1, 0), ("1.0", "0.0")),
        ((1, -1), (1.0, -1.0)),
        ((2, 1), (2, 1)),
        (("+", "-"), ("+", "-")),
        (("fraud", "not fraud"), ("Fraud", "Not  fraud")),
        ((">50K", "<=50K"), (">50K.", "<=50K.")),
    ],
)
def test_any_two_valued_label_is_read_however_each_file_spells_it(train, test):
    frame = churn()
    truth = (frame["churned"] == "yes").to_numpy()
    earlier, later = (frame.assign(churned=[pair[not t] for t in truth]) for pair in (train, test))
    table = load(earlier[~LATER], test_file=later[LATER].rename(columns=str.upper))
    assert [*table.train.y, *table.test.y] == truth.tolist()


def test_the_positive_label_can_be_named_and_may_stand_against_several():
    assert (load(churn(), positive="NO").train.y == 1 - load(churn()).train.y).all()
    assert load(churn(churned=cycle("a", "b", "c", "d")), positive="c").train.y[:4].tolist() == [0, 0, 1, 0]


def test_a_label_of_many_numbers_is_a_regression_and_one_of_two_can_be():
    values = np.random.default_rng(1).normal(size=ROWS)
    table = load(churn(churned=values))
    assert (table.objective, table.train.y.tolist()) == ("regression", values[:160].tolist())
    assert load(churn(churned=cycle(3, 5)), objective="regression").train.y[:2].tolist() == [3, 5]
    assert "only 3 values" in load(churn(churned=cycle(1, 2.5, 3))).warnings[0]


@pytest.mark.parametrize(
    ("frame", "keys", "message"),
    [
        (churn(), {"target": "churn"}, "The nearest is 'churned'"),
        (churn(), {"drop": "spent"}, "The nearest is 'spend'"),
        (churn(), {"drop": "churned"}, "is the label"),
        (churn(), {"drop": "plan,spend"}, "No column is left"),
        (churn(), {"positive": "maybe"}, "Unknown data.positive"),
        (churn(), {"test_start": "2030-01-01"}, "leaves a period empty"),
        (churn(), {"test_start": "soon"}, "give a date"),
        (churn(), {"time": None, "gap": 3}, "need a time column"),
        (churn(), {"drift": 0.5}, "data.drift would do nothing"),
        (churn(), {"source": "flights"}, "run the study 'table'"),
        (churn(), {"test_file": churn().drop(columns="spend")}, "test file 'spend'"),
        (churn()[:40], {}, "Too few rows"),
        (churn(day="2024-01-01"), {}, "the same time"),
        (churn(churned="no"), {}, "one class only"),
        (churn(churned=np.where(LATER, "maybe", cycle("yes", "no"))), {}, "row 160.*holds 'maybe'"),
        (churn(churned=["yse", *cycle("yes", "no")[1:]]), {}, "3 values.*row 0.*holds 'yse'"),
        (churn(churned=[99, *cycle(0, 1)[1:]]), {}, "3 values.*holds '99'"),
        (churn(churned=cycle(1, 2, 3)), {"objective": "binary"}, "3 values"),
        (churn(churned=[np.inf, *range(199)]), {}, "holds 'inf'"),
        (churn(age=["old", *range(199)]), {}, "'age', row 0.*data.missing.*data.categorical"),
        (churn(age=[*cycle(1, 2)[1:], "old"]), {}, "'age', row 199"),
    ],
)
def test_bad_input_gets_one_message(frame, keys, message):
    with pytest.raises(InputError, match=message):
        load(frame, **keys)


def test_identifiers_dates_and_constants_are_named_and_left_out_unless_kept():
    rng = np.random.default_rng(2)
    odd = {
        "email": [f"{number}@example.org" for number in range(ROWS)],
        "line": np.arange(ROWS),
        "serial": rng.permutation(ROWS),
        "customerID": rng.integers(0, 60, ROWS),
        "born": (pd.Timestamp("1980-01-01") + pd.to_timedelta(rng.permutation(ROWS), "D")).astype(str),
    }
    frame = churn(
        **odd, flat="x", void=np.nan, income=rng.choice(10**6, ROWS, replace=False), paid=cycle(1, None)
    )
    table = load(frame)
    assert names(table) == ["plan", "spend", "income", "paid"]
    assert all(f"'{name}'" in said(table) for name in [*odd, "flat", "void"])
    assert "data.group=customerID" in table.warnings[0]
    kept = load(frame, keep=list(odd))
    assert set(odd) < set(names(kept))
    assert kept.train.x[:, names(kept).index("born")].min() >= 3652


def test_features_and_drop_choose_the_columns_and_categorical_their_type():
    frame = churn(zone=cycle(10, 20, 30))
    assert names(load(frame, features=["Zone", "plan"])) == ["plan", "zone"]
    assert names(load(frame, drop="PLAN")) == ["spend", "zone"]
    assert load(frame).columns[2].categories is None
    assert load(frame, categorical="zone").columns[2].categories == ("10", "20", "30")


@pytest.mark.parametrize(
    ("cells", "categories", "first"),
    [
        (("W", "NA", "NNE"), ("NNE", "W"), [1, np.nan, 0]),
        (("DE", "NA", "US"), ("DE", "NA", "US"), [0, 1, 2]),
        (("EMEA", "NA", ""), ("EMEA", "NA"), [0, 1, np.nan]),
        (("None", "Some", "null"), ("None", "Some"), [0, 1, np.nan]),
        (("Pro", "pro ", "basic", "Pro"), ("basic", "Pro"), [1, 1, 0]),
        (("1", "2", "3+"), ("1", "2", "3+"), [0, 1, 2]),
        ((" 36 months", "60 months", "NA", *["12 months"] * 30), None, [36, 60, np.nan]),
        ((*(f"{n}K" for n in range(1, 20)), "1.2M"), None, [1000, 2000, 3000]),
        (ZIP_CODES, ZIP_CODES, [0, 1, 2]),
        (("$1,200", " ", "inf"), None, [1200, np.nan, np.nan]),
    ],
)
def test_cells_are_coded_as_they_are_meant(cells, categories, first):
    table = load(churn(plan=cycle(*cells)))
    assert table.columns[0].categories == categories
    np.testing.assert_array_equal(table.train.x[:3, 0], first)


def test_letter_case_can_tell_categories_apart():
    assert load(churn(plan=cycle("a", "A", "b")), match_case=True).columns[0].categories == ("A", "a", "b")


@pytest.mark.parametrize(
    "leak",
    [
        lambda y, noise: y * 5 + noise / 10,
        lambda y, noise: np.where(y, noise, np.nan),
        lambda y, noise: np.where(y, noise / 100, np.sign(noise) + noise),
        lambda y, noise: np.where(y, np.where(noise > 0, "moved", "price"), "stayed"),
    ],
    ids=["shift", "missingness", "band", "category"],
)
def test_a_leak_stops_the_run_unless_it_is_dropped_or_kept(leak):
    frame = pd.concat([churn()] * 5)
    frame["refund"] = leak(frame["churned"] == "yes", np.random.default_rng(3).normal(size=len(frame)))
    frame["spend"] += np.arange(len(frame))
    with pytest.raises(InputError, match=r"'refund'.*--drop refund.*data.keep=refund"):
        load(frame)
    assert not load(frame, drop="refund").warnings
    assert "'refund' alone predicts" in load(frame, keep="refund").warnings[0]


def test_a_strong_column_is_a_warning_and_the_test_period_has_no_say():
    y = (churn()["churned"] == "yes").to_numpy()
    noise = np.random.default_rng(4).normal(size=ROWS)
    assert "'hint' alone predicts" in load(churn(hint=2.3 * y + noise)).warnings[0]
    assert not load(churn(hint=np.where(LATER, 100 * y, noise))).warnings


def test_a_regressions_label_on_another_scale_is_a_leak():
    price = np.random.default_rng(5).lognormal(0, 2, ROWS)
    with pytest.raises(InputError, match=r"'log_price'.*R-squared"):
        load(churn(churned=price, log_price=np.log(price)))


def test_solo_scores_agree_with_scikit_learn_and_memory_earns_nothing():
    rng = np.random.default_rng(6)
    x = np.column_stack([rng.normal(size=4000), rng.integers(2000, size=4000)])
    value = 2 * x[:, 0] + rng.normal(size=4000)
    columns = (Column("signal"), Column("code", tuple(map(str, range(2000)))))
    auc = solo_scores(columns, Period(x, (value > 0) * 1.0), "binary")[:, 0]
    assert auc == pytest.approx([roc_auc_score(value > 0, x[:, 0]), 0.5], abs=0.02)
    r_squared = solo_scores(columns, Period(x, value), "regression")[:, 0]
    assert r_squared[0] == pytest.approx(
        cross_val_score(LinearRegression(), x[:, :1], value).mean(), abs=0.005
    )
    assert r_squared[1] < 0


def test_copies_of_train_rows_in_the_test_period_are_a_warning_but_chance_copies_are_not():
    frame = churn().drop(columns="day")
    assert "100% of the test rows equal" in said(load(frame, time=None, test_file=frame[:60]))
    assert "test rows equal" not in said(load(churn(spend=cycle(1, 2))))


def test_a_test_file_that_is_not_later_is_a_warning():
    assert "no later than the train period" in said(load(churn()[::2], test_file=churn()[1::2]))


def test_the_control_permutes_the_labels_of_each_period_and_nothing_else():
    real, control = load(churn()), load(churn(), shuffled=True)
    for before, after in ((real.train, control.train), (real.test, control.test)):
        assert before.y.sum() == after.y.sum()
        assert before.y.tolist() != after.y.tolist()
        np.testing.assert_array_equal(before.x, after.x)
    assert control.label == "shuffled labels"


def test_none_is_a_class_among_words_and_missing_among_truth_values():
    graded = churn(churned=cycle("none", "mild", "severe", "none", "?"))
    assert load(graded).classes == ("mild", "none", "severe")
    assert load(graded, positive="severe").train.y.mean() == 0.25
    assert "Left out 50 rows" in said(load(churn(churned=cycle("True", "False", "False", "None"))))


def test_a_saved_index_is_no_feature_however_it_was_shuffled_or_filtered(tmp_path):
    frame = churn().set_axis(np.random.default_rng(0).integers(0, 5000, ROWS))
    frame.to_csv(tmp_path / "saved.csv")
    assert names(load(tmp_path / "saved.csv")) == ["plan", "spend"]
    assert "column1" in names(load(tmp_path / "saved.csv", keep="column1"))


def test_a_file_given_twice_is_refused(tmp_path):
    path = tmp_path / "rows.csv"
    churn().to_csv(path, index=False)
    for files, test_file in (([path, str(path)], None), ([path], path)):
        with pytest.raises(InputError, match="given twice"):
            load(files, test_file=test_file)
