"""Values to and from SQLite columns, without pickles."""

import io
import json
from pathlib import PurePath
from typing import Any

import numpy as np

from lab.core.metric import Metric
from lab.core.registry import TASKS
from lab.core.task import Pool


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, PurePath):
        return str(value)
    # A DataFrame or an estimator passed in Python: named, never copied into the store.
    return f"<{type(value).__name__}>"


def to_json(value: Any) -> str:
    return json.dumps(value, default=_plain)


def pack_output(output: np.ndarray) -> tuple[int, bytes]:
    """The width and the values. A negative width marks float64."""
    if output.dtype == np.float64:
        return -output.shape[1], output.astype("<f8", copy=False).tobytes()
    return output.shape[1], output.astype("<f4", copy=False).tobytes()


def unpack_output(width: int, data: bytes) -> np.ndarray:
    return np.frombuffer(data, "<f8" if width < 0 else "<f4").reshape(-1, abs(width))


def pack_pool(pool: Pool) -> tuple[str, bytes]:
    state = pool.state()
    arrays: dict[str, Any] = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
    packed = io.BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **arrays)
    return to_json({name: value for name, value in state.items() if name not in arrays}), packed.getvalue()


def unpack_pool(task: str, fields: str, arrays: bytes, metric: Metric) -> Pool:
    with np.load(io.BytesIO(arrays), allow_pickle=False) as packed:
        return TASKS[task].Pool(**json.loads(fields) | {"metric": metric}, **packed)
