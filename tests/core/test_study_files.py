import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from lab.api.request import Request
from lab.core.overrides import parse_assignment, spell
from lab.core.sizes import format_size, parse_size, parse_sizes
from lab.core.study import Budget, Study
from lab.core.study_files import read_study, shipped
from lab.errors import InputError
from lab.search.trials import make_trials


def study(**keys):
    return Study.parse({"name": "s", "task": {"name": "table"}, "learner": {"name": "lightgbm"}} | keys)


def drawn(count, **keys):
    return [trial.params for trial in make_trials(study(**keys), Budget(trials=count, repeats=1))]


@given(st.integers(1, 10**9))
def test_a_size_reads_back_from_its_spelling(size):
    assert parse_size(format_size(size)) == size


@pytest.mark.parametrize(
    ("text", "sizes"),
    [("100k, 10K", (10_000, 100_000)), ("1.5M", (1_500_000,)), ("200,500", (200, 500)), (5000, (5000,))],
)
def test_sizes_as_people_write_them(text, sizes):
    assert parse_sizes(text) == sizes


@pytest.mark.parametrize("text", ["100,000", "12,500", "0", "-5", "1.5", "ten", "", "10G"])
def test_what_is_not_a_size_is_refused(text):
    with pytest.raises(InputError):
        parse_sizes(text)


@pytest.mark.parametrize(
    ("keys", "nearest"),
    [
        ({"sead": 1}, "seed"),
        ({"budget": {"quick": {"trials": 2, "repeets": 2}}}, "repeats"),
        ({"space": {"x": {"low": 1, "hihg": 2}}}, "high"),
    ],
)
def test_an_unknown_key_is_refused_with_the_nearest(keys, nearest):
    with pytest.raises(InputError, match=f"nearest is '{nearest}'"):
        study(**keys)


@pytest.mark.parametrize(
    "dimension",
    [[], {"low": 2, "high": 1}, {"low": 0, "high": 1, "log": True}, {"choices": [1], "weights": [1, 2]}, 3],
)
def test_a_malformed_dimension_is_refused(dimension):
    with pytest.raises(InputError, match=r"space\.x"):
        study(space={"x": dimension})


def test_draws_follow_their_distributions():
    space = {
        "weighted": {"choices": ["a", "b", "c"], "weights": [4, 1, 0]},
        "whole": {"low": 1, "high": 4},
        "flat": {"low": 2.0, "high": 5.0},
        "log": {"low": 0.001, "high": 1, "log": True},
    }
    trials = drawn(2000, space=space)
    values = {name: np.array([trial[name] for trial in trials]) for name in space}
    assert set(values["weighted"]) == {"a", "b"}
    assert stats.binomtest(int((values["weighted"] == "a").sum()), 2000, 0.8).pvalue > 0.001
    assert set(values["whole"]) == {1, 2, 3, 4}
    assert stats.chisquare(np.bincount(values["whole"])[1:]).pvalue > 0.001
    assert stats.kstest(values["flat"], stats.uniform(2, 3).cdf).pvalue > 0.001
    assert stats.kstest(values["log"], stats.loguniform(0.001, 1).cdf).pvalue > 0.001


@given(st.integers(0, 1000), st.integers(1, 20))
def test_the_first_trials_of_a_long_study_are_the_short_study(seed, count):
    space = {"a": [1, 2, 3], "b": {"low": 1, "high": 50}}
    assert drawn(30, space=space, seed=seed)[:count] == drawn(count, space=space, seed=seed)


def test_a_small_space_gives_each_trial_once():
    assert sorted(trial["a"] for trial in drawn(20, space={"a": [1, 2, 3]})) == [1, 2, 3]


def test_a_grid_and_a_list_give_their_trials_in_order():
    grid = drawn(None, search="grid", space={"a": [5, 6], "b": {"low": 1, "high": 2}})
    assert [tuple(trial.values()) for trial in grid] == [(5, 1), (5, 2), (6, 1), (6, 2)]
    listed = drawn(None, search="list", params={"a": 1, "b": 1}, named={"base": {}, "wide": {"b": 2}})
    assert listed == [{"a": 1, "b": 1}, {"a": 1, "b": 2}]


@given(
    st.recursive(
        st.booleans() | st.integers(-99, 99) | st.floats(-1e9, 1e9) | st.text("ab 1.=[\"'é\\"),
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab ."), inner, max_size=2),
        max_leaves=4,
    )
)
def test_a_printed_setting_reads_back(value):
    assert parse_assignment(f"key={spell(value)}") == ("key", value)


def test_set_finds_the_section_of_a_short_name():
    changes = {"num_leaves": 31, "learning_rate": [0.2, 0.3], "test_rows": "5K", "max_bin": 63}
    resolved = Request("flights", set=changes).resolve()
    assert resolved.params == {"num_leaves": 31, "max_bin": 63}
    assert "num_leaves" not in resolved.space
    assert resolved.space["learning_rate"].choices == [0.2, 0.3]
    assert resolved.task["test_rows"] == "5K"


def test_data_paths_count_from_the_study_file(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('\ufeff[data]\nfiles = ["rows.csv"]\nstart = 2020-01-02\n', encoding="utf-8")
    assert read_study(path)["data"] == {"files": [str(tmp_path / "rows.csv")], "start": "2020-01-02"}


@pytest.mark.parametrize("name", shipped())
def test_the_full_budget_begins_with_the_quick_trials(name):
    resolved = Request(name).resolve()
    quick, full = (make_trials(resolved, budget) for budget in (resolved.budget.quick, resolved.budget.full))
    assert full[: len(quick)] == quick
    assert resolved.budget.full.repeats >= resolved.budget.quick.repeats


@pytest.mark.parametrize("choices", [range(1, 4), np.arange(1, 4), list(np.arange(1, 4))])
def test_choices_may_come_from_numpy_or_a_range(choices):
    values = [trial["a"] for trial in drawn(None, search="grid", space={"a": choices})]
    assert (values, {*map(type, values)}) == ([1, 2, 3], {int})


@pytest.mark.parametrize(("dimension", "advice"), [(object(), "low, high"), ([object()], "a choice is")])
def test_objects_in_a_space_are_refused(dimension, advice):
    with pytest.raises(InputError, match=advice):
        study(space={"x": dimension})


def test_drop_adds_to_a_single_dropped_name():
    assert Request("table", set={"drop": "age"}, drop=["plan"]).resolve().data["drop"] == ["age", "plan"]
