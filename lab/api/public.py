"""What makes a function a public Python call: its signature, its help, and errors that name its arguments.

Messages are written once, as a command line would put things, since reports quote them beside a command.
"""

import functools
import inspect
import json
import re
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from lab.api.options import AuditOptions, RunOptions, declared, flag
from lab.core.overrides import parse_assignment
from lab.errors import InputError, LabError

Arguments = ParamSpec("Arguments")
Options = TypeVar("Options")
Result = TypeVar("Result")

OPTIONS = declared(RunOptions) | declared(AuditOptions)
IN_PYTHON = {"--run": "run=", "--keep": "keep=", "--trust": "trust=", "--id": "id="}
IN_PYTHON |= {flag(name): f"{name}={'True' * (option.parsed is bool)}" for name, option in OPTIONS.items()}
IN_PYTHON |= {option.off: f"{name}=False" for name, option in OPTIONS.items() if option.off}
WORD = r"""(?:'[^']*'|"[^"]*"|[^\s'"])+?(?<!=)(?=[.,;:)]?(?:\s|$))"""  # less the punctuation after it
MENTION = re.compile(
    rf"`lab [^`]*`|lab run \S+ .*|--set (?P<assignment>{WORD})|--drop (?P<column>{WORD})"
    r"|(?P<flag>(?<![\w-])--[a-z][a-z-]*)(?: (?P<number>\d+\w*))?"
)


def in_python(message: str) -> str:
    """The message with each flag put as a Python argument. A whole command stays as it is."""

    def argument(found: re.Match[str]) -> str:
        if found["column"]:
            return f"drop={json.dumps(found['column'].strip(chr(39)), ensure_ascii=False)}"
        if found["assignment"]:
            try:
                key, value = parse_assignment(found["assignment"].replace("'", ""))
            except InputError:
                return f"set= {found['assignment']}"
            return f"set={ {key: value} }"
        if found["flag"] not in IN_PYTHON:
            return found[0]
        number = found["number"] or ""
        return IN_PYTHON[found["flag"]] + (number if number.isdigit() or not number else repr(number))

    return MENTION.sub(argument, message)


def public(call: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """The command line calls `__wrapped__`, whose errors name flags."""

    @functools.wraps(call)
    def translating(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return call(*args, **kwargs)
        except LabError as error:
            error.args = (in_python(str(error)),)
            raise

    return translating


def takes(
    options: Callable[Arguments, Options],
) -> Callable[[Callable[[Options], Result]], Callable[Arguments, Result]]:
    """Turns a function of one dataclass of options into a function of its fields."""

    def decorate(body: Callable[[Options], Result]) -> Callable[Arguments, Result]:
        signature, described = inspect.signature(options), declared(options)  # type: ignore[arg-type]

        def call(*args: Any, **kwargs: Any) -> Result:
            return body(options(*args, **kwargs))

        lines = "".join(f"\n    {name}: {option.help}" for name, option in described.items())
        call.__name__, call.__qualname__, call.__module__ = body.__name__, body.__name__, body.__module__
        call.__doc__ = f"{inspect.getdoc(body)}\n\nArgs:{lines}"
        call.__signature__ = signature.replace(  # type: ignore[attr-defined]
            parameters=[
                each.replace(annotation=each.annotation.__origin__) for each in signature.parameters.values()
            ],
            return_annotation=inspect.signature(body).return_annotation,
        )
        return call

    return decorate
