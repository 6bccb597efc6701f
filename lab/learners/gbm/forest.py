"""LightGBM's model text as flat arrays, in the form that the scorer walks.

Each column's values fall into slots, and each split becomes the list of slots that it sends left.
A numeric column has a slot for each threshold, holding all values up to it, and one for missing values.
A categorical column has a slot for each category that some split names.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lab.jit import njit
from lab.learners.gbm.bitset import trailing_zeros

# The bits of LightGBM's `decision_type`, and what its next two bits say counts as missing.
CATEGORICAL, DEFAULT_LEFT = 1, 2
NOTHING_MISSING, ZERO_MISSING, NAN_MISSING = 0, 1, 2
BY_CATEGORY = 3


class Forest(NamedTuple):
    roots: np.ndarray  # of each tree: a node, or ~leaf
    nodes: np.ndarray  # left child, right child (each a node or ~leaf), start and end in `left_slots`
    left_slots: np.ndarray
    leaf_values: np.ndarray
    most_leaves: int
    kinds: np.ndarray  # of each column: what counts as missing, or BY_CATEGORY
    first_slots: np.ndarray  # of each column, and the total; a column's last slot takes its missing values
    edges: np.ndarray  # of each slot: its threshold or its category, ascending within a column


def read_forest(text: bytes, columns: int) -> Forest:
    fields = _Fields(text)
    leaves = fields.numbers("num_leaves", pa.int32())
    column = fields.numbers("split_feature", pa.int32())
    decision = fields.numbers("decision_type", pa.int32())
    categorical = (decision & CATEGORICAL).astype(bool)
    kinds = np.zeros(columns, np.int32)
    kinds[column] = np.where(categorical, BY_CATEGORY, decision >> 2)

    # The threshold of a categorical split only counts those splits, in the order of their nodes.
    bounds = fields.numbers("cat_boundaries", pa.int32())
    words = np.diff(bounds)[bounds[1:] > 0]
    bits = fields.numbers("cat_threshold", pa.uint32())
    threshold = fields.numbers("threshold", pa.float64())
    ends, cuts = _list_cuts(categorical, threshold, words, bits)
    left_slots, first_slots, edges = _number_slots(np.repeat(column, np.diff(ends)), cuts, columns)
    numeric_first = ends[:-1][~categorical]
    takes_missing = ((decision & DEFAULT_LEFT > 0) & (decision >> 2 != NOTHING_MISSING))[~categorical]
    left_slots[numeric_first + 1] = np.where(
        takes_missing, first_slots[column[~categorical] + 1] - 1, left_slots[numeric_first]
    )

    first_leaf = np.cumsum(leaves) - leaves
    first_node = first_leaf - np.arange(len(leaves))
    node_base, leaf_base = np.repeat(first_node, leaves - 1), np.repeat(first_leaf, leaves - 1)
    children = [fields.numbers(side, pa.int32()) for side in ("left_child", "right_child")]
    children = [np.where(child < 0, child - leaf_base, child + node_base) for child in children]
    return Forest(
        roots=np.where(leaves > 1, first_node, ~first_leaf),
        nodes=np.column_stack([*children, ends[:-1], ends[1:]]).astype(np.int32),
        left_slots=left_slots,
        leaf_values=fields.numbers("leaf_value", pa.float64()),
        most_leaves=int(leaves.max()),
        kinds=kinds,
        first_slots=first_slots,
        edges=edges,
    )


class _Fields:
    """The `name=1 2 3` lines of all trees."""

    def __init__(self, text: bytes) -> None:
        self.lines: dict[bytes, list[bytes]] = defaultdict(list)
        for line in text[: text.rindex(b"end of trees")].split(b"\n"):
            name, _, values = line.partition(b"=")
            if values:
                self.lines[name].append(values)

    def numbers(self, name: str, kind: pa.DataType) -> np.ndarray:
        lines = pa.array(self.lines[name.encode()], pa.large_string())
        return pc.split_pattern(lines, " ").flatten().cast(kind).to_numpy()


@njit()
def _list_cuts(
    categorical: np.ndarray, threshold: np.ndarray, words: np.ndarray, bits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's categories, or its threshold twice (the second makes room for the missing slot)."""
    ends = np.zeros(len(categorical) + 1, np.int64)
    cuts = []
    split = word = 0
    for node in range(len(categorical)):
        if categorical[node]:
            for offset in range(words[split]):
                remaining = np.int64(bits[word + offset])
                while remaining:
                    cuts.append(32.0 * offset + trailing_zeros(remaining))
                    remaining &= remaining - 1
            word += words[split]
            split += 1
        else:
            cuts.append(threshold[node])
            cuts.append(threshold[node])
        ends[node + 1] = len(cuts)
    return ends, np.array(cuts)


def _number_slots(
    column: np.ndarray, cuts: np.ndarray, columns: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The slot of each cut, each column's first slot, and each slot's edge."""
    coded = pa.array(cuts).dictionary_encode()
    values = coded.dictionary.to_numpy()
    pairs = pa.array(coded.indices.to_numpy().astype(np.int64) * columns + column).dictionary_encode()
    value, owner = np.divmod(pairs.dictionary.to_numpy(), columns)
    # After its own edges, a column has a slot for the values beyond them all, and one for missing values.
    owner = np.concatenate([owner, np.repeat(np.arange(columns), 2)])
    edges = np.concatenate([values[value], np.full(2 * columns, np.inf)])
    order = np.lexsort((edges, owner))
    slots = np.argsort(order).astype(np.int32)[pairs.indices.to_numpy()]
    return slots, np.searchsorted(owner[order], np.arange(columns + 1)), edges[order]
