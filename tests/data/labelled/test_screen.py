import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from lab.data.labelled.copies import joined
from lab.data.sources import TableData, load_table
from lab.errors import InputError


def load(frame, seed=0, **keys):
    return load_table(TableData.parse({"files": frame, "target": "label"} | keys, "data"), seed=seed)


def framed(x, label):
    return pd.DataFrame(x).add_prefix("x").assign(label=label)


def noise(rows=600, columns=6, share=0.1, seed=0):
    rng = np.random.default_rng(seed)
    return framed(rng.normal(size=(rows, columns)), (rng.random(rows) < share) * 1)


def oversampled(frame, label=1, new=None, sources=None, standardise=False, seed=0):
    """SMOTE, shuffled. With `sources`, only that many rows are started from, as in its borderline kinds."""
    rng = np.random.default_rng(seed)
    rare = frame[frame.label == label].drop(columns="label")
    x, new = rare.to_numpy(float), new or len(frame) - 2 * len(rare)
    points = x / x.std(0) if standardise else x
    start = rng.integers(sources or len(x), size=new)
    end = KDTree(points).query(points, 6)[1][start, rng.integers(1, 6, new)]
    made = pd.DataFrame(x[start] + rng.random((new, 1)) * (x[end] - x[start]), columns=rare.columns)
    return pd.concat([frame, made.assign(label=label)]).sample(frac=1, random_state=seed)


def with_codes(frame):
    rng = np.random.default_rng(1)
    return frame.assign(
        x0=np.trunc(frame.x0 * 10),
        region=rng.integers(40, size=len(frame)),
        plan=rng.choice(["a", "b"], len(frame)),
    )


UNEVEN = [1, 10, 1e3, 1e5, 0.01, 1, 1]
OVERSAMPLED = {
    "plain": lambda: oversampled(noise()),
    "rounded": lambda: oversampled(noise()).round(2),
    "single precision": lambda: oversampled(noise()).astype(np.float32),
    "negative class": lambda: oversampled(noise(share=0.9), label=0),
    "borderline": lambda: oversampled(noise(), sources=15).round(3),
    "light": lambda: oversampled(noise(2000), new=100).round(3),
    "heavy": lambda: oversampled(noise(5000, share=0.005)).round(4),
    "three columns": lambda: oversampled(noise(columns=3)).round(4),
    "wide": lambda: oversampled(noise(columns=200)).round(3),
    "uneven scales": lambda: oversampled(noise() * UNEVEN),
    "standardised": lambda: oversampled(noise() * UNEVEN, standardise=True),
    "codes and whole numbers": lambda: with_codes(oversampled(noise(columns=8)).round(3)),
}


@pytest.mark.parametrize("kind", OVERSAMPLED)
def test_an_oversampled_class_stops(kind):
    with pytest.raises(InputError, match=rf"{'negative' if 'negative' in kind else 'positive'} rows.*blends"):
        load(OVERSAMPLED[kind]())


def test_blends_can_be_accepted_and_stay_a_warning():
    assert "blends" in load(oversampled(noise()), allow_blends=True).warnings[-1]


def honest(kind, rng, rows=2000):
    label = (rng.random(rows) < 0.15) * 1
    if kind == "noise":
        return framed(rng.normal(size=(rows, 3)).round(3), label)
    if kind == "grid":
        return framed(np.indices((45, 45)).reshape(2, -1).T[:rows] * 0.37, label)
    if kind == "counts":
        return framed(rng.poisson(40, (rows, 4)), label)
    if kind == "collinear":
        return framed(rng.normal(size=(rows, 1)) * [1, 2, -3, 0.5] + [0, 1, 2, 3], label)
    time = np.cumsum(rng.exponential(size=rows)) if "irregular" in kind else np.arange(rows)
    if "regimes" in kind:
        label = (np.sin(time / 37) > 0.6) * 1
    x = np.sin(time[:, None] / rng.uniform(60, 300, 5) + rng.uniform(0, 6, 5))
    if "one rough" in kind:
        x += label[:, None] * rng.normal(0, 0.05, x.shape)
    frame = framed(x.round(5), label)
    return frame.sample(frac=1, random_state=0) if "shuffled" in kind else frame


SERIES = ["", "shuffled", "irregular shuffled", "regimes irregular shuffled"]
SERIES += ["regimes, one rough, shuffled", "regimes, one rough, irregular"]


@pytest.mark.parametrize("kind", ["noise", "grid", "counts", "collinear", *SERIES])
def test_honest_rows_on_lines_are_no_blends(kind):
    assert "blends" not in " ".join(load(honest(kind, np.random.default_rng(0)), allow_blends=True).warnings)


def labelled(values):
    return framed(np.random.default_rng(1).normal(size=(len(values), 2)), values)


RNG = np.random.default_rng(0)
GAS, SKEWED = RNG.normal(2, 0.6, 300).round(1), RNG.lognormal(5, 0.8, 300).round()
EXPO = ["Year", "Month", "DayofMonth", "CRSDepTime", "UniqueCarrier", "Origin", "Dest", "Distance"]
SOME = np.arange(300) % 10 == 0


@pytest.mark.parametrize(("values", "code"), [(GAS, -200), (GAS, 9999), (GAS, -99.9), (SKEWED, -200)])
def test_a_sentinel_label_stops_and_either_setting_settles_it(values, code, tmp_path):
    path = tmp_path / "t.csv"
    labelled(np.where(SOME, code, values)).to_csv(path, index=False)
    with pytest.raises(InputError, match=rf"in 30 rows.*data\.missing={code}\..*data\.keep=label"):
        load(path)
    for keys, expected in (
        ({"missing": code}, values[~SOME]),
        ({"keep": "label"}, np.where(SOME, code, values)),
    ):
        table = load(path, **keys)
        assert sorted([*table.train.y, *table.test.y]) == sorted(expected)


def test_several_sentinels_and_one_in_the_test_file_alone_are_found():
    with pytest.raises(InputError, match=r"data\.missing=99"):
        load(labelled(np.where(SOME, 997 + np.arange(300) % 3, GAS)))
    with pytest.raises(InputError, match=r"data\.missing=-200"):
        load(labelled(GAS), test_file=labelled(np.where(SOME, -200, GAS)).add([1, 1, 0]))


@pytest.mark.parametrize(
    "values",
    [
        np.where(SOME, 0, GAS + 1000),
        np.where(SOME, SKEWED, 0),
        np.minimum(SKEWED, 300),
        np.maximum(GAS, 1.8),
        np.where(SKEWED > 400, SKEWED[SKEWED > 400].mean(), SKEWED),
        np.r_[GAS[1:], 500],
        RNG.integers(-1, 12, 300),
    ],
    ids=["zero or much", "mostly zero", "capped", "floored", "top-coded", "one outlier", "from -1"],
)
def test_real_repeated_labels_are_no_sentinels(values):
    table = load(labelled(values), objective="regression")
    assert sorted([*table.train.y, *table.test.y]) == sorted(values)


def relatives(seed, families=150):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"deck": rng.integers(1, 4, families), "fare": rng.uniform(5, 90, families).round(2)}
    )
    frame = frame.loc[frame.index.repeat(rng.integers(1, 4, families))].reset_index(drop=True)
    return frame.assign(label=rng.integers(2, size=len(frame)))


def test_a_column_that_is_left_out_is_not_said_to_be_categories():
    tickets = [f"QX {at}" if at % 7 == 0 else str(1000 + 3 * at) for at in range(600)]
    assert "taken as categories" not in " ".join(load(noise().assign(ticket=tickets)).warnings)
    assert "taken as categories" in " ".join(load(noise().assign(ticket=tickets), keep="ticket").warnings)


@pytest.mark.parametrize("seed", range(5))
def test_rows_that_agree_by_chance_are_split_as_any_others(seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(5, size=(2000, 4))
    label = (codes.sum(1) + rng.normal(0, 1.5, 2000) > 8) * 1
    one_hot = pd.get_dummies(framed(codes, label), columns=["x0", "x1", "x2", "x3"])
    for frame in (relatives(seed), framed(codes, label), one_hot):
        table = load(frame)
        assert table.train.together is None
        assert len(table.warnings) == 1
        assert table.test.row.tolist() == load(noise(len(frame), share=0.5)).test.row.tolist()


def copied(kind):
    frame = noise(share=0.3)
    if kind == "relatives":
        frame = relatives(0)
    elif kind == "number":
        frame["label"] = np.random.default_rng(1).normal(size=len(frame))
    elif kind == "gaps and words":
        frame = frame.assign(x0=frame.x0.where(frame.x1 > 0), x2=np.where(frame.x2 > 0, "a", "b"))
    extra = {"some": frame[:40], "one class": frame[frame.label == 1]}.get(kind, frame)
    return pd.concat([frame, extra]).sample(frac=1, random_state=0)


@pytest.mark.parametrize("kind", ["all", "some", "one class", "number", "gaps and words", "relatives"])
def test_copies_stay_in_one_period(kind):
    frame = copied(kind)
    table = load(frame.assign(id=range(len(frame))))
    assert not set(frame.index[table.train.row]) & set(frame.index[table.test.row])
    assert len(table.train.y) + len(table.test.y) == len(frame)
    assert len(table.test.y) / len(frame) == pytest.approx(0.2, abs=0.04)
    assert len(table.warnings) == 1
    assert len(table.notes) == len(set(table.notes))


def test_copies_can_be_declared_different_cases():
    table = load(copied("all"), group_copies=False)
    assert table.train.together is None
    assert "of the test rows equal a train row" in table.warnings[-1]


def test_a_common_kind_of_row_is_shared_out_among_copies():
    zeros = framed(np.zeros((400, 6)), 0)
    table = load(pd.concat([copied("all"), zeros]))
    assert (table.test.x == 0).all(1).sum() == pytest.approx(80, abs=25)


def test_a_cut_in_time_is_not_rearranged_for_copies():
    table = load(copied("all").assign(week=np.arange(1200) // 10), time="week")
    assert table.test.row.tolist() == list(range(960, 1200))
    assert "of the test rows equal a train row" in table.warnings[-1]


def test_copies_join_groups():
    assert pd.factorize(joined(np.array([0, 0, 1, 1, 2, 3]), np.array([0, 1, 1, 2, 2, 3])))[0].tolist() == [
        0
    ] * 5 + [1]
    frame = copied("some").assign(shop=np.arange(640) // 2)
    table = load(frame, group="shop")
    for values in (frame.index, frame.shop.to_numpy()):
        assert not set(values[table.train.row]) & set(values[table.test.row])
    with pytest.raises(InputError, match="group_copies=false"):
        load(copied("all").assign(shop=np.arange(1200) // 40), group="shop")


def test_no_stop_fires_on_clean_public_tables(reference_data):
    cases = [(path, {"target": "target"}) for path in sorted(reference_data.glob("suite/*.parquet"))]
    assert len(cases) == 11
    for path, keys in cases:
        if "multiclass" in path.name:
            keys["positive"] = pd.read_parquet(path).target.mode()[0]
    flights = reference_data / "airline"
    late = {"target": "dep_delayed_15min"}
    cases += [
        (flights / "national-2005-2006.csv.gz", late | {"test_file": flights / "national-2007.csv.gz"}),
        (flights / "bts-2001-first-half.parquet", {"target": "delay", "time": "date"}),
        (flights / "data-expo-sample.zip", {"target": "DepDelay", "encoding": "latin-1", "features": EXPO}),
        (reference_data / "tables/weatherAUS.csv.zip", {"target": "RainTomorrow", "drop": "RISK_MM"}),
    ]
    for path, keys in cases:
        assert load(path, **keys).train.together is None, path.name
