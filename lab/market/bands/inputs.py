"""What a learner of episodes sees, and what its output means."""

from dataclasses import dataclass

import numpy as np

from lab.core.task import TEST
from lab.market.ledger import Rules

HISTORY = 253  # days before a block that a policy may look back on

FIT = "fit"
OTHER_EVAL, OTHER_TEST = "other_eval", "other_test"  # under the split that the study does not use
# The fit and test episodes again, under the best deterministic version of a policy.
TWINS = {FIT: "twin_fit", TEST: "twin_test"}


@dataclass(frozen=True, eq=False)
class EpisodesInputs:
    """The output is that of `run_episodes`, with a row for each day.

    Gains are linear in it, so a mean of outputs is an account that divides its money between the policies.
    """

    rules: Rules
    days: int  # of an episode; the last is a forced sale
    prices: np.ndarray  # HISTORY days, then the days of the fit episodes


@dataclass(frozen=True, eq=False)
class Episodes:
    """The features of one part."""

    prices: np.ndarray  # HISTORY days, then the days of its episodes
    twin: bool = False  # whether the policy's twin trades them
