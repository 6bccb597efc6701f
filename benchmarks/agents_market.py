"""Synthetic markets for the agents' benchmarks."""

from dataclasses import dataclass

import numpy as np

from lab.core.study import Study
from lab.core.task import TEST, Pool, Split
from lab.market.features import CLOSE
from lab.market.inputs import Block, MarketInputs
from lab.market.task import MarketTask


@dataclass(frozen=True, eq=False)
class Blocks(MarketInputs):
    """Inputs, with the blocks to predict."""

    parts: dict[str, Block]


def market(source: str, seed: int, bars: int = 10_000, **task: object) -> tuple[Blocks, Pool]:
    """The first repeat's inputs at the default size, and the test pool."""
    sections = {"data": {"source": source, "bars": bars}, "task": {"name": "market", **task}}
    made = MarketTask(Study.parse({"name": source, "seed": seed, "learner": {"name": "agent"}, **sections}))
    sample, split = made.sample(made.default_size, 0), Split(0, 0)
    return Blocks(**vars(sample.inputs(split)), parts=sample.features(split)), sample.pools(split)[TEST]


def oracle_table(inputs: Blocks) -> np.ndarray:
    """On the test period: as long as the scheme allows after a rise, and as short after a fall."""
    block = inputs.parts[TEST]
    rose = np.diff(block.bars[-block.rows - 2 : -1, CLOSE]) > 0
    actions = np.where(rose, inputs.scheme.actions - 1, 0)
    return inputs.scheme.table(np.repeat(actions[:, None], len(inputs.scheme.holdings), axis=1))
