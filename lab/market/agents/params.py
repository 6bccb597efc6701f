"""An agent's parameters, and which of them each algorithm reads."""

import math
from typing import Annotated, Literal

from pydantic import Field, model_validator

from lab.core.settings import Params, Settings
from lab.core.sizes import Size
from lab.errors import InputError
from lab.market.features import FeatureSet
from lab.market.inputs import MAX_WINDOW, MIN_FIT_ROWS
from lab.market.rewards import RewardName

ACCOUNTS = 64  # trade side by side, each at its own place in the fit block
ROUND = 2048  # steps in one compiled call, roughly; training is a whole number of rounds
MAX_WIDTH = 2048
MAX_LAYERS = 8

SHARED: Params = {
    "features": 13,
    "window": 1,
    "reward": "net",
    "activation": "tanh",
    "gamma": 0.9,
    "l2": 0.0,
    "noise": 0.0,
    "steps": 200_000,
    "checkpoints": 20,
    "patience": 10,
}
ON_POLICY: Params = {"entropy": 0.01, "gae_lambda": 0.5}
OFF_POLICY: Params = {"minibatch": 128, "tau": 0.005, "memory": 200_000}
DEFAULTS: dict[str, Params] = {
    "ppo": ON_POLICY | {"learning_rate": 3e-4, "batch": 2048, "minibatch": 256, "epochs": 7, "clip": 0.2},
    "a2c": ON_POLICY | {"learning_rate": 2e-3, "batch": 320},
    "dqn": OFF_POLICY | {"learning_rate": 1e-3, "exploration": 0.1},
    "ddpg": OFF_POLICY | {"learning_rate": 1e-3, "exploration": 0.5, "activation": "relu"},
}


class AgentParams(Settings):
    """An agent's parameters. One that is left unset takes its algorithm's default.

    Attributes:
        algorithm: The algorithm that trains the agent.
        features: The set of features that it sees.
        window: How many bars of features it sees at once.
        fit_rows: It trains on this many of the fit block's newest bars, or on all. Stop, eval and test stay
            the same.
        reward: What it trains on. `net` is the return after costs and `position` leaves them out. `trade` and
            `shaped` are those of the agent-vote study.
        width: The width of the hidden layers. A list such as `[400, 300]` gives each one, and overrides
            `layers`.
        layers: The number of hidden layers.
        activation: The hidden layers' activation.
        steps: The bars traded in training, rounded up to whole rounds of one `batch` or about 2,048 steps.
        checkpoints: At how many evenly spaced points the policy is scored on the fit and stop blocks.
        patience: Training stops after this many checkpoints without a better net return on the stop block,
            and keeps the best. With 0, it keeps the last.
        learning_rate: Adam's step size.
        gamma: The discount. Trades do not move prices, so later bars matter only through the holding.
        l2: This times each weight is added to its gradient.
        noise: It trains on five copies of the fit block, with prices times `exp(N(0, noise))` and features
            recomputed.
        entropy: The bonus for an undecided policy.
        gae_lambda: How far advantages look ahead.
        batch: The steps between updates, rounded up to a multiple of 64.
        minibatch: The steps in one gradient.
        epochs: The passes over each batch.
        clip: How far an update may move an action's probability, as a ratio.
        tau: How quickly the target networks follow.
        memory: The steps in the replay memory.
        exploration: For DQN, the final chance of a random action. For DDPG, the deviation of the action
            noise.
    """

    algorithm: Literal["ppo", "a2c", "dqn", "ddpg"] = "ppo"
    features: FeatureSet | None = None
    window: int | None = Field(None, ge=1, le=MAX_WINDOW)
    fit_rows: Annotated[Size, Field(ge=MIN_FIT_ROWS)] | None = None
    reward: RewardName | None = None
    width: list[Annotated[int, Field(ge=1, le=MAX_WIDTH)]] = Field([64], min_length=1, max_length=MAX_LAYERS)
    layers: int = Field(2, ge=1, le=MAX_LAYERS)
    activation: Literal["tanh", "relu"] | None = None
    steps: Annotated[Size, Field(le=10**9)] | None = None
    checkpoints: int | None = Field(None, ge=1, le=200)
    patience: int | None = Field(None, ge=0)
    learning_rate: float | None = Field(None, gt=0, le=1)
    gamma: float | None = Field(None, ge=0, lt=1)
    l2: float | None = Field(None, ge=0, le=100)
    noise: float | None = Field(None, ge=0, le=0.1)
    entropy: float | None = Field(None, ge=0, le=100)
    gae_lambda: float | None = Field(None, ge=0, le=1)
    batch: Annotated[Size, Field(le=2**18)] | None = None
    minibatch: int | None = Field(None, ge=2, le=2**14)
    epochs: int | None = Field(None, ge=1, le=100)
    clip: float | None = Field(None, gt=0, le=100)
    tau: float | None = Field(None, gt=0, le=1)
    memory: Annotated[Size, Field(le=10**7)] | None = None
    exploration: float | None = Field(None, ge=0, le=1)

    @model_validator(mode="before")
    @classmethod
    def _one_width_for_each_layer(cls, values: Params) -> Params:
        width = values.get("width", 64)
        if isinstance(width, list | tuple):
            return values | {"layers": 1}  # the list says how many there are
        return values | {"width": [width]}


def effective(params: Params) -> Params:
    """Defaults filled in, counts rounded as training rounds them, and what the algorithm ignores left out."""
    given = AgentParams.parse(params, "params")
    defaults = SHARED | DEFAULTS[given.algorithm]
    chosen = given.model_dump(exclude_none=True)
    acting: Params = {name: chosen.get(name, default) for name, default in defaults.items()}
    acting |= {"algorithm": given.algorithm, "width": given.width * given.layers}
    if given.fit_rows:
        acting["fit_rows"] = given.fit_rows

    if "batch" in acting:
        acting["batch"] = _round_up(acting["batch"], ACCOUNTS)
    if given.algorithm == "ppo" and acting["minibatch"] > acting["batch"]:
        raise InputError(f"minibatch = {acting['minibatch']} is larger than batch = {acting['batch']}.")
    acting["steps"] = _round_up(acting["steps"], round_steps(acting))
    if "memory" in acting:
        acting["memory"] = min(_round_up(acting["memory"], ACCOUNTS), acting["steps"])
    acting["checkpoints"] = min(acting["checkpoints"], acting["steps"] // round_steps(acting))
    acting["patience"] = min(acting["patience"], acting["checkpoints"] - 1)
    if acting["gamma"] == 0:  # these two act only on what later bars are worth
        acting |= {name: defaults[name] for name in ("gae_lambda", "tau") if name in acting}
    return acting


def round_steps(params: Params) -> int:
    """Steps in one call of an agent's `train`."""
    if params["algorithm"] == "ppo":
        return params["batch"]
    if params["algorithm"] == "a2c":
        return params["batch"] * max(ROUND // params["batch"], 1)
    return ROUND


def _round_up(count: int, unit: int) -> int:
    return math.ceil(count / unit) * unit
