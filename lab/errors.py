"""Errors that reach the user as one message, without a traceback."""

import difflib
from collections.abc import Iterable


class LabError(Exception):
    """The machine or the run is at fault: a full disk, a lost worker."""

    exit_code = 1


class InputError(LabError, ValueError):
    """The input or the study is at fault."""

    exit_code = 2


class UnsoundError(InputError):
    """A cell found that no score of the study can be trusted, so the whole run stops and leaves no report."""


def unknown(kind: str, name: object, valid: Iterable[object]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = {str(option).lower(): str(option) for option in valid}
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0)
    hint = f" The nearest is '{names[nearest[0]]}'." if nearest else ""
    listing = f" Choose from: {', '.join(names.values())}." if 1 < len(names) <= 15 else ""
    return InputError(f"Unknown {kind} '{name}'.{hint}{listing}")
