"""AUC and average precision from one sort, under any number of weightings of the rows' units.

In AUC, ties count a half. A result is NaN where a class that it needs has no weight, or a prediction is
not finite. `weight`, if given, is each row's own, and multiplies that of its unit.
"""

import numpy as np

from lab.jit import njit

# Beyond this many units, the table of pairs costs more than a pass over the rows for each weighting.
MAX_PAIR_UNITS = 512


def auc(labels: np.ndarray, predictions: np.ndarray) -> float:
    if not np.isfinite(predictions).all():
        return np.nan
    return _plain(*_sorted_keys(labels, predictions))


def weighted_auc(
    labels: np.ndarray,
    predictions: np.ndarray,
    unit: np.ndarray,
    weights: np.ndarray,
    weight: np.ndarray | None = None,
) -> np.ndarray:
    """The AUC under each row of `weights` (weightings x units)."""
    count, units = weights.shape
    if not np.isfinite(predictions).all():
        return np.full(count, np.nan)
    keys, shift = _sorted_keys(labels, predictions)
    if units <= MAX_PAIR_UNITS and count > 4:
        table, positives, negatives = _pair_table(keys, shift, unit, units, weight)
        weights = np.asarray(weights, np.float64)
        won = np.einsum("ij,ij->i", weights @ table, weights)
        pairs = (weights @ positives) * (weights @ negatives)
    else:
        won, pairs = _weighted_pairs(keys, shift, unit, np.ascontiguousarray(weights.T), weight)
    return np.divide(won, 2 * pairs, out=np.full(count, np.nan), where=pairs > 0)


def weighted_average_precision(
    labels: np.ndarray,
    predictions: np.ndarray,
    unit: np.ndarray,
    weights: np.ndarray,
    weight: np.ndarray | None = None,
) -> np.ndarray:
    """The mean over positives of the precision at their own prediction, under each row of `weights`."""
    undefined = np.full(len(weights), np.nan)
    if not np.isfinite(predictions).all():
        return undefined
    keys, shift = _sorted_keys(labels, np.negative(predictions, dtype=np.float64))
    total, positives = _precisions(keys, shift, unit, np.ascontiguousarray(weights.T), weight)
    return np.divide(total, positives, out=undefined, where=positives > 0)


def _sorted_keys(labels: np.ndarray, predictions: np.ndarray) -> tuple[np.ndarray, int]:
    """Integers that hold (prediction, label, row), from the high bits down, and the prediction's shift.

    Sorting them is several times faster than an argsort. A float32 keeps every bit up to 2**28 rows; a
    float64 gives up its last bits, which also keeps the rounding in an average from breaking ties.
    """
    shift = len(labels).bit_length() + 1
    bits = np.add(predictions, 0.0, dtype=np.float64).view(np.int64)  # adding zero turns -0.0 into 0.0
    _pack(bits, np.asarray(labels, np.uint8), shift)
    bits.sort()
    return bits, shift


@njit(nogil=True)
def _pack(bits: np.ndarray, labels: np.ndarray, shift: int) -> None:
    for row in range(len(bits)):
        magnitude = ((bits[row] & 0x7FFF_FFFF_FFFF_FFFF) + (1 << (shift - 1))) >> shift
        rank = -magnitude if bits[row] < 0 else magnitude
        bits[row] = (rank << shift) | (np.int64(labels[row]) << (shift - 1)) | row


@njit(nogil=True)
def _plain(keys: np.ndarray, shift: int) -> float:
    won = negatives = below = 0
    for at in range(len(keys)):
        # Within a tie the negatives come first, so a positive has seen all that it ties with.
        if keys[at] >> shift != keys[at - 1] >> shift:
            below = negatives
        positive = (keys[at] >> (shift - 1)) & 1
        won += positive * (below + negatives)
        negatives += 1 - positive
    pairs = negatives * (len(keys) - negatives)
    return won / (2 * pairs) if pairs else np.nan


@njit(nogil=True, inline="always")
def _tie(keys: np.ndarray, shift: int, start: int) -> tuple[int, int]:
    """Where the positives of the tie at `start` begin, and where it ends."""
    negative = (keys[start] >> shift) << 1
    middle = start
    while middle < len(keys) and keys[middle] >> (shift - 1) == negative:
        middle += 1
    end = middle
    while end < len(keys) and keys[end] >> (shift - 1) == negative + 1:
        end += 1
    return middle, end


@njit(nogil=True)
def _row(key: int, shift: int, unit: np.ndarray, weight: np.ndarray | None) -> tuple[int, float]:
    """The unit and the weight of a key's row."""
    row = key & ((1 << (shift - 1)) - 1)
    if weight is None:
        return unit[row], 1.0
    return unit[row], weight[row]


@njit(nogil=True)
def _pair_table(
    keys: np.ndarray, shift: int, unit: np.ndarray, units: int, weight: np.ndarray | None
) -> tuple[np.ndarray, ...]:
    """table[i, j]: twice the pairs that unit i's positives win against unit j's negatives."""
    table, positives, seen = np.zeros((units, units)), np.zeros(units), np.zeros(units)
    start = 0
    while start < len(keys):
        middle, end = _tie(keys, shift, start)
        # A negative is counted once before the positives that it ties with, and once more after them.
        for at in range(start, middle):
            own, mass = _row(keys[at], shift, unit, weight)
            seen[own] += mass
        for at in range(middle, end):
            own, mass = _row(keys[at], shift, unit, weight)
            positives[own] += mass
            for other in range(units):
                table[own, other] += mass * seen[other]
        for at in range(start, middle):
            own, mass = _row(keys[at], shift, unit, weight)
            seen[own] += mass
        start = end
    return table, positives, seen / 2


@njit(nogil=True)
def _weighted_pairs(
    keys: np.ndarray, shift: int, unit: np.ndarray, weights: np.ndarray, weight: np.ndarray | None
) -> tuple[np.ndarray, ...]:
    """Twice the weight of the pairs won, and the weight of all pairs; `weights` is units x weightings."""
    count = weights.shape[1]
    won, positives, below, negatives = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    start = 0
    while start < len(keys):
        middle, end = _tie(keys, shift, start)
        if end > middle:
            for column in range(count):
                below[column] = negatives[column]
        for at in range(start, middle):
            own, mass = _row(keys[at], shift, unit, weight)
            for column in range(count):
                negatives[column] += mass * weights[own, column]
        for at in range(middle, end):
            own, mass = _row(keys[at], shift, unit, weight)
            for column in range(count):
                positives[column] += mass * weights[own, column]
                won[column] += mass * weights[own, column] * (below[column] + negatives[column])
        start = end
    return won, positives * negatives


@njit(nogil=True, error_model="numpy")
def _precisions(
    keys: np.ndarray, shift: int, unit: np.ndarray, weights: np.ndarray, weight: np.ndarray | None
) -> tuple[np.ndarray, ...]:
    """The positives' weighted sum of precisions, and their weight. `keys` start with the surest row."""
    count = weights.shape[1]
    total, counted, positives, negatives = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    start = 0
    while start < len(keys):
        middle, end = _tie(keys, shift, start)
        for at in range(start, middle):
            own, mass = _row(keys[at], shift, unit, weight)
            for column in range(count):
                negatives[column] += mass * weights[own, column]
        for at in range(middle, end):
            own, mass = _row(keys[at], shift, unit, weight)
            for column in range(count):
                positives[column] += mass * weights[own, column]
        if end > middle:
            for column in range(count):
                hits = positives[column]
                total[column] += (hits - counted[column]) * (hits / max(hits + negatives[column], 1e-300))
                counted[column] = hits
        start = end
    return total, positives
