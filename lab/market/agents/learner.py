"""The learner: it trains an agent from checkpoint to checkpoint, and keeps one policy.

- 64 accounts walk round the fit block side by side, through the same ledger that scores. Each reopens in
  cash every 256 bars. DQN and DDPG take one gradient step for each bar of the 64.
- Rewards are divided by the fit block's volatility, so one learning rate suits calm and wild markets.
- DDPG's action is a number from -1 to 1, cut into equal parts for the discrete actions. A small penalty
  keeps its actor out of the range where tanh is flat.
- Each worker uses one CPU thread, so `--jobs` changes no number. Another processor or JAX version may round
  differently, and training amplifies that as it would a new seed.
- Agents train and predict on the CPU, even where JAX has a GPU, and their workers do not open it.
- Each new algorithm, network shape, activation, input width, action scheme, `batch` or `minibatch` is
  compiled once. So is each doubling of the fit block (noisy copies included) beyond 32,768 bars, and of
  `memory` beyond 262,144. Compilations are kept in `overfit-lab/jax` in your cache folder (at most 1 GiB),
  or in `overfit-lab` inside `JAX_COMPILATION_CACHE_DIR` if that names a local folder.
- Agents train in worker processes, even with one job, so a run neither reads nor changes your own JAX
  settings. Workers ignore `XLA_FLAGS` and every `JAX_` variable but `JAX_PLATFORMS` and
  `JAX_COMPILATION_CACHE_DIR`.
- A cell's diagnostic `learnt` is false if no checkpoint's train score is above the untrained network's, or
  if a weight is not finite.

`trials.csv` gains `train_return` and `validation_return` (in basis points a bar), `kept_steps`,
`train_rows` and `weights` (the size of the policy's network).
"""

import itertools
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
import optax

from lab.core.learner import Learner
from lab.core.settings import Params, Settings
from lab.market import jax_setup
from lab.market.agents.a2c import A2c
from lab.market.agents.agent import Agent
from lab.market.agents.ddpg import Ddpg
from lab.market.agents.dqn import Dqn
from lab.market.agents.model import AgentModel, tabulate
from lab.market.agents.network import Network
from lab.market.agents.params import effective, round_steps
from lab.market.agents.ppo import Ppo
from lab.market.agents.recorder import Recorder
from lab.market.agents.world import make_world
from lab.market.inputs import MarketInputs
from lab.market.networks import keep_best

VERSION = 4
ALGORITHMS: dict[str, type[Agent]] = {"ppo": Ppo, "a2c": A2c, "dqn": Dqn, "ddpg": Ddpg}
NOISY_COPIES = 5


class AgentOptions(Settings):
    """What an agent records.

    Attributes:
        test_curve: Whether to keep each checkpoint's decisions on the test period, so that the report can
            draw them. Training and selection never read them.
    """

    test_curve: bool = False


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

    def fit(self, inputs: MarketInputs, params: Params, seed: int, threads: int) -> AgentModel:
        jax_setup.configure()
        rng = np.random.default_rng(seed)
        view = inputs.view(params["features"], params["window"], params.get("fit_rows"))
        copies = view.augmented(params["noise"], NOISY_COPIES, rng) if params["noise"] else [view.fit]
        agent = ALGORITHMS[params["algorithm"]](make_world(inputs, copies, params), params, rng)

        curves, policies = Recorder(view, params["reward"]), []

        def checkpoints() -> Iterator[tuple[float, Network]]:
            size = round_steps(params)
            ends = np.linspace(0, params["steps"] // size, params["checkpoints"] + 1).round().astype(int)
            for begin, end in itertools.pairwise([0, *ends.tolist()]):
                for _ in range(begin, end):
                    agent.train()
                curves.record(end * size, partial(tabulate, agent.policy, inputs.scheme))
                if self.options.test_curve:
                    policies.append(agent.policy)
                yield -curves.rate("validation", -1), agent.policy

        # Checkpoint 0 is the untrained policy: it starts the curves, and is never kept.
        kept, policy = keep_best(itertools.islice(checkpoints(), 1, None), params["patience"])
        kept += 1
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
        return AgentModel(policy, view.scaler, inputs.scheme, diagnostics, policies)

    @classmethod
    def load(cls, files: dict[str, bytes], trust: Collection[str] = ()) -> AgentModel:
        return AgentModel.load(files)
