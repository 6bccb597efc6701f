"""The one contract of every learner."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

import numpy as np

from lab.core.settings import Params, Settings


class Model(ABC):
    """What a fit returns."""

    # JSON, about the fit; it is not saved. Plain numbers become trial columns. `learnt` is False for a fit
    # that learnt nothing, and `trust` names a module that `Learner.load` will have to run.
    diagnostics: dict[str, Any]

    @abstractmethod
    def predict(self, features: Any, threads: int = 1) -> np.ndarray:
        """The output, rows x width, for one part's `features`. `threads` must change no number."""

    @abstractmethod
    def save(self) -> dict[str, bytes]:
        """The files, by name, that `Learner.load` takes. None is a pickle. A LabError says why it cannot."""

    def diagnose(self, features: dict[str, Any]) -> dict[str, Any]:
        """What a cell records: `diagnostics`, and anything more that needs the parts' features."""
        return self.diagnostics


class Learner(ABC):
    """Built in the driver from the study's [learner] section, then pickled once for each worker."""

    task: ClassVar[str]  # whose inputs it reads
    Options: ClassVar[type[Settings]]  # the [learner] section
    uses_jax: ClassVar[bool] = False  # if so, its cells never run in the caller's process
    interrupted = False  # set while the run waits for its threads to end, so that a light fit can give up

    @abstractmethod
    def __init__(self, options: dict[str, Any]) -> None: ...

    @abstractmethod
    def identity(self) -> Any:
        """JSON for the cell key: a version to raise when outputs change, the options, library versions.

        A cluster's worker asks again and must get the same, so look versions up here, not in `__init__`.
        """

    @abstractmethod
    def effective(self, params: Params) -> Params:
        """The parameters as they act, as JSON: checked (InputError), with aliases resolved."""

    @abstractmethod
    def fit(self, inputs: Any, params: Params, seed: int, threads: int) -> Model:
        """Fit on the fit and stop rows, with effective `params`. `threads` must change no number."""

    def is_light(self, inputs: Any) -> bool:
        """Whether a fit on `inputs` may run in a thread, beside others.

        It must free the interpreter, and end within seconds once `interrupted` is set.
        """
        return False

    def lesson(self, diagnostics: Sequence[dict[str, Any]]) -> Any:
        """What a refit takes over from a trial's cells, such as their number of trees: JSON for its key."""
        return None

    def refit(self, inputs: Any, params: Params, lesson: Any, seed: int, threads: int) -> Model:
        """Fit a selected trial again. Where `lesson` says when to stop, the stop rows can be fitted too."""
        return self.fit(inputs, params, seed, threads)

    @classmethod
    @abstractmethod
    def load(cls, files: dict[str, bytes], trust: Collection[str] = ()) -> Model:
        """The model that saved `files`. It runs no code that they name, but from the modules in `trust`."""
