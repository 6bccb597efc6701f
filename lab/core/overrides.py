"""Changes a study document as `--set KEY=VALUE` asks."""

import contextlib
import json
import tomllib
from collections.abc import Collection, Mapping
from typing import Any

from lab.core.study import Study
from lab.core.study_files import Document, parse_toml
from lab.errors import InputError

SECTIONS = ("data", "task", "learner", "params", "space", "named", "families", "budget", "report")
WORDS = {"true": True, "false": False, "none": None, "null": None}


def parse_assignment(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, with the value read as TOML, or as text where it is not TOML."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals:
        raise InputError(f"--set takes KEY=VALUE, but got '{text}'.")
    if value.lower() in WORDS:
        return key, WORDS[value.lower()]
    with contextlib.suppress(tomllib.TOMLDecodeError):
        return key, parse_toml(f"value = {'0' * value.startswith('.')}{value}")["value"]
    if value.startswith(("[", "{")):
        raise InputError(f'--set {text}: the value is not valid TOML. Quote the text inside it: ["a", "b"].')
    return key, value


def spell(value: Any) -> str:
    """The text that `parse_assignment` reads as `value`; TypeError for what TOML cannot hold."""
    if (
        isinstance(value, str)
        and not value.startswith(("[", "{"))
        and parse_assignment(f"_={value}")[1] == value
    ):
        return value
    return "none" if value is None else _toml(value)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def qualify(document: Document, key: str, value: Any, sections: Mapping[str, Collection[str]]) -> str:
    """The full name of a key without a section: a known setting, or else a parameter of the learner."""
    searched = document.get("space", {}).get(key)
    if searched is not None:
        choices = searched.get("choices", []) if isinstance(searched, dict) else searched
        one_choice = isinstance(value, list) and any(isinstance(choice, list) for choice in choices)
        return f"space.{key}" if isinstance(value, list | dict) and not one_choice else f"params.{key}"
    if key == "objective" and value not in (None, "binary", "multiclass", "regression"):
        return "params.objective"  # a loss, where data.objective is the kind of label
    homes = [f"{section}.{key}" for section, keys in sections.items() if key in keys]
    if len(homes) > 1:
        raise InputError(f"'{key}' could mean {' or '.join(homes)}; write the full name.")
    return homes[0] if homes else f"params.{key}"


def is_qualified(key: str) -> bool:
    return "." in key or key in Study.model_fields


def override(document: Document, key: str, value: Any) -> None:
    """Set a dotted key; None removes it. A parameter is fixed or searched, so one replaces the other."""
    *path, last = key.split(".")
    if (key in SECTIONS or path in (["budget"], ["named"])) and not isinstance(value, dict | None):
        raise InputError(f"'{key}' is a section; set one of its keys, as {key}.KEY=VALUE.")
    if len(path) > 1 and path[0] == "families":  # a family is laid out as a study is
        families = document.setdefault("families", {})
        if not isinstance(family := families.setdefault(path[1], {}), dict):
            raise InputError(f"Cannot set {key}: '{path[1]}' is a value, not a section.")
        override(family, ".".join([*path[2:], last]), value)
        return
    node = document
    for step in path:
        node = node.setdefault(step, {})
        if not isinstance(node, dict):
            raise InputError(f"Cannot set {key}: '{step}' is a value, not a section.")
    if value is None:
        node.pop(last, None)
    else:
        node[last] = value
    if path in (["params"], ["space"]):
        _release(document, last, keep=node)
    elif key in ("params", "space") and isinstance(value, dict):
        for name in value:
            _release(document, name, keep=value)


def _release(document: Document, name: str, keep: dict[str, Any]) -> None:
    named = document.get("named", {})
    if named and all(name in params for params in named.values()):
        raise InputError(f"Every named trial sets '{name}' itself; change it as named.TRIAL.{name}.")
    for holder in (document.get("params", {}), document.get("space", {})):
        if holder is not keep:
            holder.pop(name, None)
