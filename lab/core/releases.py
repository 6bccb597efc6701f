"""Which installed release a module's code comes from."""

import importlib.util
import re
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from lab.core.keys import digest

BUILT_IN = ""  # stands for Python itself and for the lab, whose learners carry their own version


def distribution_of(module: str) -> str | None:
    """The distribution that installed the module's file, or None for the user's own code."""
    package = module.partition(".")[0]
    if package == "__main__":  # whatever program started the user's script
        return None
    if package == "lab" or package in sys.builtin_module_names:
        return BUILT_IN
    file = _file_of(package) or getattr(sys.modules.get(module), "__file__", None)  # in a namespace package
    if package in sys.stdlib_module_names and (file is None or file.startswith(sys.base_prefix)):
        return BUILT_IN
    if file is None:
        return None
    path = Path(file)
    for folder in (path.parent, *(folder.parent for folder in path.parents if folder.name == package)):
        line = f"\n{path.relative_to(folder).as_posix()},"
        for found in metadata.distributions(path=[str(folder)]):
            if line in f"\n{found.read_text('RECORD')}":
                return found.name
    return None


def _file_of(package: str) -> str | None:
    if package in sys.modules:
        return getattr(sys.modules[package], "__file__", None)
    spec = importlib.util.find_spec(package) if package else None
    return spec.origin if spec and spec.has_location else None


def releases(distributions: Iterable[str]) -> dict[str, str | None]:
    """The release on this machine of each distribution, and of all that it always requires."""
    known: dict[str, str | None] = {}
    names = list(distributions)
    for spelling in names:  # grows
        name = re.sub(r"[-_.]+", "-", spelling).lower()
        if name not in known:
            found = next(iter(metadata.distributions(name=name)), None)
            known[name] = None if found is None else _release(found)
            required = [] if found is None else found.requires or []
            names += [re.split(r"[^\w.-]", line)[0] for line in required if ";" not in line]
    return known


def _release(found: metadata.Distribution) -> str:
    if found.read_text("direct_url.json") is None:
        return found.version
    # Built from a folder or a repository, where the code changes while the version stands still.
    lines = (found.read_text("RECORD") or "").splitlines()
    return f"{found.version} {digest(sorted(line for line in lines if '.py,' in line and line[0] != '.'))}"
