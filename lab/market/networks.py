"""What the learners of networks share: early stopping over checkpoints, and weights as a file."""

import io
import json
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

Weights = TypeVar("Weights")
FILE = "network.npz"


def keep_best(checkpoints: Iterable[tuple[float, Weights]], patience: int) -> tuple[int, Weights]:
    """The number and the weights of the checkpoint with the least loss; with no patience, of the last.

    It asks for no more after `patience` checkpoints without a gain, so a generator trains no further.
    """
    remaining = enumerate(checkpoints)
    kept, (least, best) = next(remaining)
    for number, (loss, weights) in remaining:
        if not patience or loss < least:
            kept, least, best = number, loss, weights
        elif number - kept >= patience:
            break
    return kept, best


def pack(settings: dict[str, Any], arrays: list[Any]) -> dict[str, bytes]:
    file = io.BytesIO()
    np.savez(file, *arrays, settings=json.dumps(settings))
    return {FILE: file.getvalue()}


def unpack(files: dict[str, bytes]) -> tuple[dict[str, Any], list[Any]]:
    with np.load(io.BytesIO(files[FILE]), allow_pickle=False) as saved:
        return json.loads(saved["settings"].item()), [saved[f"arr_{at}"] for at in range(len(saved) - 1)]
