"""Stable-Baselines3 on the agents' market, with the same settings and the same number of gradient steps.

Its 64 accounts step together in NumPy, which is the fastest environment that it can be given: the usual
DummyVecEnv would loop over them in Python.
"""

import numpy as np
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.noise import VectorizedActionNoise
from stable_baselines3.common.vec_env import VecEnv

from lab.core.task import TEST
from lab.market.agents import dqn, rollout
from lab.market.agents.ddpg import action_of
from lab.market.agents.params import ACCOUNTS
from lab.market.agents.world import make_world, observe, start, step


class BatchedMarket(VecEnv):
    def __init__(self, world, continuous, rng):
        self.world, self.rng, self.render_mode = world, rng, None
        self.choices = world.targets.shape[1]
        seen = spaces.Box(-np.inf, np.inf, (world.x.shape[1] + 1,), np.float32)
        actions = spaces.Box(-1, 1, (1,), np.float32) if continuous else spaces.Discrete(self.choices)
        super().__init__(ACCOUNTS, seen, actions)
        self.never_done, self.infos = np.zeros(ACCOUNTS, bool), [{} for _ in range(ACCOUNTS)]

    def discrete(self, actions):
        return action_of(np, actions[:, 0], self.choices) if actions.ndim == 2 else actions

    def seen(self):
        return observe(np, self.world, self.traders.row, self.traders.account.holding).astype(np.float32)

    def reset(self):
        self.traders = start(self.world, self.rng)
        return self.seen()

    def step_async(self, actions):
        self.actions = self.discrete(actions)

    def step_wait(self):
        self.traders, rewards = step(np, self.world, self.traders, self.actions)
        return self.seen(), rewards, self.never_done, self.infos

    def get_attr(self, attr_name, indices=None):
        return [getattr(self, attr_name)] * ACCOUNTS

    def _unused(self, *args, **kwargs):
        raise NotImplementedError

    close = set_attr = env_method = env_is_wrapped = _unused


class BatchedNoise(VectorizedActionNoise):
    """One draw for all accounts, where the library's own class would loop over them."""

    def __init__(self, deviation, rng):
        self.deviation, self.rng = deviation, rng

    def __call__(self):
        return self.deviation * self.rng.standard_normal((ACCOUNTS, 1), np.float32)

    def reset(self, indices=None):
        pass


def make_model(env, params, seed):
    activation = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[params["activation"]]
    network = {"net_arch": params["width"], "activation_fn": activation, "optimizer_kwargs": {"eps": 1e-5}}
    shared = {name: params[name] for name in ("learning_rate", "gamma")}
    shared |= {"policy": "MlpPolicy", "env": env, "seed": seed, "device": "cpu", "policy_kwargs": network}
    if params["algorithm"] in ("ppo", "a2c"):
        shared |= {
            "n_steps": params["batch"] // ACCOUNTS,
            "gae_lambda": params["gae_lambda"],
            "ent_coef": params["entropy"],
            "vf_coef": rollout.VALUE_WEIGHT,
            "max_grad_norm": rollout.MAX_GRADIENT,
            "normalize_advantage": True,
        }
        if params["algorithm"] == "a2c":
            return sb3.A2C(use_rms_prop=False, **shared)
        return sb3.PPO(
            batch_size=params["minibatch"], n_epochs=params["epochs"], clip_range=params["clip"], **shared
        )
    shared |= {
        "buffer_size": params["memory"],
        "batch_size": params["minibatch"],
        "tau": params["tau"],
        "learning_starts": 0,
        "train_freq": 1,
        "gradient_steps": 1,
    }
    if params["algorithm"] == "ddpg":
        return sb3.DDPG(action_noise=BatchedNoise(params["exploration"], env.rng), **shared)
    return sb3.DQN(
        target_update_interval=ACCOUNTS,
        exploration_fraction=dqn.EXPLORING,
        exploration_final_eps=params["exploration"],
        max_grad_norm=dqn.MAX_GRADIENT,
        **shared,
    )


def fit_peer(inputs, params, seed):
    """The trained policy's table on the test period."""
    torch.set_num_threads(1)
    view = inputs.view(params["features"], params["window"])
    world = make_world(inputs, [view.fit], params)
    env = BatchedMarket(world, params["algorithm"] == "ddpg", np.random.default_rng(seed))
    model = make_model(env, params, seed).learn(params["steps"], log_interval=None)
    x = view.scaler(inputs.parts[TEST])
    columns = [
        model.predict(np.column_stack([x, np.full(len(x), holding, np.float32)]), deterministic=True)[0]
        for holding in inputs.scheme.holdings * world.holding_scale
    ]
    return inputs.scheme.table(np.column_stack([env.discrete(column) for column in columns]))
