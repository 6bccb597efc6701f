"""Runs a quartile-band policy over every episode of each part."""

import itertools
import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pydantic import Field

from lab.core.learner import Learner, Model
from lab.core.settings import Params, Settings
from lab.market.bands.inputs import Episodes, EpisodesInputs
from lab.market.bands.policies import PROBABILITIES, Bands, complete, moves
from lab.market.bands.whole_shares import TRADES, profits, run_episodes
from lab.market.ledger import Rules

VERSION = 1
FILE = "policy.json"


class BandsOptions(Settings):
    """How a policy is run.

    Attributes:
        runs: How often a stochastic policy is run from each start day.
    """

    runs: int = Field(50, ge=1, le=100_000)


@dataclass(eq=False)
class BandsModel(Model):
    policy: Params
    twin: Params
    rules: Rules
    days: int
    runs: int
    seed: int
    diagnostics: dict[str, Any] = field(default_factory=dict)

    def run(self, bands: Bands, policy: Params) -> np.ndarray:
        return run_episodes(moves(bands, policy), bands.price, self.rules, self.days, self.runs, self.seed)

    def predict(self, features: Episodes, threads: int = 1) -> np.ndarray:
        return self.run(Bands.of(features.prices), self.twin if features.twin else self.policy).astype(
            np.float32
        )

    def save(self) -> dict[str, bytes]:
        state = vars(replace(self, diagnostics={})) | {"rules": self.rules._asdict()}
        return {FILE: json.dumps(state, indent=2).encode()}


class BandsLearner(Learner):
    """A policy has nothing to fit. The fit episodes choose its twin: the best that it does without chance."""

    task = "episodes"
    Options = BandsOptions

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = BandsOptions.parse(options, "learner")

    def identity(self) -> Any:
        return [VERSION, self.options.model_dump()]

    def effective(self, params: Params) -> Params:
        return complete(params)

    def fit(self, inputs: EpisodesInputs, params: Params, seed: int, threads: int) -> BandsModel:
        bands = Bands.of(inputs.prices)
        model = BandsModel(params, params, inputs.rules, inputs.days, self.options.runs, seed)
        names = [name for name in PROBABILITIES if name in params]
        corners = [
            params | dict(zip(names, ends, strict=True))
            for ends in itertools.product((0.0, 1.0), repeat=len(names))
        ]
        model.twin = max(
            corners, key=lambda corner: profits(model.run(bands, corner), bands.price, inputs.rules).sum()
        )
        model.diagnostics = {
            "effective": params,
            "twin": {name: model.twin[name] for name in names},
            "trades": float(model.run(bands, params)[:, TRADES].sum()),
        }
        return model

    @classmethod
    def load(cls, files: dict[str, bytes], trust: Collection[str] = ()) -> BandsModel:
        state = json.loads(files[FILE])
        return BandsModel(**state | {"rules": Rules(**state["rules"])})
