"""Content hashes and the seeds that derive from them. Both are the same on every machine."""

import hashlib
import json
from typing import Any

import numpy as np


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return value.tolist()
        return [
            value.dtype.str,
            value.shape,
            hashlib.sha256(np.ascontiguousarray(value).view("u1").data).hexdigest(),
        ]
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"A {type(value).__name__} cannot be part of a key.")


def digest(*parts: Any) -> str:
    """A hash of JSON values and arrays."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def derive_seed(*parts: Any) -> int:
    """A 31-bit seed. Pass the study's seed and a purpose; never a fingerprint or a version."""
    return int(digest(*parts)[:8], 16) >> 1


def derive_rng(*parts: Any) -> np.random.Generator:
    return np.random.default_rng(int(digest(*parts), 16))
