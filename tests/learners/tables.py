"""A small table with every kind of column, for the tests of table learners."""

from dataclasses import dataclass

import numpy as np

from lab.data.table import UNSEEN, Column
from lab.tables.inputs import TableInputs

SHAPES = {"eval": (200, 1), "test": (400, 1)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows(TableInputs):
    """Inputs, with the features to predict."""

    parts: dict


def table(rows, rng, objective="binary", cities=12):
    size, noise = rng.normal(size=(2, rows))
    count = rng.poisson(1, rows) * rng.choice([-1, 1], rows)
    plan, city = rng.integers(3, size=rows), rng.integers(cities, size=rows)
    signal = size + 0.5 * count + 2 * (plan == 1) + np.sin(city * 7.0) - 0.7
    x = np.column_stack([size, count, noise, plan, city]).astype(float)
    x[rng.random(x.shape) < [0.05, 0, 0, 0, 0.05]] = np.nan
    noisy = signal + rng.logistic(size=rows)
    return x, (noisy > 0).astype(float) if objective == "binary" else np.exp(noisy / 4)


def make_inputs(objective="binary", rows=800, cities=12):
    """The inputs, and the test pool's labels."""
    rng = np.random.default_rng(0)
    fit, stop, evaluation, test = (table(count, rng, objective, cities) for count in (rows, 200, 200, 400))
    test[0][:10, 4] = UNSEEN
    columns = (
        Column('size [m], "x" <b>'),
        Column("=1+1"),
        Column("größe {}"),
        Column("plan", ("basic", "plus", "pro")),
        Column("city", tuple(f"c{code:04}" for code in range(cities))),
    )
    return Rows(columns, objective, *fit, *stop, parts={"eval": evaluation[0], "test": test[0]}), test[1]
