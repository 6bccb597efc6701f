"""A small table and a cheap learner, for tests of everything around the learners."""

import json
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lab.core.learner import Learner, Model
from lab.core.settings import Settings

CHEAP_STUDY = """
references = []

[task]
name = "table"

[learner]
name = "cheap"

[space]
shrink = { low = 0.01, high = 1000.0, log = true }
noise = [0.0, 0.1, 0.3]

[budget]
quick = { trials = 4, repeats = 2 }
full = { trials = 6, repeats = 3 }
"""


def churn(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    plan = rng.choice(["basic", "plus", "pro"], rows)
    spend, calls = rng.gamma(4, 12, rows).round(2), rng.poisson(2, rows)
    risk = 0.6 * calls - 0.02 * spend + (plan == "basic") - 1.2
    return pd.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in rng.permutation(rows)],
            "signup_date": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), unit="D"),
            "plan": plan,
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "age": rng.integers(18, 80, rows),
            "monthly_spend": spend,
            "support_calls": calls,
            "churned": np.where(rng.random(rows) < 1 / (1 + np.exp(-risk)), "yes", "no"),
        }
    )


def write_example_files(folder):
    """The files that the manual's examples take for the reader's own."""
    churn().to_csv(folder / "churn.csv", index=False)
    churn(20, seed=1).drop(columns="churned").to_csv(folder / "new.csv", index=False)
    close = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, 600).cumsum())
    prices = pd.DataFrame({"date": pd.bdate_range("2020", periods=len(close)), "close": close.round(2)})
    prices.to_csv(folder / "prices.csv", index=False)


class Predicted:
    """A model with what a cell would record of it."""

    def __init__(self, model, features):
        self.model, self.diagnostics = model, model.diagnose(features)
        self.outputs = {part: model.predict(rows) for part, rows in features.items()}


@dataclass
class CheapModel(Model):
    mean: list
    scale: list
    weights: list
    level: float
    diagnostics: dict = field(default_factory=dict)

    def predict(self, features, threads=1):
        return np.clip((features - self.mean) / self.scale @ self.weights + self.level, 0.01, 0.99)[:, None]

    def save(self):
        return {"ridge.json": json.dumps(vars(self)).encode()}


class CheapLearner(Learner):
    """Ridge regression plus seeded noise. `before_fit` lets a test count, break or interrupt fits."""

    task = "table"
    Options = Settings
    version = 1
    before_fit = staticmethod(lambda params: None)

    def __init__(self, options):
        pass

    def identity(self):
        return self.version

    def effective(self, params):
        return {"shrink": params.get("shrink", 1.0), "noise": params.get("noise", 0.0)}

    def fit(self, inputs, params, seed, threads):
        self.before_fit(params)
        mean, scale = inputs.x_fit.mean(axis=0), inputs.x_fit.std(axis=0) + 1e-9
        x = (inputs.x_fit - mean) / scale
        weights = np.linalg.solve(x.T @ x + params["shrink"] * np.eye(x.shape[1]), x.T @ inputs.y_fit)
        weights += params["noise"] * 0.1 * np.random.default_rng(seed).normal(size=len(weights))
        return CheapModel(mean.tolist(), scale.tolist(), weights.tolist(), float(inputs.y_fit.mean()))

    @classmethod
    def load(cls, files, trust=()):
        return CheapModel(**json.loads(files["ridge.json"]))
