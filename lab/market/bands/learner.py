"""Runs a quartile-band policy over every episode of each part."""

import itertools
from typing import Any

import numpy as np
from pydantic import Field

from lab.core.learner import Fitted, Learner
from lab.core.settings import Params, Settings
from lab.market.bands.inputs import FIT, TWINS, EpisodesInputs
from lab.market.bands.policies import DEFAULTS, PROBABILITIES, Bands, BandsParams, moves
from lab.market.bands.whole_shares import TRADES, profits, run_episodes

VERSION = 1


class BandsOptions(Settings):
    runs: int = Field(50, ge=1, le=100_000)  # of a stochastic policy, from each start day


class BandsLearner(Learner):
    """A policy has nothing to fit. The fit episodes choose its twin: the best that it does without chance."""

    task = "episodes"
    Options = BandsOptions

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = BandsOptions.parse(options, "learner")

    def identity(self) -> Any:
        return [VERSION, self.options.model_dump()]

    def effective(self, params: Params) -> Params:
        """One space serves all six policies, so a parameter that this one does not read is left out."""
        given = BandsParams.parse(params).model_dump(exclude_none=True)
        used = {name: given.get(name, default) for name, default in DEFAULTS[given["policy"]].items()}
        return {"policy": given["policy"], **used}

    def fit(self, inputs: EpisodesInputs, params: Params, seed: int, threads: int) -> Fitted:
        bands = {part: Bands.of(prices) for part, prices in inputs.prices.items()}

        def run(part: str, policy: Params) -> np.ndarray:
            table = moves(bands[part], policy)
            return run_episodes(table, bands[part].price, inputs.rules, inputs.days, self.options.runs, seed)

        names = [name for name in PROBABILITIES if name in params]
        corners = [
            params | dict(zip(names, ends, strict=True))
            for ends in itertools.product((0.0, 1.0), repeat=len(names))
        ]
        twin = max(
            corners, key=lambda corner: profits(run(FIT, corner), bands[FIT].price, inputs.rules).sum()
        )
        outputs = {part: run(part, params) for part in bands} | {
            name: run(part, twin) for part, name in TWINS.items()
        }
        return Fitted(
            {part: output.astype(np.float32) for part, output in outputs.items()},
            {
                "effective": params,
                "twin": {name: twin[name] for name in names},
                "trades": float(outputs[FIT][:, TRADES].sum()),
            },
        )
