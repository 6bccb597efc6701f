"""The base of every group of settings: unknown keys and wrong values become one clear message."""

import typing
from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from lab.errors import InputError, unknown

Params = dict[str, Any]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], section: str = "") -> Self:
        """Validate `values`, which stand under `[section]` in a study file."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = error.errors()
        # A misspelt key also makes the right key go missing; the spelling is the cause.
        problem = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
        path = [str(step) for step in problem["loc"]]
        if problem["type"] == "extra_forbidden":
            where = ".".join(filter(None, [section, *path[:-1]]))
            raise unknown(f"[{where}] key" if where else "key", path[-1], _keys_at(cls, path[:-1]))
        where = ".".join(filter(None, [section, *path]))
        if problem["type"] == "missing":
            raise InputError(f"The setting {where} is missing.")
        if problem["type"] == "value_error":
            reason = str(problem["ctx"]["error"])
            raise InputError(f"{where}: {reason}" if where else reason)
        raise InputError(f"{where} = {problem['input']!r}: {problem['msg']}.")


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models(argument)


def _keys_at(model: type[BaseModel], path: list[str]) -> list[str]:
    for step in path:
        if field := model.model_fields.get(step):
            model = next(_models(field.annotation), model)
    return list(model.model_fields)
