import csv
import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lab.report import cells, tables
from lab.report.blocks import Table

AWKWARD = ["<script>", "=1+1", "a_b & 50%", "$x^$", "a|b", "*bold*", "_x_", "[a](b)", "\\input{x}", "`code`"]


def shown(frame, **options):
    return {column.title: column.cells for column in cells.columns(Table("t", "", frame, **options))}


def test_intervals_fold_into_their_estimate():
    frame = pd.DataFrame(
        {
            "AUC": [0.75, 0.5, 0.6, np.nan],
            "AUC low": [0.7, np.nan, 0.4, np.nan],
            "AUC high": [0.8, 1, np.nan, np.nan],
        }
    )
    assert shown(frame) == {
        "AUC": ["0.750 [0.700, 0.800]", "0.500 [at most 1.000]", "0.600 [at least 0.400]", cells.DASH]
    }


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([0.74591, 0.0002], ["0.7459", "0.0002"]),
        ([1.2345e-4, -2e-9], ["0.000123", "0.000000"]),
        ([35123.4, 2.0], ["35,123", "2"]),
        ([1.5e-12], ["1.500e-12"]),
        ([12000, 3], ["12,000", "3"]),
        ([True, False], ["yes", "no"]),
        ([[64, 64], "tanh"], ["[64, 64]", "tanh"]),
    ],
)
def test_numbers_keep_their_significant_digits_at_any_scale(values, texts):
    assert shown(pd.DataFrame({"x": values})) == {"x": texts}


def test_formats_and_shown_rows_change_the_table():
    frame = pd.DataFrame({"share": [0.1, 0.25, 0.5], "n": [1, 2, 3]})
    assert shown(frame, formats={"share": ".0%", "n": lambda n: "#" * n}, shown=[1, 2]) == {
        "share": ["25%", "50%"],
        "n": ["##", "###"],
    }


@given(
    st.text("ab1 _*`|\\<>&[]()$~!;#", min_size=1).map(str.split).map(" ".join).filter(bool)
    | st.sampled_from(AWKWARD)
)
def test_markdown_renders_any_text_as_that_text(text):
    written = tables.markdown(
        [cells.Column(text, [text], [""], False), cells.Column("n", ["1"], [""], True)], "Caption"
    )
    tokens = MarkdownIt("js-default", {"html": True}).parse(written)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert ["".join(child.content for child in children) for children in inline] == [
        "Caption",
        text,
        "n",
        text,
        "1",
    ]


def test_latex_holds_no_command_or_special_character_of_a_user():
    written = tables.latex([cells.Column("a_b & 50%", AWKWARD, [""] * len(AWKWARD), False)], "#1 $x^$", "t")
    assert r"a\_b \& 50\% \\" in written
    assert r"\caption{\#1 \$x\textasciicircum{}\$}" in written
    assert r"\textless{}script\textgreater{}" in written
    assert r"\textbackslash{}input\{x\}" in written
    assert "\n{}[a](b)" in written
    assert not re.search(r"(?<!\\)[&%$#_^~]", written.partition("\n")[2])


def test_csv_defuses_formulas_and_leaves_numbers_exact():
    texts = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "-0.5", "a,b", "x\ry", "<script>"]
    numbers = np.random.default_rng(0).normal(size=len(texts)) * 1e-4
    written = tables.csv(pd.DataFrame({"=name": texts, "score": numbers}), "synthetic data")
    header, *rows = csv.reader(io.StringIO(written, newline=""))
    assert header == ["'=name", "score", "data_label"]
    assert [row[0] for row in rows] == ["'" + text for text in texts[:6]] + texts[6:]
    assert [float(row[1]) for row in rows] == list(numbers)
    assert {row[2] for row in rows} == {"synthetic data"}
