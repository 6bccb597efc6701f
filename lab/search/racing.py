"""Successive halving over repeats (Jamieson and Talwalkar 2016): only the leading trials get more of them."""

import math

from lab.search.rounds import Rounds, Standing, best_first, extend

GROWTH = 3  # of the repeats, from one rung to the next
SURVIVING = (0.4, 0.4, 0.25)  # of the trials, at each rung; by the third, their order is well known
FEWEST = 3


def rungs(repeats: int) -> list[int]:
    """The numbers of repeats after which trials are compared: 1, 3, 10 for ten; 1, 3, 9, 20 for twenty."""
    early = [GROWTH**power for power in range(repeats.bit_length())]
    return [*(rung for rung in early if 1.5 * rung < repeats), repeats]


def race(standings: list[Standing], steps: list[int]) -> Rounds[list[Standing]]:
    """Returns the trials that reach the last step, best first. Each learner's best trial always does."""
    for repeats in steps:
        yield from extend(standings, repeats)
        standings = best_first(standings)
        # Eval rows without a rare class may give no trial a score, and then there is nothing to cut by.
        if repeats < steps[-1] and standings[0].mean > -math.inf:
            share = SURVIVING[min(round(math.log(repeats, GROWTH)), len(SURVIVING) - 1)]
            kept = max(math.ceil(share * len(standings)), FEWEST)
            leaders = {each.trial.learner: each for each in reversed(standings)}.values()
            standings = [each for place, each in enumerate(standings) if place < kept or each in leaders]
    return standings
