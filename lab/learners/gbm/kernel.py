"""Sums a forest's leaf values, moving a whole block of rows through each node as one bitset.

Indexes are cast to unsigned in the hot loops, which spares numba's check for negative ones.
"""

import numpy as np

from lab.jit import njit
from lab.learners.gbm.bitset import BLOCK, LANES, empty_sets, load, move_bit, occupied, store, trailing_zeros
from lab.learners.gbm.forest import BY_CATEGORY, NAN_MISSING, ZERO_MISSING, Forest

ZERO = float(np.float32(1e-35))  # LightGBM reads anything this small as zero
PLANES = BLOCK.bit_length()  # a block reaches at most BLOCK leaves of a tree


@njit(nogil=True)
def add_trees(forest: Forest, x: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Add the trees' values for `x[rows]` to `out[rows]`, whose columns (the classes) they take in turn.

    It is faster if neighbours in `rows` are alike.
    """
    slots = empty_sets(len(forest.edges) + 1)
    sets = empty_sets(2 * forest.most_leaves + 2)
    reached = np.empty(len(sets), np.int32)
    planes, numbers = empty_sets(PLANES), empty_sets(16)
    codes = numbers.reshape(BLOCK)
    values = np.zeros(BLOCK)
    width = out.shape[1]
    totals = np.zeros((width, BLOCK))
    for start in range(0, len(rows), BLOCK):
        block = rows[start : start + BLOCK]
        _fill_slots(forest, x, block, slots)
        for column in range(width):
            for position, row in enumerate(block):
                totals[column, position] = out[np.uintp(row), column]
        for tree, root in enumerate(forest.roots):
            total = totals[tree % width]
            first = _descend(forest, root, slots, sets, reached)
            _number_rows(sets[first:], slots, planes, numbers)
            for k, leaf in enumerate(reached[first:]):
                values[np.uintp(k ^ k >> 1)] = forest.leaf_values[np.uintp(~leaf)]
            for position in range(BLOCK):
                total[position] += values[codes[position]]
        for column in range(width):
            for position, row in enumerate(block):
                out[np.uintp(row), column] = totals[column, position]


@njit()
def _fill_slots(forest: Forest, x: np.ndarray, block: np.ndarray, slots: np.ndarray) -> None:
    """The block's rows in each slot; the last set is the whole block."""
    slots[:] = 0
    for position in range(len(block)):
        slots[-1, position % LANES] |= 1 << position // LANES
    values, found = np.empty(len(block)), np.empty(len(block), np.intp)
    for column, kind in enumerate(forest.kinds):
        first, missing = forest.first_slots[column], forest.first_slots[column + 1] - 1
        if missing - first == 1:
            continue  # no split uses this column
        for position, row in enumerate(block):
            values[position] = x[np.uintp(row), column]
        _find_slots(forest.edges[first:missing], kind, values, found)
        for position in range(len(block)):
            slots[np.uintp(first + found[position]), position % LANES] |= 1 << position // LANES
        if kind != BY_CATEGORY:
            for slot in range(first + 1, missing):
                store(slots, slot, load(slots, slot) | load(slots, slot - 1))


@njit()
def _find_slots(edges: np.ndarray, kind: int, values: np.ndarray, found: np.ndarray) -> None:
    """The first edge that is not below each value; `len(edges)` for a missing value or another category."""
    for index in range(len(values)):
        value = np.trunc(values[index]) if kind == BY_CATEGORY else values[index]
        values[index] = 0.0 if abs(value) <= ZERO or (np.isnan(value) and kind < NAN_MISSING) else value
    # All binary searches advance together, so that none waits for its own loads.
    found[:] = 0
    span = len(edges)
    while span > 1:
        half = span >> 1
        for index in range(len(values)):
            found[index] += half * (edges[np.uintp(found[index] + half - 1)] < values[index])
        span -= half
    for index in range(len(values)):
        value = values[index]
        unnamed = (kind == BY_CATEGORY) & (edges[np.uintp(found[index])] != value)
        if unnamed | np.isnan(value) | ((kind == ZERO_MISSING) & (value == 0)):
            found[index] = len(edges)


@njit(inline="always")
def _descend(forest: Forest, root: int, slots: np.ndarray, sets: np.ndarray, reached: np.ndarray) -> int:
    """Walk the nodes that hold rows, breadth first. Returns where the leaves start in `sets` and `reached`.

    Nodes queue from the front and leaves pile up from the back. A child is always written, and kept only
    if it holds rows: a branch on that would be mispredicted half of the time.
    """
    nodes, left_slots = forest.nodes, forest.left_slots
    head, tail, pile = 0, int(root >= 0), len(sets) - 1 - (root < 0)
    place = 0 if root >= 0 else pile + 1
    reached[place] = root
    store(sets, place, load(slots, len(slots) - 1))
    while head < tail:
        node = np.uintp(reached[np.uintp(head)])
        left = load(slots, left_slots[np.uintp(nodes[node, 2])])
        for index in range(nodes[node, 2] + 1, nodes[node, 3]):
            left = left | load(slots, left_slots[np.uintp(index)])
        rows = load(sets, head)
        left = left & rows
        head += 1
        for side in range(2):
            child, share = nodes[node, side], left if side == 0 else rows ^ left
            leaf = int(child < 0)
            place = tail + leaf * (pile - tail)
            reached[np.uintp(place)] = child
            store(sets, place, share)
            kept = int(occupied(share))
            tail += kept & (1 - leaf)
            pile -= kept & leaf
    return pile + 1


@njit(inline="always")
def _number_rows(leaves: np.ndarray, slots: np.ndarray, planes: np.ndarray, numbers: np.ndarray) -> None:
    """Give each row the Gray code of its leaf's place in `leaves`.

    Plane `b` is the set of rows whose code has bit `b`. From one leaf to the next a Gray code
    flips one bit, so each leaf costs one XOR.
    """
    planes[:] = 0
    later = load(slots, len(slots) - 1)
    for k in range(len(leaves)):
        later = later ^ load(leaves, k)
        plane = trailing_zeros(k + 1)
        store(planes, plane, load(planes, plane) ^ later)
    used = 1
    while len(leaves) > 1 << used:
        used += 1
    for bit in range(16):
        number = move_bit(load(planes, 0), bit, 0)
        for plane in range(1, used):
            number = number | move_bit(load(planes, plane), bit, plane)
        store(numbers, bit, number)
