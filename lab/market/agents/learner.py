"""The learner: it trains an agent from checkpoint to checkpoint, and tabulates the policy that it keeps."""

import itertools
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from lab.core.learner import Fitted, Learner
from lab.core.settings import Params, Settings
from lab.errors import LabError
from lab.market import jax_setup
from lab.market.actions import ActionScheme
from lab.market.agents.a2c import A2c
from lab.market.agents.agent import Agent
from lab.market.agents.ddpg import Ddpg
from lab.market.agents.dqn import Dqn
from lab.market.agents.network import Network
from lab.market.agents.params import effective, round_steps
from lab.market.agents.ppo import Ppo
from lab.market.agents.recorder import Curves
from lab.market.agents.world import make_world
from lab.market.inputs import MarketInputs

VERSION = 4
ALGORITHMS: dict[str, type[Agent]] = {"ppo": Ppo, "a2c": A2c, "dqn": Dqn, "ddpg": Ddpg}
NOISY_COPIES = 5
CHUNK = 256  # bars in one call of the policy: a fixed shape needs one compilation for blocks of any length


class AgentOptions(Settings):
    test_curve: bool = False  # keep each checkpoint's table on the test period, for the report to score


class AgentLearner(Learner):
    task = "market"
    Options = AgentOptions
    uses_jax = True

    def __init__(self, options: dict[str, Any]) -> None:
        self.options = AgentOptions.parse(options, "learner")

    def identity(self) -> Any:
        return {
            "agent": VERSION,
            "optax": optax.__version__,
            **self.options.model_dump(),
            **jax_setup.versions(),
        }

    def effective(self, params: Params) -> Params:
        return effective(params)

    def fit(self, inputs: MarketInputs, params: Params, seed: int, threads: int) -> Fitted:
        jax_setup.configure()
        rng = np.random.default_rng(seed)
        view = inputs.view(params["features"], params["window"], params.get("fit_rows"))
        copies = view.augmented(params["noise"], NOISY_COPIES, rng) if params["noise"] else [view.fit]
        agent = ALGORITHMS[params["algorithm"]](make_world(inputs, copies, params), params, rng)

        curves = Curves(view, params["reward"], self.options.test_curve)
        kept, policy = _train(agent, curves)
        outputs = {part: tabulate(agent, policy, x, inputs.scheme) for part, x in view.parts.items()}
        finite = all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(policy))
        diagnostics = {
            "learnt": finite and curves.train_rose(),
            "train_return": curves.rate("train", kept),
            "validation_return": curves.rate("validation", kept),
            "kept_steps": curves.steps[kept],
            "train_rows": len(view.fit.x),
            "weights": sum(leaf.size for leaf in jax.tree.leaves(policy)),
            "curves": curves.as_json(kept),
        }
        return Fitted(outputs, diagnostics)


def _train(agent: Agent, curves: Curves) -> tuple[int, Network]:
    """The checkpoint to keep and its policy: the last, or with patience the best on the stop block."""
    patience, size = agent.params["patience"], round_steps(agent.params)
    ends = np.linspace(0, agent.params["steps"] // size, agent.params["checkpoints"] + 1).round().astype(int)
    kept, policy = 0, agent.policy
    # Checkpoint 0 is the untrained policy: it starts the curves, and is never kept.
    for checkpoint, (begin, end) in enumerate(itertools.pairwise([0, *ends.tolist()])):
        for _ in range(begin, end):
            agent.train()
        curves.record(end * size, partial(tabulate, agent, agent.policy, scheme=curves.view.inputs.scheme))
        if not (patience and kept) or curves.rate("validation", checkpoint) > curves.rate("validation", kept):
            kept, policy = checkpoint, agent.policy
        elif checkpoint - kept >= patience:
            break
    return kept, policy


def tabulate(agent: Agent, policy: Network, x: np.ndarray, scheme: ActionScheme) -> np.ndarray:
    """The policy's target for each row of `x` and each holding."""
    holdings = scheme.holdings * np.asarray(agent.world.holding_scale)
    chunks = np.pad(x, ((0, -len(x) % CHUNK), (0, 0))).reshape(-1, CHUNK, x.shape[1])
    outputs = np.concatenate([_at_each_holding(policy, chunk, holdings) for chunk in chunks])[: len(x)]
    if not np.isfinite(outputs).all():
        raise LabError("Training diverged: the policy's outputs are not finite. Lower learning_rate.")
    return scheme.table(agent.decide(outputs, scheme.actions))


@jax_setup.compiled
def _at_each_holding(policy: Network, x: jax.Array, holdings: jax.Array) -> jax.Array:
    seen = jnp.column_stack([jnp.repeat(x, len(holdings), axis=0), jnp.tile(holdings, len(x))])
    return policy(seen).reshape(len(x), len(holdings), -1)
