import bz2
import csv
import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lab.data.read import (
    ReadOptions,
    as_written,
    find_column,
    infer_numbers,
    options,
    parse_numbers,
    read_table,
)
from lab.errors import InputError
from tests.data.files import write

CLEAN = pd.DataFrame(
    {
        "name": ["#1", "'tis", "a, b", "Zoë", "e", "f"],
        "spend": [1.5, 20.25, -3.0, 1234.5, 0.125, 6.75],
        "calls": [0, 3, 2, 5, 1, 4],
        "churned": ["yes", "no", "no", "yes", "no", "yes"],
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
LINES = TEXT.splitlines(keepends=True)
SEMICOLONS = CLEAN.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")


def read(path, columns=None, **settings):
    given = ReadOptions.parse(settings, "data")
    found = read_table(path, given, columns)
    return infer_numbers(found.frame, as_written(given, found))


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name.replace("_", "."), text)
    return buffer.getvalue()


SAVED = {
    "clean": TEXT,
    "byte-order mark": "\ufeff" + TEXT,
    "byte-order mark before a title": "\ufeffReport\n" + TEXT,
    "windows line ends": TEXT.replace("\n", "\r\n"),
    "old mac line ends": TEXT.replace("\n", "\r"),
    "mixed line ends": TEXT.replace("\n", "\r\n", 3),
    "semicolons": SEMICOLONS,
    "semicolons under a title with a comma": "Churn, by month\n\n" + SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "tabs": CLEAN.to_csv(index=False, sep="\t", decimal=","),
    "pipes": CLEAN.to_csv(index=False, sep="|"),
    "all quoted": CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "write.csv2": SEMICOLONS.replace("name;spend;calls;churned", '"name";"spend";"calls";"churned"'),
    "quoted after a space": CLEAN.to_csv(index=False, sep=";", quoting=csv.QUOTE_ALL).replace(";", "; "),
    "title": "Churn report\n\n" + TEXT,
    "padded titles": "Churn report,,,\nExported,2024-01-05,,\n,,,\n" + TEXT,
    "blank rows": "\n" + "".join(LINES[:3]) + "\n,,,\n   \n" + "".join(LINES[3:]) + "\n\n",
    "comment": "".join(LINES[:3]) + "# checked\n" + "".join(LINES[3:]),
    "separator at each line's end": TEXT.replace("\n", ",\n"),
    "separator at the data's ends": LINES[0] + "".join(LINES[1:]).replace("\n", ",\n"),
    "separator at the header's end": TEXT.replace("\n", ",\n", 1),
    "repeated header": "".join(LINES[:3]) + LINES[0] + "".join(LINES[3:]),
    "totals": TEXT + "Total,1260.125,15,\n",
    "utf-16": TEXT.encode("utf-16"),
    "big-endian utf-16 with tabs": ("\ufeff" + CLEAN.to_csv(index=False, sep="\t")).encode("utf-16-be"),
    "footer": TEXT + "\n\nTotal amount: 1260\nSource: sales, 2024\n",
    "footer without a gap": TEXT + "Made by the sales desk\n",
    "padded footer below totals": TEXT + "Total,1260.125,15,\n,,,\nSource: sales,,,\n",
    "second table": TEXT + "\nBy year\n" + TEXT + "\nThe end\n",
    "narrower second table": TEXT + "\nyear,spend\n2023,7\n",
    "padded second table": TEXT + ",,,\nBy year,,,\n" + TEXT,
    "padded cells": CLEAN.to_csv(index=False, sep=";").replace(";", " ; "),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_table(tmp_path, way):
    assert read(write(tmp_path, SAVED[way])).to_dict("list") == CLEAN.to_dict("list")


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.csv.gz", lambda path: path.write_bytes(gzip.compress(TEXT.encode()))),
        ("T.CSV.BZ2", lambda path: path.write_bytes(bz2.compress(TEXT.encode()))),
        ("t.zip", lambda path: path.write_bytes(zipped(t_csv=TEXT, status_txt="gaps", _t_csv="fork"))),
        ("u.csv.gz", lambda path: path.write_bytes(gzip.compress(TEXT.encode("utf-16")))),
        ("t.parquet", lambda path: CLEAN.to_parquet(path)),
        ("t.xlsx", lambda path: CLEAN.to_excel(path, index=False, startrow=2, startcol=1)),
        ("[t]'s 1.csv", lambda path: path.write_bytes(TEXT.encode())),
    ],
)
def test_every_format_gives_the_same_table(tmp_path, name, save):
    save(tmp_path / name)
    assert read(tmp_path / name).to_dict("list") == CLEAN.to_dict("list")
    assert read(tmp_path / name, ["CALLS", " spend"]).to_dict("list") == CLEAN[["calls", "spend"]].to_dict(
        "list"
    )


@given(
    st.lists(st.lists(st.integers(-(10**6), 10**6), min_size=3, max_size=3), min_size=2, max_size=8),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")]),
    st.sampled_from(["", "Returns\n", "Returns, daily\n\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_table_of_fractions_survives_any_separator_and_title(tmp_path, rows, marks, title, quoting):
    frame = pd.DataFrame(rows, columns=["a", "b", "c"]) / 100
    text = title + frame.to_csv(index=False, sep=marks[0], decimal=marks[1], quoting=quoting)
    assert read(write(tmp_path, text)).to_dict("list") == frame.to_dict("list")


def test_a_list_in_a_cell_is_not_taken_for_columns(tmp_path):
    frame = read(write(tmp_path, "id,genres\n" + "1,Action|Comedy|Drama|War\n" * 5))
    assert frame["genres"].iloc[0] == "Action|Comedy|Drama|War"


def test_totals_are_left_out_though_their_first_column_is_not_asked_for(tmp_path):
    assert read(write(tmp_path, SAVED["totals"]), ["calls"])["calls"].sum() == 15


def test_a_file_without_a_header_keeps_its_first_row(tmp_path):
    frame = read(write(tmp_path, "20190101 170200;1.14598;NA\n20190101 170300;1.14607;0\n"))
    assert frame["column2"].tolist() == [1.14598, 1.14607]


@pytest.mark.parametrize("header", [",0,1", "0,1,2", "day,10,20"])
def test_a_header_of_numbers_is_a_header(tmp_path, header):
    frame = read(write(tmp_path, f"{header}\n2020-01-01,0.5,0.25\n2020-01-02,0.5,0.75\n"))
    assert (len(frame), list(frame)[1:]) == (2, header.split(",")[1:])


def test_the_three_header_rows_of_yfinance_become_one(tmp_path):
    columns = pd.MultiIndex.from_product([["Close", "High"], ["AAPL"]], names=["Price", "Ticker"])
    frame = pd.DataFrame([[1.5, 2], [2.5, 3]], pd.date_range("2020-01-01", periods=2, name="Date"), columns)
    for source in (frame, write(tmp_path, frame.to_csv())):
        assert list(read(source)) == ["Date", "Close", "High"]
        assert read(source)["Close"].tolist() == [1.5, 2.5]


def test_blank_and_repeated_headers_get_names_and_a_repeated_one_cannot_be_chosen(tmp_path):
    frame = read(write(tmp_path, "a,,a,b\n1,2,3,4\n5,6,7,8\n"))
    assert frame.iloc[0].to_dict() == {"a": 1, "column2": 2, "a (2)": 3, "b": 4}
    with pytest.raises(InputError, match="Two columns are named 'a'"):
        find_column(frame, "A")


def test_odd_column_names_stay_text(tmp_path):
    names = ["<script>", "=1+1", "a_b & 50%", "$x^$", "x'); DROP TABLE t; --", "*"]
    frame = pd.DataFrame(np.arange(18).reshape(3, 6), columns=names)
    assert read(write(tmp_path, frame.to_csv(index=False)), names).to_dict("list") == frame.to_dict("list")


def test_the_callers_frame_is_left_as_it_was():
    frame = pd.DataFrame({"a": [" x", None], 7: ["1", "2"]})
    before = frame.copy()
    assert read(frame)["7"].tolist() == [1, 2]
    pd.testing.assert_frame_equal(frame, before)


def test_messages_count_lines_as_an_editor_does(tmp_path):
    text = "Report\n\n" + TEXT.replace("Zoë,1234.5", "Zoë,lots").replace("'tis", "\n   \n'tis")
    line = text.splitlines().index("Zoë,lots,5,yes") + 1
    with pytest.raises(
        InputError, match=rf"Column 'spend', line {line} of t.csv, holds 'lots'.*data.missing"
    ):
        parse_numbers(read_table(write(tmp_path, text)).frame["spend"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "is empty"),
        ("t.csv", "\n \n", "is empty"),
        ("t.csv", LINES[0], "no rows of data"),
        ("t.csv", TEXT[:-8], "Line 7 of t.csv has 2 cells"),
        ("t.csv", TEXT + "g,1,5,2,no\n", "Line 8 of t.csv has 5 cells"),
        ("t.csv", TEXT.encode("utf-16-le"), "data.encoding"),
        ("t.csv", (TEXT.replace("ë", "e") + LINES[1] * 2000 + LINES[4]).encode("cp1252"), "data.encoding"),
        ("t.csv", bytes(range(256)) * 9, "not utf-8 text"),
        ("t.csv.gz", gzip.compress((TEXT + LINES[1] * 9000).encode())[:-20], "cut short"),
        ("t.csv.bz2", bz2.compress(TEXT.encode())[:-20], "cut short"),
        ("t.zip", zipped(t_csv=TEXT)[:-30], "cut short"),
        ("t.zip", zipped(a_csv=TEXT, b_csv=TEXT), "holds 2 files, a.csv, b.csv"),
        ("t.parquet", CLEAN.to_parquet()[:-30], "cannot be read"),
        ("t.csv", TEXT + "Zo", "Line 8 of t.csv has 1 cells"),
        ("t.csv", TEXT + "\nNorth\n" + LINES[1], "Line 9 of t.csv has 1 cells"),
        ("t.csv", "Report\n" + TEXT + "\nReport\n" + TEXT, "Line 10 of t.csv has 1 cells"),
        ("t.csv", TEXT + "g,1\n" + LINES[1] + "\nThe end\n", "Line 8 of t.csv has 2 cells"),
        ("t.csv", "low,red\nhigh,blue\nlow,blue\n", "'low' stands in line 3 too.*data.header"),
        ("t.arff", "@relation r\n@attribute a real\n@data\n1\n", "ARFF"),
        ("t.xlsx", TEXT, "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_bad_file_gets_one_message(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path, content, name))


def test_a_process_ends_after_an_error_early_in_a_long_archive(tmp_path):
    path = write(tmp_path, gzip.compress((TEXT + "1,2\n" + LINES[1] * 1_000_000).encode(), 1), "t.csv.gz")
    code = "import sys, lab.data.read as r; r.read_table(sys.argv[1])"
    ended = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, timeout=120)
    assert (ended.returncode, "Line 8 of t.csv.gz" in ended.stderr) == (1, True)


def test_a_missing_file_or_column_is_named(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read(tmp_path / "none.csv")
    with pytest.raises(InputError, match=r"'churn'\. The nearest is 'churned'"):
        read(write(tmp_path, TEXT), ["churn"])


@pytest.mark.parametrize(
    ("limit", "unit"),
    [("MAX_ROWS", "rows"), ("MAX_COLUMNS", "columns"), ("MAX_CELLS", "cells"), ("MAX_BYTES", "bytes")],
)
def test_every_limit_holds_for_every_format(tmp_path, monkeypatch, limit, unit):
    sources = [
        write(tmp_path, TEXT),
        write(tmp_path, zipped(t_csv=TEXT), "t.zip"),
        write(tmp_path, CLEAN.to_parquet(), "t.parquet"),
    ]
    monkeypatch.setattr(options, limit, 3)
    for source in sources:
        with pytest.raises(InputError, match=f"more than 3 {unit}"):
            read(source)


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    path = write(tmp_path, gzip.compress((TEXT + LINES[1] * 9000).encode()), "t.csv.gz")
    monkeypatch.setattr(options, "MAX_BYTES", 10 * path.stat().st_size)
    with pytest.raises(InputError, match="bytes unpacked"):
        read(path)


@pytest.mark.parametrize(
    ("content", "settings", "expected"),
    [
        ("a,b\në,1\n".encode("cp1252"), {"encoding": "cp1252"}, {"a": ["ë"], "b": [1]}),
        ("a\tb\në\t1\n".encode("utf-16-le"), {"encoding": "utf-16-le"}, {"a": ["ë"], "b": [1]}),
        ("a:b\n1:2\n", {"separator": ":"}, {"a": [1], "b": [2]}),
        ('  a   b\r\n 10 "x  y" \r\n  2\t z', {"separator": "space"}, {"a": [10, 2], "b": ["x  y", "z"]}),
        ("a;b\n1.234;2\n", {"decimal": ","}, {"a": [1234], "b": [2]}),
        ("a;b\n1.234;2\n", {"decimal": "."}, {"a": [1.234], "b": [2]}),
        ("2019,2020\n1,2\n", {"header": True}, {"2019": [1], "2020": [2]}),
        ("a,b\nc,d\n", {"header": False}, {"column1": ["a", "c"], "column2": ["b", "d"]}),
        ("x,y\na,b\nc,d\n", {"skip": 1}, {"a": ["c"], "b": ["d"]}),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", {"skip_ragged": True}, {"a": [1, 6, 8], "b": [2, 7, 9]}),
        ("a,b\n-999,-999\n1,2\n", {"missing": -999}, {"a": [1], "b": [2]}),
        ('a,b\n"x,1\ny",2\n', {"quotes": False}, {"a": ['"x', 'y"'], "b": [1, 2]}),
    ],
)
def test_every_option_changes_the_result(tmp_path, content, settings, expected):
    path = write(tmp_path, content)
    assert read(path, **settings).to_dict("list") == expected
    try:
        unset = read(path).to_dict("list")
    except InputError:
        unset = None
    assert unset != expected


def test_a_stray_quotation_mark_does_not_swallow_rows(tmp_path):
    path = write(tmp_path, 'a,b,c,d\n1,x,2,3\n1,"x,2,3\n1,y,2,3\n1,"z,2,3\n1,x,2,3\n')
    with pytest.raises(InputError, match=r"line 3.*data.quotes=false"):
        read(path)
    assert (len(read(path, quotes=False)), len(read(path, quotes=True))) == (5, 3)


def test_a_cover_sheet_is_passed_over_but_two_tables_need_a_choice(tmp_path):
    path = tmp_path / "t.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": []}).to_excel(book, sheet_name="cover", index=False)
        CLEAN.to_excel(book, sheet_name="all", index=False)
    assert len(read(path)) == 6
    with pd.ExcelWriter(path, mode="a") as book:
        CLEAN[:4].to_excel(book, sheet_name="2024", index=False)
    with pytest.raises(InputError, match=r"'all', '2024'.*data.sheet"):
        read(path)
    assert len(read(path, sheet=2024)) == 4


def test_what_is_left_out_below_the_header_is_noted(tmp_path):
    for way, note in [
        ("footer", "footer, from line 10"),
        ("second table", "further tables, from line 9"),
        ("repeated header", "repeat the header (1)"),
    ]:
        assert note in read_table(write(tmp_path, SAVED[way])).notes[0]


def test_a_sheet_ends_above_its_footer(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="all", index=False, startcol=1)
        book.sheets["all"]["B9"] = "Source: sales"
    assert read(tmp_path / "t.xlsx").to_dict("list") == CLEAN.to_dict("list")


def test_a_table_of_words_without_a_header_keeps_every_row(tmp_path):
    assert len(read(write(tmp_path, "low,red\nhigh,blue\nlow,red\n"), header=False)) == 3


@pytest.mark.parametrize("index", ["Date", None])
@pytest.mark.parametrize(
    ("levels", "labels", "names"),
    [
        ([["Low", "High"], ["A"]], ["Price", "Ticker"], ["Low", "High"]),
        ([[5], [20, 30]], ["fast", "slow"], ["slow=20", "slow=30"]),
        ([["Low", "High"], ["A", "B"]], None, ["Low A", "Low B", "High A", "High B"]),
        ([[1, 2], ["x"], [3, 4]], ["a", "b", "c"], ["a=1 c=3", "a=1 c=4", "a=2 c=3", "a=2 c=4"]),
    ],
)
def test_several_header_rows_name_the_columns_together(tmp_path, index, levels, labels, names):
    values = np.arange(20 * len(names)).reshape(20, -1) / 8
    dates = pd.date_range("2020-01-01", periods=20, name=index)
    frame = pd.DataFrame(values, dates, pd.MultiIndex.from_product(levels, names=labels))
    for source in (frame, write(tmp_path, frame.to_csv())):
        found = read(source).iloc[:, 1:]
        assert (list(found), found.to_numpy().tolist()) == (names, values.tolist())


def test_a_first_row_without_a_date_is_no_second_header(tmp_path):
    assert len(read(write(tmp_path, ",a,a\n,1,2\n2020-01-02,3,4\n2020-01-03,5,6\n"))) == 3


@pytest.mark.parametrize("kind", ["rows", "long text", "lists of long text"])
def test_a_small_parquet_file_that_would_fill_the_memory_is_refused(tmp_path, kind):
    text = pa.DictionaryArray.from_arrays(np.zeros(8_000, np.int32), ["x" * 2**20])
    cells = {
        "rows": pa.chunked_array([pa.nulls(10**6, pa.int8())] * 40),
        "long text": text,
        "lists of long text": pa.ListArray.from_arrays([0, len(text)], text),
    }[kind]
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"a": cells}), path, compression="zstd", store_schema=False, row_group_size=10**8)
    with pytest.raises(InputError, match="which is the limit"):
        read(path)


def test_a_stray_cell_at_the_end_of_a_sheet_is_refused(tmp_path):
    book = openpyxl.Workbook()
    for row in ([*CLEAN], *CLEAN.to_numpy().tolist()):
        book.active.append(row)
    book.active["Z1048576"].number_format = "0%"
    book.save(tmp_path / "t.xlsx")
    assert len(read(tmp_path / "t.xlsx")) == 6
    book.active["Z1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="column Z and row 1,048,576"):
        read(tmp_path / "t.xlsx")
