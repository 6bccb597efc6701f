"""Labels, weights, losses and thresholds, through whole studies."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import lab
from lab.core.task import FINAL_MODEL, MODEL, THRESHOLD
from lab.errors import InputError
from lab.tables.task import TableOptions

ROWS = 500
QUICK = {"model": 0, "references": [], "race": False, "folds": 1, "learner.max_rounds": 15}


def table(kind, rows=ROWS):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    noisy = frame.a + rng.normal(size=rows)
    labels = {
        "binary": np.where(noisy > 1, "churn", "stay"),
        "multiclass": np.array(["low", "mid", "high"])[np.digitize(noisy, [-0.6, 0.6])],
        "regression": rng.poisson(8 * np.exp(noisy / 2)),
    }
    return frame.assign(y=labels[kind], w=rng.exponential(size=rows))


def run(data, out, weighted=False, settings=None, **options):
    options = {"trials": 1, "repeats": 1, "jobs": 1, "report": False} | options
    given = {"weight": "w"} if weighted else {"drop": "w"}
    return lab.run("table", data=data, target="y", out=out, set=QUICK | (settings or {}), **given, **options)


def decided(function, **options):
    def score(y, output, **weight):
        said = output.argmax(axis=1) if output.ndim > 1 else output > 0.5
        return function(y, said, **options, **weight)

    return score


def with_options(function, **options):
    return lambda y, output, **weight: function(y, output, **options, **weight)


OF_CLASSES = {
    "auc": with_options(metrics.roc_auc_score, multi_class="ovr"),
    "logloss": metrics.log_loss,
    "brier": metrics.brier_score_loss,
    "accuracy": decided(metrics.accuracy_score),
    "balanced_accuracy": decided(metrics.balanced_accuracy_score),
    "f1_macro": decided(metrics.f1_score, average="macro"),
    "mcc": decided(metrics.matthews_corrcoef),
}
PEERS = {
    "binary": OF_CLASSES | {"pr_auc": metrics.average_precision_score, "f1": decided(metrics.f1_score)},
    "multiclass": OF_CLASSES,
    "regression": {
        "rmse": metrics.root_mean_squared_error,
        "mse": metrics.mean_squared_error,
        "r2": metrics.r2_score,
        "mae": metrics.mean_absolute_error,
        "poisson_deviance": metrics.mean_poisson_deviance,
        "pinball_0.9": with_options(metrics.mean_pinball_loss, alpha=0.9),
    },
}


@pytest.mark.filterwarnings("ignore:The y_prob")  # stored as float32, rows sum to 1 within 1e-7
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", PEERS)
def test_each_headline_is_scikit_learns_score_of_the_outputs(kind, weighted, tmp_path):
    data = table(kind)
    for name, peer in PEERS[kind].items():
        results = run(data, tmp_path, weighted, metric=name)
        rows = results.outputs(0)
        given = data.iloc[rows["row"]]
        y = {"binary": given.y == "churn", "multiclass": np.unique(given.y, return_inverse=True)[1]}
        output = rows.filter(like="output").to_numpy().squeeze()
        expected = peer(y.get(kind, given.y), output, sample_weight=given.w if weighted else None)
        assert results.findings.main.winner.test.value == pytest.approx(expected, rel=1e-6), name


def test_another_metric_with_the_same_loss_fits_nothing_and_another_loss_does(tmp_path):
    def seconds(kind, metric):
        return run(table(kind), tmp_path, metric=metric).cells["seconds"][0]

    assert seconds("binary", "auc") == seconds("binary", "logloss") == seconds("binary", "f1")
    assert seconds("regression", "rmse") == seconds("regression", "r2") != seconds("regression", "mae")


def test_the_threshold_comes_from_eval_rows_and_reaches_the_refits(tmp_path):
    data, settings = table("binary", 1500), {"model": 1}
    raw = run(data, tmp_path, settings=settings, metric="auc", repeats=2)
    tuned = run(data, tmp_path, settings=settings, metric="balanced_accuracy", repeats=2)
    fresh = run(data, tmp_path / "fresh", settings=settings, metric="balanced_accuracy", repeats=2)
    pd.testing.assert_frame_equal(*(each.cells[["eval", "test", THRESHOLD]] for each in (tuned, fresh)))
    for repeat, threshold in enumerate(tuned.cells[THRESHOLD]):
        rows = raw.outputs(0, "eval", repeat=repeat)
        best = max(metrics.balanced_accuracy_score(rows.label, rows.output > cut) for cut in rows.output[::3])
        assert metrics.balanced_accuracy_score(rows.label, rows.output > threshold) >= best
        for part in ("eval", "test"):
            rows = tuned.outputs(0, part, repeat=repeat)
            expected = metrics.balanced_accuracy_score(rows.label, rows.output > 0.5)
            assert tuned.cells[part][repeat] == pytest.approx(expected)
        assert np.array_equal(rows.output > 0.5, raw.outputs(0, repeat=repeat).output > threshold)
    for role in (MODEL, FINAL_MODEL):
        refit = tuned.run.samples[0].last_search.references[role].fits[0][0]
        assert refit.diagnostics[THRESHOLD] == pytest.approx(tuned.cells[THRESHOLD].mean())


@pytest.mark.parametrize(("bad", "says"), [(-1, "needs a weight"), (np.nan, "needs a weight"), ("x", "'x'")])
def test_a_bad_weight_stops(bad, says, tmp_path):
    data = table("binary").astype({"w": object})
    data.loc[7, "w"] = bad
    with pytest.raises(InputError, match=says):
        run(data, tmp_path, True)


def test_poisson_refuses_a_negative_label(tmp_path):
    with pytest.raises(InputError, match="labels of zero or more"):
        run(table("regression").eval("y = y - 1.5"), tmp_path, metric="poisson")


def test_a_few_whole_numbers_stop_until_a_setting_settles_them(tmp_path):
    data = table("multiclass")
    data["y"] = data.y.map({"low": 2, "mid": 9, "high": 10})
    with pytest.raises(InputError, match=r"3 whole numbers.*objective.*multiclass.*objective.*regression"):
        run(data, tmp_path)
    classes = run(data, tmp_path, settings={"objective": "multiclass"})
    assert classes.run.samples[0].folds[0].pool("test", 0, 0).classes == (2, 9, 10)
    amounts = run(data, tmp_path, settings={"objective": "regression"})
    assert amounts.run.understanding.metric.name == "rmse"
    for metric, width in (("mae", 1), ("accuracy", 3)):
        assert run(data, tmp_path, metric=metric).outputs(0).filter(like="output").shape[1] == width


@pytest.mark.parametrize(
    ("labels", "says"),
    [
        (np.arange(ROWS) % 26, "26 whole numbers"),
        ([f"c{row % 125}" for row in range(ROWS)], "the limit is 100"),
        (["cat", "dog", "eel", "cat"] * (ROWS // 4 - 1) + ["dgo"] * 4, "'dgo'"),
    ],
)
def test_doubtful_classes_stop(labels, says, tmp_path):
    with pytest.raises(InputError, match=says):
        run(table("binary").assign(y=labels), tmp_path)


def test_a_column_that_gives_the_class_away_stops(tmp_path):
    data = table("multiclass")
    with pytest.raises(InputError, match="'code' alone predicts"):
        run(data.assign(code=data.y.map({"low": 5, "mid": 1, "high": 3}) + data.b / 100), tmp_path)


def test_a_column_that_gives_one_class_away_is_a_warning(tmp_path):
    data = table("multiclass")
    results = run(data.assign(reason=np.where(data.y == "mid", data.b, np.nan)), tmp_path)
    assert any("tells one class" in text and "'reason'" in text for text in results.findings.warnings)


def test_classes_that_were_oversampled_stop(tmp_path):
    rng = np.random.default_rng(0)
    parts = [rng.normal(size=(rows, 5)) for rows in (40, 40, 300)]
    for at, real in enumerate(parts[:2]):
        near = np.argsort(((real[:, None] - real) ** 2).sum(axis=2), axis=1)
        start = rng.integers(40, size=260)
        step = real[near[start, rng.integers(1, 6, size=260)]] - real[start]
        parts[at] = np.vstack([real, real[start] + rng.random((260, 1)) * step])
    data = pd.DataFrame(np.vstack(parts), columns=list("abcde")).assign(y=np.repeat(list("pqr"), 300), w=1)
    with pytest.raises(InputError, match="'q' rows tried are blends"):
        run(data, tmp_path)


def test_stored_rows_fall_as_classes_grow_unless_they_were_set():
    assert TableOptions().for_classes(3).test_rows == 200_000
    assert TableOptions().for_classes(100).test_rows == 10_000
    assert TableOptions(test_rows=50_000).for_classes(100).test_rows == 50_000
