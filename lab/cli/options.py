"""From declared options to a command's arguments and flags."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_origin

import typer

from lab.api.options import declared, flag


def option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


def flags_of(options: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command that takes **values the signature that typer reads."""
    parameters: list[inspect.Parameter] = []
    for (name, about), parameter in zip(
        declared(options).items(), inspect.signature(options).parameters.values(), strict=True
    ):
        if about.parsed is None:
            continue
        text = about.help + " May repeat." * (get_origin(about.parsed) is list and bool(parameters))
        shown: dict[str, Any] = {"metavar": about.metavar or None, "help": text, "show_default": False}
        names = "/".join(filter(None, [flag(name), about.off]))
        form = typer.Option(names, **shown) if parameters else typer.Argument(**shown)
        default = parameter.empty if parameter.default is parameter.empty else None
        parameters.append(parameter.replace(annotation=Annotated[about.parsed | None, form], default=default))

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def given(values: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave, as the Python call takes them."""
    from lab.core.overrides import parse_assignment

    found = {name: value for name, value in values.items() if value not in (None, [])}
    return found | ({"set": dict(map(parse_assignment, found["set"]))} if "set" in found else {})
