"""Learning curves: each checkpoint's policy, without exploration and scored as any output is."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lab.market.inputs import MarketInputs, View
from lab.market.ledger import Account, Replay, trade_cost
from lab.market.metrics import BASIS_POINTS
from lab.market.rewards import REWARDS, RewardName, reward

SEGMENTS = 12
# Of a fit block longer than this and than the stop block, the train curve follows the newest bars only.
# Replaying all of a million bars at every checkpoint would take ten times as long as the training.
TRAIN_BARS = 2**15


class Recorder:
    """Each point is kept as the means of consecutive segments of bars, from which intervals are made."""

    def __init__(self, view: View, reward_name: RewardName) -> None:
        self.view, self.reward_name = view, reward_name
        train = view.newest(max(TRAIN_BARS, len(view.stop.x)) // len(view.fit.assets))
        self.series = {"train": train, "validation": view.stop}
        self.steps: list[int] = []
        self.segments: dict[str, list[list[float]]] = {"train": [], "validation": [], "reward": []}
        self.profit: dict[str, list[float]] = {"train": [], "validation": []}

    def record(self, steps: int, table_of: Callable[[np.ndarray], np.ndarray]) -> None:
        """Add a checkpoint, whose policy turns observations into a table."""
        inputs = self.view.inputs
        self.steps.append(steps)
        for name, series in self.series.items():
            assets = series.assets
            tables = np.split(
                table_of(series.x), np.cumsum([len(asset.x) for asset in assets[:-1]], dtype=int)
            )
            replays = [inputs.replay(table, asset.price) for table, asset in zip(tables, assets, strict=True)]
            self.segments[name].append(_segment_means(series.mean([replay.returns for replay in replays])))
            equity = np.mean([replay.equity[-1] for replay in replays])
            self.profit[name].append(round(float(equity - inputs.rules.cash), 2))
            if name == "train":
                rewards = [
                    replayed_rewards(inputs, replay, asset.price, self.reward_name)
                    for replay, asset in zip(replays, assets, strict=True)
                ]
                self.segments["reward"].append(_segment_means(series.mean(rewards)))

    def rate(self, name: str, checkpoint: int) -> float:
        """In basis points a bar."""
        return float(np.mean(self.segments[name][checkpoint]))

    def train_rose(self) -> bool:
        """Whether any checkpoint scored more on the train bars than the untrained policy."""
        return any(self.rate("train", later) > self.rate("train", 0) for later in range(1, len(self.steps)))

    def as_json(self, kept: int) -> dict[str, Any]:
        return {"steps": self.steps, "kept": kept, **self.segments, "profit": self.profit}


def replayed_rewards(inputs: MarketInputs, replay: Replay, price: np.ndarray, name: RewardName) -> np.ndarray:
    equity, holding = np.r_[inputs.rules.cash, replay.equity], np.r_[0, replay.holding]
    peak = np.maximum.accumulate(equity)
    paid = trade_cost(np, inputs.rules, replay.turnover * equity[:-1])
    # A reward reads no other field of an account.
    unread = dict.fromkeys(Account._fields)
    before = Account(**unread | {"holding": holding[:-1], "equity": equity[:-1]})
    after = Account(**unread | {"holding": holding[1:], "equity": equity[1:], "peak": peak[1:], "paid": paid})
    return reward(np, REWARDS.index(name), before, after, price[:-1], price[1:])


def _segment_means(values: np.ndarray) -> list[float]:
    """In basis points. Each sum is divided by the mean length, so the segments average to the whole."""
    segments = np.array_split(values * BASIS_POINTS, min(SEGMENTS, len(values)))
    return [float(f"{segment.sum() * len(segments) / len(values):.7g}") for segment in segments]
