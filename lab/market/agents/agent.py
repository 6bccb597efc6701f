"""What the four algorithms have in common."""

from abc import ABC, abstractmethod
from typing import Any

import jax
import numpy as np

from lab.core.settings import Params
from lab.market.agents.network import Network
from lab.market.agents.world import World, start


class Agent(ABC):
    """Random numbers are drawn outside the compiled code: NumPy is quicker at it, and needs no compiling."""

    trained: Any  # the networks that the optimiser changes

    def __init__(self, world: World, params: Params, rng: np.random.Generator) -> None:
        self.params, self.rng = params, rng
        self.inputs, self.actions = world.x.shape[1] + 1, world.targets.shape[1]
        # Traced, so that trials which differ only in these share a compilation.
        rates = {name: np.float32(value) for name, value in params.items() if isinstance(value, float)}
        self.world, self.traders, self.rates = jax.device_put((world, start(world, rng), rates))

    @abstractmethod
    def train(self) -> None:
        """Trade and learn for one round."""

    @property
    @abstractmethod
    def policy(self) -> Network:
        """The network that acts."""
