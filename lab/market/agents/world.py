"""The fit block as a market that runs inside a compiled loop.

Accounts walk round the block without end, so no state is terminal. Each is opened afresh every EPISODE
bars, which keeps it near the account that scoring starts with.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from lab.core.settings import Params
from lab.market import ledger
from lab.market.agents.params import ACCOUNTS
from lab.market.inputs import MarketInputs, Series
from lab.market.rewards import REWARDS, reward

Array = Any  # of the namespace `xp`: JAX's in training, NumPy's for a peer in the benchmark

EPISODE = 256
MIN_CAPACITY = 2**15


class World(NamedTuple):
    """Rows are padded and the rest is traced, so windows, costs and rewards share one compilation."""

    x: Array  # capacity x inputs
    price: Array  # capacity
    next_price: Array
    opens: Array  # whether accounts start afresh at this row
    rows: Array  # in use
    rules: ledger.Rules
    targets: Array  # holdings x actions
    lowest: Array
    holding_scale: Array
    reward_scheme: Array
    reward_scale: Array


class Traders(NamedTuple):
    row: Array
    account: ledger.Account


def make_world(inputs: MarketInputs, copies: list[Series], params: Params) -> World:
    """A world of NumPy arrays, in which the `copies` of the fit block follow each other, asset by asset."""
    moves = np.concatenate([np.diff(np.log(asset.price)) for asset in copies[0].assets])
    copies = [asset for series in copies for asset in series.assets]
    rows = sum(len(series.x) for series in copies)

    def padded(parts: list[np.ndarray], dtype: type) -> np.ndarray:
        whole: np.ndarray = np.zeros((capacity(rows, MIN_CAPACITY), *parts[0].shape[1:]), dtype)
        np.concatenate(parts, out=whole[:rows])
        return whole

    # Discounted sums of scaled rewards spread by about 1, whatever the market's volatility.
    volatility = max(float(moves.std()), 1e-6)
    scheme = inputs.scheme
    return World(
        x=padded([series.x for series in copies], np.float32),
        price=padded([series.price[:-1] for series in copies], np.float32),
        next_price=padded([series.price[1:] for series in copies], np.float32),
        opens=padded([np.arange(len(series.x)) % EPISODE == 0 for series in copies], bool),
        rows=np.int32(rows),
        rules=ledger.Rules(*map(np.float32, inputs.rules)),
        targets=scheme.targets,
        lowest=np.float32(scheme.lowest),
        holding_scale=np.float32(1 / np.abs(scheme.holdings).max()),
        reward_scheme=np.int32(REWARDS.index(params["reward"])),
        reward_scale=np.float32(math.sqrt(1 - params["gamma"] ** 2) / volatility),
    )


def capacity(rows: int, least: int) -> int:
    """One of a few sizes that holds `rows`: every new shape costs a compilation."""
    return max(least, 1 << (rows - 1).bit_length())


def start(world: World, rng: np.random.Generator) -> Traders:
    """Accounts spread evenly round a world of NumPy arrays."""
    row = ((np.arange(ACCOUNTS) + rng.random()) * int(world.rows) / ACCOUNTS).astype(np.int32)
    return Traders(row, ledger.open_account(np, world.rules, world.price[row]))


def observe(xp: Any, world: World, row: Array, holding: Array) -> Array:
    return xp.concatenate([world.x[row], (holding * world.holding_scale)[..., None]], axis=-1)


def step(xp: Any, world: World, traders: Traders, action: Array) -> tuple[Traders, Array]:
    """Trade for one bar. Returns the traders at the next bar, and their scaled rewards."""
    row, before = traders
    price, next_price = world.price[row], world.next_price[row]
    target = world.targets[(before.holding - world.lowest).astype(xp.int32), action]
    after = ledger.step(xp, world.rules, before, target, price, next_price)
    earned = reward(xp, world.reward_scheme, before, after, price, next_price)

    row = following(xp, world, row)
    fresh, opens = ledger.open_account(xp, world.rules, world.price[row]), world.opens[row]
    account = ledger.Account(*(xp.where(opens, new, old) for new, old in zip(fresh, after, strict=True)))
    return Traders(row, account), earned * world.reward_scale


def following(xp: Any, world: World, row: Array) -> Array:
    return xp.where(row + 1 < world.rows, row + 1, 0)


def current_obs(world: World, traders: Traders) -> jax.Array:
    """What the traders see now."""
    return observe(jnp, world, traders.row, traders.account.holding)
