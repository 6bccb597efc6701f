"""What no source study asked: across eleven public tables, which ways of searching lower the test loss."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import lab
from lab.analysis.sample import SampleFindings
from lab.core.task import UNTUNED
from lab.stats.search import wins_among_fewer_trials

NAME, FILE = "suite", "tables.csv"
TABLES = [
    *(f"binary-{name}" for name in ("adult", "credit-default", "grid", "hr-attrition", "telescope")),
    *(f"multiclass-{name}" for name in ("splice", "wine-quality")),
    *(f"regression-{name}" for name in ("bikes", "cpu-activity", "diamonds", "traffic")),
]
NEEDS = [f"suite/{table}.parquet" for table in TABLES]
SIZES = (500, 2_500)
TRIALS, FEWER_TRIALS, REPEATS, TEST_ROWS = 50, 10, 3, 5_000
SEARCHES: dict[str, dict[str, Any]] = {
    "random": {},
    "tpe": {"search": "tpe", "references": []},
    "reshuffled": {"splits": "reshuffled", "references": []},
}


def run(data: Path, stores: Path, jobs: int | None) -> pd.DataFrame:
    """A row for each table and size."""
    return pd.DataFrame(_rows(data, stores, jobs))


def _rows(data: Path, stores: Path, jobs: int | None) -> Iterator[dict[str, Any]]:
    for size in SIZES:
        for name, file in zip(TABLES, NEEDS, strict=True):
            print(f"{name}, {size:,} rows", flush=True)
            table, kind = pd.read_parquet(data / file), name.partition("-")[0]
            train, test = table[:size], table[size : size + TEST_ROWS]
            if kind != "regression":  # a class that the train rows lack would have an endless loss
                test = test[test["target"].isin(train["target"])]
            found = {
                search: lab.run(
                    "table",
                    data=train,
                    test_data=test,
                    target="target",
                    metric="rmse" if kind == "regression" else "logloss",
                    size=size,
                    trials=TRIALS,
                    repeats=REPEATS,
                    race=False,
                    set={"model": 0, "data.objective": kind} | settings,
                    out=stores / NAME / f"{name}-{size}",
                    jobs=jobs,
                    report=False,
                    quiet=True,
                ).findings.main
                for search, settings in SEARCHES.items()
            }
            yield {"table": name, "size": size} | compare(**found)


def compare(random: SampleFindings, tpe: SampleFindings, reshuffled: SampleFindings) -> dict[str, float]:
    """Each gain is a fall in test loss, as a share of the loss that it is set against."""
    loss, untuned = random.winner.test.number, random.references[UNTUNED].test.number
    ranked = np.array([random.test.bagged(trial)[0] for trial in random.last_search.order.tolist()])
    wins = wins_among_fewer_trials(len(ranked), FEWER_TRIALS)
    return {
        "loss": loss,
        **random.tuning_gain.times(1 / untuned).columns("tuning"),
        "longer": 1 - loss / (wins @ ranked),
        "chance_longer_hurts": wins @ (ranked < loss),
        "tpe": 1 - tpe.winner.test.number / loss,
        "tpe_optimism": (_optimism(tpe) - _optimism(random)) / loss,
        "reshuffled": 1 - reshuffled.winner.test.number / loss,
        "ensemble": random.rules["top_k"].gain.number / loss,
    }


def _optimism(search: SampleFindings) -> float:
    """The winner's test loss less its eval loss, both of single models."""
    return search.test.single(search.picks)[0] - search.winner.eval.number
