"""Values to and from what the database holds, without pickles."""

import io
import json
import zipfile
from pathlib import PurePath
from typing import Any

import numpy as np

from lab.core.metric import Metric
from lab.core.registry import TASKS
from lab.core.runs import pack_runs, unpack_runs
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


def pack_output(output: np.ndarray) -> tuple[dict[str, Any], bytes]:
    """How to read the values, and the values."""
    stored = output.dtype.newbyteorder("<")
    form, values = {"width": output.shape[1], "type": stored.str}, output.astype(stored, copy=False)
    return (form | {"runs": True}, runs) if (runs := pack_runs(values)) else (form, values.tobytes())


def unpack_output(form: dict[str, Any], data: bytes) -> np.ndarray:
    read = unpack_runs if form.get("runs") else np.frombuffer
    return read(data, form["type"]).reshape(-1, form["width"])


def pack_pool(task: str, pool: Pool) -> tuple[dict[str, Any], bytes]:
    """Its plain fields, and its arrays."""
    state = pool.state()
    arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
    packed = io.BytesIO()
    # As `np.savez_compressed`, whose level takes five times as long to save a fiftieth of the bytes.
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
    return {
        "task": task,
        "fields": {name: state[name] for name in state if name not in arrays},
    }, packed.getvalue()


def unpack_pool(record: dict[str, Any], arrays: bytes, metric: Metric) -> Pool:
    with np.load(io.BytesIO(arrays), allow_pickle=False) as packed:
        return TASKS[record["task"]].Pool(metric=metric, **record["fields"], **packed)
