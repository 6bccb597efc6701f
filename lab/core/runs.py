"""Run-length coding, for values that seldom change, as a rule's positions do."""

import numpy as np


def pack_runs(values: np.ndarray) -> bytes | None:
    """The length of each run as a little-endian uint32, then its value. None unless that halves the size."""
    flat = values.ravel()
    bits = flat.view(f"u{flat.itemsize}")
    changed = bits[1:] != bits[:-1]
    if not 0 < len(flat) < 2**32 or 2 * (np.count_nonzero(changed) + 1) * (4 + flat.itemsize) > flat.nbytes:
        return None
    starts = np.r_[0, np.flatnonzero(changed) + 1]
    return np.diff(starts, append=len(flat)).astype("<u4").tobytes() + flat[starts].tobytes()


def unpack_runs(data: bytes, dtype: str) -> np.ndarray:
    count = len(data) // (4 + np.dtype(dtype).itemsize)
    return np.repeat(np.frombuffer(data, dtype, offset=4 * count), np.frombuffer(data, "<u4", count))
