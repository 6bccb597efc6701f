"""The learner of rules. It fits nothing: a model is the user's function with one set of parameters."""

import json
import math
import os
import pickle
import sys
import tempfile
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from lab.core.identity import Fingerprint
from lab.core.keys import derive_rng, digest
from lab.core.learner import Learner, Model
from lab.core.runs import pack_runs, unpack_runs
from lab.core.settings import Params, Settings
from lab.errors import InputError, LabError
from lab.market.periods import Asset, Span
from lab.market.rules import examples, look_ahead
from lab.market.rules.source import find_module, find_strategy, module_name, pickled
from lab.market.rules.strategy import Strategy, StrategyError, check_params, name_of

VERSION = 1
CUTS = 8  # for every trial, on one asset
SELECTED_CUTS, FEWEST_CUTS = 120, 12  # for a selected trial: over all assets, and on each
FILE = "rule.json"


class RuleOptions(Settings):
    """Which trading rule to tune.

    Attributes:
        strategy: Your `function(bars, **params)`, or its name as `MODULE:FUNCTION`.
    """

    strategy: Any


class RuleLearner(Learner):
    task = "rules"
    Options = RuleOptions

    def __init__(self, options: dict[str, Any]) -> None:
        self.function = find_strategy(RuleOptions.parse(options, "learner").strategy)
        self._fingerprint = Fingerprint(self.function)
        self._address = _address(self.function)
        self._folder = tempfile.TemporaryDirectory(prefix="lab-positions-")
        self._shelf = Path(self._folder.name)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"function": pickled(self.function), "_folder": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, function=pickle.loads(state["function"]))

    def identity(self) -> Any:
        return {"rule": VERSION, "function": self._fingerprint.current()}

    def effective(self, params: Params) -> Params:
        check_params(self.function, params)
        return dict(params)

    def fit(self, inputs: Sequence[Span], params: Params, seed: int, threads: int) -> "Rule":
        return Rule(Strategy(self.function, params), self._address, self._fingerprint.code, self._shelf)

    def refit(self, inputs: Sequence[Span], params: Params, lesson: Any, seed: int, threads: int) -> "Rule":
        """A selected rule is checked for look-ahead on every asset, and at the end of its train period."""
        rule = self.fit(inputs, params, seed, threads)
        done = self._shelf / digest("checked", params, [span.asset.fingerprint for span in inputs])
        count = 0 if done.exists() else max(FEWEST_CUTS, math.ceil(SELECTED_CUTS / len(inputs)))
        for asset, _, last, _ in inputs:
            ends = [last] if last < len(asset) - 1 else []
            look_ahead.check(
                rule.strategy, asset, rule.strategy(asset), count, derive_rng("cuts", params), ends
            )
        with suppress(OSError):
            done.touch()
        if self._address and self._address[0] != examples.__name__:
            rule.diagnostics["trust"] = self._address[0].replace("__main__", "MODULE")
        return rule

    @classmethod
    def load(cls, files: dict[str, bytes], trust: Collection[str] = ()) -> "Rule":
        saved = json.loads(files[FILE])
        module, name = address = saved["module"], saved["function"]
        named = [each for each in (*trust, examples.__name__) if module_name(each) == module]
        if module == "__main__" and not named:  # a script's function may since have moved to a module
            named = [each for each in trust if hasattr(find_module(each), name)]
        if not named:
            which = "MODULE, naming a module that defines it" if module == "__main__" else module
            raise InputError(
                f"This model is the function {name} of {module}, and applying it runs that code. If you "
                f"trust it, add --trust {which}."
            )
        function = find_strategy(f"{named[0]}:{name}")
        check_params(function, saved["params"])
        rule = Rule(Strategy(function, saved["params"]), address, saved["code"])
        if Fingerprint(function).code != saved["code"]:
            rule.warnings.append(
                f"{name} may have changed since the study. If so, these positions are not those of the rule "
                "that was tested: run the study again."
            )
        return rule


@dataclass(eq=False)
class Rule(Model):
    strategy: Strategy
    address: tuple[str, str] | None  # its module and its name there, if it has one
    code: str  # its fingerprint
    shelf: Path | None = None  # where the cells of all folds, in any worker here, share its positions
    diagnostics: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    _known: dict[Asset, np.ndarray] = field(default_factory=dict)

    def predict(self, features: Sequence[Span], threads: int = 1) -> np.ndarray:
        """One column: the share of equity to hold from each decision of each span."""
        known = self._known if self.shelf else {}
        if unknown := [span.asset for span in features if span.asset not in known]:
            shares = self._recalled(unknown)
            for asset in unknown:
                known[asset], shares = shares[: len(asset)], shares[len(asset) :]
        return np.concatenate([known[asset][first:last] for asset, first, last, _ in features])[:, None]

    def _recalled(self, assets: list[Asset]) -> np.ndarray:
        if self.shelf is None:
            return self._run(assets)
        path = self.shelf / digest(self.strategy.params, [asset.fingerprint for asset in assets])
        for suffix, read in ((".runs", unpack_runs), (".plain", np.frombuffer)):
            with suppress(OSError):
                return read(path.with_suffix(suffix).read_bytes(), "<f4")
        shares = self._run(assets)
        runs, draft = pack_runs(shares), path.with_suffix(f".{os.getpid()}")
        with suppress(OSError):  # on another machine, or on a full disk, the rule just runs again
            draft.write_bytes(runs or shares.tobytes())
            draft.replace(path.with_suffix(".runs" if runs else ".plain"))
        return shares

    def _run(self, assets: list[Asset]) -> np.ndarray:
        """The positions on all bars of each asset in turn."""
        strategy, rng = self.strategy, derive_rng("cuts", self.strategy.params)
        positions = [strategy(asset) for asset in assets]
        if all(np.isnan(each).all() for each in positions):
            raise StrategyError(
                f"{strategy} gives no position on any bar. Is its warm-up too long for the data?"
            )
        # The trials take turns among the assets, passing over those on which they never trade.
        turn = rng.permutation(len(assets))
        at = next((at for at in turn if np.nan_to_num(positions[at]).any()), turn[0])
        look_ahead.check(strategy, assets[at], positions[at], CUTS, rng)
        return np.concatenate([*map(strategy.tradable, positions, assets)])

    def save(self) -> dict[str, bytes]:
        if self.address is None:
            raise LabError(
                f"The strategy {name_of(self.strategy.function)} has no name to import it by. To use it on "
                "new bars, define it at the top level of a module."
            )
        module, name = self.address
        saved = {"module": module, "function": name, "params": self.strategy.params, "code": self.code}
        return {FILE: json.dumps(saved).encode()}


def _address(function: Any) -> tuple[str, str] | None:
    module, name = getattr(function, "__module__", ""), getattr(function, "__qualname__", "")
    if getattr(sys.modules.get(module), name, None) is not function:
        return None
    return module.removesuffix(" (own)"), name
