"""Runs one cell, wherever it is called."""

import sys
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from threadpoolctl import ThreadpoolController

from lab.core.keys import digest
from lab.core.learner import Learner
from lab.core.task import EVAL, Pool, Sample
from lab.engine.plan import Cell
from lab.errors import LabError, UnsoundError
from lab.store.store import CellResult


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them takes longer than a small cell does, and only an import brings a new one."""
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """The order of a threaded sum can change its last bits, so only a learner may ask for threads."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@dataclass(frozen=True)
class Job:
    """What every cell of a run needs; shipped once to each worker."""

    learners: dict[str, Learner]
    samples: list[Sample]

    @property
    def uses_jax(self) -> bool:
        return any(learner.uses_jax for learner in self.learners.values())

    def identity(self) -> str:
        return digest([learner.identity() for learner in self.learners.values()])

    def run(self, cell: Cell, threads: int) -> CellResult:
        with one_thread():
            return self.attempt(cell, threads)

    def attempt(self, cell: Cell, threads: int) -> CellResult:
        """As `run`, for a caller that holds `one_thread`."""
        start = time.perf_counter()
        try:
            result = self._fit_and_score(cell, threads)
        except UnsoundError:
            raise
        except Exception as error:
            message = str(error) if isinstance(error, LabError) else f"{type(error).__name__}: {error}"
            result = CellResult(error=message)
        result.seconds = time.perf_counter() - start
        return result

    def _fit_and_score(self, cell: Cell, threads: int) -> CellResult:
        sample, learner = self.samples[cell.sample], self.learners[cell.learner]
        if cell.split.refit:
            model = learner.refit(sample.inputs(cell.split), cell.params, cell.lesson, cell.seed, threads)
        else:
            model = learner.fit(sample.inputs(cell.split), cell.params, cell.seed, threads)
        features = sample.features(cell.split)
        result = CellResult(diagnostics=model.diagnose(features))
        if cell.split.refit == "all":
            try:
                result.files = model.save()
            except LabError as error:  # the study still gets its report
                result.diagnostics = result.diagnostics | {"unsaved": str(error)}
        pools = sample.pools(cell.split)
        for part, pool in pools.items():
            # Scores come from the outputs as stored, so that the store reproduces them.
            output = model.predict(features[part], threads)
            if output.shape != pool.shape:
                raise LabError(f"The {part} output has shape {output.shape}, not {pool.shape}.")
            output = _as_stored(output, pool)
            if not np.isfinite(output).all():
                raise LabError(f"The model's {part} output holds values that are not finite.")
            result.outputs[part] = output
        score(result, cell, pools)
        return result


def score(result: CellResult, cell: Cell, pools: dict[str, Pool]) -> None:
    """Fill in all that depends on the metric, from the result's outputs."""
    result.tuned = tuned = pools[EVAL].tune(result.outputs[EVAL]) if EVAL in pools else cell.tuned
    for part, pool in pools.items():
        output = result.outputs[part]
        result.scores[part] = pool.score(pool.adjusted(output, tuned, part) if tuned else output)


def _as_stored(output: np.ndarray, pool: Pool) -> np.ndarray:
    """As float32, unless its rounding would exceed a thousandth of the model's own errors."""
    rounded = np.ascontiguousarray(output, np.float32)
    if output.dtype != np.float64 or (answers := pool.ideal()) is None:
        return rounded
    blurred = np.abs(rounded - output).sum() > 1e-3 * np.abs(answers[0] - output).sum()
    return output if blurred else rounded
