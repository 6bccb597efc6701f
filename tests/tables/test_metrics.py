import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from lab.core.metric import find_metric, stored_metric
from lab.errors import InputError
from lab.store.codec import pack_pool, unpack_pool
from lab.tables.pool import TablePool
from lab.tables.threshold import cross_fitted, shifted, tune

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DECISIONS = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "f1_macro": partial(sk.f1_score, average="macro"),
    "mcc": sk.matthews_corrcoef,
}
PROBABILITIES = {
    "auc": partial(sk.roc_auc_score, multi_class="ovr"),
    "logloss": sk.log_loss,
    "brier": sk.brier_score_loss,
}
TWINS = {
    "binary": DECISIONS
    | PROBABILITIES
    | {"f1": sk.f1_score, "average_precision": sk.average_precision_score},
    "multiclass": DECISIONS | PROBABILITIES,
    "regression": {
        "rmse": sk.root_mean_squared_error,
        "mse": sk.mean_squared_error,
        "mae": sk.mean_absolute_error,
        "r2": sk.r2_score,
        "poisson_deviance": sk.mean_poisson_deviance,
        "pinball_0.9": partial(sk.mean_pinball_loss, alpha=0.9),
    },
}
CASES = [(kind, name) for kind in TWINS for name in TWINS[kind]]
CLASSES = {"binary": ("stay", "churn"), "multiclass": ("owl", "cat", "dog", "ant"), "regression": ()}


def case(kind, name, seed=0, weighted=False, rows=120, units=6):
    """A pool in which every unit holds every class, and an output with ties."""
    rng, classes = np.random.default_rng(seed), CLASSES[kind]
    if classes:
        labels = rng.integers(len(classes), size=rows) * (rng.random(rows) < 0.6)
        labels[: units * len(classes)] = np.repeat(np.arange(len(classes)), units)
        votes = rng.integers(1, 5, (rows, len(classes))) + (labels[:, None] == np.arange(len(classes)))
        output = (votes / votes.sum(axis=1, keepdims=True))[:, int(kind == "binary") :]
    else:
        output = rng.uniform(0.5, 6, (rows, 1))
        labels = rng.poisson(output[:, 0]).astype(float)
    weight = rng.exponential(size=rows) if weighted else None
    row, metric = np.arange(rows), find_metric(name, kind, classes)
    return TablePool(metric, labels, row % units, units, "rows", row, classes, weight), output


def twin(kind, name, pool, output, mass):
    said = output if kind == "multiclass" else output[:, 0]
    if pool.metric.decides:
        said = output.argmax(axis=1) if kind == "multiclass" else (said > 0.5).astype(int)
    return TWINS[kind][name](pool.labels[mass > 0], said[mass > 0], sample_weight=mass[mass > 0])


@pytest.mark.parametrize(("kind", "name"), CASES)
@pytest.mark.parametrize("weighted", [False, True])
@settings(max_examples=4, deadline=None)
@given(seed=st.integers(0, 10**6), weightings=st.sampled_from([2, 5]))
def test_equals_scikit_learn(kind, name, weighted, seed, weightings):
    pool, output = case(kind, name, seed, weighted)
    weights = pool.draw_weights(weightings, np.random.default_rng(seed))
    weights[0] = 1
    expected = [
        twin(kind, name, pool, output, row[pool.unit] * (pool.weight if weighted else 1)) for row in weights
    ]
    assert pool.weighted(output, weights) == pytest.approx(expected, abs=1e-9)
    assert np.isfinite(pool.test_resamples(output)).all()


@pytest.mark.parametrize(("kind", "name"), CASES)
@pytest.mark.parametrize("weighted", [False, True])
def test_no_constant_beats_chance_and_no_number_gives_no_score(kind, name, weighted):
    pool, output = case(kind, name, weighted=weighted)
    rivals = {
        "binary": np.linspace(0, 1, 21),
        "multiclass": [*np.eye(4), *np.random.default_rng(0).dirichlet(np.ones(4), 20)],
        "regression": np.linspace(0.1, 9, 60),
    }[kind]
    best = max(pool.metric.sign * pool.score(np.full(pool.shape, rival)) for rival in rivals)
    assert pool.metric.sign * pool.score(pool.baselines()["chance"]) >= best - 1e-12
    output[3, -1] = np.inf
    assert np.isnan(pool.score(output))


def test_names():
    for name, own in {
        "roc_auc": "auc",
        "Neg Log Loss": "logloss",
        "neg_brier_score": "brier_multiclass",
    }.items():
        assert find_metric(name, "multiclass").name == own
    assert find_metric("neg_mean_absolute_error", "regression").loss == "absolute_error"
    assert find_metric("auc", "binary").loss == find_metric("logloss", "binary").loss
    assert stored_metric(find_metric("Pinball .90", "regression").name).quantile == 0.9
    for name, kind, message in [
        ("pinball", "regression", "needs a quantile"),
        ("pinball_90", "regression", "needs a quantile"),
        ("pinball_0.5", "binary", "does not suit"),
        ("f1", "multiclass", "f1_macro"),
        ("acuracy", "binary", "nearest is 'accuracy'"),
    ]:
        with pytest.raises(InputError, match=message):
            find_metric(name, kind)


def test_a_pool_keeps_its_classes_and_weights_when_cut_joined_and_stored():
    pool, output = case("multiclass", "logloss", weighted=True)
    joined = TablePool.join([pool.take(pool.row < 50), pool.take(pool.row >= 50)])
    record, arrays = pack_pool("table", joined)
    loaded = unpack_pool(json.loads(json.dumps(record)), arrays, pool.metric)
    assert (loaded.key, loaded.score(output)) == (pool.key, pool.score(output))
    assert list(loaded.describe()["label"][:24:6]) == list(CLASSES["multiclass"])
    assert (pool.ideal()[0].argmax(axis=1) == pool.labels).all()


def test_heavy_rows_make_few_independent_units():
    pool, _ = case("binary", "auc")
    assert pool.independent_units == 6
    assert replace(pool, weight=np.where(pool.unit < 2, 1000, 1)).independent_units == 2


@pytest.mark.parametrize("name", [*DECISIONS, "f1"])
@settings(max_examples=5, deadline=None)
@given(seed=st.integers(0, 10**6), weighted=st.booleans())
def test_the_threshold_is_the_best_of_all(name, seed, weighted):
    pool, output = case("binary", name, seed, weighted)
    best = max(pool.score((output > cut).astype(float)) for cut in [-1, *np.unique(output)])
    assert pool.score(shifted(output, tune(pool, output).threshold)) == pytest.approx(best)


def test_on_noise_the_eval_score_is_fair_and_the_optimism_is_reported():
    pool, _ = case("binary", "balanced_accuracy", rows=200, units=50)
    rng = np.random.default_rng(0)
    outputs = rng.random((100, *pool.shape))
    tuned = [tune(pool, output) for output in outputs]
    crossed = [cross_fitted(pool, output, each.crossed) for output, each in zip(outputs, tuned, strict=True)]
    assert np.mean([pool.score(output) for output in crossed]) == pytest.approx(0.5, abs=0.015)
    assert np.mean([each.optimism for each in tuned]) > 0.03


def test_only_binary_decisions_take_a_threshold():
    assert tune(*case("binary", "auc")) is tune(*case("multiclass", "accuracy")) is None


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("kind", "own", "asked"),
    [
        ("binary", "f1", sk.make_scorer(sk.fbeta_score, beta=1)),
        ("binary", "average_precision", partial(sk.average_precision_score, pos_label="churn")),
        ("binary", "auc", sk.make_scorer(sk.roc_auc_score, response_method="decision_function")),
        ("binary", "logloss", partial(sk.log_loss)),
        ("multiclass", "logloss", partial(sk.log_loss)),
        ("multiclass", "accuracy", "recall_micro"),
        (
            "regression",
            "pinball_0.9",
            sk.make_scorer(sk.mean_pinball_loss, alpha=0.9, greater_is_better=False),
        ),
    ],
)
def test_a_scorer_or_function_equals_our_own_metric(kind, own, asked, weighted):
    (ours, output), (theirs, _) = (case(kind, name, weighted=weighted) for name in (own, asked))
    weights = ours.draw_weights(3, np.random.default_rng(0))
    assert theirs.metric.external and theirs.metric.sign == ours.metric.sign
    assert theirs.weighted(output, weights) == pytest.approx(ours.weighted(output, weights))
    assert theirs.score(theirs.baselines()["chance"]) == pytest.approx(ours.score(ours.baselines()["chance"]))


def test_a_plain_function_gets_the_users_words_and_repeated_rows():
    def missed(y_true, y_pred):
        return np.sum((y_true == "churn") & (y_pred == "stay"))

    pool, output = case("binary", missed)
    weights = pool.draw_weights(3, np.random.default_rng(0))
    misses = (pool.labels == 1) & (output[:, 0] <= 0.5)
    assert not pool.metric.higher_is_better
    assert list(pool.weighted(output, weights)) == list(weights[:, pool.unit] @ misses)
    assert pool.score(shifted(output, tune(pool, output).threshold)) == 0
    with pytest.raises(InputError, match="must take sample_weight"):
        replace(pool, weight=np.ones(len(output))).score(output)


def test_scikit_learns_own_objects_become_our_metrics():
    assert find_metric(sk.mean_absolute_error, "regression").name == "mae"
    assert find_metric(sk.get_scorer("roc_auc"), "binary").name == "auc"
    assert find_metric(sk.make_scorer(sk.roc_auc_score), "binary").decides


@pytest.mark.parametrize(
    ("asked", "kind", "message"),
    [
        (lambda y, said: np.mean(said - y), "regression", "whether higher is better"),
        (lambda y, said: 1.0, "binary", "whether higher is better"),
        (lambda estimator, x, y: 1.0, "binary", "cannot be given an estimator"),
        ("precision", "multiclass", "precision failed"),
        ("roc_auc_ovo", "regression", "is a regression"),
        (sk.make_scorer(sk.fbeta_score, beta=2, pos_label="yes"), "binary", "pos_label"),
    ],
)
def test_a_metric_that_cannot_work_stops_before_any_fit(asked, kind, message):
    with pytest.raises(InputError, match=message):
        find_metric(asked, kind, CLASSES[kind])


def test_the_version_follows_the_code():
    def version(power):
        names = {"__name__": "mine"}
        exec(f"def error(y, said): return (abs(y - said) ** {power}).mean()", names)
        return find_metric(names["error"], "regression").version

    assert version(2) == version(2) != version(3)
