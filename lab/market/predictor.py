"""The positions that a study's final agents or rules take on new bars."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lab.core.task import Predictions, Predictor
from lab.data.prices import PriceData, load_instruments
from lab.data.quality import vet
from lab.errors import InputError
from lab.market.actions import ActionScheme
from lab.market.features import CLOSE
from lab.market.inputs import HISTORY, Block
from lab.market.ledger import Rules, replay
from lab.market.market import common_step
from lab.market.periods import Asset, Span


class Positions(Predictor):
    def predict(self, data: Any) -> pd.DataFrame:
        """A row for each bar of each asset in `data`, a path or a DataFrame, with the last bar included.

        `position` is the share of equity to hold from that bar's close. An agent has none during its warm-up,
        and then starts from cash.
        """
        return self.apply(data, {}, ()).frame

    def apply(self, data: Any, settings: Mapping[str, Any], ids: Sequence[str]) -> Predictions:
        if ids:
            raise InputError("Positions are named by their time and asset, so no other column is copied.")
        prices = load_instruments(PriceData.parse({**self.coding["data"], **settings, "files": data}, "data"))
        if (step := common_step(prices)) != self.coding["step"]:
            raise InputError(f"The study had bars of {self.coding['step']}, but these are bars of {step}.")
        frames = [
            pd.DataFrame(
                {"time": asset.times, "asset": asset.name, "close": asset.bars[:, CLOSE]}
                | (self._of_agents(asset) if self.coding["scheme"] else self._of_rules(asset))
            )
            for asset in map(Asset.of, prices)
        ]
        frame = pd.concat(frames).sort_values("time", kind="stable", ignore_index=True)
        if frame["position"].isna().all():
            raise InputError(
                f"An agent needs {HISTORY} bars before its first decision; give a longer history."
            )
        own = (text for member in self.members for text in getattr(member.model, "warnings", ()))
        warnings = [*dict.fromkeys(own), *vet(prices)[1]]
        return Predictions(frame if len(prices) > 1 else frame.drop(columns="asset"), warnings)

    def _output(self, features: Any) -> np.ndarray:
        return np.array([member.model.predict(features) for member in self.members], np.float64).mean(axis=0)

    def _of_rules(self, asset: Asset) -> dict[str, np.ndarray]:
        return {"position": self._output([Span(asset, 0, len(asset), np.arange(len(asset)))])[:, 0]}

    def _of_agents(self, asset: Asset) -> dict[str, np.ndarray]:
        position, holding = np.full((2, len(asset)), np.nan)
        if len(asset) > HISTORY:
            # A block's last bar only values the decision before it, so a copy stands in for the next one.
            block = Block(np.vstack([asset.bars, asset.bars[-1]]))
            lowest = ActionScheme(**self.coding["scheme"]).lowest
            record = replay(self._output(block), block.price, Rules(*self.coding["rules"]), lowest)
            position[HISTORY:], holding[HISTORY:] = record.exposure.round(12) + 0.0, record.holding + 0.0
        return {"position": position, "holding": holding}
