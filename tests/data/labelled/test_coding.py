"""New rows through the training's coding."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.data.labelled.coding import Coding
from lab.data.labelled.new_rows import code_rows
from lab.data.read import ReadOptions, parse_numbers, read_table
from lab.data.sources import TableData, load_table
from lab.errors import InputError

NAN = np.nan


def trained(source, **settings):
    table = load_table(TableData.parse({"files": source, "target": "y"} | settings, "data"), seed=0)
    return table, Coding.model_validate(json.loads(Coding.of(table).model_dump_json()))


def rows(**columns):
    rng = np.random.default_rng(0)
    made = {name: rng.choice(values, 200) for name, values in columns.items()}
    return pd.DataFrame(made | {"noise": rng.normal(size=200).round(2), "y": rng.integers(0, 2, 200)})


def saved(folder, text, name="new.csv"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    frame = rows(
        price=["1.234", "12,5", "2.500,75"],
        rate=["5%", "12,5%"],
        mass=["3 kg", "4,5 kg"],
        day=["03/04/2024", "25/04/2024"],
        town=["Köln", "Bonn", "NA", ""],
        zip=["01067", "50667"],
        heat=["-200,0", "17,5", "21,5"],
    )
    path = tmp_path_factory.mktemp("german") / "train.csv"
    frame.to_csv(path, sep=";", decimal=",", index=False)
    return path, *trained(path, keep="day", categorical="zip", missing="-200")


HEAD = "price;rate;mass;day;town;zip;heat;noise\n"
ROW = [1234, 0.05, 3, 19816, 1, 0, NAN, 1]  # 3 April 2024 is day 19,816


def test_the_training_file_gives_the_training_rows(german):
    path, table, coding = german
    x = code_rows(coding, path, {}).x
    for period in (table.train, table.test):
        np.testing.assert_array_equal(x[period.row], period.x)


@given(st.lists(st.integers(0, 199), min_size=1, max_size=3))
def test_a_row_is_coded_alike_in_any_company(german, chosen):
    path, table, coding = german
    x = np.empty((200, len(coding.columns)))
    x[table.train.row], x[table.test.row] = table.train.x, table.test.x
    frame = pd.read_csv(path, sep=";", dtype=str, keep_default_na=False)
    np.testing.assert_array_equal(code_rows(coding, frame.iloc[chosen], {}).x, x[chosen])


@pytest.mark.parametrize(
    "text",
    [
        HEAD + "1.234;5%;3 kg;03/04/2024;Köln;01067;-200;1\n",
        "NOISE,Extra,Heat,Zip,Town,Day,Mass,Rate,Price\n1.0,x,-200.0,1067,KÖLN ,2024-04-03,3,5%,1234.0\n",
        "Export\n\n" + HEAD.replace(";", "\t") + "1234\t5%\t3 kg\t3.4.2024\tköln\t01067\t\t1\n",
    ],
)
def test_one_row_is_read_as_the_training_was(german, tmp_path, text):
    np.testing.assert_array_equal(code_rows(german[2], saved(tmp_path, text), {}).x, [ROW])


def test_empty_columns_and_unseen_categories(german, tmp_path):
    found = code_rows(german[2], saved(tmp_path, HEAD + ";;;;Ulm;;;1\n;;;;NA;;;2\n"), {})
    np.testing.assert_array_equal(found.x[:, 4], [-1, 2])
    assert np.isnan(found.x[:, [0, 1, 2, 3, 5, 6]]).all()
    assert "'town' has them in 1 of 2 rows" in found.warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD.replace("mass", "size") + "1;5%;3;;;;;1\n", "lacks a column that the model needs: 'mass'"),
        (HEAD + "1;5%;3;;;;;1\ndear;5%;3;;;;;1\n", "'price', line 3 of new.csv, holds 'dear'"),
        (HEAD + "1;5;3;;;;;1\n", "with a percent sign"),
        (HEAD + "1;5%;3 lb;;;;;1\n", "holds '3 lb'"),
        (HEAD + "1;5%;3;;;;;1\n" * 3 + "1;5%\n1;5%;3;;;;;1\n", "Line 5 of new.csv has 2 cells"),
        (HEAD.replace(";", ",") + "1.234,5%,3,,,,,1\n", "may be a fraction or a whole number"),
    ],
)
def test_what_cannot_be_coded_is_a_stop(german, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        code_rows(german[2], saved(tmp_path, text), {})


def test_every_row_comes_out_with_its_identifier(tmp_path):
    _, coding = trained(rows(a=[1.5, 2.5]), missing="9")
    text = "id,a,noise\n007,1.5,1\n9,,\n\n,,\nz,2.5,9\n\n,,\n"
    found = code_rows(coding, saved(tmp_path, text), {}, ["ID"])
    assert found.ids["id"].astype(object).fillna("").tolist() == ["007", "9", "", "z"]
    np.testing.assert_array_equal(found.x, [[1.5, 1], [NAN, NAN], [NAN, NAN], [2.5, NAN]])
    assert "bare separators below the data (1)" in found.warnings[0]
    assert "the first is line 4" in found.warnings[1]
    frame = pd.DataFrame({"k": ["k", None, "Total"], "a": [1, NAN, 2], "noise": [1, NAN, 2]}, [5, 5, 1])
    np.testing.assert_array_equal(code_rows(coding, frame, {}).x[:, 0], [1, NAN, 2])


def test_truth_values_of_a_frame_are_read_from_a_file(tmp_path):
    _, coding = trained(rows(member=[True, False]))
    x = code_rows(coding, saved(tmp_path, "member,noise\nTrue,1\nFALSE,1\n,1\n"), {}).x
    np.testing.assert_array_equal(x[:, 0], [1, 0, NAN])


def test_a_file_without_a_header_cannot_shift_its_columns(tmp_path):
    rows(a=[1.5, 2.5], b=[3.5, 4.5])[["y", "a", "b", "noise"]].to_csv(
        tmp_path / "t.csv", header=False, index=False
    )
    _, coding = trained(tmp_path / "t.csv", target="column1", drop="column4")
    with pytest.raises(InputError, match="no header and 3 columns"):
        code_rows(coding, saved(tmp_path, "1.5,3.5,0.1\n2.5,4.5,0.2\n"), {})


def test_the_trainings_encoding_is_tried_where_a_file_needs_one(tmp_path):
    rows(town=["Köln", "Bonn"]).to_csv(tmp_path / "t.csv", encoding="cp1252", index=False)
    _, coding = trained(tmp_path / "t.csv", encoding="cp1252")
    for encoding in ("cp1252", "utf-8"):
        (tmp_path / "new.csv").write_bytes("town,noise\nKöln,1\n".encode(encoding))
        assert code_rows(coding, tmp_path / "new.csv", {}).x[0, 0] == 1


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([0, 1], (0, 1)),
        ([False, True], (False, True)),
        (["00", "01"], ("00", "01")),
        (["no", "yes"], ("no", "yes")),
    ],
)
def test_a_files_classes_have_the_type_that_their_spelling_shows(tmp_path, labels, classes):
    rows(a=[1.5, 2.5]).assign(y=labels * 100).to_csv(tmp_path / "t.csv", index=False)
    assert repr(trained(tmp_path / "t.csv")[1].classes) == repr(classes)


def test_a_missing_number_is_matched_by_its_value(tmp_path):
    path = saved(tmp_path, 'a,b\n-200.0,x\n-2e2,y\n"-200,000",z\n1.5,w\n')
    cells = read_table(path, ReadOptions(missing=["-200"])).frame["a"]
    np.testing.assert_array_equal(parse_numbers(cells), [NAN, NAN, -200_000, 1.5])
