"""Which days each part's episodes cover. Repeats change only the seed."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from lab.core.keys import digest
from lab.core.metric import Metric
from lab.core.task import EVAL, TEST, Pool, Sample, Split
from lab.data.prices.clock import periods_per_year, stamp
from lab.market.bands.inputs import FIT, HISTORY, OTHER_EVAL, OTHER_TEST, TWINS, Episodes, EpisodesInputs
from lab.market.bands.pool import EpisodesPool
from lab.market.ledger import Rules

SplitName = Literal["disjoint", "published"]
PUBLISHED_STARTS = 100


@dataclass(frozen=True)
class EpisodeBlocks:
    """Blocks are ranges of days, counted from the first day that has a full window before it."""

    total: int
    days: int
    block: int

    def blocks(self, split: SplitName) -> dict[str, range]:
        if split == "disjoint":
            test = range(self.total - self.block, self.total)
            evaluation = range(test.start - self.block, test.start)
            return {FIT: range(evaluation.start), EVAL: evaluation, TEST: test}
        # The source tests on the last 100 starts but one. It tunes on all earlier starts, again but one.
        test = range(self.total - self.days - PUBLISHED_STARTS, self.total - 1)
        train = range(test.start - 2 + self.days)
        return {FIT: train, EVAL: train, TEST: test}

    def shortfall(self, split: SplitName) -> int:
        """How many more days the split needs to hold one fit episode."""
        return max(self.days - self.blocks(split)[FIT].stop, 0)


class EpisodesSample(Sample):
    def __init__(
        self,
        price: np.ndarray,
        times: np.ndarray,
        rules: Rules,
        metric: Metric,
        layout: EpisodeBlocks,
        split: SplitName,
        size: int,
        draw: int,
    ) -> None:
        self.size, self.draw = size, draw
        blocks = layout.blocks(split)
        first = blocks[EVAL].stop - size
        blocks = {part: range(max(block.start, first), block.stop) for part, block in blocks.items()}
        other: SplitName = "published" if split == "disjoint" else "disjoint"
        if not layout.shortfall(other):
            blocks |= {OTHER_EVAL: layout.blocks(other)[EVAL], OTHER_TEST: layout.blocks(other)[TEST]}
        windows = {part: slice(block.start, block.stop + HISTORY) for part, block in blocks.items()}
        prices = {part: price[days] for part, days in windows.items()}
        self._inputs = EpisodesInputs(rules, layout.days, prices[FIT])
        self._features = {part: Episodes(values) for part, values in prices.items()}
        self._features |= {twin: Episodes(prices[part], twin=True) for part, twin in TWINS.items()}
        pools = {
            part: EpisodesPool(
                price=price[days][HISTORY:],
                opens=times[days][HISTORY : HISTORY + 1],
                time=times[days][HISTORY + 1 :],
                periods_per_year=periods_per_year(times),
                period_name="day",
                days=layout.days,
                metric=metric,
                cash=rules.cash,
                commission=rules.commission,
                fee=rules.fee,
                spread=rules.spread,
            )
            for part, days in windows.items()
        }
        self._pools: dict[str, Pool] = {**pools, **{twin: pools[part] for part, twin in TWINS.items()}}
        self.eval_to_fit = len(blocks[EVAL]) / len(blocks[FIT])
        self.fingerprint = digest(vars(self._inputs) | {"prices": prices})
        self.notes = (
            *(_describe(part, pools[part]) for part in (FIT, EVAL, TEST)),
            "Repeats differ by seed alone, and count as one observation.",
        )

    def inputs(self, split: Split) -> EpisodesInputs:
        return self._inputs

    def features(self, split: Split) -> dict[str, Episodes]:
        return self._features

    def pools(self, split: Split) -> dict[str, Pool]:
        return self._pools


def _describe(part: str, pool: EpisodesPool) -> str:
    return (
        f"{part.capitalize()} episodes: {pool.episodes:,}, from {stamp(pool.opens[0])} to "
        f"{stamp(pool.time[-1])} (room for {pool.separate_episodes} that share no day)."
    )
