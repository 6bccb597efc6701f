"""A trained policy, which turns a block of bars into a table of target holdings."""

import base64
import zlib
from dataclasses import astuple, dataclass, field
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from lab.core.learner import Model
from lab.core.task import TEST
from lab.errors import LabError
from lab.market import jax_setup
from lab.market.actions import ActionScheme
from lab.market.agents.ddpg import action_of
from lab.market.agents.network import Network
from lab.market.inputs import Block, Scaler
from lab.market.networks import pack, unpack

CHUNK = 256  # bars in one call of the policy: a fixed shape needs one compilation for blocks of any length


@dataclass(eq=False)
class AgentModel(Model):
    policy: Network
    scaler: Scaler
    scheme: ActionScheme
    diagnostics: dict[str, Any] = field(default_factory=dict)
    checkpoints: list[Network] = field(default_factory=list)  # every one's policy, for a test curve

    def predict(self, features: Block, threads: int = 1) -> np.ndarray:
        return tabulate(self.policy, self.scheme, self.scaler(features))

    def diagnose(self, features: dict[str, Block]) -> dict[str, Any]:
        """Adds each checkpoint's table on the test period, which the report scores."""
        if not self.checkpoints or TEST not in features:
            return self.diagnostics
        obs = self.scaler(features[TEST])
        tables = np.stack([tabulate(policy, self.scheme, obs).astype(np.int8) for policy in self.checkpoints])
        packed = base64.b64encode(zlib.compress(tables.data)).decode()
        return self.diagnostics | {"curves": self.diagnostics["curves"] | {"test_tables": packed}}

    def save(self) -> dict[str, bytes]:
        policy, scaler = self.policy, self.scaler
        settings = {"activation": policy.activation, "window": scaler.window, "scheme": astuple(self.scheme)}
        return pack(settings, [scaler.centre, scaler.spread, *policy.weights, *policy.biases])

    @classmethod
    def load(cls, files: dict[str, bytes]) -> Self:
        settings, (centre, spread, *arrays) = unpack(files)
        layers = len(arrays) // 2
        policy = Network(arrays[:layers], arrays[layers:], settings["activation"])
        return cls(policy, Scaler(centre, spread, settings["window"]), ActionScheme(*settings["scheme"]))


def tabulate(policy: Network, scheme: ActionScheme, x: np.ndarray) -> np.ndarray:
    """The policy's target, without exploration, for each row of `x` and each holding."""
    holdings = scheme.holdings * np.float32(1 / scheme.lots)
    chunks = np.pad(x, ((0, -len(x) % CHUNK), (0, 0))).reshape(-1, CHUNK, x.shape[1])
    with jax.default_device("cpu"):  # where it was scored: a GPU's rounding would change some decisions
        outputs = np.concatenate([_at_each_holding(policy, chunk, holdings) for chunk in chunks])[: len(x)]
    if not np.isfinite(outputs).all():
        raise LabError("Training diverged: the policy's outputs are not finite. Lower learning_rate.")
    if outputs.shape[-1] == 1:  # a continuous action; other policies give a number for each action
        return scheme.table(action_of(np, np.tanh(outputs[..., 0]), scheme.actions))
    return scheme.table(outputs.argmax(axis=-1))


@jax_setup.compiled
def _at_each_holding(policy: Network, x: jax.Array, holdings: jax.Array) -> jax.Array:
    obs = jnp.column_stack([jnp.repeat(x, len(holdings), axis=0), jnp.tile(holdings, len(x))])
    return policy(obs).reshape(len(x), len(holdings), -1)
