"""The one contract of every learner."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from lab.core.settings import Params, Settings


@dataclass
class Fitted:
    outputs: dict[str, np.ndarray]  # part -> rows x width
    diagnostics: dict[str, Any] = field(default_factory=dict)  # JSON; plain numbers become trial columns


class Learner(ABC):
    """Built in the driver from the study's [learner] section, then pickled once for each worker."""

    task: ClassVar[str]  # whose inputs it reads
    Options: ClassVar[type[Settings]]  # the [learner] section
    uses_jax: ClassVar[bool] = False  # if so, its cells never run in the caller's process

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
    def fit(self, inputs: Any, params: Params, seed: int, threads: int) -> Fitted:
        """Fit with effective `params` and score every part. `threads` must change no number."""
