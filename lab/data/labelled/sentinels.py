"""A number such as -999 that stands for a missing label.

A number that probably stands for a missing label, such as -999, stops the run. It is the lowest or highest
value (or among three such), stands in three rows or more, and lies four times as far from the other values
as their nearest lies from their median. For the only negative value, in under a third of the rows, once
that distance is enough. Zero never stops the run, and a cap has values next to it. `missing = [-999]`
leaves those rows out, and naming the label in `keep` says that the value is real.
"""

import numpy as np

LEAST_ROWS = 3
MOST_CODES = 3  # at one end, as with 997, 998 and 999
LEAST_VALUES = 5  # of the others, to say what far is
FAR = 4


def find_sentinel(values: np.ndarray) -> float | None:
    """A repeated value at either end that a wide gap parts from all the others.

    A cap or a floor has values next to it. Zero is no sentinel, since many amounts are nothing or a lot.
    """
    for sign in (1, -1):
        distinct, counts = np.unique(sign * values, return_counts=True)
        for codes in range(1, min(MOST_CODES, len(distinct) - LEAST_VALUES) + 1):
            outer, edge = distinct[:codes], distinct[codes]
            if counts[:codes].max() < LEAST_ROWS or (outer == 0).any():
                continue
            reach = np.median(np.repeat(distinct[codes + 1 :], counts[codes + 1 :])) - edge
            # An occasional negative value among amounts needs less distance to be suspect.
            negative = sign == codes == 1 and outer[0] < 0 <= edge and counts[0] < len(values) / 3
            if edge - outer[-1] > (1 if negative else FAR) * reach:
                return float(sign * outer[counts[:codes].argmax()])
    return None
