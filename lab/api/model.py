"""A study's model as files: taken from the store or a `model/` folder, and loaded as its task's predictor.

A member's file is named by its checksum and `model.json` is written last, so that one rename replaces
the whole model.
"""

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from lab.core.learner import Model
from lab.core.registry import LEARNERS, TASKS
from lab.core.study import Trial
from lab.core.task import FINAL_MODEL, Member, Predictor
from lab.errors import InputError
from lab.lazy import load
from lab.store.codec import to_json

if TYPE_CHECKING:
    from lab.analysis.evidence import Fit, Run

FOLDER, INDEX, FORMAT = "model", "model.json", 1
CHECKSUM = 12  # hexadecimal digits in a file's name


class NoModelError(InputError):
    """The run has no whole model."""


class UnloadableError(InputError):
    """The model was fitted, but its files were not saved or may not be loaded."""


def final_fits(run: "Run") -> list[tuple[Trial, "Fit"]]:
    """The members' trials and cells, best first."""
    if not run.study.model:
        raise NoModelError("This study makes no model. Run it with --set model=1, which reuses its cells.")
    if not run.ended:
        raise NoModelError("This run stopped before its model was fitted. Run the study again to resume.")
    for failure in run.failures:
        if failure["error"].startswith(f"The {FINAL_MODEL} fit"):
            raise NoModelError(f"This run has no model. {failure['error']}")
    for sample in run.samples:
        if found := sample.last_search.references.get(FINAL_MODEL):
            return [
                (trial, fit) for trial, fits in zip(found.trials, found.fits, strict=True) for fit in fits
            ]
    raise NoModelError("This run has no model, since it selected no trial.")


def describe(run: "Run") -> dict[str, Any]:
    """As model.json, less the members' files."""
    final = final_fits(run)
    thresholds = [fit.diagnostics["threshold"] for _, fit in final if "threshold" in fit.diagnostics]
    return {
        "format": FORMAT,
        "task": run.study.task["name"],
        "classes": run.understanding.coding.get("classes") or None,
        "threshold": fmean(thresholds) if thresholds else None,
        "members": [
            {
                "learner": run.study.learners[trial.learner].learner["name"],
                "trial": trial.number,
                "params": trial.params,
                "diagnostics": fit.diagnostics,
            }
            for trial, fit in final
        ],
        "coding": run.understanding.coding,
        "versions": run.versions,
    }


def model_files(run: "Run") -> dict[str, bytes]:
    """The contents of model/, with model.json last. It loads no member, so it runs no code."""
    index, files = describe(run), {}
    for member, (_, fit) in zip(index["members"], final_fits(run), strict=True):
        if reason := member["diagnostics"].get("unsaved"):
            raise UnloadableError(f"The model was not saved. {reason}")
        member["files"] = {}
        for name, content in fit.files().items():
            member["files"][name] = f"{_checksum(content)}-{re.sub(r'[^A-Za-z0-9_.-]', '-', name)}"
            files[member["files"][name]] = content
    plain = json.loads(to_json(index), parse_constant=lambda _: None)
    return files | {INDEX: (json.dumps(plain, indent=2) + "\n").encode()}


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:CHECKSUM]


def read_folder(folder: Path) -> dict[str, bytes]:
    """As `model_files`, from a model/ folder."""
    try:
        files = {INDEX: (folder / INDEX).read_bytes()}
        index = json.loads(files[INDEX])
        if index["format"] > FORMAT:
            raise InputError(f"{folder} was written by a later release. Upgrade Overfit Lab to use it.")
        for name in (name for member in index["members"] for name in member["files"].values()):
            files[name] = (folder / Path(name).name).read_bytes()
            if not name.startswith(_checksum(files[name])):
                raise ValueError(f"{name} has changed")
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"The model in {folder} is damaged ({error}). Copy the folder again.") from error
    return files


def load_model(files: Mapping[str, bytes], trust: str | Collection[str] = ()) -> Predictor:
    """Imports no code but the lab's, its plug-ins', its libraries' and that of the modules in `trust`."""
    index, models = json.loads(files[INDEX]), []
    trust = [trust] if isinstance(trust, str) else list(trust)
    for member in index["members"]:
        learner = LEARNERS[member["learner"]]
        try:
            models.append(learner.load({name: files[file] for name, file in member["files"].items()}, trust))
        except InputError as error:
            advice = " Use --trust MODULE." * ("trust" in str(error) and "--trust" not in str(error))
            raise UnloadableError(f"{error}{advice}") from error
        except (ImportError, AttributeError) as error:
            raise UnloadableError(
                f"The model's code cannot be imported ({error}). Install it, or put it on PYTHONPATH."
            ) from error
    return assemble(index, models)


def assemble(index: Mapping[str, Any], models: list[Model]) -> Predictor:
    if not (path := TASKS[index["task"]].predictor):
        raise NoModelError(f"A model of the task '{index['task']}' cannot predict new data.")
    members = [
        Member(model, member["params"], member["diagnostics"])
        for model, member in zip(models, index["members"], strict=True)
    ]
    return load(path)(members, index["coding"], index["threshold"])
