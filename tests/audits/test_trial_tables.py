import numpy as np
import pandas as pd
import pytest

from lab.audits.trial_tables import read_trials
from lab.errors import InputError
from tests.data.files import write

PLAIN = pd.DataFrame({"depth": [2, 4, 8], "valid": [0.71, 0.74, 0.73], "holdout": [0.7, 0.69, 0.72]})
NAMES = {"eval_mean": "valid", "test_mean": "holdout"}


def test_optuna_trials_that_did_not_complete_are_counted_and_left_out(tmp_path):
    path = write(
        tmp_path,
        ",number,value,datetime_start,duration,params_lr,params_kind,user_attrs_auc,state\n"
        "0,0,0.8,2024-01-01 10:00:00,0 days 00:00:01,0.1,a,0.7,COMPLETE\n"
        "1,1,0.99,2024-01-01 10:00:01,0 days 00:00:01,0.2,b,0.9,PRUNED\n"
        "2,2,,2024-01-01 10:00:02,0 days 00:00:01,0.3,a,,FAIL\n"
        "3,3,0.85,2024-01-01 10:00:03,0 days 00:00:01,,b,0.75,COMPLETE\n"
        "4,4,inf,2024-01-01 10:00:04,0 days 00:00:01,0.4,b,0.75,COMPLETE\n",
    )
    table = read_trials([path], {"test_mean": "user_attrs_auc"})
    assert table.scores[["trial", "eval_mean", "test_mean"]].values.tolist() == [
        [0, 0.8, 0.7],
        [3, 0.85, 0.75],
    ]
    assert list(table.params) == ["lr", "kind"]
    assert table.left_out == {"pruned": 1, "fail": 1, "no eval score": 1}


def test_a_halving_search_is_judged_by_its_last_round():
    table = read_trials([PLAIN.assign(iter=[0, 1, 1], n_resources=[10, 30, 30])], NAMES)
    assert table.left_out == {"earlier halving round": 1}


def test_a_column_that_counts_rows_is_a_parameter_only_if_there_is_no_other():
    rows = pd.DataFrame({"k": range(1, 41), "valid": 0.7, "holdout": 0.6})
    assert list(read_trials([rows], NAMES).params) == ["k"]
    assert list(read_trials([rows.assign(depth=[2, 4] * 20)], NAMES).params) == ["depth"]


def test_mlflow_exports_with_and_without_prefixes():
    runs = {
        "run_id": list("abc"),
        "status": ["FINISHED", "KILLED", "FINISHED"],
        "params.depth": ["2", "4", "8"],
    }
    runs |= {"metrics.valid": PLAIN["valid"], "metrics.holdout": PLAIN["holdout"], "tags.mlflow.user": "x"}
    names = {role: f"metrics.{name}" for role, name in NAMES.items()}
    download = PLAIN.assign(
        **{"Start Time": "2024", "Run ID": list("abc"), "Name": list("xyz"), "Status": runs["status"]}
    )
    for table in (read_trials([pd.DataFrame(runs)], names), read_trials([download], NAMES)):
        assert table.params.to_dict("list") == {"depth": [2, 8]}
        assert table.scores["trial"].tolist() == [0, 2]
        assert table.left_out == {"killed": 1}


def test_a_spreadsheets_spelling_gives_the_same_table(tmp_path):
    text = "\ufeffMy search\n\nDepth;Valid;Holdout\n2;0,71;0,7\n;;\n4;0,74;0,69\n8;0,73;0,72\n"
    pd.testing.assert_frame_equal(
        read_trials([write(tmp_path, text)], NAMES).scores, read_trials([PLAIN], NAMES).scores
    )


def test_a_row_of_units_changes_neither_trial_numbers_nor_parameters(tmp_path):
    path = write(tmp_path, "number,depth,valid,holdout\nno.,levels,AUC,AUC\n5,2,0.71,0.7\n7,4,0.74,0.69\n")
    table = read_trials([path], NAMES)
    assert (table.scores["trial"].tolist(), table.params["depth"].tolist()) == ([5, 7], [2, 4])


def test_several_files_make_one_table_and_may_be_its_draws(tmp_path):
    first = write(tmp_path, PLAIN.to_csv(index=False), "a.csv")
    second = write(tmp_path, PLAIN.iloc[::-1, ::-1].rename(columns=str.upper).to_csv(index=False), "b.csv")
    table = read_trials([first, second], NAMES)
    assert table.scores["trial"].tolist() == list(range(6))
    assert table.params.to_dict("list") == {"depth": [2, 4, 8, 8, 4, 2]}
    draws = read_trials([first, second], NAMES | {"draw": "file"}).scores["draw"]
    assert draws.tolist() == ["a.csv"] * 3 + ["b.csv"] * 3
    with pytest.raises(InputError, match="given twice"):
        read_trials([first, first], NAMES)


def test_a_result_that_differs_between_draws_is_no_parameter():
    rows = pd.concat([PLAIN.assign(draw=1, trees=[10, 20, 30]), PLAIN.assign(draw=2, trees=[11, 19, 33])])
    assert list(read_trials([rows], NAMES).params) == ["depth"]


def test_draws_of_different_trials_keep_the_column_that_tells_them_apart():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.random((40, 3)), columns=["rate", "valid", "holdout"])
    rows = rows.assign(depth=[2, 4] * 20, draw=np.repeat([1, 2], 20))
    assert list(read_trials([rows], NAMES).params) == ["rate", "depth"]


def test_a_parameter_named_like_one_of_our_columns_keeps_its_values():
    frame, parameters = read_trials([PLAIN.assign(size=[5, 6, 7])], NAMES).frame()
    assert parameters == ["depth", "param_size"]
    assert frame["param_size"].tolist() == [5, 6, 7]
    assert frame["size"].isna().all()


def test_a_word_in_place_of_a_score_is_a_failed_row():
    assert read_trials([PLAIN.assign(valid=["0.71", "crashed", "0.73"])], NAMES).left_out == {
        "no eval score": 1
    }


@pytest.mark.parametrize(
    ("frame", "names", "message"),
    [
        (PLAIN, {"test_mean": "holdout"}, "with --eval COL.*valid, holdout"),
        (PLAIN, NAMES | {"test_mean": "holdot"}, "nearest is 'holdout'"),
        (PLAIN, NAMES | {"test_mean": "valid"}, "--eval and --test both name"),
        (PLAIN.assign(valid=["0.7", "0.7 (0.01)", "0.7"]), NAMES, "not a number"),
        (PLAIN.assign(valid=list("abc")), NAMES, "holds no numbers"),
        (PLAIN.assign(state="FAIL"), NAMES, r"No row is a finished trial.*fail: 3"),
        (PLAIN.assign(se=-1), NAMES | {"eval_se": "se"}, "cannot be --eval-se"),
        (PLAIN.assign(draw=[1, None, 2]), NAMES, "'draw' is empty"),
    ],
)
def test_bad_tables_get_a_message_that_names_the_cause(frame, names, message):
    with pytest.raises(InputError, match=message):
        read_trials([frame], names)


STARTS = pd.to_datetime(["2024-01-02 09:00", "2024-01-02 10:00", "2024-01-02 11:00"])


@pytest.mark.parametrize("rows", [[2, 1, 0], [1, 2, 0]], ids=["newest first", "by value"])
@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("number", [0, 1, 2]),
        ("fit_order", [1, 2, 3]),
        ("", [0, 1, 2]),
        ("start_time", STARTS.tz_localize("UTC")),
        ("Start Time", STARTS.strftime("%d/%m/%Y %H:%M")),
        ("Created", [1704186000123, 1704189600123, 1704193200123]),
    ],
)
def test_trials_come_in_the_order_in_which_they_ran(tmp_path, name, column, rows):
    listed = pd.concat([pd.DataFrame({name: column}), PLAIN], axis=1).iloc[rows]
    table = read_trials([write(tmp_path, listed.to_csv(index=False))], NAMES)
    assert table.scores[["trial", "eval_mean"]].values.tolist() == [[0, 0.71], [1, 0.74], [2, 0.73]]
    assert table.params.to_dict("list") == {"depth": [2, 4, 8]}
    assert table.in_order


def test_runs_that_share_a_stamp_keep_their_place_in_a_list_with_the_newest_first():
    table = read_trials([PLAIN.assign(start_time=STARTS[[0, 0, 1]])[::-1]], NAMES)
    assert table.params["depth"].tolist() == [2, 4, 8]


@pytest.mark.parametrize("starts", [["01/02/2024", "02/01/2024", "03/01/2024"], ["today", "lately", "once"]])
def test_start_times_that_give_no_one_order_leave_it_unknown(starts):
    assert not read_trials([PLAIN.assign(start_time=starts)], NAMES).in_order


def test_only_a_column_that_tells_all_trials_apart_names_them():
    named = read_trials([PLAIN.assign(Model=list("xyz"))], NAMES)
    assert (list(named.params), named.others["name"].tolist()) == (["depth"], list("xyz"))
    assert list(read_trials([PLAIN.assign(model=list("xxy"))], NAMES).params) == ["depth", "model"]


def test_other_scores_are_no_parameters_but_settings_with_their_words_are():
    scores = dict.fromkeys(["val_f1", "testF1", "train_loss", "val_bleu", "train_bleu"], (0.5, 0.6, 0.7))
    settings = {"loss": "hinge", "loss_weight": [0.1, 0.2, 0.3], "test_size": 0.2, "precision": [16, 32, 16]}
    assert list(read_trials([PLAIN.assign(**scores, **settings)], NAMES).params) == ["depth", *settings]


def test_an_index_that_was_saved_after_sorting_by_score_is_no_order(tmp_path):
    rows = pd.DataFrame({"valid": [0.7, 0.9, 0.6, 0.8], "holdout": [0.5, 0.7, 0.6, 0.4]}).sort_values("valid")
    assert read_trials([write(tmp_path, rows.to_csv())], NAMES).in_order
    assert not read_trials([write(tmp_path, rows.reset_index(drop=True).to_csv())], NAMES).in_order
